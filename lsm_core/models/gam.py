"""A generalised additive model: logistic regression on a penalised spline of each factor."""

from dataclasses import dataclass
from typing import ClassVar

import numba
import numpy as np
from scipy.linalg import block_diag, cholesky, solve_triangular
from scipy.optimize import lsq_linear
from scipy.special import expit

from lsm_core.binning import Classes
from lsm_core.factor import Factor
from lsm_core.models.additive import Additive, Steps, Term, indicators
from lsm_core.models.base import Columns, Probabilistic, balancing_weights
from lsm_core.models.class_counts import Reference


@dataclass(eq=False, repr=False, kw_only=True)
class Gam(Probabilistic, Additive):
    """Log-odds = constant + Σ f(factor), with each f straight between the factor's quantiles.

    The coefficients are f's rises from knot to knot. The penalty is ``shrinkage`` × Σ rise² plus
    ``smoothness`` × Σ (change of rise)². No rise of a ``rising`` factor is negative, and f is
    level beyond the training range. Classes have a shrunken coefficient each.
    """

    segments: int = 10
    smoothness: float = 15.0
    shrinkage: float = 4.0

    background_ratio: ClassVar[float] = 5
    least_background: ClassVar[int] = 4000

    def _fit(self, columns: Columns, y: np.ndarray, reference: Reference | None) -> np.ndarray:
        if self.segments < 1 or self.shrinkage <= 0 or self.smoothness < 0:
            raise ValueError("segments and shrinkage must be above 0, and smoothness not below it.")
        bases = [
            _Basis(factor, values, self.segments)
            for factor, values in zip(self.factors_, columns, strict=True)
        ]
        design = np.vstack([np.ones(len(y), np.float32), *(basis.rows for basis in bases)])
        penalty = block_diag([[1e-6]], *map(self._penalty, bases))
        floor = np.concatenate([[-np.inf], *(basis.floor for basis in bases)])
        b = _penalised_fit(design, y, penalty, floor)
        parts = np.split(b[1:], np.cumsum([len(basis.rows) for basis in bases])[:-1])
        self.intercept_ = b[0]
        self.terms_ = [basis.term(part) for basis, part in zip(bases, parts, strict=True)]
        return self._spreads(columns)

    def _penalty(self, basis: "_Basis") -> np.ndarray:
        identity = np.eye(len(basis.rows))
        bends = np.diff(identity, axis=0) * (basis.knots is not None)
        return self.shrinkage * identity + self.smoothness * bends.T @ bends

    def score_columns(self, columns: Columns) -> np.ndarray:
        return expit(self.total(columns))


class _Basis:
    """One factor's rows of the design: a ramp from each knot to the next, or its classes."""

    def __init__(self, factor: Factor, values: np.ndarray, segments: int) -> None:
        self.classes, self.knots = Classes(factor), None
        if factor.kind == "continuous":
            shares = np.linspace(0.002, 0.998, segments + 1)
            self.knots = knots = np.unique(np.quantile(values, shares).astype(np.float32))
            self.rows = np.clip((values - knots[:-1, None]) / np.diff(knots)[:, None], 0, 1)
        else:
            self.rows = indicators(self.classes, values).astype(np.float32)
        self.floor = np.full(len(self.rows), 0 if factor.rising else -np.inf)

    def term(self, b: np.ndarray) -> Term:
        if self.knots is None:
            return Steps(self.classes, np.r_[b, 0])
        return Spline(self.knots, (b / np.diff(self.knots)).astype(np.float32))


@dataclass(frozen=True, eq=False)
class Spline:
    """A line that is 0 up to the first knot, and has a slope from each knot to the next."""

    knots: np.ndarray
    slopes: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return _sum_of_ramps(np.ascontiguousarray(values), self.knots, self.slopes)


@numba.njit(nogil=True, cache=True)
def _sum_of_ramps(values: np.ndarray, knots: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    total = np.zeros(len(values), np.float32)
    for k in range(len(slopes)):
        low, high, slope = knots[k], knots[k + 1], slopes[k]
        for i in range(len(values)):
            total[i] += slope * (min(max(values[i], low), high) - low)
    return total


def _penalised_fit(
    design: np.ndarray, y: np.ndarray, penalty: np.ndarray, floor: np.ndarray
) -> np.ndarray:
    """Minimise the weighted log-loss + ½ b′ penalty b with b ≥ floor, by Newton's method."""
    weight, b = balancing_weights(y), np.zeros(len(design))
    for _ in range(50):
        p = expit(b.astype(np.float32) @ design)
        gradient = design @ (weight * (p - y)).astype(np.float32) + penalty @ b
        scaled = design * np.sqrt(weight * p * (1 - p)).astype(np.float32)
        root = cholesky(scaled @ scaled.T + penalty)
        target = -solve_triangular(root, gradient, trans="T")
        step = solve_triangular(root, target)
        if (b + step < floor).any():
            step = lsq_linear(root, target, bounds=(floor - b, np.inf), method="bvls").x
        b = np.maximum(b + step, floor)
        if np.abs(step).max() < 1e-2:  # the error left is about the square of the last step
            break
    return b
