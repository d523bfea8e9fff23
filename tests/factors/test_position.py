import numpy as np
import pytest
from dems import derive, east_and_north, hills, on_grid, with_voids
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

from lsm_core.factors import position
from lsm_core.factors.terrain import terrain_factor
from lsm_core.grid import WHOLE

X, Y = east_and_north()


def squares(z, reach):
    return sliding_window_view(np.pad(z, reach, constant_values=np.nan), (2 * reach + 1,) * 2)


@pytest.mark.parametrize(("radius", "reach"), [(20, 2), (28, 3), (50, 5)])
def test_relief_and_position_agree_with_a_search_of_every_square(radius, reach):
    z = hills()
    z[8:11, 14:17] = np.nan
    low, high = np.nanmin(squares(z, reach), (2, 3)), np.nanmax(squares(z, reach), (2, 3))
    assert_allclose(derive("relief", z, radius=radius), high - low + 0 * z, 1e-5)
    assert_allclose(
        derive("relative_slope_position", z, radius=radius), (z - low) / (high - low), 1e-5
    )


def test_tpi_is_height_above_the_other_cells():
    z = hills().astype(float)
    others = (squares(z, 3).sum((2, 3)) - z) / 48
    assert_allclose(derive("tpi", z, radius=30)[3:-3, 3:-3], (z - others)[3:-3, 3:-3], atol=1e-4)


def test_the_rim_of_a_plane_is_neither_ridge_nor_valley():
    z = with_voids(4000 + 0.375 * X - 0.5 * Y)
    assert_allclose(derive("tpi", z, radius=50), 0 * z, atol=1e-3)
    assert_array_equal(derive("landform", z), 0 * z + 4)
    assert_array_equal(derive("landform", X / 20), 3)


def test_landforms_run_in_order_down_a_wave():
    x, _ = east_and_north(5, 801)
    phase = 2 * np.pi * x / 1000
    factor, values = terrain_factor("landform", *on_grid(100 * np.cos(phase)), radius=100)
    # TPI is a cosine too, with a standard deviation of 1/√2 of its height: so the classes change
    # at 45° and 69° from a crest or a trough.
    found = [factor.legend[code] for code in values[WHOLE][2, [400, 411, 416, 425, 434, 439, 450]]]
    assert found == [
        "ridge",
        "ridge",
        "upper slope",
        "middle slope",
        "lower slope",
        "valley",
        "valley",
    ]
    assert factor.kind == "categorical"


def test_the_spread_of_tpi_skips_voids():
    assert position.spread_of(*on_grid([[3, -3, np.nan], [3, -3, np.nan]])) == 3


def test_tilt_is_the_normal_of_a_plane():
    z = with_voids(900 + 0.3 * X - 0.4 * Y)  # it falls to the west and the north
    length = np.sqrt(1 + 0.3**2 + 0.4**2)
    assert_allclose(derive("eastward_tilt", z), -0.3 / length + 0 * z, atol=1e-4)
    assert_allclose(derive("northward_tilt", z), 0.4 / length + 0 * z, atol=1e-4)


def test_tilt_cancels_across_a_ridge():
    tilt = derive("eastward_tilt", 900 - 0.75 * abs(X), radius=30)[10]
    assert_allclose(tilt[[2, 12, 13, 22]], [-0.6, 0, 0.6 * 2 / 7, 0.6], atol=1e-5)
