"""Bivariate indices: Σ (factor's weight) × (rating of the class), by one formula or another."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import roc_curve

from lsm_core.binning import classify
from lsm_core.errors import unknown
from lsm_core.models import class_counts as formulas
from lsm_core.models.additive import Additive, Steps
from lsm_core.models.ahp import Judgements
from lsm_core.models.base import Columns, Model
from lsm_core.models.class_counts import ClassCounts, Reference, count_classes


def _scaled_rank(counts: ClassCounts) -> np.ndarray:
    above_lowest = formulas.density_rank(counts) - 1
    return above_lowest / max(above_lowest.max(), 1)


RATINGS: dict[str, Callable[[ClassCounts], np.ndarray]] = {
    "frequency_ratio": formulas.frequency_ratio,
    "information_value": formulas.information_value,
    "certainty_factor": formulas.certainty_factor,
    "certainty_factor_per_km2": partial(formulas.certainty_factor, per_km2=True),
    "weights_of_evidence": lambda counts: formulas.weights_of_evidence(counts).w_plus.to_numpy(),
    "rank": formulas.density_rank,
    "scaled_rank": _scaled_rank,
}


@dataclass(eq=False, repr=False, kw_only=True)
class Bivariate(Additive):
    """An index that rates each class of each factor on its own, and adds the ratings up.

    A class that the training region lacks gets the factor's mean rating. Without a reference,
    the non-landslide rows stand in for the area. The threshold is the training Youden point.
    """

    rating: str = "frequency_ratio"
    weights: Model | Judgements | Literal["entropy", "mean_entropy"] | None = None
    """The factors' weights: another model's importances, AHP judgements, or their entropy."""
    level_classes: bool = False
    """Multiply each weight by (most classes of any factor) / (its classes): She County Eq. 10."""

    def _fit(self, columns: Columns, y: np.ndarray, reference: Reference | None) -> np.ndarray:
        if self.rating not in RATINGS:
            raise unknown("rating", self.rating, RATINGS)
        self.counts_ = [
            reference(factor.name)
            if reference
            else count_classes(classify(factor, values), values[y], values[~y])
            for factor, values in zip(self.factors_, columns, strict=True)
        ]
        self.weights_ = self._weights(columns, y, reference)
        if self.level_classes:
            sizes = np.array([len(counts.present) for counts in self.counts_])
            self.weights_ = self.weights_ * sizes.max() / sizes
        self.terms_ = list(map(self._term, self.counts_, self.weights_))
        false_alarms, caught, cuts = roc_curve(y, self.total(columns), drop_intermediate=False)
        self.threshold_ = float(cuts[min(np.argmax(caught - false_alarms) + 1, len(cuts) - 1)])
        return self._spreads(columns) if self.weights is None else self.weights_

    def _weights(self, columns: Columns, y: np.ndarray, reference: Reference | None) -> np.ndarray:
        if self.weights is None:
            return np.ones(len(columns))
        if isinstance(self.weights, Judgements):
            return self.weights.of(list(self.feature_names_in_)).weights.to_numpy()
        if isinstance(self.weights, Model | FrozenEstimator):
            return clone(self.weights).fit(self._table(columns), y, reference).importances_.values
        total: Literal["sum", "mean"] = "sum" if self.weights == "entropy" else "mean"
        return np.array([formulas.entropy(counts, total)["weight"] for counts in self.counts_])

    def _term(self, counts: ClassCounts, weight: float) -> Steps:
        ratings = weight * RATINGS[self.rating](counts)
        table = np.full(len(counts.classes) + 1, np.average(ratings, weights=counts.area))
        table[counts.present] = ratings
        return Steps(counts.classes, table)

    def score_columns(self, columns: Columns) -> np.ndarray:
        return self.total(columns)
