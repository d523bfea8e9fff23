"""Two guards against leaks, which every model and screening method must pass."""

import copy
from dataclasses import replace

import geopandas as gpd
import numpy as np
import pytest

import lsm_core as lsm
from lsm_core.memo import Memo
from lsm_core.screening.methods import SCREENING, screen

QUICK = {
    "random_forest": {"n_estimators": 15},
    "catboost": {"iterations": 30, "learning_rate": 0.3},
    "xgboost": {"n_estimators": 30, "learning_rate": 0.3},
    "ensemble": {"catboost": {"iterations": 30}, "xgboost": {"n_estimators": 30}},
}
PAPER = {"buffer": 60, "lattice": 120, "three_sigma": True, "min_max": True}
CASES = {
    **{name: {"models": name} for name in lsm.MODELS},
    **{name: {"models": "gam", "screening": {"method": name}} for name in SCREENING},
    "sampling": {"models": "xgboost", "sampling": PAPER},
    "slope units": {
        "models": "gam",
        "unit": {"kind": "slope_unit", "smoothing": 30, "min_area_km2": 0.005},
    },
    "tuning": {"models": "gam", "validation": {"tune": 2}},
}


def with_landslides(study, cells, dates):
    x, y = study.grid.centres(*np.divmod(cells, study.grid.shape[1]))
    table = {"x": x, "y": y, "cell": cells, "date": dates}
    landslides = gpd.GeoDataFrame(table, geometry=gpd.points_from_xy(x, y))
    other = copy.copy(study)
    other.source = replace(study.source, landslides=landslides, independent=None)
    other.memo = Memo(1 << 28)
    return other.changed(model=QUICK, validation={"folds": 2, "block_size": 1500})


@pytest.fixture(scope="module")
def before_and_after(study):
    """The same study, but that the landslides of the held-out west have moved and changed date."""
    width, rng = study.grid.shape[1], np.random.default_rng(0)
    landslides = study.landslides[abs(study.landslides.cell % width - width / 2) > 30]
    cells, dates = landslides.cell.to_numpy(), landslides.date.to_numpy()
    west = cells % width < width / 2
    anywhere = rng.integers(study.grid.shape[0], size=len(cells)) * width
    moved = np.where(west, anywhere + rng.integers(width // 2 - 30, size=len(cells)), cells)
    later = np.where(west, dates + np.timedelta64(3, "D"), dates)
    middle = study.grid.west + width / 2 * study.grid.resolution
    return [
        with_landslides(study, *inventory).with_folds(lambda x, y: x > middle)
        for inventory in ((cells, dates), (moved, later))
    ]


@pytest.mark.parametrize("case", CASES)
def test_moving_held_out_landslides_changes_no_prediction(case, before_and_after, study):
    fits = [next(iter(each.plan(**CASES[case]).values())).preview for each in before_and_after]
    before, after = (fit.model.susceptibility(study.sample().X) for fit in fits)
    assert np.array_equal(before, after)
    assert np.ptp(before) > 0
    tested = [
        set(fit.study.rows.unit[fit.held_out().index[fit.held_out().landslide]]) for fit in fits
    ]
    assert tested[0] != tested[1]


@pytest.fixture(scope="module")
def at_random(study):
    rng = np.random.default_rng(0)
    cells = rng.choice(study.grid.size, 600, replace=False)
    return with_landslides(study, cells, rng.choice(study.landslides.date.to_numpy(), 600))


@pytest.mark.parametrize("case", CASES)
def test_random_landslides_score_one_half(case, at_random):
    (model,) = at_random.plan(**CASES[case]).values()
    # The AUC's standard error is √(1 / 12n), and up to √2 times that as folds train each other.
    error = np.sqrt(2 / (12 * 600))
    for validation in ("spatial", "random"):
        assert model.skill(validation).auc == pytest.approx(0.5, abs=3 * error)


def test_screening_sees_no_test_row(before_and_after, monkeypatch):
    seen = []

    def spy(method, X, *others):
        seen.extend(X.index)
        return screen(method, X, *others)

    monkeypatch.setattr("lsm_core.screening.methods.screen", spy)
    screening = {"method": ["vif", "gain_ratio"], "max_vif": 9}
    fit = before_and_after[0].plan("gam", screening=screening)["gam"].preview
    assert not set(fit.held_out().index) & set(seen)
    assert seen
