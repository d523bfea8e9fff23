import shutil
import subprocess

import numpy as np
import pytest
from dems import derive, east_and_north, hills, on_grid, read_dem, with_voids
from numpy.testing import assert_allclose, assert_array_equal

from lsm_core.factor import FLAT
from lsm_core.factors.terrain import hillshade
from lsm_core.grid import WHOLE

X, Y = east_and_north()
INNER = np.s_[1:-1, 1:-1]


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "slope": 32.00538,  # atan(5/8)
        "aspect": 323.1301,  # 3 west for 4 north
        "northness": 0.8,
        "eastness": -0.6,
        "curvature": 0,
        "plan_curvature": 0,
        "profile_curvature": 0,
        "relief": 17.5,
        "tpi": 0,
        "roughness": (2 * (3.75**2 + 5**2 + 8.75**2 + 1.25**2)) ** 0.5,
    }.items(),
)
def test_a_tilted_plane_is_exact_at_the_rim_and_beside_voids(name, expected):
    z = with_voids(4000 + 0.375 * X - 0.5 * Y)
    assert_allclose(derive(name, z), np.where(np.isnan(z), np.nan, expected), 1e-6, 1e-6)


@pytest.mark.parametrize(("z", "bearing"), [(-Y, 0), (-X, 90), (Y, 180), (X, 270), (0 * X, FLAT)])
def test_aspect_at_the_points_of_the_compass(z, bearing):
    assert_allclose(derive("aspect", z), bearing, atol=1e-4)


def test_level_ground_faces_no_way():
    for name in "northness", "eastness", "plan_curvature", "profile_curvature", "slope":
        assert_array_equal(derive(name, 0 * X + 812.3), 0)


def test_a_cone_is_convex_in_plan_and_straight_in_profile():
    r = np.hypot(X, Y)
    z, flank = 200 - 0.5 * r, (r > 50) & (r < 90)
    assert_allclose(derive("slope", z)[flank], 26.565, atol=0.3)
    assert_allclose(derive("aspect", z)[flank], np.degrees(np.arctan2(X, Y))[flank] % 360, atol=0.3)
    assert_allclose(derive("plan_curvature", z)[flank], 0.5 / r[flank], rtol=0.03)
    assert_allclose(derive("profile_curvature", z)[flank], 0, atol=2e-4)


@pytest.mark.parametrize("sign", [1, -1], ids=["dome", "bowl"])
def test_a_paraboloid_is_positive_where_convex(sign):
    z, flank = -sign * (X**2 + Y**2) / 400, np.hypot(X, Y)[INNER] > 0
    outwards = np.degrees(np.arctan2(sign * X, sign * Y))[INNER][flank] % 360
    assert_allclose(derive("aspect", z)[INNER][flank], outwards, atol=1e-4)
    assert_allclose(derive("curvature", z)[INNER], sign / 100, 1e-4)
    assert_allclose(derive("plan_curvature", z)[INNER][flank], sign / 200, 1e-4)
    assert_allclose(derive("profile_curvature", z)[INNER][flank], sign / 200, 1e-4)


def test_a_slanting_spur_curves_in_plan_only():
    z = -(X + Y) / 2 - (X - Y) ** 2 / 400
    assert derive("plan_curvature", z)[10, 12] == pytest.approx(0.01)
    assert derive("profile_curvature", z)[10, 12] == pytest.approx(0, abs=1e-8)


def test_hillshade_is_lit_from_the_north_west():
    towards_sun = (X - Y) / 2**0.5
    assert_allclose(hillshade(*on_grid(towards_sun), WHOLE), 1, atol=1e-5)
    assert_array_equal(hillshade(*on_grid(-2 * towards_sun), WHOLE), 0)
    assert_allclose(hillshade(*on_grid(0 * X), WHOLE), 0.5**0.5, 1e-6)


@pytest.mark.parametrize("window", [np.s_[::3, ::3], np.s_[2::3, 3::2], np.s_[5:20, 9:30]])
def test_a_window_of_hillshade_is_part_of_the_whole(window):
    z = with_voids(hills())
    whole = hillshade(*on_grid(z), WHOLE)
    assert_array_equal(np.isnan(whole), np.isnan(z))
    assert_allclose(hillshade(*on_grid(z), window), whole[window], atol=1e-6)


@pytest.mark.skipif(not shutil.which("gdaldem"), reason="needs gdaldem, one of GDAL's programs")
@pytest.mark.parametrize(
    ("name", "mode"),
    {
        "slope": "slope",
        "aspect": "aspect",
        "tpi": "TPI",
        "roughness": "TRI",
        "relief": "roughness",
    }.items(),
)
def test_balakot_agrees_with_gdaldem(data, tmp_path, name, mode):
    path = data / "balakot" / "AW3D30.tif"
    subprocess.run(["gdaldem", mode, "-q", path, tmp_path / "gdal.tif"], check=True)
    z, size = read_dem(path)
    error = (derive(name, z, size) - read_dem(tmp_path / "gdal.tif")[0])[INNER]
    if name == "aspect":
        # GDAL sums heights in float32, which turns a gentle slope by a fraction of a degree.
        error = ((error + 180) % 360 - 180) * np.tan(np.radians(derive("slope", z, size)[INNER]))
    assert np.abs(error).max() < 0.002
