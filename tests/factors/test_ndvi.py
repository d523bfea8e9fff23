import numpy as np
import pytest
import rasterio
from study_files import GRID, X, load, load_factor, write_raster

from lsm_core import InputError
from lsm_core.factors.ndvi import ndvi, ndvi_layer
from lsm_core.grid import Grid
from lsm_core.settings.sources import Ndvi

GREEN = X.mean() > X
RED, NIR = np.where(GREEN, 0.075, 0.9), np.where(GREEN, 0.35, 0.625)
EXPECTED = np.where(GREEN, 11 / 17, -11 / 61)


def bands(folder, scale=1, offset=0, dtype="uint16", **profile):
    stored = {"red": (RED - offset) / scale, "nir": (NIR - offset) / scale}
    if dtype == "uint16":
        stored = {name: np.rint(values) for name, values in stored.items()}
    return {
        name: write_raster(folder / f"{name}.tif", values.astype(dtype), **profile)
        for name, values in stored.items()
    }


@pytest.mark.parametrize(
    ("sensor", "stored"),
    [
        ("landsat-c2-l2", {"scale": 2.75e-5, "offset": -0.2}),
        ("sentinel-2-l2a", {"scale": 1e-4, "offset": -0.1}),
        ("sentinel-2-l2a", {"scale": 1e-4, "offset": -0.1, "tags": {"scales": [1e-4]}}),
        ("sentinel-2-l2a-no-offset", {"scale": 1e-4}),
        ("reflectance", {"scale": 1e-4}),
        (None, {"dtype": "float32"}),
    ],
)
def test_each_sensor_gives_the_same_index(tmp_path, sensor, stored):
    entry = bands(tmp_path, **stored) | ({"sensor": sensor} if sensor else {})
    np.testing.assert_allclose(load_factor(tmp_path, **entry)[0], EXPECTED, atol=1e-5)


def test_two_bands_of_one_file_can_set_the_grid(tmp_path):
    stack = write_raster(tmp_path / "a.tif", np.stack([NIR, RED]))
    entry = {"red": stack, "nir": stack, "red_band": 2, "nir_band": 1}
    inputs = load(tmp_path, dem=None, terrain=None, factors={"ndvi": entry})
    np.testing.assert_allclose(inputs.layers["ndvi"][:, :], EXPECTED, atol=1e-6)


@pytest.mark.parametrize(
    ("sensor", "clear", "cloud"),
    [
        ("landsat-c2-l2", 21824, 22280),
        ("landsat-c2-l2", 21824, 23888),  # a cloud's shadow
        ("sentinel-2-l2a", 4, 9),
        ("sentinel-2-l2a", 4, 3),
        ("sentinel-2-l2a", 0, 1),
    ],
)
def test_fill_and_cloud_are_gaps(tmp_path, sensor, clear, cloud):
    entry, codes = bands(tmp_path, 2.75e-5, -0.2), np.full(GRID.shape, clear, "uint16")
    codes[0, 1] = cloud
    with rasterio.open(tmp_path / "red.tif", "r+") as file:
        file.write(np.zeros((1, 1), "uint16"), 1, window=((0, 1), (0, 1)))
    clouds = write_raster(tmp_path / "clouds.tif", codes)
    values, *_ = load_factor(tmp_path, **entry, sensor=sensor, clouds=clouds)
    assert np.flatnonzero(np.isnan(values)).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("stored", "entry", "message"),
    [
        ({"scale": 1e-4}, {}, "Set sensor to"),
        ({"scale": 1e-4, "dtype": "float32"}, {}, "Set sensor to"),
        ({"dtype": "float32"}, {"sensor": "landsat-c2-l2"}, "reflectance already"),
    ],
)
def test_the_sensor_is_never_guessed(tmp_path, stored, entry, message):
    with pytest.raises(InputError, match=message):
        load_factor(tmp_path, **bands(tmp_path, **stored), **entry)


def test_negative_reflectance_keeps_the_index_in_range():
    np.testing.assert_array_equal(ndvi(np.array([-0.01, 0.02]), np.array([0.02, -0.01])), [1, -1])


def test_the_landsat_scene(data):
    red, nir, clouds = (next(data.glob(f"landsat/*{end}.TIF")) for end in ("B4", "B5", "PIXEL"))
    with rasterio.open(red) as file:
        x, y = file.xy(197, 246)
    centred_on_the_pixel = Grid("EPSG:32618", x - 15, y + 15, 30, (1, 1))
    entry = Ndvi(red=red, nir=nir, clouds=clouds, sensor="landsat-c2-l2")
    assert ndvi_layer(entry, centred_on_the_pixel)[0][:, :] == pytest.approx(0.871741, abs=1e-6)
