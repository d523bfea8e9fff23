"""Every plot and map, as HoloViews objects. None of them computes any science of its own.

The names are listed in ``__init__.pyi``. HoloViews is imported when the first plot is asked for.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
