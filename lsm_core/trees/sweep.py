"""Sum small trees by putting every split to every cell.

That is many more tests than a walk from root to leaf makes. But they need no branch, and they
are made on bytes, which the processor takes 16 or 32 at a time. To fit in a byte, a value is
replaced by its rank: the number of its factor's thresholds that it exceeds. A value exceeds
threshold k, counted from 0, exactly when its rank exceeds k.

The loops over ``BLOCK`` are written so that the compiler turns them into vector instructions:
a fixed length, no early exit, and results cast back to their narrow type.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import njit

from lsm_core.trees.form import BYTE, EVERY, Tests, Trees

BLOCK = 1024  # cells at a time, so that their ranks and labels stay in the processor's cache
GROUP = 8  # trees whose leaves are added in one pass over the block
PIVOTS = 32  # thresholds that a value is compared with before bisection takes over
PAGE = BYTE - 1  # thresholds that one byte can rank; a factor with more takes several pages
LOWEST = -128  # ranks are stored from here up, since x86 compares only signed bytes


class Ranking(NamedTuple):
    """Each factor's distinct thresholds, and the page and rank that stand for each split's."""

    thresholds: np.ndarray  # (factor, k): ascending, padded with infinity
    strides: np.ndarray  # per factor: a power of two, the distance between its pivots
    first_page: np.ndarray  # per factor
    page: np.ndarray  # per split
    rank: np.ndarray  # per split


def prepare(trees: Trees, factor_count: int) -> tuple[Ranking, np.ndarray] | None:
    """The ranking, and the leaf values of each group of trees; None if a tree is too large."""
    leaf_counts = np.diff(trees.first_leaf)
    if leaf_counts.max() > BYTE:
        return None
    tables = np.zeros((-(-len(leaf_counts) // GROUP) * GROUP, BYTE), np.float32)
    tables[: len(leaf_counts)][np.arange(BYTE) < leaf_counts[:, None]] = trees.leaf_value
    return _rank_thresholds(trees.tests, factor_count), tables.reshape(-1, GROUP * BYTE)


def _rank_thresholds(tests: Tests, factor_count: int) -> Ranking:
    rank, distinct = np.empty(len(tests.factor), np.int64), []
    for factor in range(factor_count):
        own = np.flatnonzero(tests.factor == factor)
        ascending, rank[own] = np.unique(tests.threshold[own], return_inverse=True)
        distinct.append(ascending)
    counts = np.array([len(ascending) for ascending in distinct])
    strides = 2 ** np.ceil(np.log2(np.maximum(counts / PIVOTS, 1))).astype(np.int64)
    thresholds = np.full((factor_count, (PIVOTS + 1) * strides.max()), np.inf, np.float32)
    thresholds[np.arange(thresholds.shape[1]) < counts[:, None]] = np.concatenate(distinct)
    first_page = np.append(0, np.cumsum(-(-counts // PAGE)))
    page = first_page[tests.factor] + rank // PAGE
    return Ranking(thresholds, strides, first_page, page, (rank % PAGE + LOWEST).astype(np.int8))


@njit(nogil=True, cache=True)
def sum_leaves(
    trees: Trees, ranking: Ranking, tables: np.ndarray, factors: np.ndarray, total: np.ndarray
) -> None:
    """Add to each cell's ``total`` the value of its leaf in every tree."""
    values = np.empty(BLOCK, np.float32)
    ranks = np.empty(BLOCK, np.int32)
    pages = np.empty((ranking.first_page[-1], 2, BLOCK), np.int8)
    labels = np.empty(GROUP * BLOCK, np.uint8)
    for start in range(0, len(total), BLOCK):
        block_total = total[start : start + BLOCK]
        gaps: np.bool_ = np.bool_(False)  # a bare False would have _find_leaves compiled twice
        for factor in range(len(factors)):
            own_pages = pages[ranking.first_page[factor] : ranking.first_page[factor + 1]]
            if len(own_pages):
                gaps |= _load(factors[factor, start : start + BLOCK], values)
                _rank(values, ranking.thresholds[factor], ranking.strides[factor], ranks)
                _write_pages(values, ranks, own_pages)
        for group in range(len(tables)):
            _find_leaves(trees, ranking, group * GROUP, pages, gaps, labels)
            _add_leaves(tables[group], labels, block_total)


@njit(nogil=True, cache=True)
def _load(given: np.ndarray, values: np.ndarray) -> bool:
    """Copy into a whole block, whose spare cells nobody reads. Tell if any value is missing."""
    gaps = False
    for cell in range(len(given)):
        values[cell] = given[cell]
        gaps |= np.isnan(given[cell])
    return gaps


@njit(nogil=True, cache=True)
def _rank(values: np.ndarray, thresholds: np.ndarray, stride: int, ranks: np.ndarray) -> None:
    """Count the pivots below each value, then bisect between two pivots. NaN gets rank 0."""
    for cell in range(BLOCK):
        ranks[cell] = 0
    for first in range(0, PIVOTS, 8):
        pivots = thresholds[(first + 1) * stride - 1 :]
        for cell in range(BLOCK):
            below = 0
            for k in range(8):
                below += values[cell] > pivots[np.uint64(k * stride)]
            ranks[cell] += below * stride
    while stride > 1:
        stride //= 2
        ahead = thresholds[stride - 1 :]
        for cell in range(BLOCK):
            ranks[cell] += stride * (values[cell] > ahead[np.uint32(ranks[cell])])


@njit(nogil=True, cache=True)
def _write_pages(values: np.ndarray, ranks: np.ndarray, pages: np.ndarray) -> None:
    """Write each page twice: with missing values lowest, and with missing values highest."""
    for page in range(len(pages)):
        for cell in range(BLOCK):
            rank = np.int32(ranks[cell] - page * PAGE)
            pages[page, 0, cell] = min(max(rank, np.int32(0)), np.int32(PAGE)) + LOWEST
        for cell in range(BLOCK):
            rank = pages[page, 0, cell]
            pages[page, 1, cell] = PAGE + LOWEST if np.isnan(values[cell]) else rank


@njit(nogil=True, cache=True)
def _find_leaves(
    trees: Trees,
    ranking: Ranking,
    first: int,
    pages: np.ndarray,
    gaps: np.bool_,
    labels: np.ndarray,
) -> None:
    """Label the block's cells in each of ``GROUP`` trees, from tree ``first`` on."""
    for cell in range(GROUP * BLOCK):
        labels[cell] = 0
    for tree in range(first, min(first + GROUP, len(trees.first_split) - 1)):
        label = labels[(tree - first) * BLOCK :]
        for split in range(trees.first_split[tree], trees.first_split[tree + 1]):
            # Without gaps both copies of a page are alike, and using one spares the cache.
            page, copy = ranking.page[split], np.int64(gaps & trees.tests.if_missing[split])
            rank, jump = ranking.rank[split], np.uint8(trees.jump[split])
            if trees.source[split] == EVERY:
                for cell in range(BLOCK):
                    label[cell] += jump * (pages[page, copy, cell] > rank)
            else:
                source = np.uint8(trees.source[split])
                for cell in range(BLOCK):
                    moves = (label[cell] == source) & (pages[page, copy, cell] > rank)
                    label[cell] += jump * moves


@njit(nogil=True, cache=True)
def _add_leaves(tables: np.ndarray, labels: np.ndarray, total: np.ndarray) -> None:
    for cell in range(len(total)):
        leaves = tables[labels[cell]]
        for tree in range(1, GROUP):
            leaves += tables[tree * BYTE + labels[tree * BLOCK + cell]]
        total[cell] += leaves
