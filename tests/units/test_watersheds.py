import geopandas as gpd
import numpy as np
import pytest
from dems import derive, east_and_north, hills, layer, on_grid, read_dem, with_voids
from numpy.testing import assert_allclose, assert_array_equal
from shapely import Point, box
from skimage.measure import label

from lsm_core.errors import InputError
from lsm_core.grid import WHOLE
from lsm_core.units.watersheds import curvature_units, polygon_units, unit_outlines


def units_of(z, size=30.0, smoothing=None, min_area_km2=0.05, mapped=None):
    dem, grid = on_grid(z, size)
    mapped = np.isfinite(z) if mapped is None else mapped
    return curvature_units(dem, layer(mapped), grid, smoothing, min_area_km2)[WHOLE]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("min_area_km2", [0, 0.05, 0.3])
def test_units_are_connected_cover_the_area_and_are_large_enough(seed, min_area_km2):
    z = with_voids(hills(seed=seed))
    mapped = np.isfinite(z) & (np.hypot(*east_and_north(*z.shape)) < 330)
    units = units_of(z, min_area_km2=min_area_km2, mapped=mapped)
    cells = np.bincount(units[mapped])
    assert units.dtype == np.int32
    assert_array_equal(units[~mapped], -1)
    assert label(units + 1, connectivity=1).max() == len(cells) > 1
    assert cells.min() >= max(min_area_km2 / 0.0009, 1)


def test_an_island_is_a_unit_however_small():
    mapped = np.zeros((60, 70), bool)
    mapped[:30] = mapped[50, 50] = True
    units = units_of(hills(), mapped=mapped)
    assert units[50, 50] >= 0
    assert (units == units[50, 50]).sum() == 1


@pytest.mark.parametrize("z", [np.zeros((20, 20)), np.ones((1, 1))], ids=["level", "one cell"])
def test_featureless_ground_is_one_unit(z):
    assert_array_equal(units_of(z), 0)


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_no_unit_crosses_a_ridge_or_a_valley(turn):
    across = (np.indices((60, 80))[1] + 0.5) / 20
    z = 300 * np.abs(across % 2 - 1) + np.random.default_rng(0).normal(0, 0.3, across.shape)
    units, hillside = units_of(turn(z)), turn(across.astype(int))
    assert all(np.ptp(hillside[units == unit]) == 0 for unit in range(units.max() + 1))
    assert units.max() + 1 <= 12


def test_more_smoothing_gives_larger_units():
    counts = [units_of(hills(120, 120), smoothing=s, min_area_km2=0).max() for s in (30, 60, 120)]
    assert counts[0] > counts[1] > counts[2]


@pytest.mark.parametrize("smoothing", [2, 1e6])
def test_smoothing_must_suit_the_cells(smoothing):
    with pytest.raises(InputError, match="in metres, from 15 to 3000"):
        units_of(hills(), smoothing=smoothing)


def test_balakot_has_units_of_the_papers_size_with_rivers_on_their_borders(data):
    from skimage.segmentation import find_boundaries

    z, size = read_dem(data / "balakot" / "AW3D30.tif")
    units = units_of(z, size)
    assert 0.35 / 1.5 < z.size * size**2 / 1e6 / (units.max() + 1) < 0.35 * 1.5
    border = find_boundaries(units, connectivity=2)
    rivers = derive("contributing_area", z, size) > 6
    crests = derive("contributing_area", -z, size) > 6  # the rivers of the DEM upside down
    assert border.mean() < 0.3
    assert border[rivers].mean() > 0.8
    assert border[crests].mean() > 2 * border.mean()  # twice what chance would give


def own_units(*shapes, mapped=True):
    """On 4 × 6 cells of 10 m, with shapes placed from the south-west corner."""
    _, grid = on_grid(np.zeros((4, 6)))
    placed = gpd.GeoSeries(shapes, crs=grid.crs).translate(*grid.bounds[:2])
    polygons = gpd.GeoDataFrame(geometry=placed).set_axis([7] * len(shapes))
    return polygon_units(polygons, layer(np.full(grid.shape, mapped)), grid), grid


def test_own_polygons_keep_their_order_and_leave_gaps():
    inner, far, outer = box(10, 10, 20, 20), box(900, 0, 950, 50), box(0, 0, 30, 30)
    units, _ = own_units(inner, far, None, outer, box(40, 0, 60, 40), mapped=np.arange(6) < 5)
    assert units[WHOLE].dtype == np.int32
    assert units[WHOLE].tolist() == [
        [-1, -1, -1, -1, 2, -1],
        [1, 1, 1, -1, 2, -1],
        [1, 0, 1, -1, 2, -1],
        [1, 1, 1, -1, 2, -1],
    ]


@pytest.mark.parametrize("shape", [box(900, 0, 950, 50), Point(15, 15)])
def test_shapes_that_cover_no_cell_are_refused(shape):
    with pytest.raises(InputError, match="covers a mapped cell"):
        own_units(shape)


def test_outlines_return_the_polygons_and_export(tmp_path):
    two_parts, between = box(0, 0, 10, 10) | box(40, 10, 60, 40), box(10, 0, 40, 20)
    units, grid = own_units(two_parts, between)
    outlines = unit_outlines(units, grid)
    assert outlines.index.tolist() == [0, 1]
    assert_allclose(outlines["area_km2"], [0.0007, 0.0006])
    assert outlines.translate(-grid.west, -grid.bounds[1])[0].equals(two_parts)
    outlines.to_file(tmp_path / "units.gpkg")
    saved = gpd.read_file(tmp_path / "units.gpkg")
    assert saved.crs == grid.crs
    assert saved["unit"].tolist() == [0, 1]
