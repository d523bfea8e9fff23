"""The area of applicability of Meyer and Pebesma (2021): terrain that is like the training data."""

import numpy as np
from scipy.spatial.distance import pdist

from lsm_core.binning import Classes
from lsm_core.factor import Factor
from lsm_core.models.additive import indicators
from lsm_core.models.base import Columns, Model

_SAME = 0.01  # where classes alone describe places, the whisker is 0 but for rounding


class Dissimilarity:
    """DI = the distance to the nearest training row / the mean distance between training rows.

    Factors are standardised, classes become dummies, and each is weighted by its importance.
    The model applies where DI is at most ``threshold``: the upper whisker of the training rows'
    own DI, each measured to rows of other folds.
    """

    def __init__(self, model: Model, training: Columns, fold: np.ndarray) -> None:
        self.factors, self.shift, self.scale = model.factors_, 0.0, 1.0
        parts = list(map(_coordinates, self.factors, training))
        weight = np.repeat(model.importances_.to_numpy(), list(map(len, parts)))
        plain = np.vstack(parts).T
        self.shift = plain.mean(axis=0)
        self.scale = weight / np.where(np.ptp(plain, axis=0) > 0, plain.std(axis=0), 1)
        points = self._points(training)
        self.scale = self.scale / (pdist(points[:: 1 + len(points) // 2000]).mean() or 1)
        self.training = points = self._points(training)
        own = [_nearest(points[fold == k], points[fold != k]) for k in np.unique(fold)]
        low, high, top = np.quantile(np.concatenate(own), [0.25, 0.75, 1])
        self.threshold = float(max(min(high + 1.5 * (high - low), top), _SAME))

    def __call__(self, columns: Columns) -> np.ndarray:
        return _nearest(self._points(columns), self.training)

    def _points(self, columns: Columns) -> np.ndarray:
        plain = np.vstack(list(map(_coordinates, self.factors, columns))).T
        return ((plain - self.shift) * self.scale).astype(np.float32)


def _coordinates(factor: Factor, values: np.ndarray) -> np.ndarray:
    return values[None] if factor.kind == "continuous" else indicators(Classes(factor), values)


def _nearest(points: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Distances by |p − a|² = |p|² + (p, 1) · (−2a, |a|²), which is one matrix product."""
    right = np.c_[-2 * among, (among**2).sum(axis=1)].T
    left = np.c_[points, np.ones(len(points), np.float32)]
    chunks = np.array_split(left, 1 + len(points) * len(among) // (1 << 19))
    closest = np.concatenate([(chunk @ right).min(axis=1) for chunk in chunks])
    return np.sqrt(np.maximum(closest + (points**2).sum(axis=1), 0))
