"""The command line and the dashboard of lsm-core."""
