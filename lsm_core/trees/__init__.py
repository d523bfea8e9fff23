"""Quick, exact prediction by fitted tree ensembles.

``readers`` turns each library's model into the one ``form``. Small trees are then summed by
``sweep``, and large ones by ``partition``. All else is left to the model's own ``predict_proba``.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from lsm_core.trees import partition, sweep
from lsm_core.trees.readers import Ensemble, read_catboost, read_forest, read_xgboost
from lsm_core.work import CORES, for_each

Predictor = Callable[[np.ndarray], np.ndarray]

# The key is the class that defines predict_proba, so that no library need be imported, and a
# subclass with a method of its own is left alone.
READERS = {
    ("sklearn", "ForestClassifier.predict_proba"): read_forest,
    ("xgboost", "XGBClassifier.predict_proba"): read_xgboost,
    ("catboost", "CatBoostClassifier.predict_proba"): read_catboost,
}


def fast_predict(model: Any, X: Any) -> np.ndarray:
    """Class-1 probability of a fitted classifier for each row of an array or DataFrame.

    It is ``model.predict_proba(X)[:, 1]`` to 1e-5, as float32, and refuses what that refuses.
    Random forests, extra trees, XGBoost and CatBoost are evaluated faster, on all cores.
    """
    plain = isinstance(X, pd.DataFrame) or (type(X) in (np.ndarray, np.memmap) and X.ndim == 2)
    if plain and len(X) >= _fewest_rows(model) and (compiled := _compile(model)):
        columns = _numeric_columns(X)
        if len(columns) == compiled.ensemble.factor_count and _taken_in_order(model, X):
            with suppress(OverflowError):  # each library has its own rule for infinities
                return _predict_columns(compiled, columns)
    return model.predict_proba(X)[:, 1].astype(np.float32)


def compile_model(model: Any) -> Predictor:
    """Prepare a function from float32 (factors, cells) to float32 class-1 probabilities.

    It can be pickled and shared between threads. For trees that ``fast_predict`` serves, it runs
    on the calling thread without the GIL, and takes an infinity as a value beyond all others.
    """
    return _compile(model) or partial(_ask_library, model)


@dataclass(frozen=True, eq=False)
class _Compiled:
    """Holds arrays only: a pickled kernel would be compiled anew by whoever unpickles it."""

    ensemble: Ensemble
    for_sweep: tuple[sweep.Ranking, np.ndarray] | None

    def __call__(self, factors: np.ndarray) -> np.ndarray:
        trees, factor_count, bias = self.ensemble
        if factors.ndim != 2 or len(factors) != factor_count:  # the kernels check no bounds
            raise ValueError(f"expected the shape ({factor_count}, cells), not {factors.shape}.")
        factors = np.ascontiguousarray(factors, np.float32).view()
        factors.flags.writeable = False  # or Numba would compile once for each kind of array
        total = np.zeros(factors.shape[1])
        if self.for_sweep:
            sweep.sum_leaves(trees, *self.for_sweep, factors, total)
        else:
            partition.sum_leaves(trees, factors, total)
        if bias is None:  # dividing last keeps equal votes exactly equal, which ROC curves need
            return (total / (len(trees.first_leaf) - 1)).astype(np.float32)
        return expit((total + bias).astype(np.float32))


def _reader(model: Any) -> Callable[[Any], Ensemble | None] | None:
    method = getattr(type(model), "predict_proba", None)
    library = getattr(method, "__module__", "").partition(".")[0]
    return READERS.get((library, getattr(method, "__qualname__", "")))


def _compile(model: Any) -> _Compiled | None:
    read = _reader(model)
    if not read or not (ensemble := read(model)):
        return None
    compiled = _Compiled(ensemble, sweep.prepare(ensemble.trees, ensemble.factor_count))
    return compiled if read is read_forest or _agrees(compiled, model) else None


def _agrees(compiled: _Compiled, model: Any) -> bool:
    """Boosters are read from their saved bytes, whose meaning a later release may change."""
    trees, factor_count, _ = compiled.ensemble
    probe = np.full((factor_count, 32), np.nan, np.float32)
    cell = np.random.default_rng(0).integers(1, 32, len(trees.source))
    probe[trees.tests.factor, cell] = trees.tests.threshold.clip(-1e38, 1e38)
    return np.allclose(compiled(probe), _ask_library(model, probe), rtol=0, atol=1e-5)


def _fewest_rows(model: Any) -> int:
    """Below this, the library on all cores has finished before the trees have been read."""
    read = _reader(model)
    if read is read_forest and getattr(model, "estimators_", None):
        return CORES * model.estimators_[0].tree_.node_count
    return CORES * (50_000 if read is read_catboost else 8_000)


def _ask_library(model: Any, factors: np.ndarray) -> np.ndarray:
    if not factors.shape[1]:
        return np.empty(0, np.float32)
    names = getattr(model, "feature_names_in_", None)
    rows = factors.T if names is None else pd.DataFrame(factors.T, columns=names, copy=False)
    return model.predict_proba(rows)[:, 1].astype(np.float32)


def _numeric_columns(X: Any) -> list[np.ndarray]:
    """Views of a table's columns; none unless all are plain numbers."""
    columns = [column for _, column in X.items()] if isinstance(X, pd.DataFrame) else list(X.T)
    if all(isinstance(each.dtype, np.dtype) and each.dtype.kind in "biuf" for each in columns):
        return [np.asarray(each) for each in columns]
    return []


def _taken_in_order(model: Any, X: Any) -> bool:
    """Whether the library would take the columns as they stand. CatBoost matches them by name."""
    fitted = list(getattr(model, "feature_names_in_", getattr(model, "feature_names_", [])))
    given = list(getattr(X, "columns", []))
    if given == fitted:
        return True
    if set(map(str, given)) & set(fitted):
        return list(map(str, given)) == fitted
    model.predict_proba(X.head(1) if given else X[:1])  # raises or warns, if the library minds
    return True


def _predict_columns(predict: Predictor, columns: Sequence[np.ndarray]) -> np.ndarray:
    rows = len(columns[0])
    size = min(partition.BLOCK, -(-rows // CORES))

    def predict_block(start: int) -> np.ndarray:
        with np.errstate(over="ignore"):
            factors = np.array([column[start : start + size] for column in columns], np.float32)
        if np.isinf(factors).any():
            raise OverflowError
        return predict(factors)

    return np.concatenate(for_each(predict_block, range(0, rows, size)))
