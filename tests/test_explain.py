from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import lsm_core as lsm
from lsm_core.explain import explain
from lsm_core.models.base import Model

QUICK = {
    "random_forest": {"n_estimators": 10},
    "catboost": {"iterations": 30, "learning_rate": 0.3},
}


@pytest.mark.parametrize("name", lsm.MODELS)
def test_shap_values_add_up_to_the_map(name, study):
    model = study.plan(name, model=QUICK)[name]
    x, y = study.landslides[["x", "y"]].iloc[0]
    found = model.explain_place(x, y)
    total = found.base + found.row().contribution.sum()
    row, column = divmod(study.landslides.cell.iloc[0], study.grid.shape[1])
    on_map = model.final.scores(np.s_[row : row + 1, column : column + 1]).item()
    assert (expit(total) if found.scale == "log-odds" else total) == pytest.approx(on_map, abs=1e-4)


class Product(Model):
    def _fit(self, columns, y, reference):
        return np.ones(3)

    def score_columns(self, columns):
        return columns[0] * columns[1] + 3 * columns[2]


def test_sampled_values_are_shapleys():
    start, row = np.array([1, 2, 5.0]), np.array([4, 7, 1.0])
    model = Product().fit(pd.DataFrame([start, row]), [0, 1])
    expected = np.zeros(3)
    for order in permutations(range(3)):
        now = start.copy()
        for i in order:
            before, now[i] = model.score_columns(now), row[i]
            expected[i] += (model.score_columns(now) - before) / 6
    found = explain(model, pd.DataFrame([row]), pd.DataFrame([start]))
    assert found.values.iloc[0].tolist() == pytest.approx(expected)


def test_the_planted_effects_are_explained(study):
    model = study.plan("ensemble")["ensemble"]
    found = model.explain()
    assert found.importance.index[0] == "slope"
    assert found.values.slope.corr(found.X.slope) > 0.8
    assert found.values.ndvi.corr(found.X.ndvi) < -0.8
    assert model.response("rainfall").score.is_monotonic_increasing
    assert len(model.response("aspect")) == 9


def test_the_leading_factor_is_the_top_of_each_places_explanation(study):
    model = study.plan("gam")["gam"]
    leading = model.leading_factor(study.grid.view(cells=12))
    for place in leading.stack(cell=["y", "x"]):
        contributions = model.explain_place(place.x.item(), place.y.item()).row().contribution
        assert leading.attrs["names"][int(place)] == contributions.idxmax()


def test_a_place_off_the_map(study):
    with pytest.raises(lsm.InputError, match="no score at"):
        study.plan("gam")["gam"].explain_place(0, 0)
