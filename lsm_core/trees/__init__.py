"""Quick, exact prediction by fitted tree ensembles."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np


def fast_predict(model: Any, X: Any) -> np.ndarray:
    """Class-1 probability of a fitted classifier, for each row of ``X``."""
    return model.predict_proba(X)[:, 1]


def compile_model(model: Any) -> Callable[[np.ndarray], np.ndarray]:
    """Prepare a function from float32 (factors, cells) to float32 class-1 probabilities."""
    return partial(_ask_library, model)


def _ask_library(model: Any, factors: np.ndarray) -> np.ndarray:
    return model.predict_proba(factors.T)[:, 1].astype(np.float32)
