"""Read each library's fitted classifier. A reader gives None for what it cannot serve exactly."""

from __future__ import annotations

import json
import re
import struct
from typing import Any, NamedTuple

import numpy as np

from lsm_core.trees.form import BYTE, Tests, Trees, from_levels, from_nodes


class Ensemble(NamedTuple):
    """The probability is the leaves' mean or, given a ``bias``, expit(bias + their sum)."""

    trees: Trees
    factor_count: int
    bias: float | None = None


def read_forest(model: Any) -> Ensemble | None:
    """scikit-learn averages the leaves' class shares, and goes left if value <= threshold."""
    if not getattr(model, "estimators_", None) or model.n_outputs_ != 1 or model.n_classes_ != 2:
        return None
    if not model.estimators_[0].__sklearn_tags__().input_tags.allow_nan:
        return None
    trees = [estimator.tree_ for estimator in model.estimators_]

    def joined(field: str) -> np.ndarray:
        return np.concatenate([getattr(tree, field) for tree in trees])

    tests = Tests(joined("feature"), joined("threshold"), joined("missing_go_to_left") == 0)
    counts = np.array([tree.node_count for tree in trees])
    share = joined("value")[:, 0, 1]
    return Ensemble(
        from_nodes(counts, joined("children_left"), joined("children_right"), tests, share),
        model.n_features_in_,
    )


def read_xgboost(model: Any) -> Ensemble | None:
    """XGBoost adds log-odds to those of ``base_score``, and goes left if value < threshold."""
    if not model.__sklearn_is_fitted__() or not np.isnan(np.float32(model.missing)):
        return None
    booster = model.get_booster()
    learner = json.loads(booster.save_config())["learner"]
    shape = learner["learner_model_param"]
    kind = learner["gradient_booster"]["name"], learner["objective"]["name"], shape["num_target"]
    if kind != ("gbtree", "binary:logistic", "1") or not booster.num_boosted_rounds():
        return None
    if "c" in (booster.feature_types or ()):
        return None
    if hasattr(model, "best_iteration"):
        booster = booster[: model.best_iteration + 1]
    saved = bytes(booster.save_raw("ubj"))
    left, counts = _ubjson_field(saved, "left_children")
    right, factor, condition, default_left = (
        _ubjson_field(saved, name)[0]
        for name in ("right_children", "split_indices", "split_conditions", "default_left")
    )
    tests = Tests(factor, np.nextafter(condition, np.float32(-np.inf)), default_left == 0)
    base = np.float32(shape["base_score"].strip("[]"))
    return Ensemble(
        from_nodes(counts, left, right, tests, value=condition),  # a leaf's condition is its value
        int(shape["num_feature"]),
        bias=float(-np.log(1 / base - 1)),  # in float32, to round as XGBoost does
    )


def _ubjson_field(saved: bytes, name: str) -> tuple[np.ndarray, np.ndarray]:
    """All the trees' arrays of one name, joined, and their lengths.

    Parsing the whole model would take longer than predicting a screenful of cells. In Universal
    Binary JSON an array reads: its name, ``[$``, a type letter, ``#L``, its length, its items.
    """
    found = list(re.finditer(name.encode() + rb"\[\$(.)#L(.{8})", saved, re.DOTALL))
    dtype = np.dtype({b"d": ">f4", b"l": ">i4", b"L": ">i8", b"U": "u1"}[found[0][1]])
    counts = [int.from_bytes(array[2]) for array in found]
    items = [
        saved[array.end() : array.end() + count * dtype.itemsize]
        for array, count in zip(found, counts, strict=True)
    ]
    return np.frombuffer(b"".join(items), dtype), np.array(counts)


def read_catboost(model: Any) -> Ensemble | None:
    """CatBoost scales the summed log-odds and adds a bias. A bit is set if value > border."""
    if not model.is_fitted() or not model._object._is_oblivious():
        return None
    if model.get_all_params().get("loss_function") not in ("Logloss", "CrossEntropy"):
        return None
    borders, leaf_counts = model.get_borders(), model.get_tree_leaf_counts()
    factors = range(len(model.feature_names_))
    if set(borders) != set(factors) or leaf_counts.max() > BYTE:  # categories have no borders
        return None
    chosen, treatments = _catboost_splits(model._serialize_model()), model._get_nan_treatments()
    factor = np.repeat(factors, [len(borders[each]) for each in factors])[chosen]
    border = np.concatenate([borders[each] for each in factors])[chosen]
    if_missing = np.array([treatments[each] == "AsTrue" for each in factors])[factor]
    scale, bias = model.get_scale_and_bias()
    depths = np.log2(leaf_counts).round().astype(np.int64)
    trees = from_levels(depths, Tests(factor, border, if_missing), scale * model.get_leaf_values())
    return Ensemble(trees, len(factors), bias)


def _catboost_splits(saved: bytes) -> np.ndarray:
    """Each level of each tree, as an index into all the factors' borders.

    CatBoost's JSON export takes longer than predicting a screenful of cells. Its own format is
    8 bytes and a FlatBuffer, in which the splits are field 1 (TreeSplits) of field 1 (ModelTrees).
    """

    def number(code: str, at: int) -> int:
        return struct.unpack_from(code, saved, at)[0]

    at = 8 + number("<I", 8)
    for _ in ("ModelTrees", "TreeSplits"):
        field_offsets = at - number("<i", at) + 4
        at += number("<H", field_offsets + 2)
        at += number("<I", at)
    return np.frombuffer(saved, "<i4", count=number("<I", at), offset=at + 4)
