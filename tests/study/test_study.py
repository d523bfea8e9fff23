import datetime

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from study_files import GRID, HEIGHTS, X, write_raster, write_study, write_vectors

import lsm_core as lsm
from lsm_core.binning import between
from lsm_core.examples.simulated import DRIVERS
from lsm_core.grid import WHOLE
from lsm_core.study.fit import Fit


@pytest.fixture(scope="module")
def result(study):
    return study.run(["gam", "frequency_ratio"])


def at_landslides(array, landslides):
    return array.values.ravel()[landslides.cell]


def test_the_map_is_the_model_applied_to_each_cells_factors(study, result):
    model = result["gam"]
    rows = study.factors.drop_vars("spatial_ref").to_dataframe()
    assert model.susceptibility.values.ravel() == pytest.approx(
        model.model.susceptibility(rows), abs=1e-5
    )
    assert model.susceptibility.rio.crs == "EPSG:32649"
    assert model.susceptibility.rio.transform().almost_equals(study.grid.transform)


@pytest.mark.parametrize("window", [np.s_[3:200:7, 11:90:7], np.s_[:, 5:6], np.s_[1::2, ::3]])
def test_any_window_is_a_part_of_the_whole_map(study, result, window):
    fit = result["gam"].final
    assert np.array_equal(fit.paint(window, study.conditions()), fit.scores(WHOLE)[window])


def test_the_zone_table_counts_the_zone_map(study, result):
    model = result["gam"]
    table = dict(list(model.zone_table.groupby("counted")))
    assert table["training"].area_km2.values == pytest.approx(
        np.bincount(model.zones.values.ravel())[1:] * 0.0009
    )
    for counted, landslides in (("training", study.landslides), ("independent", study.independent)):
        expected = np.bincount(at_landslides(model.zones, landslides), minlength=6)[1:]
        assert table[counted].landslides.tolist() == expected.tolist()
    assert table["held_out"].landslides.sum() == len(study.landslides)
    assert table["held_out"].frequency_ratio.is_monotonic_increasing


def test_held_out_zones_expose_a_model_that_memorises(study):
    table = study.plan("random_forest", model={"random_forest": {"n_estimators": 20}}).zone_table
    top = table.query("zone == 5").set_index("counted").landslide_percent
    assert top["held_out"] < top["training"] - 25


def test_classes_count_every_cell_and_make_the_frequency_ratio_map(study):
    others = set(study.described) - {"slope", "soil"}
    result = study.run("frequency_ratio", without=sorted(others))
    total = 0
    for name, table in result.classes.groupby("factor"):
        values, classes = study.factors[name].values, study.counts(name).classes
        index = between(values, classes.limits) if name == "slope" else values.astype(int) - 1
        cells, found = (
            np.bincount(index.ravel()),
            np.bincount(index.ravel()[study.landslides.cell], minlength=len(table)),
        )
        assert table.area_km2.values == pytest.approx(cells * 0.0009)
        assert table.landslides.tolist() == found.tolist()
        total = total + (found / found.sum() / (cells / cells.sum()))[index]
    assert result["frequency_ratio"].susceptibility.values == pytest.approx(total, abs=1e-5)


def test_one_seed_decides_everything(county, study):
    again = lsm.open_study(county).run("xgboost")
    pd.testing.assert_frame_equal(again.metrics, study.run("xgboost").metrics, check_exact=True)
    assert np.array_equal(again["xgboost"].zones, study.run("xgboost")["xgboost"].zones)
    assert not study.run("xgboost", seed=1).metrics.equals(again.metrics)


@pytest.mark.parametrize(
    "change",
    [
        {"without": ["slope"]},
        {"seed": 3},
        {"map_date": datetime.date(2015, 6, 21)},
        {"sampling": {"buffer": 90}},
        {"sampling": {"dates": "random"}},
        {"screening": {"method": "geodetector"}},
        {"classes": {"count": 3}},
        {"validation": {"folds": 3}},
        {"validation": {"paper_holdout": 0.4}},
        {"zones": {"count": 4}},
        {"model": {"gam": {"segments": 3}}},
    ],
    ids=str,
)
def test_what_is_remembered_never_stands_in_for_other_settings(study, result, change):
    assert len(result.zone_table)
    warm, cold = (s.run(list(result), **change) for s in (study, lsm.open_study(study.settings)))
    assert warm.metrics.equals(cold.metrics)
    assert warm.zone_table.equals(cold.zone_table)
    assert not (warm.metrics.equals(result.metrics) and warm.zone_table.equals(result.zone_table))


def test_equal_settings_are_fitted_once(study, result, monkeypatch):
    monkeypatch.setattr(Fit, "_fitted", lambda self: pytest.fail("fitted again"))
    again = study.changed(without=["slope"]).run("gam", without=[], zones={"count": 4})
    assert again["gam"].model is result["gam"].model


def test_changing_a_map_that_was_handed_out_harms_no_other(study):
    first = study.run("logistic")["logistic"].susceptibility
    first[:] = 7
    assert study.run("logistic")["logistic"].susceptibility.max() <= 1


def test_importances_put_the_drivers_above_noise(result):
    importance = result["gam"].permutation_importance
    assert importance.idxmax() == "slope"
    assert importance[list(DRIVERS)].min() > importance["noise"]


def test_two_runs_are_compared_in_words(study, result):
    assert result.compare("gam", study.run("gam", without=["slope"])).verdict == "better"
    assert "within the noise" in str(result.compare("gam", study.run("gam", without=["noise"])))


def test_the_users_own_classifier(study):
    result = study.run({"bayes": GaussianNB(), "mine": "gam"})
    assert result["bayes"].skill().auc > 0.7
    assert result["bayes"].zones.max() == 5
    with pytest.raises(lsm.InputError, match="CalibratedClassifierCV"):
        study.run([LinearSVC()])


def test_later_landslides_can_be_kept_for_testing(study):
    day = study.landslides.date.max()
    later = study.changed(validation={"independent": None, "test_from": day.date()})
    model = later.run("gam")["gam"]
    assert later.landslides.date.max() < day
    assert (
        model.final.held_out(independent=True).landslide.sum()
        == (study.landslides.date == day).sum()
    )
    assert model.skill("independent").auc > 0.75


def test_tuning_reports_its_search(study):
    bad = {"gam": {"shrinkage": 1e5, "segments": 2}}
    search = study.plan("gam", model=bad, validation={"tune": 2})["gam"].model.search_
    assert search.settings.tolist()[-1] == "as given"
    assert search.inner_auc.is_monotonic_decreasing


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"models": ["xgbost"]}, "unknown model 'xgbost'. Did you mean 'xgboost'"),
        ({"models": []}, "no model"),
        ({"without": ["rain"]}, "unknown factor 'rain'. Did you mean 'rainfall'"),
        ({"recipe": "yiang"}, "Did you mean 'yiyang'"),
        ({"sampling": {"bufer": 1}}, "Did you mean 'buffer'"),
        ({"sampling": {"buffer": 5000}}, "smaller buffer"),
        ({"models": "gam", "map_date": "1999-01-01"}, "rainfall has no total for 1999-01-01"),
        ({"models": "random_forest", "model": {"random_forest": {"max_depth": -1}}}, "max_depth"),
    ],
)
def test_faulty_runs(study, arguments, message):
    with pytest.raises(lsm.InputError, match=message):
        len(study.run(**arguments).zone_table)


def test_a_gap_leaves_the_map_blank_only_while_its_factor_is_on(tmp_path):
    holed = np.where(X[0, 44] < X, np.nan, np.sin(X)).astype("float32")
    factors = {"holed": {"raster": write_raster(tmp_path / "holed.tif", holed)}}
    study = lsm.open_study(write_study(tmp_path, factors=factors))
    on, off = (study.run("logistic", without) for without in ([], ["holed"]))
    assert np.array_equal(on["logistic"].susceptibility.isnull(), np.isnan(holed))
    assert "gaps" in [finding.topic for finding in on.audit]
    never = lsm.open_study(write_study(tmp_path))
    assert off.metrics.equals(never.run("logistic").metrics)


def test_models_learn_where_was_surveyed_and_map_everywhere(tmp_path):
    west, south, _, north = GRID.bounds
    rng = np.random.default_rng(0)
    points = gpd.points_from_xy(rng.uniform(west, west + 600, 40), rng.uniform(south, north, 40))
    landslides = {"path": write_vectors(tmp_path / "slides.gpkg", points)}
    unsaid = lsm.open_study(write_study(tmp_path, landslides=landslides)).run("logistic")
    landslides["surveyed"] = write_vectors(
        tmp_path / "seen.gpkg", [shapely.box(west, south, west + 600, north)]
    )
    result = lsm.open_study(write_study(tmp_path, landslides=landslides)).run("logistic")
    assert result.study.rows.xy[:, 0].max() < west + 600
    assert result["logistic"].susceptibility.count() == HEIGHTS.size
    training = result.zone_table.query("counted == 'training'")
    assert (training.area_km2.sum(), training.surveyed_km2.sum()) == pytest.approx((1.8, 0.72))
    assert unsaid.summary.spatial_auc.item() > result.summary.spatial_auc.item()
