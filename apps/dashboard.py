"""panel serve apps/dashboard.py --address 127.0.0.1 --args STUDY"""

import sys

from lsm_apps.dashboard import dashboard

dashboard(sys.argv[1] if sys.argv[1:] else "simulated").servable()
