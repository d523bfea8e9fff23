import pandas as pd
import pytest

import lsm_core as lsm

QUICK = {
    "random_forest": {"n_estimators": 10},
    "catboost": {"iterations": 20, "learning_rate": 0.3},
    "xgboost": {"n_estimators": 20, "learning_rate": 0.3},
}


@pytest.fixture(scope="module", params=["simulated", "balakot"])
def area(request, study):
    if request.param == "balakot":
        study = lsm.open_study(request.getfixturevalue("data") / "balakot/study.toml")
    return study.changed(model=QUICK, validation={"folds": 2})


def saved(area, recipe, folder):
    result = area.run(recipe=recipe)
    result.save(folder, report=False)
    metrics = pd.read_csv(folder / "metrics.csv", keep_default_na=False)
    auc = metrics.query("metric == 'auc'").pivot_table("value", ["model", "variant"], "validation")
    assert (auc[["spatial", "random", "paper"]] > 0.55).all(axis=None)
    assert {path.stem for path in folder.glob("zones/*.tif")} == set(result)
    return result, auc


def test_yiyang(area, tmp_path):
    result, auc = saved(area, "yiyang", tmp_path)
    assert any("lattice of 2,000 m" in note for note in result.notes)
    if area.dated:
        assert len(result) == 18
        assert auc.paper["blend", "random_dates"] > 0.97 > auc.paper["blend", "borrowed_dates"]
        assert any("our assumption" in note for note in result.notes)
    else:
        assert len(result) == 6
        assert any("no dated rainfall" in note for note in result.notes)
    blend, index = (
        next(m for m in result.values() if m.name == n)
        for n in ("blend", "weighted_information_value")
    )
    assert index.model.weights_ == pytest.approx(blend.model.importances_.values)


def test_jingdong(area, tmp_path):
    result, _ = saved(area, "jingdong", tmp_path)
    used = {model.variant: set(model.final.names) for model in result.values()}
    assert used["all_factors"] == used["gain_ratio"] > used["pearson"]
    assert used["all_factors"] > used["vif"]
    assert used["all_factors"] > used["geodetector"]
    assert (tmp_path / "slope_units.gpkg").exists()


def test_she_county(area, tmp_path):
    result, _ = saved(area, "she-county", tmp_path)
    assert result.zone_table.area_percent.values == pytest.approx(25, abs=0.5)
    assert {"training", "paper"} <= set(result.rate_curves.counted)


def test_kaiyang(area, tmp_path):
    result, _ = saved(area, "kaiyang", tmp_path)
    assert ("cf_ahp" in result) == (area.settings.ahp is not None)
    assert ("cf_ahp" in result) != any("AHP are skipped" in note for note in result.notes)
    assert any("share of cells" in note for note in result.notes)
    assert set(pd.read_csv(tmp_path / "models/logistic_regression.csv").df) == {1}
    assert result.zone_table.zone.max() == 4


@pytest.mark.parametrize("recipe", lsm.RECIPES)
def test_a_recipe_runs_on_a_table(recipe, data):
    study = lsm.open_study(data / "ecuador/table.toml").changed(
        model=QUICK, validation={"folds": 2}
    )
    result = study.run(recipe=recipe)
    assert result.summary.paper_auc.min() > 0.6
    assert result.zone_table.area_km2.isna().all()


def test_screening_methods_are_compared_on_the_same_folds(study):
    result = study.compare_screening("gam")
    assert len(result.summary) == 5
    assert result.compare("gam--gain_ratio", "gam--all_factors").within_noise
    assert len({tuple(fit.names) for fit in result["gam--geodetector"].fits()}) > 1
