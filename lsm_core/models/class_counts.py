"""Landslides and area in each class of a factor, and the weights that follow from them.

In the formulas, a class has n of all N landslides and a of the whole area A.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import entr

from lsm_core.binning import Classes
from lsm_core.errors import InputError


@dataclass(frozen=True, eq=False)
class ClassCounts:
    """The tally of one factor's classes, of which only those that occur are kept."""

    classes: Classes
    present: np.ndarray
    """The index in ``classes`` of each class that occurs."""
    landslides: np.ndarray
    area: np.ndarray
    """In km² if ``cell_km2`` is known; else the number of non-landslide rows."""
    cell_km2: float | None = None

    @property
    def stable(self) -> np.ndarray:
        """The cells, or rows, without a landslide."""
        if self.cell_km2 is None:
            return self.area
        return np.maximum(self.area / self.cell_km2 - self.landslides, 0)


Reference = Callable[[str], ClassCounts]
"""Gives a factor's counts over the training region, which a balanced sample cannot."""


def count_classes(
    classes: Classes,
    landslides: np.ndarray,
    area: np.ndarray,
    row_km2: float | None = None,
    cell_km2: float | None = None,
) -> ClassCounts:
    """Tally a factor's values at landslides and at rows that each stand for ``row_km2``."""
    found, rows = (_tally(classes, values) for values in (landslides, area))
    present = np.flatnonzero(found + rows)
    # A class with landslides has some area, even if a sample of the area missed it.
    size = np.maximum(rows[present], 0.5) * (row_km2 or 1)
    return ClassCounts(classes, present, found[present], size, cell_km2)


def printed_counts(
    classes: Classes, landslides: ArrayLike, area_km2: ArrayLike, cell_km2: float = 0.0009
) -> ClassCounts:
    """Counts taken from a published table, one entry per class."""
    found, area = np.asarray(landslides), np.asarray(area_km2, float)
    return ClassCounts(classes, np.arange(len(found)), found, area, cell_km2)


def _tally(classes: Classes, values: np.ndarray) -> np.ndarray:
    chunks = np.array_split(values, 1 + len(values) // (1 << 18))
    size = len(classes)
    return np.sum(
        [np.bincount(classes.of(c[~np.isnan(c)]), minlength=size)[:size] for c in chunks], axis=0
    )


def frequency_ratio(counts: ClassCounts) -> np.ndarray:
    """FR = (n / N) / (a / A)."""
    return counts.landslides / counts.landslides.sum() / (counts.area / counts.area.sum())


def information_value(counts: ClassCounts) -> np.ndarray:
    """IV = ln FR, kept finite in a class without landslides."""
    half = replace(counts, landslides=np.maximum(counts.landslides, 0.5))
    rescale = half.landslides.sum() / counts.landslides.sum()
    return _empty_lowest(np.log(frequency_ratio(half) * rescale), counts)


def _empty_lowest(logs: np.ndarray, counts: ClassCounts) -> np.ndarray:
    """A class without landslides counts half of one, but at most half the next lowest ratio."""
    empty = counts.landslides == 0
    return np.where(empty, np.minimum(logs, logs[~empty].min() - np.log(2)), logs)


def certainty_factor(counts: ClassCounts, per_km2: bool = False) -> np.ndarray:
    """CF = (p − P) / (p (1 − P)) where p ≥ P, and (p − P) / (P (1 − p)) elsewhere.

    p is the share of the class's cells that hold a landslide, and P that of all cells
    (Heckerman 1986). With ``per_km2`` both are landslides per km², as in the Kaiyang paper.
    """
    trials = counts.area if per_km2 else counts.landslides + counts.stable
    p, prior = counts.landslides / trials, counts.landslides.sum() / trials.sum()
    if per_km2 and (counts.cell_km2 is None or p.max() >= 1):
        raise InputError(
            "the certainty factor per km² needs areas, and fewer than one landslide per km² in "
            f"every class, which {counts.classes.factor.name} does not have. Remove per_km2."
        )
    return (p - prior) / np.where(p >= prior, p * (1 - prior), prior * (1 - p))


def weights_of_evidence(counts: ClassCounts) -> pd.DataFrame:
    """W+ = ln(P(class | landslide) / P(class | none)), and W− likewise outside the class.

    The variances are sums of reciprocal counts (Bonham-Carter 1994). A count of 0 is taken as ½.
    """
    table = {}
    sides = {
        "plus": (counts.landslides, counts.stable),
        "minus": (counts.landslides.sum() - counts.landslides, counts.stable.sum() - counts.stable),
    }
    for sign, side in sides.items():
        found, stable = np.maximum(side, 0.5)
        weight = np.log(found / counts.landslides.sum() / (stable / counts.stable.sum()))
        table[f"w_{sign}"] = weight if len(found) > 1 else np.zeros(1)
        table[f"w_{sign}_variance"] = 1 / found + 1 / stable
    table["w_plus"] = _empty_lowest(table["w_plus"], counts)
    table["contrast"] = table["w_plus"] - table["w_minus"]
    spread = np.sqrt(table["w_plus_variance"] + table["w_minus_variance"])
    return pd.DataFrame(table | {"studentised_contrast": table["contrast"] / spread})


def density_rank(counts: ClassCounts) -> np.ndarray:
    """1 for the class with the fewest landslides per area, and so on up. Ties share a rank."""
    ratio = frequency_ratio(counts).round(12)
    return 1.0 + (ratio[:, None] > ratio).sum(axis=1)


def entropy(counts: ClassCounts, total: Literal["sum", "mean"] = "sum") -> dict[str, float]:
    """A factor's index of entropy, as in the She County paper.

    With P = FR / Σ FR: H = −Σ P log₂ P, I = 1 − H / log₂(classes), and the weight W = I Σ FR.
    Other authors multiply by the mean of FR.
    """
    ratio = frequency_ratio(counts)
    h, h_max = entr(ratio / ratio.sum()).sum() / np.log(2), np.log2(len(ratio))
    information = max(0.0, 1 - h / h_max) if h_max else 0.0
    weight = information * {"sum": ratio.sum(), "mean": ratio.mean()}[total]
    return {"h": h, "h_max": h_max, "information": information, "weight": weight}


def class_table(counts: ClassCounts) -> pd.DataFrame:
    """Each class's area, landslides, density and bivariate weights."""
    area = counts.area if counts.cell_km2 else np.nan
    table = {
        "factor": counts.classes.factor.name,
        "class": [counts.classes.labels[i] for i in counts.present],
        "area_km2": area,
        "landslides": counts.landslides,
        "frequency_ratio": frequency_ratio(counts),
        "information_value": information_value(counts),
        "certainty_factor": certainty_factor(counts),
        "entropy_weight": entropy(counts)["weight"],
        "area_percent": 100 * counts.area / counts.area.sum(),
        "landslide_percent": 100 * counts.landslides / counts.landslides.sum(),
        "density_per_km2": counts.landslides / area,
    }
    return pd.DataFrame(table).join(weights_of_evidence(counts))
