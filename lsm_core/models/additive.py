"""Models that add up one term per factor."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lsm_core.binning import Classes
from lsm_core.models.base import Columns, Model

Term = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Steps:
    """A table look-up: a value per class, and a last one for a class that was never seen."""

    classes: Classes
    table: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self.table.astype(np.float32).take(self.classes.of(values))


def indicators(classes: Classes, values: np.ndarray) -> np.ndarray:
    """A row of 0 and 1 for each class."""
    return (classes.of(values) == np.arange(len(classes))[:, None]).astype(float)


class Additive(Model):
    """The sum of ``intercept_`` and ``terms_``. A factor's importance is its term's spread."""

    terms_: list[Term]
    intercept_: float = 0.0

    def effects(self, columns: Columns) -> np.ndarray:
        """Each factor's term in each row."""
        return np.array([term(values) for term, values in zip(self.terms_, columns, strict=True)])

    def total(self, columns: Columns) -> np.ndarray:
        total = np.full(columns.shape[1], self.intercept_, np.float32)
        for term, values in zip(self.terms_, columns, strict=True):
            total += term(values)
        return total

    def _spreads(self, columns: Columns) -> np.ndarray:
        return self.effects(columns).std(axis=1, dtype=float)
