"""Make docs/dashboard.png from the simulated example: python docs/screenshot.py"""

import sys
from pathlib import Path

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS.parent / "benchmarks"))

from live import chromium, moment, server, visit  # noqa: E402

with chromium() as browser, server("simulated", "ensemble,random_forest,frequency_ratio") as served:
    page = visit(browser, served[0])
    moment(page, "Up to date")
    page.get_by_label("slope", exact=True).click()
    moment(page, "Up to date")
    page.mouse.move(0, 0)
    page.wait_for_timeout(1500)
    page.screenshot(path=DOCS / "dashboard.png")
