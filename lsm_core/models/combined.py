"""Models made of other models."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

from lsm_core.models.base import Columns, Model, Probabilistic
from lsm_core.models.class_counts import Reference
from lsm_core.models.gam import Gam
from lsm_core.models.learner import Learner
from lsm_core.work import for_each


def blend_importances(members: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """The members' importances, each scaled to sum to 1, averaged by their coefficients.

    A member with a negative coefficient counts for nothing. If none is positive, all count alike.
    """
    weights = np.maximum(coefficients, 0)
    shares = members / np.maximum(members.sum(axis=1, keepdims=True), 1e-300)
    return np.average(shares, axis=0, weights=weights if weights.any() else None)


def _fit_side_by_side(parent: Model, members: list[Model], X: pd.DataFrame, y: np.ndarray) -> list:
    shared = {"factors": parent.factors, "seed": parent.seed}
    return for_each(lambda member: clone(member).set_params(**shared).fit(X, y), members)


def _member_scores(members: list[Learner], columns: Columns) -> np.ndarray:
    encoded = members[0].encode(columns)  # the same rows gave every member the same encoding
    return np.array([member.score_encoded(encoded) for member in members])


@dataclass(eq=False, repr=False)
class Blend(Probabilistic, Model):
    """The Yiyang paper's blending.

    The members learn from 80% of the rows. A logistic regression on their scores for the other
    20% then combines them.
    """

    members: tuple[Learner, ...]
    holdout: float = 0.2

    def _fit(self, columns: Columns, y: np.ndarray, reference: Reference | None) -> np.ndarray:
        first, second = train_test_split(
            np.arange(len(y)),
            test_size=max(2, round(self.holdout * len(y))),
            stratify=y,
            random_state=self.seed,
        )
        X = self._table(columns[:, first])
        self.members_ = _fit_side_by_side(self, list(self.members), X, y[first])
        scores = _member_scores(self.members_, np.ascontiguousarray(columns[:, second]))
        meta = LogisticRegression(class_weight="balanced").fit(scores.T.astype(float), y[second])
        self.coefficients_, self.intercept_ = (
            meta.coef_[0].astype(np.float32),
            float(meta.intercept_[0]),
        )
        return blend_importances(np.array([m.importances_ for m in self.members_]), meta.coef_[0])

    def score_columns(self, columns: Columns) -> np.ndarray:
        weighted = _member_scores(self.members_, columns) * self.coefficients_[:, None]
        return expit(sum(weighted) + self.intercept_)


@dataclass(eq=False, repr=False)
class Ensemble(Probabilistic, Model):
    """The recommended model: the mean log-odds of shallow boosted trees and a spline model.

    The trees find thresholds and interactions, and the splines carry smooth trends into
    unseen terrain. No member lets a ``rising`` factor lower a score.
    """

    xgboost: Learner
    catboost: Learner
    gam: Gam

    background_ratio: ClassVar[float] = 5
    least_background: ClassVar[int] = 4000

    def _fit(self, columns: Columns, y: np.ndarray, reference: Reference | None) -> np.ndarray:
        members: list[Model] = [self.catboost, self.xgboost, self.gam]
        self.members_ = _fit_side_by_side(self, members, self._table(columns), y)
        return np.mean([member.importances_ for member in self.members_], axis=0)

    def log_odds(self, columns: Columns) -> np.ndarray:
        *trees, gam = self.members_
        scores = np.clip(_member_scores(trees, columns), 1e-7, 1 - 1e-7)
        return (sum(logit(scores)) + gam.total(columns)) / len(self.members_)

    def score_columns(self, columns: Columns) -> np.ndarray:
        return expit(self.log_odds(columns))
