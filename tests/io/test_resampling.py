import zipfile

import numpy as np
import pytest
import rasterio
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Transformer
from study_files import GRID, HEIGHTS, NORTH, SOUTH, WEST, X, Y, cells_from, write_raster

from lsm_core import InputError
from lsm_core.grid import WHOLE, Grid
from lsm_core.io import resampling
from lsm_core.io.rasters import apply, read_tiles
from lsm_core.settings.sources import FileOptions


def on_grid(*paths, kind="continuous", grid=GRID, **options):
    return resampling.resampled(read_tiles(paths, FileOptions(**options)), kind, grid, WHOLE)


def write_plane(path, crs, transform, shape):
    """The plane of HEIGHTS, worked out at the centres of other cells."""
    rows, columns = np.indices(shape) + 0.5
    to_grid = Transformer.from_crs(crs, GRID.crs, always_xy=True)
    x, y = to_grid.transform(*apply(transform, columns, rows))
    write_raster(path, 1000 + 0.2 * (x - WEST) + 0.1 * (y - SOUTH), transform, crs)
    return path


@given(
    st.sampled_from([("EPSG:32632", 1), ("EPSG:3857", 1.4), ("EPSG:4326", 1e-5), ("EPSG:2056", 1)]),
    st.floats(22, 90),
    st.floats(0.9, 1.3),
    st.sampled_from([0, 17, 90, 200]),
    st.sampled_from([1, -1]),
)
def test_a_plane_stays_in_place_whatever_its_cells(tmp_path_factory, crs, size, ratio, turn, up):
    crs, metre = crs
    x, y = Transformer.from_crs(GRID.crs, crs, always_xy=True).transform(X.mean(), Y.mean())
    cos, sin = np.cos(np.radians(turn)), np.sin(np.radians(turn))
    across, down = (
        size * metre * np.array([cos, sin]),
        size * metre * ratio * up * np.array([-sin, cos]),
    )
    corner = np.array([x, y]) - 80 * (across + down)
    transform = Affine(across[0], down[0], corner[0], across[1], down[1], corner[1])
    path = write_plane(tmp_path_factory.mktemp("plane") / "a.tif", crs, transform, (160, 160))
    np.testing.assert_allclose(on_grid(path), HEIGHTS, atol=0.03)  # half a cell would be 3 m


def test_wide_blocks_from_degrees_are_exact_and_leave_no_seams(tmp_path):
    grid = Grid(GRID.crs, WEST, NORTH, 30, (12, 2000))
    path = write_plane(tmp_path / "a.tif", "EPSG:4326", cells_from(8.99, 46.06, 3e-4), (80, 2700))
    x, y = np.meshgrid(*grid.axes())
    tiles = read_tiles((path,), FileOptions())
    strips = [resampling.resampled(tiles, "continuous", grid, w) for w in grid.blocks(cells=6000)]
    np.testing.assert_allclose(
        np.vstack(strips), 1000 + 0.2 * (x - WEST) + 0.1 * (y - SOUTH), atol=0.02
    )


def test_tiles_join_before_they_are_resampled(tmp_path):
    values = np.random.default_rng(0).random((50, 60)).astype("float32")
    write_raster(tmp_path / "all.tif", values, cells_from(WEST - 100, NORTH + 100, 40))
    write_raster(tmp_path / "w.tif", values[:, :20], cells_from(WEST - 100, NORTH + 100, 40))
    write_raster(tmp_path / "e.tif", values[:, 20:], cells_from(WEST + 700, NORTH + 100, 40))
    joined = on_grid(tmp_path / "e.tif", tmp_path / "w.tif")
    np.testing.assert_allclose(joined, on_grid(tmp_path / "all.tif"), atol=1e-6)


def test_a_second_file_in_another_crs_fills_the_first_one_s_gaps(tmp_path):
    write_raster(tmp_path / "a.tif", HEIGHTS[:, :20] + 7)
    write_plane(tmp_path / "b.tif", "EPSG:4326", cells_from(8.99, 46.06, 3e-4), (80, 120))
    values = on_grid(tmp_path / "a.tif", tmp_path / "b.tif")
    np.testing.assert_allclose(values - HEIGHTS, 7 * (X < WEST + 600), atol=0.02)


def test_longitudes_may_run_to_360(tmp_path):
    write_raster(
        tmp_path / "a.tif", np.tile(np.arange(360.0), (180, 1)), cells_from(0, 90, 1), 4326
    )
    at_75_west = Grid("EPSG:32618", 499_985, 700_000, 30, (1, 1))
    assert on_grid(tmp_path / "a.tif", grid=at_75_west) == pytest.approx(284.5, abs=0.01)


def test_a_raster_may_cross_the_date_line(tmp_path):
    write_raster(tmp_path / "a.tif", np.ones((200, 200)), cells_from(179.9, -16.9, 1e-3), 4326)
    fiji = Grid("EPSG:32760", 817_000, 8_120_000, 100, (20, 60))
    assert (on_grid(tmp_path / "a.tif", grid=fiji) == 1).all()


def test_fine_cells_are_averaged_or_outvoted_even_when_read_in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(resampling, "MAX_READ", 3000)
    values = np.tile([[2, 2, 2], [2, 11, 2], [2, 2, 2]], GRID.shape).astype("uint8")
    write_raster(tmp_path / "a.tif", values, cells_from(WEST, NORTH, 10))
    np.testing.assert_allclose(on_grid(tmp_path / "a.tif"), np.full(GRID.shape, 3))
    assert (on_grid(tmp_path / "a.tif", kind="categorical") == 2).all()


@pytest.mark.parametrize(
    ("kind", "stored", "expected"),
    [("categorical", [1, 9], {1, 9}), ("circular", [359, 1, -1, -90], {359, 1, -1, 270})],
)
def test_classes_and_directions_are_never_blended(tmp_path, kind, stored, expected):
    values = np.random.default_rng(0).choice(stored, (40, 40)).astype("float32")
    write_raster(tmp_path / "a.tif", values, cells_from(WEST, NORTH, 47))
    assert set(on_grid(tmp_path / "a.tif", kind=kind).ravel()) == expected


@pytest.mark.parametrize(
    ("dtype", "void"),
    [
        ("int16", -9999),
        ("int16", -32768),
        ("int16", 32767),
        ("uint16", 65535),
        ("float32", -3.4e38),
    ],
)
def test_an_undeclared_void_does_not_leak_into_its_neighbours(tmp_path, dtype, void):
    values = np.full((40, 40), 500, dtype)
    values[10:14, 10:14] = void
    write_raster(tmp_path / "a.tif", values, cells_from(WEST, NORTH, 47))
    found = on_grid(tmp_path / "a.tif")
    assert np.isnan(found[18, 18])
    np.testing.assert_allclose(found[np.isfinite(found)], 500)


def test_scale_tags_masks_and_both_nodata_values_apply(tmp_path):
    path, values = tmp_path / "a.tif", np.full(GRID.shape, 30, "int16")
    values[0, :2] = 7, 8
    write_raster(path, values, nodata=7, tags={"scales": [0.5], "offsets": [100]})
    with rasterio.open(path, "r+") as file:
        file.write_mask(np.arange(values.size).reshape(GRID.shape) != 2)
    np.testing.assert_array_equal(on_grid(path, nodata=8)[0, :4], [np.nan, np.nan, np.nan, 115])


def test_a_zipped_raster_and_a_chosen_band(tmp_path):
    write_raster(tmp_path / "a.tif", np.stack([HEIGHTS, -HEIGHTS / 10]))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(tmp_path / "a.tif", "download/a.tif")
    np.testing.assert_array_equal(on_grid(tmp_path / "a.zip", band=2), -HEIGHTS / 10)
    with pytest.raises(InputError, match=r"2 bands.*band = 1"):
        on_grid(tmp_path / "a.zip")


@pytest.mark.parametrize("kept", [0, 100, 4000])
def test_a_file_that_is_cut_short(tmp_path, kept):
    path = tmp_path / write_raster(tmp_path / "a.tif", HEIGHTS)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"a\.tif.*again"):
        on_grid(path)
