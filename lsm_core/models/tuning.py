"""Choose a learner's settings inside its training rows, on folds of whole blocks."""

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV, ParameterSampler, StratifiedGroupKFold

from lsm_core.errors import InputError
from lsm_core.models.base import Model


def _under(prefix: str, space: dict[str, list]) -> dict[str, list]:
    return {f"{prefix}__{key}": values for key, values in space.items()}


_XGBOOST = _under(
    "estimator",
    {
        "max_depth": [2, 3, 4, 6],
        "learning_rate": [0.02, 0.04, 0.08],
        "min_child_weight": [1, 5, 20],
        "colsample_bytree": [0.3, 0.5, 0.8],
    },
)
_CATBOOST = _under(
    "estimator",
    {"depth": [3, 4, 6], "learning_rate": [0.025, 0.05, 0.1], "l2_leaf_reg": [1, 3, 10, 30]},
)
_GAM: dict[str, list] = {"smoothness": [6, 20, 60, 200, 600], "shrinkage": [0.6, 2, 6, 20, 60]}

SEARCH_SPACES = {
    "ensemble": _under("xgboost", _XGBOOST) | _under("catboost", _CATBOOST) | _under("gam", _GAM),
    "random_forest": _under(
        "estimator", {"min_samples_leaf": [1, 3, 10, 30], "max_features": [0.15, 0.3, 0.5]}
    ),
    "xgboost": _XGBOOST,
    "catboost": _CATBOOST,
    "gam": _GAM,
    "svm": _under("estimator", {"C": [0.1, 0.3, 1, 3, 10], "gamma": [0.003, 0.01, 0.03, 0.1]}),
    "mlp": _under(
        "estimator", {"hidden_layer_sizes": [(8,), (32,), (32, 16)], "alpha": [0.1, 0.3, 1, 3]}
    ),
}


def tune(
    model: Model,
    space: dict[str, list],
    X: pd.DataFrame,
    y: np.ndarray,
    blocks: np.ndarray,
    tries: int,
) -> Model:
    """The model with the best of its own settings and ``tries`` others, fitted on all the rows.

    Its ``search_`` is the table of what was tried.
    """
    tries = min(tries, int(np.prod([len(values) for values in space.values()])))
    drawn = ParameterSampler(space, tries, random_state=model.seed)
    candidates = [{}, *({key: [value] for key, value in each.items()} for each in drawn)]
    if (held := len(np.unique(blocks[y]))) < 2:
        raise InputError(
            "tuning needs training landslides in two blocks or more. Use more folds or a smaller "
            "block_size, or remove tune."
        )
    folds = StratifiedGroupKFold(min(3, held))
    search = GridSearchCV(model, candidates, scoring="roc_auc", cv=folds, error_score="raise")
    best = search.fit(X, y.astype(int), groups=blocks).best_estimator_
    tried = [
        ", ".join(f"{key.replace('estimator__', '')} = {value}" for key, value in each.items())
        for each in search.cv_results_["params"]
    ]
    best.search_ = pd.DataFrame(
        {
            "settings": [text.replace("__", ".") or "as given" for text in tried],
            "inner_auc": search.cv_results_["mean_test_score"],
        }
    ).sort_values("inner_auc", ascending=False, ignore_index=True, kind="stable")
    return best
