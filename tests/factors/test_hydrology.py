from types import SimpleNamespace

import numpy as np
import psutil
import pyflwdir
import pytest
from dems import derive, east_and_north, hills, on_grid, read_dem
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal

from lsm_core.errors import InputError
from lsm_core.factors import hydrology, routing
from lsm_core.grid import WHOLE

X, Y = east_and_north()
ROW = np.indices(X.shape)[0]
VALLEY = 0.5 * np.abs(X) + 0.05 * Y
"""Its sides drain straight to the middle column, and that drains south."""


def drained(z):
    return hydrology.drained_cells(*on_grid(z))[WHOLE]


def test_a_plane_facing_south():
    z, cells = 0.5 * Y, ROW + 1
    assert_allclose(derive("contributing_area", z), np.log10(100 * cells), 1e-6)
    assert_allclose(derive("twi", z), np.log(10 * cells / 0.5), 1e-6)
    assert_allclose(derive("spi", z), np.log(10 * cells * 0.5), 1e-6)


def test_no_stream_runs_along_the_rim():
    assert_array_equal(drained(0.5 * X + 0.1 * Y), np.broadcast_to(np.arange(25, 0, -1), X.shape))


@pytest.mark.parametrize("turns", range(4))
def test_a_slanting_plane_drains_along_diagonals(turns):
    cells = np.minimum(*np.indices(X.shape)) + 1
    assert_array_equal(drained(np.rot90(0.5 * Y - 0.4 * X, turns)), np.rot90(cells, turns))


def test_a_valley_gathers_its_sides():
    assert_array_equal(drained(VALLEY)[:, 12], 25 * np.arange(1, 22))
    assert_allclose(derive("stream_distance", VALLEY, stream_cells=25), np.abs(X))
    assert_allclose(derive("height_above_drainage", VALLEY, stream_cells=25), np.abs(X) / 2, 1e-6)


def test_a_stream_starts_at_500_cells():
    x, y = east_and_north(101, 25)
    z = 0.5 * np.abs(x) + 0.05 * y
    assert_array_equal(derive("stream_distance", z)[17:21, 12], [20, 10, 0, 0])
    assert derive("stream_distance", z)[15, 15] == 50
    assert derive("height_above_drainage", z)[15, 15] == pytest.approx(15 + 2)


def test_a_small_dem_still_has_a_stream():
    # The largest catchment has 250 cells, and the third row is the first to drain a quarter of it.
    assert_array_equal(derive("stream_distance", VALLEY[:10])[:4, 12], [20, 10, 0, 0])
    with pytest.raises(InputError, match="largest catchment on the DEM has 250 cells"):
        derive("stream_distance", VALLEY[:10], stream_cells=500)


def test_water_that_meets_no_stream_is_measured_from_where_it_leaves():
    z = np.hstack([VALLEY, VALLEY[:, -1:] - [4, 8, 12]])
    heights = derive("height_above_drainage", z, stream_cells=20)
    assert_allclose(heights[5, -3:], [8, 4, 0], atol=1e-5)


@pytest.mark.parametrize("obstacle", [-50, np.nan], ids=["pit", "void"])
def test_a_river_crosses_an_obstacle(obstacle):
    z = VALLEY.copy()
    z[9:11, 11:14] = obstacle
    assert drained(z)[-1, 12] == z.size


def test_a_river_ends_at_the_sea():
    z = np.where(ROW > 15, np.nan, VALLEY)
    assert drained(z).max() == drained(z)[15, 12] == 16 * 25


@given(
    arrays(
        "f4",
        array_shapes(min_dims=2, max_dims=2, max_side=12),
        elements=st.sampled_from([-1, 0, 1, 2, np.nan]),
        fill=st.nothing(),
    )
)
def test_every_cell_drains_to_exactly_one_outlet(z):
    outlets = hydrology.flow_directions(*on_grid(z))[WHOLE] == routing.OUTLET
    assert drained(z)[outlets].sum() == z.size


@pytest.mark.parametrize("z", [hills(), hills(seed=1).round(-1)], ids=["rough", "terraced"])
def test_filling_agrees_with_pyflwdir(z):
    expected = pyflwdir.dem.fill_depressions(z)[0]
    assert (expected > z).mean() > 0.05
    assert_allclose(routing.filled(z)[0][2:-2, 2:-2], expected, atol=1e-4)


def test_accumulation_agrees_with_pyflwdir_on_the_same_directions():
    z = hills()
    esri_codes = np.array([16, 1, 64, 4, 32, 2, 128, 8, 0], np.uint8)
    flow = pyflwdir.from_array(esri_codes[routing.flow_directions(z)], "d8")
    assert_array_equal(drained(z), flow.upstream_area())


def test_balakot_has_the_rivers_that_pyflwdir_finds(data):
    """pyflwdir drains to the lowest neighbour, not the steepest, so single cells differ."""
    from scipy.ndimage import binary_dilation

    z = read_dem(data / "balakot" / "AW3D30.tif")[0]
    ours, theirs = drained(z), pyflwdir.from_dem(z).upstream_area()
    assert ours.max() == pytest.approx(theirs.max(), rel=0.01)
    assert binary_dilation(theirs >= 500, np.ones((3, 3)))[ours >= 500].mean() > 0.9


def test_routing_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000))
    with pytest.raises(InputError, match=r"flow routing needs .* coarser `resolution`"):
        derive("twi", hills(seed=99))
