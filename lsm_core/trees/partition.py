"""Sum large trees by dividing a list of cells at each split, as quicksort does.

A cell meets only the splits on its own path, as in a walk from root to leaf. But the inner loop
has no branch to guess wrong, and a tree is read once for thousands of cells.

Indices are unsigned, which spares Numba its test for counting from the end.
"""

from __future__ import annotations

import numpy as np
from numba import njit

from lsm_core.trees.form import Trees

BLOCK = 16_000  # cells at a time: enough for most splits to get several, few enough for the cache


@njit(nogil=True, cache=True)
def sum_leaves(trees: Trees, factors: np.ndarray, total: np.ndarray) -> None:
    """Add to each cell's ``total`` the value of its leaf in every tree. No source is ``EVERY``."""
    cells = np.empty(BLOCK, np.uint32)
    starts = np.empty(len(trees.leaf_value), np.uint64)  # a label's cells are cells[start:stop]
    stops = np.empty(len(trees.leaf_value), np.uint64)
    factor, threshold, if_missing = trees.tests
    for first in range(0, len(total), BLOCK):
        count = min(BLOCK, len(total) - first)
        for tree in range(len(trees.first_split) - 1):
            for i in range(count):
                cells[i] = first + i
            starts[0], stops[0] = 0, count
            for split in range(trees.first_split[tree], trees.first_split[tree + 1]):
                source, values = trees.source[split], factors[factor[split]]
                start, stop = starts[source], stops[source]
                middle = _divide(cells, start, stop, values, threshold[split], if_missing[split])
                target = source + trees.jump[split]
                stops[source], starts[target], stops[target] = middle, middle, stop
            for label in range(trees.first_leaf[tree + 1] - trees.first_leaf[tree]):
                value = trees.leaf_value[trees.first_leaf[tree] + label]
                for i in range(starts[label], stops[label]):
                    total[cells[i]] += value


@njit(nogil=True, cache=True)
def _divide(
    cells: np.ndarray,
    start: np.uint64,
    stop: np.uint64,
    values: np.ndarray,
    threshold: float,
    if_missing: bool,
) -> np.uint64:
    """Move the cells that answer "no" to the front, and return where the others begin."""
    middle = start
    for i in range(start, stop):
        cell = cells[i]
        cells[i], cells[middle] = cells[middle], cell
        # The two forms differ only for NaN, which fails every comparison.
        no = values[cell] <= threshold if if_missing else not values[cell] > threshold
        middle += np.uint64(no)
    return middle
