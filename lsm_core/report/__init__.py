"""A run as one HTML file that opens offline and prints well.

Every ``lsm run`` writes it, so it must be cheap. Loading HoloViews and Matplotlib would take longer
than all the rest, so its curves are plain SVG, its bars are in tables, and its maps are small PNGs.
"""

from lsm_core.report.page import report_html

__all__ = ["report_html"]
