"""Open a study that a visitor has uploaded, without letting it reach anything but its own files.

One rule does most of the work: a file is unpacked only if the study file names it, its format
is on a short list for that key, and its content proves the format.
"""

from lsm_apps.dashboard.uploads.limits import MAX_UNPACKED_BYTES, MAX_UPLOAD_BYTES
from lsm_apps.dashboard.uploads.opening import forget_upload, open_upload, table_columns

__all__ = [
    "MAX_UNPACKED_BYTES",
    "MAX_UPLOAD_BYTES",
    "forget_upload",
    "open_upload",
    "table_columns",
]
