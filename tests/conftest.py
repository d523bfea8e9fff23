import os
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """One empty cache for the run, which parallel test processes share."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LSM_CACHE_DIR", str(folder))
        yield folder


@pytest.fixture(scope="session")
def data():
    """The folder of real data, which the project may not carry."""
    if not os.environ.get("LSM_DATA_DIR"):
        pytest.skip("needs real data: set LSM_DATA_DIR to the folder that holds it")
    return Path(os.environ["LSM_DATA_DIR"]).resolve()


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium. It closes with the module, since Playwright holds an event loop."""
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if not program:
        pytest.skip("needs a browser: put chromium on the PATH")
    from playwright.sync_api import sync_playwright

    quiet = [
        *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture
def page(browser):
    """A Playwright page that lists its console ``errors``, and blocks and lists the requests
    that it makes ``outside`` this machine."""
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        page = context.new_page()
        page.errors, page.outside = [], []
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))

        def block(route):
            page.outside.append(route.request.url)
            route.abort()

        context.route(re.compile(r"^https?://(?!(127\.0\.0\.1|localhost|\[::1\])[:/])"), block)
        yield page


@pytest.fixture(scope="session")
def county(tmp_path_factory):
    """The study file of a small simulated county."""
    from lsm_core import write_example

    return write_example("simulated", tmp_path_factory.mktemp("county"), cells=60_000)


@pytest.fixture(scope="session")
def study(county):
    from lsm_core import open_study

    return open_study(county)


@pytest.fixture(scope="session")
def printed():
    """Reads a table of numbers as one of the four papers printed it."""
    import pandas as pd

    return lambda name, **options: pd.read_csv(
        Path(__file__).parent / f"papers/{name}.csv", **options
    )


def pytest_sessionfinish(session):
    """With LSM_NO_SKIPS, which CI sets when it has the data, a skipped test fails the run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("LSM_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
