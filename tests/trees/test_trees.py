"""The libraries' own predict_proba is the reference throughout."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRFClassifier

from lsm_core import trees
from lsm_core.trees import compile_model, fast_predict, form, partition, readers, sweep

forest = partial(RandomForestClassifier, n_estimators=11, random_state=0)
extra_trees = partial(ExtraTreesClassifier, n_estimators=11, random_state=0)
xgboost = partial(XGBClassifier, n_estimators=19, n_jobs=1)
catboost = partial(
    CatBoostClassifier, iterations=19, verbose=0, thread_count=1, allow_writing_files=False
)
each_library = pytest.mark.parametrize("make", [forest, xgboost, catboost])
NAMES = ["slope", "northing", "class", "constant", "twi"]
fewest_rows = trees._fewest_rows


@pytest.fixture(autouse=True)
def serve_any_size(monkeypatch):
    monkeypatch.setattr(trees, "_fewest_rows", lambda model: 1)


def sample(rows=400, seed=0, gaps=0.0):
    """Simulated factors, of which one is finer than float32, one has ties and one is constant."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 5))
    y = (X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=rows) > 0.4).astype(int)
    X[:, 1], X[:, 2], X[:, 3] = 3e6 + 4 * X[:, 1], X[:, 2].round(), 7
    X[rng.random(X.shape) < gaps * (1 + y[:, None]) * [1, 1, 1, 0, 0]] = np.nan
    return X, y


@cache
def fitted(make, named=False):
    X, y = sample()
    return make().fit(pd.DataFrame(X, columns=NAMES) if named else X, y)


def awkward_rows(compiled, rows=1500):
    """Ordinary and missing values, and values on, just below and just above the thresholds."""
    rng = np.random.default_rng(1)
    X = sample(rows, seed=1)[0].astype(np.float32)
    tests = compiled.ensemble.trees.tests
    for factor, column in enumerate(X.T):
        own = tests.threshold[(tests.factor == factor) & (abs(tests.threshold) < 1e38)]
        near = [own, np.nextafter(own, np.float32(-9e9)), np.nextafter(own, np.float32(9e9))]
        chosen = rng.random(rows) < 0.6
        column[chosen] = rng.choice(np.concatenate([*near, [0, -1e30, 1e30]]), chosen.sum())
    X[-400:][rng.random((400, 5)) < 0.2] = np.nan  # so that only some blocks have gaps
    return X


def assert_served(model, rows=1500):
    compiled = compile_model(model)
    assert isinstance(compiled, trees._Compiled)
    X = awkward_rows(compiled, rows)
    result = compiled(X.T.copy())
    assert result.dtype == np.float32
    assert_allclose(result, model.predict_proba(X)[:, 1], rtol=0, atol=1e-5)
    return compiled


def assert_as_library(model, X):
    try:
        expected = model.predict_proba(X)[:, 1]
    except Exception as error:
        with pytest.raises(type(error)):
            fast_predict(model, X)
    else:
        result = fast_predict(model, X)
        assert result.dtype == np.float32
        assert_allclose(result, expected, rtol=0, atol=1e-5)


samples = st.builds(
    sample, st.sampled_from([60, 400, 2500]), st.integers(0, 999), st.sampled_from([0, 0.15])
)


@given(
    samples,
    st.sampled_from([forest, extra_trees]),
    st.sampled_from([1, 5]),
    st.sampled_from([None, 1, 4]),
    st.sampled_from([None, 40]),
    st.booleans(),
)
def test_forests(table, make, leaf, depth, leaves, weighted):
    X, y = table
    X[:10] = X[10:20]  # duplicates, some with the other label
    weights = np.linspace(0, 3, len(y)) if weighted else None
    model = make(min_samples_leaf=leaf, max_depth=depth, max_leaf_nodes=leaves)
    assert_served(model.fit(X, y, sample_weight=weights))


@given(
    samples,
    st.fixed_dictionaries(
        {
            "max_depth": st.integers(1, 9),
            "max_bin": st.sampled_from([32, 64, 1000]),
            "tree_method": st.sampled_from(["hist", "exact", "approx"]),
            "gamma": st.sampled_from([0, 3]),  # with "exact", it leaves deleted nodes behind
            "base_score": st.sampled_from([None, 0.02, 0.9]),
            "num_parallel_tree": st.integers(1, 2),
            "monotone_constraints": st.sampled_from([None, (1, 0, -1, 0, 0)]),
        }
    ),
)
def test_xgboost(table, settings):
    assert_served(xgboost(**settings).fit(*table))


@given(
    samples,
    st.fixed_dictionaries(
        {
            "depth": st.integers(1, 8),
            "border_count": st.sampled_from([1, 32, 254, 600]),
            "nan_mode": st.sampled_from(["Min", "Max"]),
            "loss_function": st.sampled_from(["Logloss", "CrossEntropy"]),
            "ignored_features": st.sampled_from([None, [1]]),
        }
    ),
    st.sampled_from([(1.0, 0.0), (0.6, -1.5)]),
)
def test_catboost(table, settings, scale_and_bias):
    model = catboost(learning_rate=0.3, **settings).fit(*table)
    model.set_scale_and_bias(*scale_and_bias)
    assert_served(model)


@pytest.mark.parametrize(
    "model",
    [
        forest(min_impurity_decrease=1),
        forest(min_impurity_decrease=0.03),
        forest(monotonic_cst=[1, 0, 0, 0, 0]),
        xgboost(gamma=1e9),
        xgboost(grow_policy="lossguide", max_leaves=9, max_depth=0),
        XGBRFClassifier(n_estimators=9, n_jobs=1),
        catboost(nan_mode="Forbidden"),
        catboost(boost_from_average=True),
        catboost(rsm=0.05),
        catboost(monotone_constraints=[1, 0, 0, 0, 0]),
    ],
)
def test_single_leaves_and_other_settings(model):
    assert_served(model.fit(*sample()))


@pytest.mark.parametrize("make", [xgboost, catboost])
def test_early_stopping(make):
    model = make(learning_rate=0.9, early_stopping_rounds=3)
    model.fit(*sample(), eval_set=[sample(seed=5)], verbose=False)
    assert (model.best_iteration if make is xgboost else model.best_iteration_) < 15
    assert_served(model)


@pytest.mark.parametrize(("leaves", "swept"), [(256, True), (257, False)])
def test_either_side_of_a_byte_of_leaves(leaves, swept):
    model = forest(n_estimators=20, max_leaf_nodes=leaves).fit(*sample(3000, gaps=0.1))
    compiled = assert_served(model, rows=partition.BLOCK + 700)
    assert bool(compiled.for_sweep) == swept
    assert not swept or np.diff(compiled.for_sweep[0].first_page).max() > 2


@pytest.mark.parametrize("count", [1, 31, 32, 33, 64, 255, 256, 510, 511, 512])
def test_every_threshold_is_told_from_its_neighbours(count):
    model = forest(n_estimators=count, max_depth=1).fit([[0], [1]] * 20, [0, 1] * 20)
    for k, estimator in enumerate(model.estimators_):
        estimator.tree_.threshold[0] = k
    values = np.arange(-1, count + 1, 0.5)
    assert_allclose(compile_model(model)(values[None]), np.ceil(values).clip(0, count) / count)


def test_ranking_stays_within_the_thresholds():
    """Run as plain Python, which checks bounds as the compiled kernel does not."""
    thresholds = np.arange(2 * sweep.PIVOTS, dtype=np.float32)
    tests = form.Tests(np.zeros(len(thresholds), int), thresholds, thresholds < 0)
    ranking, ranks = sweep._rank_thresholds(tests, 1), np.empty(sweep.BLOCK, int)
    values = np.linspace(-1, 99, sweep.BLOCK)
    sweep._rank.py_func(values, ranking.thresholds[0], ranking.strides[0], ranks)
    assert_array_equal(ranks, np.searchsorted(thresholds, values))


def test_deep_xgboost():
    model = xgboost(n_estimators=3, max_depth=20, min_child_weight=0, reg_lambda=0)
    assert not assert_served(model.fit(*sample(4000, gaps=0.1))).for_sweep


def test_equal_votes_give_equal_scores():
    X = sample(3000, seed=2)[0]
    model = forest(n_estimators=100).fit(X[:200, [0, 4]], X[:200, 2] > 0)
    X = X[:, [0, 4]]
    assert_array_equal(fast_predict(model, X), model.predict_proba(X)[:, 1].astype(np.float32))


class Calibrated(RandomForestClassifier):
    def predict_proba(self, X):
        return super().predict_proba(X) ** 2


@pytest.mark.filterwarnings("error:X does not have valid feature names")
@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (LogisticRegression(), 2),
        (make_pipeline(StandardScaler(), forest()), 2),
        (Calibrated(n_estimators=3), 2),
        (forest(), 3),
        (xgboost(), 3),
        (xgboost(booster="dart", rate_drop=0.3), 2),
        (xgboost(booster="gblinear"), 2),
        (xgboost(objective="binary:logitraw"), 2),
        (xgboost(missing=0), 2),
        (catboost(), 3),
        (catboost(loss_function="MultiClass"), 2),
        (catboost(grow_policy="Depthwise"), 2),
        (catboost(depth=10), 2),
    ],
)
def test_other_models_go_to_their_library(model, classes):
    X, y = sample()
    X = pd.DataFrame(X - [0, 3e6, 0, 0, 0], columns=NAMES, dtype=np.float32)
    model.fit(X, y + (X.twi > 1) * (classes - 2))
    compiled = pickle.loads(pickle.dumps(compile_model(model)))
    assert not isinstance(compiled, trees._Compiled)
    assert_allclose(compiled(X.to_numpy().T), model.predict_proba(X)[:, 1], atol=1e-6)
    assert compiled(np.empty((5, 0), np.float32)).shape == (0,)
    assert_as_library(model, X)


@pytest.mark.parametrize("column", ["class", "twi"])
@pytest.mark.parametrize("library", ["xgboost", "catboost"])
def test_categories_go_to_their_library(library, column):
    X, y = sample()
    X = pd.DataFrame(X, columns=NAMES).astype({column: int})
    model = catboost(cat_features=[column])
    if library == "xgboost":
        X, model = X.astype({column: "category"}), xgboost(enable_categorical=True)
    assert not isinstance(compile_model(model.fit(X, y)), trees._Compiled)
    assert_as_library(model, X)


def test_a_misread_booster_goes_to_its_library(monkeypatch):
    read = readers._catboost_splits
    monkeypatch.setattr(readers, "_catboost_splits", lambda saved: read(saved)[::-1])
    assert not isinstance(compile_model(fitted(catboost)), trees._Compiled)


def with_value(X, value):
    X = X.copy()
    X[-1, 0] = value
    return X


LAYOUTS = {
    "float64": lambda X: X,
    "column-major": np.asfortranarray,
    "strided": lambda X: X[::-2],
    "integers": lambda X: X.astype(np.int32),
    "booleans": lambda X: X > 0,
    "one row": lambda X: X[:1],
    "frame": lambda X: pd.DataFrame(X, columns=NAMES),
    "mixed frame": lambda X: pd.DataFrame(X, columns=NAMES).astype({"class": int, "twi": "f4"}),
}
ODD_INPUTS = {
    "list": lambda X: X.tolist(),
    "objects": lambda X: X.astype(object),
    "masked": lambda X: np.ma.masked_less(X, 0),
    "no rows": lambda X: X[:0],
    "flat": lambda X: X[0],
    "narrow": lambda X: X[:, :4],
    "wide": lambda X: np.hstack([X, X]),
    "transposed": lambda X: X.T,
    "infinite": lambda X: with_value(X, np.inf),
    "minus infinite": lambda X: with_value(X, -np.inf),
    "beyond float32": lambda X: with_value(X, 1e300),
    "reordered": lambda X: pd.DataFrame(X, columns=NAMES)[NAMES[::-1]],
    "reordered numbers": lambda X: pd.DataFrame(X)[[4, 3, 2, 1, 0]],
    "numbered": pd.DataFrame,
    "one wrong name": lambda X: pd.DataFrame(X, columns=["aspect", *NAMES[1:]]),
    "wrong names": lambda X: pd.DataFrame(X, columns=list("abcde")),
    "nullable": lambda X: pd.DataFrame(with_value(X, np.nan), columns=NAMES).convert_dtypes(),
    "category": lambda X: pd.DataFrame(X, columns=NAMES).astype({"class": "category"}),
    "text": lambda X: pd.DataFrame(X, columns=NAMES).assign(twi="wet"),
}


@pytest.mark.filterwarnings("ignore")
@each_library
@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("case", LAYOUTS | ODD_INPUTS)
def test_input_is_taken_as_the_library_takes_it(make, named, case):
    assert_as_library(fitted(make, named), (LAYOUTS | ODD_INPUTS)[case](sample(seed=3)[0]))


@pytest.mark.filterwarnings("ignore")
@each_library
@pytest.mark.parametrize("named", [False, True])
def test_ordinary_input_takes_the_quick_way(make, named, monkeypatch):
    monkeypatch.setattr(trees, "_predict_columns", lambda *_: "quick")
    for layout in LAYOUTS.values():
        assert fast_predict(fitted(make, named), layout(sample()[0])) == "quick"


@each_library
def test_small_and_large_tables(make, monkeypatch):
    monkeypatch.setattr(trees, "_fewest_rows", fewest_rows)
    for rows in (10, fewest_rows(fitted(make)) + 2 * partition.BLOCK + 1):
        assert_as_library(fitted(make), sample(rows, seed=4, gaps=0.01)[0])


@each_library
def test_unfitted_then_refitted(make):
    model, (X, y) = make(), sample()
    assert_as_library(model, X)
    for labels in (y, 1 - y):
        assert_as_library(model.fit(X, labels), X)


@pytest.mark.parametrize("make", [xgboost, catboost, forest, partial(extra_trees, n_estimators=2)])
def test_a_cell_scores_the_same_anywhere(make):
    compiled = compile_model(make().fit(*sample(700)))
    factors = awkward_rows(compiled, 2 * sweep.BLOCK + 5).T
    expected, copy = compiled(factors), pickle.loads(pickle.dumps(compiled))
    order = np.random.default_rng(0).permutation(len(expected))
    with ThreadPoolExecutor(3) as pool:
        parts = pool.map(lambda part: copy(factors[:, part]), np.split(order, [0, 1, 8, 1500]))
    assert_array_equal(np.concatenate(list(parts)), expected[order])


def test_compiled_model_refuses_a_wrong_shape():
    with pytest.raises(ValueError, match=r"\(5, cells\)"):
        compile_model(fitted(forest))(np.zeros((100, 5), np.float32))


def test_a_forest_imports_no_booster():
    script = (
        "import sys, lsm_core.trees, sklearn.ensemble as e;"
        "lsm_core.trees.compile_model(e.RandomForestClassifier(2).fit([[0], [1]], [0, 1]));"
        "print({'xgboost', 'catboost'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
