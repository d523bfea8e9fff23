from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist

from lsm_core.factor import Factor
from lsm_core.mapping.applicability import Dissimilarity


def test_the_index_and_threshold_follow_meyer_and_pebesma():
    rng = np.random.default_rng(0)
    training, new = (
        rng.normal([5, 900], [1, 300], (200, 2)),
        rng.normal([5, 900], [3, 900], (50, 2)),
    )
    weights, fold = pd.Series([0.8, 0.2]), np.arange(200) % 4
    model = SimpleNamespace(factors_=[Factor("a"), Factor("b")], importances_=weights)
    index = Dissimilarity(model, training.T, fold)
    a, b = (points / training.std(axis=0) * weights.values for points in (training, new))
    assert index(new.T) == pytest.approx(cdist(b, a).min(axis=1) / pdist(a).mean(), abs=1e-3)
    own = np.where(fold[:, None] == fold, np.inf, cdist(a, a)).min(axis=1) / pdist(a).mean()
    low, high = np.percentile(own, [25, 75])
    assert index.threshold == pytest.approx(high + 1.5 * (high - low), abs=1e-3)
