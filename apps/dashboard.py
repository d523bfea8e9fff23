"""panel serve apps/dashboard.py --address 127.0.0.1 --args STUDY"""

import sys

from lsm_apps.dashboard import dashboard

dashboard(*sys.argv[1:2]).servable()
