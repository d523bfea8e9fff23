import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from dems import derive, hills, on_grid, with_voids
from numpy.testing import assert_allclose, assert_array_equal

from lsm_core import cache
from lsm_core.errors import InputError
from lsm_core.factors import routing
from lsm_core.factors.terrain import RECOMMENDED, TERRAIN, terrain_factor
from lsm_core.grid import WHOLE, Grid
from lsm_core.work import for_each

CASES = [*((name, None) for name in TERRAIN), ("relief", 40), ("tpi", 40)]
AWKWARD = {
    "voids": with_voids(hills()),
    "speckled": np.where(np.random.default_rng(0).random((60, 70)) < 0.6, np.nan, hills()),
    "level": np.zeros((6, 7)),
    "one row": hills()[:1],
    "one cell": np.ones((1, 1)),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("z", AWKWARD.values(), ids=AWKWARD)
def test_every_factor_has_just_the_gaps_of_the_dem(z):
    for name, radius in CASES:
        values = derive(name, z, radius=radius)
        assert values.dtype == np.float32, name
        assert_array_equal(np.isfinite(values), np.isfinite(z), name)
        assert not np.isinf(values).any(), name


def test_blocks_pickle_and_leave_no_seams(monkeypatch, tmp_path):
    z = with_voids(hills())
    whole = [derive(name, z, radius=radius) for name, radius in CASES]

    def through_pickle(task, *arguments, **options):
        return for_each(pickle.loads(pickle.dumps(task)), *arguments, **options)

    blocks = Grid.blocks
    monkeypatch.setenv("LSM_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(Grid, "blocks", lambda grid, **_: blocks(grid, cells=3 * 70))
    monkeypatch.setattr(cache, "for_each", through_pickle)
    for (name, radius), expected in zip(CASES, whole, strict=True):
        assert_allclose(derive(name, z, radius=radius), expected, 1e-6, 1e-6, err_msg=name)


def test_flow_is_routed_once_for_factors_derived_side_by_side(monkeypatch):
    calls, route = [], routing.flow_directions
    monkeypatch.setattr(routing, "flow_directions", lambda z: calls.append(1) or route(z))
    dem, grid = on_grid(hills(seed=7))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: terrain_factor(name, dem, grid), reversed(RECOMMENDED)))
    assert len(calls) == 1


def test_reopening_imports_no_slow_library():
    dem, grid = on_grid(hills())
    script = """
import pickle, sys
from lsm_core.factors.terrain import TERRAIN, hillshade, terrain_factor
from lsm_core.units.watersheds import curvature_units
dem, grid = pickle.load(sys.stdin.buffer)
for name in TERRAIN:
    terrain_factor(name, dem, grid)
hillshade(dem, grid, grid.view())
curvature_units(dem, dem, grid, None, 0.01)
print(sorted({"numba", "scipy.ndimage", "skimage", "pyflwdir"} & set(sys.modules)))
"""
    command, given = [sys.executable, "-c", script], pickle.dumps((dem, grid))
    subprocess.run(command, input=given, capture_output=True, check=True)
    assert subprocess.check_output(command, input=given).strip() == b"[]"


def test_location_is_that_of_cell_centres():
    assert_array_equal(derive("easting", np.ones((2, 2))), [[300_005, 300_015]] * 2)
    assert_array_equal(derive("northing", np.ones((2, 2))).T, [[3_799_995, 3_799_985]] * 2)


def test_a_factor_says_what_it_is():
    dem, grid = on_grid(hills())
    assert terrain_factor("aspect", dem, grid)[0].kind == "circular"
    assert terrain_factor("relief", dem, grid, radius=90)[0].source == "the DEM, radius = 90"
    assert_array_equal(terrain_factor("elevation", dem, grid)[1][WHOLE], hills())


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("slop", {}, "Did you mean 'slope'"),
        ("slope", {"radius": 90}, "slope takes no radius.*relief, tpi"),
        ("twi", {"stream_cells": 90}, "twi takes no stream_cells.*stream_distance"),
        ("relief", {"radius": 3}, "in metres, from 5 to 5000"),
        ("relief", {"radius": 1e6}, "in metres, from 5 to 5000"),
        ("stream_distance", {"stream_cells": 0}, "1 or more"),
    ],
)
def test_a_wrong_request_names_the_fix(name, options, message):
    with pytest.raises(InputError, match=message):
        derive(name, hills(), **options)
