"""Time ``fast_predict`` beside each library's own prediction, on simulated factors.

The models have their library's default settings. Both sides get all cores and the same float32
array, in the layout that the library is quickest with. Our time includes reading the model.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from timeit import repeat

import numpy as np
from catboost import CatBoostClassifier
from scipy.interpolate import BSpline, make_interp_spline
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBClassifier

from lsm_core import Study
from lsm_core.models.gam import Gam, Spline
from lsm_core.trees import fast_predict
from lsm_core.work import CORES, for_each

FACTORS = 16
TRAINING_ROWS = 880  # 80% of 550 landslides and as many other cells


def measure(cells: int = 1_000_000) -> list[tuple[str, float, str, float]]:
    """For each model: the job, our seconds, the alternative's name and its seconds."""
    rng = np.random.default_rng(0)
    sample = rng.standard_normal((TRAINING_ROWS, FACTORS), np.float32)
    a, b, c, d, e = sample.T[:5]
    landslide = a + b * c + np.sin(2 * d) + e / 2 + rng.standard_normal(TRAINING_ROWS) > 0
    by_row = rng.standard_normal((cells, FACTORS), np.float32)
    layouts = [by_row, np.asfortranarray(by_row)]
    models = {
        ("random forest", "scikit-learn"): RandomForestClassifier(n_jobs=CORES, random_state=0),
        ("XGBoost", "XGBoost"): XGBClassifier(n_jobs=CORES),
        ("CatBoost", "CatBoost"): CatBoostClassifier(verbose=0, allow_writing_files=False),
    }
    results = []
    for (name, library), model in models.items():
        model.fit(sample, landslide.astype(int))
        timings = [_seconds(partial(model.predict_proba, X)) for X in layouts]
        X = layouts[np.argmin(timings)]
        expected = model.predict_proba(X)[:, 1]
        np.testing.assert_allclose(fast_predict(model, X), expected, rtol=0, atol=1e-5)
        ours = _seconds(partial(fast_predict, model, X))
        results.append((f"Predict {cells:,} cells, {name}", ours, library, min(timings)))
    return results


def measure_own(study: Study, cells: int = 1_000_000) -> list[tuple[str, float, str, float]]:
    """The same for the models that a study fits by default, on that study's own cells."""
    window = study.grid.view(cells=study.grid.size // 9 + 5000)
    maps = [study.units.factor_map(name, study.conditions(), window) for name in study.names]
    columns = np.array([values.ravel()[:cells] for values in maps])
    fitted = study.plan(["random_forest", "xgboost", "catboost", "gam"])
    results = []
    for name, result in fitted.items():
        model = result.model
        if name == "gam":
            ours, theirs = (
                partial(_in_blocks, model.score_columns, columns),
                _splines(model, columns),
            )
        else:
            X = model.encode(columns).T
            if name != "catboost":  # which predicts on all cores anyway, and likes columns
                X = np.ascontiguousarray(X)
                model.estimator_.set_params(n_jobs=CORES)
            ours = partial(fast_predict, model.estimator_, X)
            theirs = lambda X=X, model=model: model.estimator_.predict_proba(X)[:, 1]  # noqa: E731
        np.testing.assert_allclose(ours(), theirs(), rtol=0, atol=1e-5)
        library = "SciPy's splines" if name == "gam" else "its library"
        results.append(
            (
                f"Predict {columns.shape[1]:,} cells, our {name}",
                _seconds(ours),
                library,
                _seconds(theirs),
            )
        )
    return results


def _in_blocks(score: Callable[[np.ndarray], np.ndarray], columns: np.ndarray) -> np.ndarray:
    return np.concatenate(for_each(score, np.array_split(columns, 16, axis=1)))


def _splines(gam: Gam, columns: np.ndarray) -> Callable[[], np.ndarray]:
    """The fitted model as SciPy evaluates it, which is far quicker than a spline basis."""
    terms = [
        make_interp_spline(term.knots, term(term.knots), k=1) if isinstance(term, Spline) else term
        for term in gam.terms_
    ]

    def score(block: np.ndarray) -> np.ndarray:
        pairs = zip(terms, block, strict=True)
        parts = (t(x.clip(t.t[0], t.t[-1])) if isinstance(t, BSpline) else t(x) for t, x in pairs)
        return expit(sum(parts) + gam.intercept_)

    return partial(_in_blocks, score, columns)


def _seconds(job: Callable[[], object]) -> float:
    return min(repeat(job, number=1, repeat=3))


if __name__ == "__main__":
    for job, ours, library, theirs in measure():
        print(f"{job}: {ours:.3f} s; {library}: {theirs:.3f} s; {theirs / ours:.1f} times")
