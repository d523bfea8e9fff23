"""Landslide susceptibility mapping, from files to validated maps.

The public names are listed in ``__init__.pyi``. Each is imported on first use, which keeps
``import lsm_core`` quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
