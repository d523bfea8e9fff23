import os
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
