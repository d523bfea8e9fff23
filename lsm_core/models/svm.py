"""A support vector machine that is quick enough to map a county."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC


@dataclass(eq=False, repr=False)
class Svm(ClassifierMixin, BaseEstimator):
    """scikit-learn's SVC with a Gaussian kernel, and a logistic curve from margin to score.

    The margin Σ α exp(−γ |x − v|²) is taken by matrix products, not row by row as in libsvm.
    ``gamma`` defaults to 1 / (factors × variance).
    """

    C: float = 1.0
    gamma: float | None = None

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.gamma_ = self.gamma or 1 / (X.shape[1] * (float(X.var()) or 1))
        self.svc_ = SVC(C=self.C, gamma=self.gamma_).fit(X, y, sample_weight)
        self.classes_ = self.svc_.classes_
        curve = LogisticRegression().fit(self.decision_function(X)[:, None], y, sample_weight)
        self.slope_, self.offset_ = curve.coef_.item(), curve.intercept_.item()
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        vectors = self.svc_.support_vectors_
        # −γ |x − v|² is one product of (x, |x|², 1) and γ (2v, −1, −|v|²).
        right = np.c_[2 * vectors, -np.ones(len(vectors)), -(vectors**2).sum(axis=1)] * self.gamma_
        left = np.c_[X, (X**2).sum(axis=1), np.ones(len(X))].astype(np.float32)
        right, alpha = right.T.astype(np.float32), self.svc_.dual_coef_[0].astype(np.float32)
        chunks = np.array_split(left, 1 + len(X) * len(vectors) // (1 << 18))
        return np.concatenate([np.exp(c @ right) @ alpha for c in chunks]) + self.svc_.intercept_

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        score = expit(self.slope_ * self.decision_function(X) + self.offset_)
        return np.column_stack([1 - score, score])
