import numpy as np
import pytest
import rioxarray
import shapely
from affine import Affine
from pyproj import Transformer
from rasterio.enums import Resampling
from study_files import (
    EAST,
    GRID,
    HEIGHTS,
    NORTH,
    SOUTH,
    WEST,
    X,
    cells_from,
    load,
    write_raster,
    write_study,
    write_vectors,
)

from lsm_core import InputError
from lsm_core.grid import WHOLE
from lsm_core.io import area
from lsm_core.io.rasters import read_tiles
from lsm_core.settings import read_settings


def test_a_metric_dem_is_copied(tmp_path):
    inputs = load(tmp_path)
    assert inputs.grid == GRID
    np.testing.assert_array_equal(inputs.elevation[WHOLE], HEIGHTS)


@pytest.mark.parametrize(
    ("crs", "place", "expected"),
    [
        ("EPSG:4326", (-79.07, -3.99), "EPSG:32717"),
        ("EPSG:3857", (103.8, 15), "EPSG:32648"),  # 3.5% out of scale
        ("EPSG:2056", (6.6, 46.5), "EPSG:2056"),
    ],
)
def test_a_crs_is_kept_only_if_it_is_true_to_scale(tmp_path, crs, place, expected):
    corner = Transformer.from_crs(4326, crs, always_xy=True).transform(*place)
    cells = cells_from(*corner, 3e-4 if crs == "EPSG:4326" else 30)
    settings = read_settings(
        write_study(tmp_path, dem=write_raster(tmp_path / "a.tif", X, cells, crs))
    )
    assert area.study_grid(read_tiles(settings.dem.path, settings.dem), settings).crs == expected


def test_resolution_keeps_the_extent(tmp_path):
    inputs = load(tmp_path, resolution=60)
    assert (inputs.grid.bounds, inputs.grid.shape) == (GRID.bounds, (20, 25))
    means = HEIGHTS.reshape(20, 2, 25, 2).mean(axis=(1, 3))
    np.testing.assert_allclose(inputs.elevation[WHOLE], means, atol=1e-3)


def test_heights_in_feet(tmp_path):
    feet = HEIGHTS / 0.3048
    tagged = write_raster(tmp_path / "tagged.tif", feet, tags={"units": ["ft"]})
    vertical = write_raster(tmp_path / "vertical.tif", feet, crs="EPSG:32632+8228")
    said = {"path": write_raster(tmp_path / "said.tif", feet), "height_units": "feet"}
    for dem in (tagged, vertical, said):
        inputs = load(tmp_path, dem=dem)
        assert inputs.grid == GRID
        np.testing.assert_allclose(inputs.elevation[WHOLE], HEIGHTS, rtol=1e-6)


def test_a_dem_laid_out_in_feet_must_say_what_its_heights_are(tmp_path):
    crs, foot = "+proj=utm +zone=32 +datum=WGS84 +units=ft", 0.3048
    dem = write_raster(
        tmp_path / "a.tif", HEIGHTS, cells_from(WEST / foot, NORTH / foot, 30 / foot), crs
    )
    with pytest.raises(InputError, match="height_units"):
        load(tmp_path, dem=dem)
    inputs = load(tmp_path, dem={"path": dem, "height_units": "metres"})
    np.testing.assert_allclose(inputs.elevation[WHOLE], HEIGHTS, atol=0.01)


def test_a_large_dem_is_cut_down_to_the_boundary(tmp_path, monkeypatch):
    monkeypatch.setattr(area, "CROP_ABOVE", 1000)
    monkeypatch.setattr(area, "CROP_MARGIN", 60)
    dem = write_raster(tmp_path / "a.tif", np.tile(HEIGHTS, (3, 3)))
    boundary = write_vectors(tmp_path / "b.gpkg", [shapely.box(*GRID.bounds)])
    assert load(tmp_path, dem=dem, boundary=boundary).grid.shape == (42, 52)


def test_boundary_and_surveyed(tmp_path):
    boundary = write_vectors(
        tmp_path / "b.gpkg", [shapely.box(WEST + 90, SOUTH, EAST + 900, NORTH)]
    )
    surveyed = write_vectors(tmp_path / "s.gpkg", [shapely.box(WEST, SOUTH, WEST + 1290, NORTH)])
    load(tmp_path)
    slides = {"path": "slides.csv", "crs": GRID.crs, "surveyed": surveyed}
    inputs = load(tmp_path, boundary=boundary, landslides=slides)
    np.testing.assert_array_equal(inputs.mapped[WHOLE], X > WEST + 90)
    np.testing.assert_array_equal(inputs.surveyed[WHOLE], (X > WEST + 90) & (X < WEST + 1290))
    assert np.isfinite(inputs.layers["elevation"][WHOLE]).all()
    assert len(inputs.landslides) == 10
    assert inputs.check.left_out["count"].tolist() == [3 * 40, 1, 1]
    assert "no data for 39.0% of b.gpkg" in inputs.check.notes[0]  # 900 of 2,310 m


@pytest.mark.parametrize(
    ("raster", "settings", "message"),
    [
        ({}, {"resolution": 0.03}, "40,000 × 50,000 cells.*250,000,000"),
        ({}, {"grid_crs": "EPSG:3857"}, "not in true metres.*EPSG:32632"),
        ({}, {"grid_crs": "EPSG:0"}, "not a known CRS"),
        ({"crs": None}, {}, 'a.tif does not say.*crs = "EPSG'),
        ({"crs": "EPSG:4326"}, {}, "said to be in degrees"),
        ({"values": HEIGHTS * 10}, {}, "feet.*nodata"),
        ({"values": HEIGHTS * 0}, {}, "constant"),
    ],
)
def test_a_dem_that_cannot_serve(tmp_path, raster, settings, message):
    dem = write_raster(tmp_path / "a.tif", **{"values": HEIGHTS} | raster)
    with pytest.raises(InputError, match=message):
        load(tmp_path, dem=dem, **settings)


@pytest.mark.parametrize("form", ["EPSG:4326", "EPSG:3857", "south-up"])
def test_balakot_has_the_same_slopes_however_it_is_saved(data, tmp_path, form):
    original = data / "balakot/AW3D30.tif"
    with rioxarray.open_rasterio(original, masked=True) as dem:
        if form == "south-up":
            size, (west, south, *_) = dem.rio.resolution()[0], dem.rio.bounds()
            upwards = Affine(size, 0, west, 0, size, south)
            write_raster(tmp_path / "a.tif", dem.values[0, ::-1], upwards, dem.rio.crs)
        else:
            dem.rio.reproject(form, resampling=Resampling.bilinear).rio.to_raster(
                tmp_path / "a.tif"
            )
    study = {"terrain": ["slope", "aspect"], "landslides": str(data / "balakot/landslides.shp")}
    before, after = (load(tmp_path, dem=str(dem), **study) for dem in (original, "a.tif"))
    slopes = [np.nanmedian(each.layers["slope"][WHOLE]) for each in (before, after)]
    assert slopes[1] == pytest.approx(slopes[0], abs=1.5)
    x, y = before.landslides["x"], before.landslides["y"]
    one, other = (each.layers["aspect"].at(each.grid.cells_at(x, y)) for each in (before, after))
    turn = (one - other + 180) % 360 - 180
    assert abs(np.nanmedian(turn)) < 0.5
    assert np.nanmedian(np.abs(turn)) < 6
