"""Studies that are small, lopsided or full of holes, and users who edit what they are given."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from study_files import EAST, NORTH, SOUTH, WEST, X, write_raster, write_study, write_vectors

import lsm_core as lsm
from lsm_core.models.combined import Blend
from lsm_core.study.saving import unit_table


def table(folder, **columns):
    pd.DataFrame(columns).to_csv(folder / "rows.csv", index=False)
    (folder / "study.toml").write_text('[samples]\npath = "rows.csv"\nlabel = "slid"\n')
    return lsm.open_study(folder)


@pytest.fixture
def lopsided(tmp_path):
    """100 landslides among 1,100 rows. They are one standard deviation wetter."""
    slid, rng = np.arange(1100) < 100, np.random.default_rng(0)
    return table(tmp_path, slid=slid, wet=rng.normal(slid), noise=rng.random(1100))


@pytest.fixture
def plane(tmp_path):
    """60 landslides, likelier to the north, and a factor that is missing in the east."""
    rng = np.random.default_rng(0)
    x, y = np.linspace(WEST + 10, EAST - 10, 60), rng.triangular(SOUTH, NORTH, NORTH, 60)
    holed = np.where(X > WEST + 900, np.nan, np.sin(X))
    layers = {"holed": holed, "unit": rng.random(X.shape), "FID": rng.random(X.shape)}
    factors = {n: {"raster": write_raster(tmp_path / f"{n}.tif", v)} for n, v in layers.items()}
    landslides = {"path": write_vectors(tmp_path / "slides.gpkg", gpd.points_from_xy(x, y))}
    return lsm.open_study(write_study(tmp_path, factors=factors, landslides=landslides))


def test_memorised_rows_lift_neither_the_prediction_rate_nor_importances(tmp_path):
    a, b = np.random.default_rng(0).random((2, 600))
    study = table(tmp_path, slid=np.arange(600) % 2, a=a, b=b)
    result = study.plan("random_forest", model={"random_forest": {"n_estimators": 15}})
    areas = result.rate_curves.groupby("counted").area_under_curve.first()
    assert areas["training"] > 0.95
    assert areas["held_out"] == pytest.approx(0.5, abs=0.07)
    assert result["random_forest"].permutation_importance.abs().max() < 0.07


def test_the_independent_background_is_not_the_one_that_was_learnt(study, monkeypatch):
    monkeypatch.setattr("lsm_core.units.rows.AREA_ROWS", 6000)  # a tenth of the cells
    study = lsm.open_study(study.settings)
    learnt, tested = (rows.unit[rows.area] for rows in (study.rows, study.independent_rows))
    assert np.isin(tested, learnt).mean() == pytest.approx(len(learnt) / study.grid.size, abs=0.03)


def test_a_classifier_without_sample_weights_weighs_the_labels_equally(lopsided):
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    result = lopsided.plan({"piped": pipeline, "weighted": LogisticRegression()})
    for model in result.values():  # equal odds cut half way between the means: Φ(½) = 0.69
        metrics = model.skill("training").metrics
        assert (metrics["recall"], metrics["specificity"]) == pytest.approx((0.69, 0.69), abs=0.1)


def test_tuning_follows_the_model_and_not_its_name(lopsided):
    result = lopsided.plan({"mine": "gam", "svm": LogisticRegression()}, validation={"tune": 1})
    assert not lopsided.plan("gam")["gam"].tables
    assert {name: list(model.tables) for name, model in result.items()} == {
        "mine": ["tuning"],
        "svm": [],
    }


def test_tuning_needs_two_blocks(tmp_path):
    study = lsm.open_study(write_study(tmp_path))
    with pytest.raises(lsm.InputError, match="two blocks"):
        study.run("gam", validation={"tune": 1, "folds": 2, "block_size": 900})


@pytest.mark.parametrize("without", ["noise", {"noise"}, pd.Index(["noise"])], ids=type)
def test_names_come_in_any_collection(lopsided, without):
    result = lopsided.plan({"logistic", "gam"}, without)
    assert (list(result), result.study.names) == (["gam", "logistic"], ["wet"])


def test_editing_a_result_alters_no_other(plane):
    def parts():
        model = plane.plan("logistic")["logistic"]
        tables = plane.screen("vif").table, model.skill().roc, model.explain().values
        return [*tables, model.tables["regression"], plane.landslides], model.limits

    tables, limits = parts()
    before = [each.copy() for each in tables], limits.copy()
    for each in tables:
        del each[each.columns[0]]
    limits[:] = 0
    tables, limits = parts()
    assert all(map(pd.DataFrame.equals, tables, before[0]))
    assert np.array_equal(limits, before[1])


def test_the_model_that_gives_the_weights_is_fitted_once(lopsided, monkeypatch):
    quick = {"random_forest": {"n_estimators": 5}, "catboost": {"iterations": 5}}
    result = lopsided.plan(["blend", "weighted_information_value"], model=quick)
    importances = result["blend"].model.importances_
    monkeypatch.setattr(Blend, "_fit", lambda *_: pytest.fail("fitted again"))
    index = result["weighted_information_value"].model
    assert index.weights_ == pytest.approx(importances.to_numpy())
    assert isinstance(index.weights, Blend)  # so that a clone learns its own weights


def test_a_fold_emptied_by_gaps_does_not_dilute_importances(plane):
    study = plane.changed(validation={"folds": 3})
    study = study.with_folds(lambda x, y: np.digitize(x, [WEST + 450, WEST + 900]))
    model = study.run("logistic")["logistic"]
    first, second, _ = (fit.permutation_importance() for fit in model.fits())
    assert model.permutation_importance.to_dict() == pytest.approx(((first + second) / 2).to_dict())
    assert model.zone_table.groupby("counted").landslides.sum().tolist() == [36, 36]


def test_own_units_that_leave_cells_uncovered(plane, tmp_path):
    corners = [(x, y) for x in np.arange(WEST, WEST + 1200, 60) for y in range(0, 1200, 60)]
    boxes = [shapely.box(x, SOUTH + y, x + 60, SOUTH + y + 60) for x, y in corners]
    unit = {"polygons": str(tmp_path / write_vectors(tmp_path / "units.gpkg", boxes))}
    result = plane.run("logistic", without="holed", unit=unit)
    assert "leave out 20% of the area and 12 landslides" in str(result.audit)
    assert np.array_equal(result["logistic"].susceptibility.isnull(), X > WEST + 1200)
    units = unit_table(result)
    assert units["unit"].tolist() == list(range(400))
    assert {"unit_factor", "FID_factor", "elevation"} <= set(units)


def test_applicability_with_classes_alone(study):
    model = study.plan("gam", without=set(study.names) - {"soil"})["gam"]
    seen = np.isin(study.factors.soil, model.final.sample.X.soil)
    assert (model.applicability().values[seen] <= 1).all()


@pytest.mark.parametrize(
    "change",
    [
        {"screening": {"min_q": 0}},
        {"validation": {"blocks": "kmeans"}},
        {"validation": {"block_size": 200}},
        {"sampling": {"lattice": 90}},
    ],
    ids=str,
)
def test_each_setting_has_results_of_its_own(plane, change):
    def scores(study, **change):
        return study.plan("gam", **change)["gam"].preview.held_out().score.tolist()

    study = plane.changed(without="holed", screening={"method": "geodetector", "min_q": 0.9})
    before = scores(study)
    assert before != scores(study, **change) == scores(lsm.open_study(study.settings), **change)


def test_later_landslides_are_not_learnt_from_an_earlier_run(study):
    day = study.landslides.date.max()
    whole = study.changed(validation={"independent": None})
    assert (whole.rows.date == day).any()
    assert not (whole.changed(validation={"test_from": day.date()}).rows.date == day).any()
