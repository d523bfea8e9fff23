import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from study_files import EAST, GRID, NORTH, SOUTH, WEST, X, Y, load_factor, write_vectors

from lsm_core import InputError
from lsm_core.factors.proximity_kernels import amounts_within, distances

CENTRES = shapely.points(X, Y)


def wandering_lines(seed, step):
    random = np.random.default_rng(seed)
    starts = random.uniform([WEST - 500, SOUTH - 500], [EAST + 500, NORTH + 500], (4, 1, 2))
    xy = starts + random.normal(0, step, (4, 30, 2)).cumsum(axis=1)
    return shapely.multilinestrings(xy), np.dstack([xy[:, :-1], xy[:, 1:]]).reshape(-1, 4)


@given(st.integers(0, 1000), st.sampled_from([1, 20, 300]))
def test_distances_are_those_of_geos(seed, step):
    lines, segments = wandering_lines(seed, step)
    np.testing.assert_allclose(
        distances(segments, *GRID.axes()), lines.distance(CENTRES), atol=1e-3
    )


def test_distance_to_a_lake_with_an_island_and_a_spring(tmp_path):
    middle = shapely.Point(X.mean(), Y.mean())
    shapes = [middle.buffer(400) - middle.buffer(150), shapely.Point(WEST - 40, NORTH)]
    values, factor, _ = load_factor(
        tmp_path, distance_to=write_vectors(tmp_path / "a.gpkg", shapes)
    )
    np.testing.assert_allclose(values, shapely.union_all(shapes).distance(CENTRES), atol=1e-3)
    assert factor.units == "m"


def test_a_straight_road_off_the_grid_gives_its_chord_over_the_circle(tmp_path):
    road = shapely.LineString([(WEST - 100, SOUTH - 5000), (WEST - 100, NORTH + 5000)])
    path = write_vectors(tmp_path / "a.gpkg", [road])
    values, factor, _ = load_factor(tmp_path, density_of=path, radius=500)
    chord_km = 2 * np.sqrt(np.maximum(0.5**2 - ((X - WEST + 100) / 1000) ** 2, 0))
    np.testing.assert_allclose(values, chord_km / (np.pi * 0.5**2), atol=0.013)  # a 10 m piece
    assert (values[chord_km == 0] == 0).all()
    assert factor.units == "km/km²"


def test_density_follows_the_length_that_geos_finds_in_each_circle():
    line = shapely.LineString([(WEST + 100, SOUTH + 200), (EAST - 300, NORTH - 100)])
    km = amounts_within(np.reshape(line.coords, (1, 4)), True, 200, *GRID.axes(), 30)
    inside = line.intersection(shapely.buffer(CENTRES, 200, quad_segs=200))
    np.testing.assert_allclose(km, shapely.length(inside) / 1000, atol=0.005)


def test_points_are_counted(tmp_path):
    wells = [shapely.Point(WEST + 200, NORTH - 700), shapely.Point(WEST + 310, NORTH + 50)]
    values, *_ = load_factor(tmp_path, density_of=write_vectors(tmp_path / "a.gpkg", wells))
    counts = sum(well.distance(CENTRES) <= 1000 for well in wells)
    np.testing.assert_allclose(values, counts / np.pi, rtol=1e-6)


def test_blocks_of_density_leave_no_seams():
    _, segments = wandering_lines(1, 100)
    strips = [
        amounts_within(segments, True, 200, *GRID.axes(w), 30) for w in GRID.blocks(cells=150)
    ]
    whole = amounts_within(segments, True, 200, *GRID.axes(), 30)
    np.testing.assert_array_equal(np.vstack(strips), whole)


def test_a_radius_in_kilometres_is_refused(tmp_path):
    path = write_vectors(tmp_path / "a.gpkg", [wandering_lines(1, 100)[0]])
    with pytest.raises(InputError, match="in metres"):
        load_factor(tmp_path, density_of=path, radius=1)
