import subprocess
import sys

import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from bokeh.models import GlyphRenderer

import lsm_core as lsm
from lsm_core import plots
from lsm_core.explain import Explanation
from lsm_core.plots.colours import BLUE, ORANGE, scale_bar
from lsm_core.screening.methods import Screened
from lsm_core.validation.skill import Skill


def options(plot):
    return plot.opts.get(backend="bokeh", defaults=False).kwargs


def marks(plot, kind):
    return [mark for mark in plot if type(mark) is kind]


def bars_by_row(plot, mark):
    """The name beside each level bar, and where the bar ends."""
    names = dict(options(plot)["yticks"])
    middles = (mark.dimension_values(1) + mark.dimension_values(3)) / 2
    return {names[round(y)]: x for y, x in zip(middles, mark.dimension_values(2), strict=True)}


def skill(auc, middle):
    curve = {"false_positive_rate": [0, 0.2, 1], "true_positive_rate": [0, middle, 1]}
    band = {"low": [0, middle - 0.1, 1], "high": [0, middle + 0.1, 1]}
    return Skill({"auc": auc}, pd.DataFrame(curve | band), np.zeros(3), 10, 0)


@pytest.fixture
def explanation():
    factors = {
        "slope": lsm.Factor("slope", units="°"),
        "rock": lsm.Factor("rock", "categorical", legend={3: "shale", 7: "granite"}),
    }
    X = pd.DataFrame({"slope": [40.0, 10, 20], "rock": [7.0, 3, 7]})
    values = pd.DataFrame({"slope": [0.5, -0.25, 0], "rock": [-2.0, 1, -1]})
    return Explanation(X, values, 0.25, "log-odds", factors)


def test_naming_the_plots_loads_no_plotting_library():
    code = "import sys, lsm_core; lsm_core.plots.model_colour('gam'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"holoviews", "bokeh", "matplotlib"} & set(loaded)


def test_each_model_has_its_own_colour_in_every_variant():
    assert len(set(map(plots.model_colour, lsm.MODELS))) == len(lsm.MODELS)
    assert plots.model_colour("blend--no_rainfall") == plots.model_colour("blend")


def test_roc_draws_the_pin_dashed_behind_the_curve():
    plot = plots.roc({"xgboost": skill(0.8, 0.8)}, pinned={"xgboost": skill(0.7, 0.6)})
    _, pinned, now = marks(plot, hv.Curve)
    assert (pinned.label, now.label) == ("XGBoost, pinned: 0.700", "XGBoost: 0.800")
    assert options(pinned)["line_dash"] and not options(now)["line_dash"]
    assert [0.2, 0.8] in now.array().tolist()
    assert marks(plot, hv.Area)[0].array()[1] == pytest.approx([0.2, 0.7, 0.9])


def test_scores_put_each_interval_on_its_models_row(study):
    result = study.run(models=["logistic", "frequency_ratio"])
    plot, summary = plots.scores(result), result.summary
    spatial, random, _ = marks(plot, hv.Points)
    assert dict(options(plot)["yticks"]) == {0: "Logistic", 1: "Frequency ratio"}
    assert spatial.dimension_values(1).round().tolist() == [0, 1]
    assert spatial.dimension_values(0).tolist() == summary.spatial_auc.tolist()
    assert random.dimension_values(0).tolist() == summary.random_auc.tolist()
    ends = marks(plot, hv.Segments)[0].array()[:, [0, 2]]
    assert ends.tolist() == summary[["low", "high"]].to_numpy().tolist()


def test_importances_line_up_models_that_list_factors_differently():
    rows = [("gam", "slope", 0.3), ("gam", "twi", 0.1), ("svm", "twi", 0.2), ("svm", "slope", 0.15)]
    table = pd.DataFrame(rows, columns=["model", "factor", "importance"])
    other = table.assign(method="model", importance=9)
    table = pd.concat([table.assign(method="permutation"), other]).assign(variant=np.nan)
    gam, svm = plot = plots.importances(table)
    assert bars_by_row(plot, gam) == {"Slope": 0.3, "TWI": 0.1}
    assert bars_by_row(plot, svm) == {"Slope": 0.15, "TWI": 0.2}
    assert options(plot)["yticks"][0] == (0, "Slope") and options(plot)["invert_yaxis"]


def test_zone_bars_keep_training_and_held_out_landslides_apart():
    table = pd.DataFrame(
        {
            "counted": ["training"] * 4 + ["held_out"] * 4,
            "zone": [1, 2, 3, 4] * 2,
            "area_percent": [40, 30, 20, 10] * 2,
            "landslide_percent": [0, 0, 10, 90, 5, 15, 30, 50],
        }
    ).assign(model="gam", variant="")
    heights = {bars.label: bars.dimension_values(3).tolist() for bars in plots.zone_bars(table)}
    assert heights["Area"] == [40, 30, 20, 10]
    assert heights["Held-out landslides"] == [5, 15, 30, 50]
    both = plots.zone_bars(pd.concat([table, table.assign(model="svm")]))
    assert list(both)[-1].dimension_values(0).tolist() == [90, 50, 90, 50]


def test_rate_curves_of_several_models_show_held_out_landslides():
    table = pd.DataFrame(
        {"counted": ["training", "held_out"], "landslide_share": [0.9, 0.6], "area_share": 0.25}
    ).assign(model="gam", variant="", area_under_curve=[0.95, 0.75])
    _, gam, _ = plots.rate_curves(pd.concat([table, table.assign(model="svm")]))
    assert (gam.label, gam.array().tolist()) == ("GAM: 0.750", [[25, 60]])


def test_class_weights_are_orange_above_the_neutral_value():
    table = pd.DataFrame({"class": ["shale", "granite"], "frequency_ratio": [2.0, 0.5]})
    table = table.assign(factor="rock", landslides=3)
    bars, _ = plot = plots.class_weights(table, "rock")
    assert bars_by_row(plot, bars) == {"shale": 2, "granite": 0.5}
    assert list(bars["shade"]) == [ORANGE, BLUE]
    with pytest.raises(lsm.InputError, match="rock"):
        plots.class_weights(table, "rok")


def test_histogram_shows_landslides_on_steeper_ground(study):
    area, landslides = (bars.array([0, 3]) for bars in plots.factor_histogram(study, "slope"))
    assert [area[:, 1].sum(), landslides[:, 1].sum()] == pytest.approx([100, 100])
    assert landslides.prod(axis=1).sum() > area.prod(axis=1).sum()


def test_screening_separates_the_dropped_factors():
    columns = {"vif": [2.0, 30], "kept": [True, False], "reason": ""}
    plot = plots.screening(Screened("vif", pd.DataFrame(columns, ["slope", "relief"]), 10))
    found = {bars.label: bars_by_row(plot, bars) for bars in marks(plot, hv.Rectangles)}
    assert found == {"Kept": {"Slope": 2}, "Dropped": {"Relief": 30}}


def test_interactions_have_single_factors_on_the_diagonal():
    pair = {"first": ["a"], "second": ["b"], "q_first": 0.1, "q_second": 0.2, "q": 0.5}
    [cells] = marks(plots.interactions(pd.DataFrame(pair)), hv.Rectangles)
    assert list(cells["words"]) == ["A and A: 0.100", "B and A: 0.500", "B and B: 0.200"]


def test_a_place_names_its_classes_and_adds_up(explanation):
    bars, _ = plot = plots.place(explanation)
    assert next(iter(bars_by_row(plot, bars).items())) == ("Rock: granite", -2)
    assert options(plot)["title"] == "From a base of 0.25 to -1.25 here"


def test_dependence_never_uses_a_class_code_as_a_number(explanation):
    _, dots = plot = plots.dependence(explanation, "rock")
    names = dict(options(plot)["yticks"])
    found = [(x, names[round(y)]) for x, y in dots.array([0, 1])]
    assert found == [(-2, "granite"), (1, "shale"), (-1, "granite")]


def test_beeswarm_colours_numbers_by_rank_and_leaves_classes_grey(explanation):
    _, classes, numbers = plots.beeswarm(explanation)
    assert classes.array([0, 1]).round().tolist() == [[-2, 0], [1, 0], [-1, 0]]
    assert list(numbers["shade"]) == pytest.approx([1, 1 / 3, 2 / 3])


def test_a_response_names_the_classes(study):
    table = study.run(models="frequency_ratio")["frequency_ratio"].response("rock_type")
    names = [name for _, name in options(plots.response(table, "rock_type"))["yticks"]]
    assert names == [study.described["rock_type"].legend[code] for code in table.value]


def test_rain_marks_the_days_with_landslides():
    series = pd.Series([1.0, 80, 5], pd.date_range("2020-07-01", periods=3))
    dates = pd.to_datetime(["2020-07-02 14:00", "2020-07-02 03:00", None, "1999-01-01 00:00"])
    plot = plots.rain(series, dates, "2020-07-03")
    [dots] = marks(plot, hv.Points)
    assert (list(dots["words"]), list(dots["rain_y"])) == (["2020-07-02: 2 landslides"], [80])
    assert hv.render(plot).select(GlyphRenderer)


@pytest.mark.parametrize(
    ("width", "bar"), [(27_000, (5000, "5 km")), (4000, (1000, "1 km")), (900, (200, "200 m"))]
)
def test_scale_bars_have_round_lengths(width, bar):
    assert scale_bar(width) == bar
