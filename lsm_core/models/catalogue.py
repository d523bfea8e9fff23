"""Every model by name, with its defaults.

A builder takes the study's settings, then the keys of its [model.NAME] table. Each fit gets one
thread, because fits run side by side, and a library is imported when it is first needed.
"""

import inspect
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from lsm_core.errors import InputError, unknown
from lsm_core.factor import Factors
from lsm_core.models.ahp import read_judgements
from lsm_core.models.base import Model
from lsm_core.models.bivariate import Bivariate
from lsm_core.models.combined import Blend, Ensemble
from lsm_core.models.gam import Gam
from lsm_core.models.learner import Learner
from lsm_core.models.logistic import Logistic
from lsm_core.settings import Settings

# Listed one by one, since these libraries ignore a misspelt key, and others of theirs name files.
_XGBOOST_KEYS = (
    *("n_estimators", "max_depth", "max_leaves", "learning_rate", "subsample", "max_bin", "gamma"),
    *("colsample_bytree", "colsample_bynode", "min_child_weight", "reg_alpha", "reg_lambda"),
)
_CATBOOST_KEYS = (
    *("iterations", "depth", "learning_rate", "l2_leaf_reg", "border_count", "subsample", "rsm"),
    *("random_strength", "leaf_estimation_iterations"),
)


def _learner(
    study: Settings,
    estimator: Any,
    given: dict[str, Any],
    known: Iterable[str] = (),
    trees: bool = True,
) -> Learner:
    _refuse_unknown(given, known or set(estimator.get_params()) - {"n_jobs", "random_state"})
    scaling: Any = "min_max" if study.sampling.min_max else None if trees else "standard"
    return Learner(estimator.set_params(**given), scaling)


def _random_forest(study: Settings, /, **given: Any) -> Learner:
    from sklearn.ensemble import RandomForestClassifier

    return _learner(study, RandomForestClassifier(), given)


def _xgboost(study: Settings, /, **given: Any) -> Learner:
    from xgboost import XGBClassifier

    estimator = XGBClassifier(
        n_estimators=200,
        max_depth=3,
        learning_rate=0.04,
        colsample_bytree=0.5,
        max_bin=32,
        importance_type="total_gain",
        n_jobs=1,
    )
    return _learner(study, estimator, given, _XGBOOST_KEYS)


def _catboost(study: Settings, /, **given: Any) -> Learner:
    from catboost import CatBoostClassifier

    estimator = CatBoostClassifier(
        iterations=200,
        depth=4,
        learning_rate=0.05,
        border_count=32,
        random_state=0,
        thread_count=1,
        verbose=False,
        allow_writing_files=False,
    )
    return _learner(study, estimator, given, _CATBOOST_KEYS)


def _svm(study: Settings, /, **given: Any) -> Learner:
    from lsm_core.models.svm import Svm

    return _learner(study, Svm(), given, trees=False)


def _mlp(study: Settings, /, **given: Any) -> Learner:
    from sklearn.neural_network import MLPClassifier

    estimator = MLPClassifier((32,), alpha=1.0, learning_rate_init=0.01, tol=1e-3, max_iter=500)
    return _learner(study, estimator, given, trees=False)


def _ensemble(study: Settings, /, **given: dict[str, Any]) -> Ensemble:
    """Its larger background bears deeper trees. docs/validation.md has the measurements."""
    _refuse_unknown(given, ("xgboost", "catboost", "gam"))
    xgboost = {"max_depth": 4, "subsample": 0.7, "colsample_bytree": 0.4, "min_child_weight": 3}
    catboost = {"depth": 6, "rsm": 0.5, "leaf_estimation_iterations": 1}
    return Ensemble(
        _xgboost(study, **xgboost | given.get("xgboost", {})).set_params(monotone=True),
        _catboost(study, **catboost | given.get("catboost", {})).set_params(monotone=True),
        _gam(study, **given.get("gam", {})),
    )


def _blend(study: Settings, /, holdout: float = 0.2) -> Blend:
    members: Any = [make_model(name, study) for name in ("random_forest", "xgboost", "catboost")]
    return Blend(tuple(members), holdout)


def _gam(study: Settings, /, **given: Any) -> Gam:
    _refuse_unknown(given, ("segments", "smoothness", "shrinkage"))
    return Gam(**given)


def _logistic(study: Settings, /, class_ranks: bool = False) -> Logistic:
    return Logistic(rating="rank" if class_ranks else None)


def _index(rating: str, study: Settings, /) -> Bivariate:
    return Bivariate(rating=rating)


def _weighted_information_value(study: Settings, /, weights: str = "blend") -> Bivariate:
    if weights == "weighted_information_value":
        raise InputError("weighted_information_value needs the weights of some other model.")
    return Bivariate(rating="information_value", weights=make_model(weights, study))


def _index_of_entropy(
    study: Settings, /, mean_ratio: bool = False, level_classes: bool = False
) -> Bivariate:
    weights: Any = "mean_entropy" if mean_ratio else "entropy"
    return Bivariate(rating="rank", weights=weights, level_classes=level_classes)


def _certainty_factor(study: Settings, /, per_km2: bool = False) -> Bivariate:
    return Bivariate(rating="certainty_factor_per_km2" if per_km2 else "certainty_factor")


def _ahp(study: Settings, /) -> Bivariate:
    if study.ahp is None:
        raise InputError(
            "AHP needs your own judgements of the factors. Add an [ahp] table to the study file, "
            'with path = "matrix.csv".'
        )
    return Bivariate(rating="scaled_rank", weights=read_judgements(study.ahp))


def _cf_ahp(study: Settings, /) -> Bivariate:
    return _ahp(study).set_params(rating=make_model("certainty_factor", study).rating)


def _cf_logistic(study: Settings, /) -> Logistic:
    return Logistic(rating=make_model("certainty_factor", study).rating)


MODELS: dict[str, Callable[..., Model]] = {
    "ensemble": _ensemble,
    "blend": _blend,
    "random_forest": _random_forest,
    "xgboost": _xgboost,
    "catboost": _catboost,
    "logistic": _logistic,
    "gam": _gam,
    "svm": _svm,
    "mlp": _mlp,
    "frequency_ratio": partial(_index, "frequency_ratio"),
    "information_value": partial(_index, "information_value"),
    "weighted_information_value": _weighted_information_value,
    "index_of_entropy": _index_of_entropy,
    "certainty_factor": _certainty_factor,
    "weights_of_evidence": partial(_index, "weights_of_evidence"),
    "ahp": _ahp,
    "cf_ahp": _cf_ahp,
    "cf_logistic": _cf_logistic,
}


def make_model(
    name: str, settings: Settings | None = None, factors: Factors | None = None
) -> Model:
    """An unfitted model, with the seed and the [model.NAME] table of a study's settings."""
    if name not in MODELS:
        raise unknown("model", name, MODELS)
    study = settings or Settings.model_construct()
    given = study.model.get(name, {})
    keys = list(inspect.signature(MODELS[name]).parameters)[1:]
    try:
        _refuse_unknown(given, given if keys == ["given"] else keys)
        model = MODELS[name](study, **given)
    except (InputError, TypeError) as error:
        raise InputError(f"model.{name}: {error}" if given else str(error)) from None
    shared = {"factors": factors, "seed": study.seed}
    if isinstance(model, Bivariate) and isinstance(model.weights, Model):
        model.weights.set_params(**shared)
    return model.set_params(**shared)


def _refuse_unknown(given: Iterable[str], known: Iterable[str]) -> None:
    for key in set(given) - set(known):
        raise unknown("setting", key, sorted(known) or ["(this model has none)"])
