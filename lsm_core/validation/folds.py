"""Split the rows into those that a model learns from and those that test it."""

from dataclasses import dataclass

import numpy as np

from lsm_core.errors import InputError
from lsm_core.sampling import draw
from lsm_core.settings.methods import Validation
from lsm_core.units.rows import Rows

BLOCKS_PER_FOLD = 3


@dataclass(frozen=True, eq=False)
class Split:
    """Three masks over the rows. ``region`` is where the areas of classes are measured."""

    train: np.ndarray
    test: np.ndarray
    region: np.ndarray


@dataclass(frozen=True, eq=False)
class Folds:
    """Each row's fold in the spatial and the random split, and its block for the bootstrap."""

    spatial: np.ndarray | None
    random: np.ndarray
    block: np.ndarray
    block_size: float | None


def make_folds(rows: Rows, validation: Validation, seed: int, fewest: int = 10) -> Folds:
    """Deal square blocks, and single places, into folds with about equally many landslides."""
    rng, count = np.random.default_rng([seed, 2]), validation.folds
    places = len(np.unique(rows.place[rows.landslide]))
    if places < max(fewest, count):
        raise InputError(
            f"too few landslides: they lie at {places} places, and {count} folds need at least "
            f"{max(fewest, count)}. Check the inventory, its `where` filter and the mapping unit."
        )
    shift = rng.random(2)  # of the blocks' origin
    random = _deal(rows.place, rows.landslide, count, rng)
    if rows.xy is None:
        return Folds(None, random, _deal(rows.place, rows.landslide, 100, rng), None)
    size = validation.block_size or block_size(rows.xy[rows.landslide], count, shift)
    block = _squares(rows.xy, size, shift)
    if (held := len(np.unique(block[rows.landslide]))) < count:
        raise InputError(
            f"blocks of {size:,.0f} m leave landslides in only {held}, too few for {count} folds. "
            "Lower or remove block_size under [validation]."
        )
    if validation.blocks == "squares":
        return Folds(_deal(block, rows.landslide, count, rng), random, block, size)
    return Folds(_regions(rows.xy, rows.landslide, count, seed), random, block, size)


def block_size(xy: np.ndarray, folds: int, shift: np.ndarray) -> float:
    """The largest blocks over which the landslides spread as if evenly over three per fold.

    That effective number of blocks is 1 / Σ (a block's share of landslides)², so a clustered
    inventory gets smaller blocks, and no fold is left without landslides.
    """
    xy = np.unique(xy, axis=0)
    wanted = max(min(folds, len(xy)), min(BLOCKS_PER_FOLD * folds, len(xy) / 2))
    size = float(np.ptp(xy, axis=0).max()) / 2
    while len(xy) ** 2 < wanted * (np.bincount(_squares(xy, size, shift)) ** 2).sum():
        size *= 0.95
    return size


def fold_split(rows: Rows, fold: np.ndarray, held_out: int) -> Split:
    """One fold's landslides and whole area against the rest."""
    inside, evenly = fold == held_out, rows.landslide | rows.area
    return Split(~inside, inside & evenly, ~inside & evenly)


def paper_split(rows: Rows, share: float, ratio: float, seed: int) -> Split:
    """The papers' protocol: draw a balanced, buffered sample, then hold out a random share."""
    index = draw(rows, np.ones(len(rows), bool), ratio, [seed, 3])
    places, place = np.unique(rows.place[index], return_inverse=True)
    has_landslide = np.bincount(place, rows.landslide[index]) > 0
    rng, held = np.random.default_rng([seed, 4]), []
    for side in (places[has_landslide], places[~has_landslide]):
        held += list(rng.permutation(side)[: max(1, round(share * len(side)))])
    drawn, tested = np.isin(np.arange(len(rows)), index), np.isin(rows.place, held)
    return Split(drawn & ~tested, drawn & tested, ~tested & (rows.landslide | rows.area))


def _squares(xy: np.ndarray, size: float, shift: np.ndarray) -> np.ndarray:
    column, row = np.floor(xy / size + shift).T
    return np.unique(column + 1j * row, return_inverse=True)[1]


def _regions(xy: np.ndarray, landslide: np.ndarray, count: int, seed: int) -> np.ndarray:
    """One compact region per fold, from k-means of the landslides (Brenning 2012)."""
    from sklearn.cluster import KMeans

    return KMeans(count, random_state=seed).fit(xy[landslide]).predict(xy)


def _deal(
    groups: np.ndarray, landslide: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Deal whole groups to folds, those with most landslides first, there and back again."""
    group = np.unique(groups, return_inverse=True)[1]
    landslides = np.bincount(group, landslide)
    order = np.lexsort((rng.random(len(landslides)), -landslides))
    hands = np.empty(len(order), int)
    hands[order] = np.resize(np.r_[np.arange(count), np.arange(count)[::-1]], len(order))
    return hands[group]
