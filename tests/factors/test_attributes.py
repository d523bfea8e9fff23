import numpy as np
import pytest
import shapely
from study_files import EAST, GRID, NORTH, SOUTH, WEST, X, Y, load_factor, write_vectors

from lsm_core import InputError
from lsm_core.factors import attributes

SHAPES = [
    shapely.box(WEST, NORTH - 90, WEST + 60, NORTH),
    shapely.box(WEST, SOUTH, WEST + 600, NORTH),
    shapely.box(WEST + 600, SOUTH, WEST + 1470, NORTH),
    shapely.box(WEST + 1470, SOUTH, EAST, NORTH),
]


def test_polygons_are_coded_by_name_and_the_smaller_lies_on_top(tmp_path):
    path = write_vectors(tmp_path / "a.gpkg", SHAPES, Rock=["tuff", "shale ", "marl", None])
    values, factor, notes = load_factor(tmp_path, "lithology", polygons=path, column="rock")
    assert (factor.legend, factor.group) == ({1: "marl", 2: "shale", 3: "tuff"}, "geology")
    np.testing.assert_array_equal(values[2], [3] * 2 + [2] * 18 + [1] * 29 + [np.nan])
    assert values[3, 0] == 2
    assert "2.0% of the area" in notes


def test_polygons_may_hold_numbers(tmp_path):
    path = write_vectors(tmp_path / "a.gpkg", SHAPES, depth=[0.5, 1.5, 2.5, -9999])
    values, *_ = load_factor(tmp_path, polygons=path, column="depth", kind="continuous")
    np.testing.assert_array_equal(values[0, [0, 5, 30, 49]], [0.5, 1.5, 2.5, np.nan])


def test_lines_are_no_polygons(tmp_path):
    path = write_vectors(tmp_path / "a.gpkg", shapely.boundary(SHAPES), rock=list("abcd"))
    with pytest.raises(InputError, match=r"a\.gpkg holds lines"):
        load_factor(tmp_path, polygons=path, column="rock")


def test_gauges_are_weighed_by_inverse_squared_distance(tmp_path):
    x, y = X[0, 0], Y[0, 0]
    rows = [(x, y, 10), (x + 90, y, 40), (x + 30, y + 60, 100), (x + 30, y - 30, -9999)]
    (tmp_path / "a.csv").write_text("x,y,mm\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows))
    values, factor, _ = load_factor(tmp_path, "rain", stations="a.csv", column="mm", crs=GRID.crs)
    np.testing.assert_allclose(values[0, [0, 1, 3]], [10, (10 + 40 / 4 + 100 / 4) / 1.5, 40])
    assert factor.rising


def test_only_the_twelve_nearest_gauges_count(tmp_path):
    far = np.arange(1, 14)
    path = write_vectors(tmp_path / "a.gpkg", shapely.points(X[0, far], Y[0, far]), mm=far)
    values, *_ = load_factor(tmp_path, stations=path, column="mm")
    assert values[0, 0] == pytest.approx(sum(1 / far[:12]) / sum(1 / far[:12] ** 2))


def test_a_large_grid_is_interpolated_between_nodes(tmp_path, monkeypatch):
    monkeypatch.setattr(attributes, "LATTICE_NODES", 200)
    places, mm = (
        np.array([(WEST - 900, SOUTH), (EAST + 900, NORTH), (WEST, NORTH + 900)]),
        [0, 90, 30],
    )
    path = write_vectors(tmp_path / "a.gpkg", shapely.points(places), mm=mm)
    weights = 1 / ((X[..., None] - places[:, 0]) ** 2 + (Y[..., None] - places[:, 1]) ** 2)
    values, *_ = load_factor(tmp_path, stations=path, column="mm")
    np.testing.assert_allclose(values, weights @ mm / weights.sum(axis=-1), atol=0.1)
