"""How well scores tell held-out landslides from the held-out area, and how sure that is."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd
from scipy.special import expit, logit, stdtrit

from lsm_core.errors import InputError
from lsm_core.models.permutation import auc

FALSE_POSITIVE_RATES = np.linspace(0, 1, 201)
_REPLICATES = 400


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One fitted model's scores of the rows that test it."""

    index: np.ndarray
    score: np.ndarray
    landslide: np.ndarray
    threshold: float

    def where(self, keep: np.ndarray) -> "HeldOut":
        return HeldOut(self.index[keep], self.score[keep], self.landslide[keep], self.threshold)


def confusion_metrics(tp: float, fp: float, fn: float, tn: float) -> dict[str, float]:
    """The usual measures of true and false positives and negatives.

    >>> confusion_metrics(tp=40, fp=20, fn=10, tn=30)["kappa"]
    0.4
    """
    return {
        "accuracy": (tp + tn) / (tp + fp + fn + tn),
        "precision": tp / (tp + fp) if tp else 0.0,
        "recall": tp / (tp + fn),
        "specificity": tn / (tn + fp),
        "f1": 2 * tp / (2 * tp + fp + fn),
        "kappa": 2 * (tp * tn - fp * fn) / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)),
    }


def fold_metrics(fold: HeldOut) -> dict[str, float]:
    """AUC, A80, and confusion metrics in which the two labels weigh the same.

    A80 is the share of the area that must be flagged to catch 80% of the landslides.
    """
    landslides, area = fold.score[fold.landslide], fold.score[~fold.landslide]
    cut = np.sort(landslides)[len(landslides) // 5]
    caught, flagged = (np.mean(each > fold.threshold) for each in (landslides, area))
    confusion = confusion_metrics(caught, flagged, 1 - caught, 1 - flagged)
    return {"auc": auc(landslides, area), "a80": float(np.mean(area >= cut))} | confusion


@dataclass(frozen=True, eq=False)
class Skill:
    """Metrics and the ROC curve, averaged over folds. See ``measure``."""

    metrics: dict[str, float]
    roc: pd.DataFrame
    """The true positive rate at each false positive rate, with its 95% band."""
    replicates: np.ndarray
    """The AUC in each bootstrap draw of the blocks."""
    blocks: float
    """The effective number of blocks, which sets the degrees of freedom."""
    pairing: object
    """Equal for two skills whose replicates drew the same blocks."""

    @property
    def auc(self) -> float:
        return self.metrics["auc"]

    def margin(self, replicates: np.ndarray) -> float:
        """Half the width of a 95% interval, by Student's t."""
        freedom = max(self.blocks - 1, 1)
        return float(stdtrit(freedom, 0.975) * replicates.std() * np.sqrt(1 + 1 / freedom))

    @property
    def interval(self) -> tuple[float, float]:
        """The AUC's 95% interval, made on the logit scale so that it stays within 0 and 1."""
        if not 0 < self.auc < 1:
            return self.auc, self.auc
        half = self.margin(self.replicates) / (self.auc * (1 - self.auc))
        return float(expit(logit(self.auc) - half)), float(expit(logit(self.auc) + half))

    def table(self) -> pd.DataFrame:
        table = pd.DataFrame({"metric": list(self.metrics), "value": list(self.metrics.values())})
        table.loc[table.metric == "auc", ["low", "high"]] = self.interval
        return table

    def _repr_html_(self) -> str:
        return self.table().to_html(index=False, na_rep="", float_format="{:.3f}".format)


def measure(folds: Sequence[HeldOut], block: np.ndarray, seed: int, pairing: object = 0) -> Skill:
    """Score folds, with a block bootstrap: neighbours err together, so whole blocks are redrawn.

    ``block`` numbers the block of every row that a fold's ``index`` can point to.
    """
    folds = [fold for fold in folds if 0 < fold.landslide.sum() < len(fold.landslide)]
    if not folds:
        raise InputError("no fold has both landslides and other rows with all the factors.")
    blocks, rng = block.max() + 1, np.random.default_rng([seed, 5])
    draws = rng.multinomial(blocks, [1 / blocks] * blocks, _REPLICATES)
    curves = np.ma.stack(
        [_curves(fold, block, np.vstack([np.ones(blocks), draws])) for fold in folds]
    )
    mean = curves.mean(axis=0)  # a draw may leave a fold without landslides, and so without a curve
    curve, redrawn = mean.data[0], np.where(np.ma.getmaskarray(mean), mean.data[0], mean.data)[1:]
    low, high = np.quantile(redrawn, [0.025, 0.975], axis=0)
    roc = {"false_positive_rate": FALSE_POSITIVE_RATES, "true_positive_rate": curve}
    counts = np.bincount(np.concatenate([block[fold.index[fold.landslide]] for fold in folds]))
    return Skill(
        metrics=pd.DataFrame(map(fold_metrics, folds)).mean().to_dict(),
        roc=pd.DataFrame(roc | {"low": low, "high": high}),
        replicates=np.trapezoid(redrawn, FALSE_POSITIVE_RATES),
        blocks=counts.sum() ** 2 / (counts**2).sum(),
        pairing=(pairing, seed, blocks),
    )


def _curves(fold: HeldOut, block: np.ndarray, weights: np.ndarray) -> np.ma.MaskedArray:
    """A fold's ROC curve under each weighting of the blocks."""
    cuts = np.unique(np.quantile(fold.score[~fold.landslide], FALSE_POSITIVE_RATES, method="lower"))
    # Bins from the top: above a cut, then equal to it, so that ties make a sloping line.
    bins = 2 * len(cuts) - cuts.searchsorted(fold.score) - cuts.searchsorted(fold.score, "right")
    present, member = np.unique(block[fold.index], return_inverse=True)
    tally = np.zeros((2, len(present), 2 * len(cuts) + 2))
    np.add.at(tally, (fold.landslide.astype(int), member, bins + 1), 1)
    flagged, caught = weights[:, present] @ tally.cumsum(axis=2)
    empty = caught[:, -1:] * flagged[:, -1:] == 0
    curves = [
        np.interp(FALSE_POSITIVE_RATES, x / max(x[-1], 1), y / max(y[-1], 1))
        for x, y in zip(flagged, caught, strict=True)
    ]
    return np.ma.array(curves, mask=empty.repeat(len(FALSE_POSITIVE_RATES), axis=1))


@dataclass(frozen=True)
class Difference:
    """How much higher one AUC is than another, with its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def within_noise(self) -> bool:
        return self.low <= 0 <= self.high

    @property
    def verdict(self) -> str:
        return "within the noise" if self.within_noise else "better" if self.value > 0 else "worse"

    def __str__(self) -> str:
        span = f"95% interval {self.low:+.3f} to {self.high:+.3f}"
        return f"AUC {self.value:+.3f} ({span}): {self.verdict}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(str(self))}</p>"


def difference(skill: Skill, baseline: Skill) -> Difference:
    """``skill`` less ``baseline``, block for block where the two share their blocks."""
    paired = skill.pairing == baseline.pairing
    gaps = skill.replicates - np.roll(baseline.replicates, 0 if paired else 1)
    value, half = skill.auc - baseline.auc, max(skill.margin(gaps), baseline.margin(gaps))
    return Difference(value, value - half, value + half)


def rate_curve(percentiles: np.ndarray) -> pd.DataFrame:
    """The share of landslides in the most susceptible share of the area.

    ``percentiles`` gives, for each landslide, the share of the area that scores lower. Their mean
    is the area under the curve. Training landslides make it a success rate curve, and held-out
    ones a prediction rate curve (Chung and Fabbri 2003).
    """
    share = FALSE_POSITIVE_RATES
    caught = np.sort(1 - percentiles).searchsorted(share, "right") / len(percentiles)
    curve = {"area_share": share, "landslide_share": caught * (share > 0)}
    return pd.DataFrame(curve).assign(area_under_curve=percentiles.mean())
