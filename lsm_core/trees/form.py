"""One form for every library's trees: a list of splits that relabel cells.

In each tree all cells start with label 0. The splits are taken in order, and each adds its
``jump`` to the label of those cells that carry its ``source`` label and whose factor exceeds its
threshold. After the last split, a cell's label is the number of its leaf::

                 slope > 20                 source  test        jump
                no /      \\ yes                0    slope > 20    1
            twi > 9        leaf 1              0    twi > 9       2
          no /    \\ yes
        leaf 0     leaf 2

A symmetric tree puts one question to a whole level, so it needs only one split a level, whose
source is ``EVERY`` and whose jump is 1, 2, 4, ...
"""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba import njit

EVERY = -1
"""The source of a split that tests every cell, whatever its label."""

BYTE = 256
"""The number of labels, or of ranks, that fit in a byte."""


class Tests(NamedTuple):
    """Each asks ``value of factor > threshold``; a missing value answers ``if_missing``."""

    factor: np.ndarray
    threshold: np.ndarray
    if_missing: np.ndarray

    def take(self, chosen: np.ndarray) -> Tests:
        """The chosen tests, in the one set of types that the kernels are compiled for."""
        return Tests(
            self.factor[chosen].astype(np.int32),
            _round_down(self.threshold[chosen]),
            self.if_missing[chosen].astype(bool),
        )


class Trees(NamedTuple):
    """Tree t owns ``first_split[t]:first_split[t + 1]`` of the splits, and likewise of leaves."""

    first_split: np.ndarray
    source: np.ndarray
    jump: np.ndarray
    tests: Tests
    first_leaf: np.ndarray
    leaf_value: np.ndarray


def from_nodes(
    node_counts: np.ndarray, no: np.ndarray, yes: np.ndarray, tests: Tests, value: np.ndarray
) -> Trees:
    """Convert ordinary trees, whose nodes are listed tree after tree, each root first.

    ``no`` and ``yes`` give a node's children, counted from its root, and are negative at a leaf.
    """
    first_split, split_node, source, jump, leaf_node = _label(
        _starts(node_counts), no.astype(np.int32), yes.astype(np.int32)
    )
    first_leaf = first_split + np.arange(len(first_split))
    leaf_value = value[leaf_node].astype(np.float32)
    return Trees(first_split, source, jump, tests.take(split_node), first_leaf, leaf_value)


def from_levels(depths: np.ndarray, tests: Tests, value: np.ndarray) -> Trees:
    """Convert symmetric trees, in which the answer at level k is bit k of the leaf's number."""
    # Two symmetric trees are one deeper tree with the sums of their leaves: one look-up fewer.
    merged: list[np.ndarray] = []
    first_leaf = _starts(2**depths).tolist()
    for start, stop in pairwise(first_leaf):
        leaves = value[start:stop]
        if merged and len(merged[-1]) * len(leaves) <= BYTE:
            leaves = np.add.outer(leaves, merged.pop()).ravel()
        merged.append(leaves)
    leaf_counts = np.array([len(leaves) for leaves in merged])
    depths = np.log2(leaf_counts).round().astype(np.int64)
    first_split, splits = _starts(depths), np.arange(depths.sum())
    level = splits - np.repeat(first_split[:-1], depths)
    return Trees(
        first_split,
        np.full(len(splits), EVERY, np.int32),
        (2**level).astype(np.int32),
        tests.take(splits),
        _starts(leaf_counts),
        np.concatenate(merged, dtype=np.float32),
    )


def _starts(counts: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(counts)], dtype=np.int64)


def _round_down(threshold: np.ndarray) -> np.ndarray:
    """The float32 thresholds that divide float32 values just as the given ones do."""
    nearest = threshold.astype(np.float32)
    return np.nextafter(nearest, np.float32(-np.inf), out=nearest, where=nearest > threshold)


@njit(nogil=True, cache=True)
def _label(roots: np.ndarray, no: np.ndarray, yes: np.ndarray) -> tuple[np.ndarray, ...]:
    """A "no" child keeps its parent's label, and a "yes" child gets the next unused one."""
    first_split = np.empty(len(roots), np.int64)
    split_node = np.empty(len(no), np.int32)
    source = np.empty(len(no), np.int32)
    jump = np.empty(len(no), np.int32)
    node_of = np.empty(len(no), np.int32)  # where each label stands; in the end, at its leaf
    splits = leaves = first_split[0] = 0
    for tree in range(len(roots) - 1):
        root, label, labels = roots[tree], 0, 1
        node_of[leaves] = root
        while label < labels:
            node = node_of[leaves + label]
            if no[node] < 0:
                label += 1
                continue
            split_node[splits], source[splits], jump[splits] = node, label, labels - label
            node_of[leaves + label] = root + no[node]
            node_of[leaves + labels] = root + yes[node]
            splits += 1
            labels += 1
        leaves += labels
        first_split[tree + 1] = splits
    return first_split, split_node[:splits], source[:splits], jump[:splits], node_of[:leaves]
