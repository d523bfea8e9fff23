import holoviews as hv
import numpy as np
import pytest
from bokeh.models import ScaleBar

import lsm_core as lsm
from lsm_core import plots
from lsm_core.grid import WHOLE, Grid
from lsm_core.mapping.zones import ZONE_COLOURS

GRID = Grid("EPSG:32649", 1000, 5000, 10, (4, 6))


def options(plot):
    return plot.opts.get(backend="bokeh", defaults=False).kwargs


def key_at(image, x, y):
    """The name and the colour that a map's key gives to a place."""
    code, (low, high) = image[x, y], options(image)["clim"]
    colours = options(image)["cmap"]
    colour = colours[int((code - low) / (high - low) * len(colours))]
    return dict(options(image)["cticks"])[code], colour


def test_the_first_row_is_north_and_zones_have_their_colours():
    zones = np.ones(GRID.shape, np.uint8)
    zones[0, 5] = 5
    image = plots.zone_image(zones, GRID, WHOLE, 5)
    assert image.bounds.lbrt() == (1000, 4960, 1060, 5000)
    assert key_at(image, 1055, 4995) == ("Very high", ZONE_COLOURS[5][4])
    assert key_at(image, 1055, 4965) == ("Very low", ZONE_COLOURS[5][0])


def test_a_strided_window_lies_in_its_place():
    window = slice(2, 4, 2), slice(1, 5, 2)
    image = plots.score_image(np.array([[0.1, 0.9]]), GRID, window)
    assert image.bounds.lbrt() == (1010, 4960, 1050, 4980)


def test_a_difference_keeps_its_sign_and_its_gaps():
    image = plots.difference_image(np.array([[-3, 0, 2, np.nan, 0, 0]] * 4), GRID, WHOLE, 4)
    assert [key_at(image, x, 4995)[0] for x in (1005, 1015, 1025)] == [
        "3 lower",
        "Same",
        "2 higher",
    ]
    assert image[1035, 4995] < options(image)["clim"][0]


def test_a_map_of_classes_names_the_class_under_each_landslide(study):
    _, image = plots.factor_map(study, "rock_type")
    found = study.landslides[:20]
    codes = study.inputs.layers["rock_type"].at(found["cell"].to_numpy())
    x, y = study.grid.centres(*np.divmod(found["cell"], study.grid.shape[1]))
    names = [key_at(image, *place)[0] for place in zip(x, y, strict=True)]
    assert names == [study.described["rock_type"].legend[code] for code in codes]


def test_a_large_array_is_thinned_and_never_averaged(study, monkeypatch):
    monkeypatch.setattr("lsm_core.plots.maps._CELLS", 2000)
    zones = np.random.default_rng(0).choice([1, 5], study.grid.shape)
    _, image = plots.layer_map(study, study.grid.wrap(zones, "zone"))
    assert image.data.size < 2500 and set(image.data.ravel()) == {1, 5}


def test_an_array_from_another_grid_is_refused(study):
    array = study.factors["slope"]
    for wrong in (array.assign_coords(x=array.x + 10), array[::-1]):
        with pytest.raises(lsm.InputError, match="not on the study's grid"):
            plots.layer_map(study, wrong)


def test_the_leading_factor_is_named(study):
    positions = np.full(study.grid.shape, 2.0)
    positions[0, 0] = 0
    array = study.grid.wrap(positions, "leading_factor", names=["slope", "twi", "ndvi"])
    _, image = plots.layer_map(study, array)
    x, y = study.grid.axes()
    assert [key_at(image, x[i], y[0])[0] for i in (0, 1)] == ["Slope", "NDVI"]


def test_a_scenario_marks_only_rain_outside_the_training_range(study):
    maps = study.grid.wrap(np.ones(study.grid.shape), "zone").to_dataset()
    maps = maps.assign(outside=maps.zone < 0).assign_attrs(scenario="wet")
    assert len(plots.scenario_map(study, maps)) == 2
    maps["outside"][3, -2] = True
    [[x, y]] = list(plots.scenario_map(study, maps))[-1].array([0, 1])
    assert np.hypot(x - maps.x[-2], y - maps.y[3]) < 10 * study.grid.resolution


def test_a_map_has_true_aspect_and_a_scale_bar(study):
    figure = hv.render(plots.study_area(study), backend="bokeh")
    rows, columns = study.grid.shape
    assert figure.frame_width / figure.frame_height == pytest.approx(columns / rows, rel=0.01)
    assert len(figure.select(ScaleBar)) == 1


def test_each_fold_shows_its_own_landslides(study):
    rows = study.rows
    [dots] = [mark for mark in plots.fold_map(study) if mark.label == "Fold 2"]
    held_out = rows.xy[rows.landslide & (study.folds.spatial == 1)]
    assert np.array_equal(dots.array([0, 1]), held_out)
