import numpy as np
import pytest
import shapely
from study_files import EAST, NORTH, WEST, X, load_factor, write_raster, write_vectors

from lsm_core import InputError
from lsm_core.factors.slope_structure import slope_structure

# The plane rises 0.2 to the east and 0.1 to the north, so it faces 243°.


def test_the_angle_is_taken_the_short_way_round():
    aspect = np.array([350, 45, 300, 129, 190, -1, np.nan])
    np.testing.assert_array_equal(slope_structure(aspect, np.array(10)), [1, 2, 3, 3, 4, 5, np.nan])


def test_from_a_raster(tmp_path):
    path = write_raster(tmp_path / "a.tif", np.where(X < WEST + 750, 250.0, 60.0))
    values, factor, _ = load_factor(tmp_path, dip_direction=path)
    np.testing.assert_array_equal(values[1:-1, 1:-1], np.where(X < WEST + 750, 1, 4)[1:-1, 1:-1])
    assert factor.legend == {1: "dip slope", 4: "reverse slope"}


def test_each_cell_takes_the_nearest_measurement(tmp_path):
    points = shapely.points([(EAST, NORTH), (WEST, NORTH)])
    path = write_vectors(tmp_path / "a.gpkg", points, dip_dir=[330, 200])
    values, *_ = load_factor(tmp_path, dip_direction=path, column="dip_dir")
    np.testing.assert_array_equal(values[1:-1, 1:-1], np.where(X < WEST + 750, 2, 3)[1:-1, 1:-1])
    with pytest.raises(InputError, match="which column"):
        load_factor(tmp_path, dip_direction=path)
