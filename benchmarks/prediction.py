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
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBClassifier

from lsm_core.trees import fast_predict
from lsm_core.work import CORES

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


def _seconds(job: Callable[[], object]) -> float:
    return min(repeat(job, number=1, repeat=3))


if __name__ == "__main__":
    for job, ours, library, theirs in measure():
        print(f"{job}: {ours:.3f} s; {library}: {theirs:.3f} s; {theirs / ours:.1f} times")
