"""Grid cells as mapping units, and the interface that slope units share."""

import datetime
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from lsm_core.cache import Layer
from lsm_core.factor import Factors
from lsm_core.factors.rainfall import RainSeries
from lsm_core.grid import WHOLE, Grid, Window
from lsm_core.work import for_each

Scorer = Callable[[np.ndarray], np.ndarray]
"""Turns float32 factor values of shape (factors, rows), without gaps, into a number per row."""

Reader = Callable[[Window], np.ndarray]

_GAP = np.float32("nan")
_BLOCK_CELLS = 1 << 16  # all factors of a block fit in the processor's cache


@dataclass(frozen=True)
class Conditions:
    """What a map assumes: the date of dated factors, and factors held at one value everywhere."""

    date: datetime.date | None = None
    held: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Cells:
    """Each cell is its own unit, numbered as in ``Grid.cells_at``."""

    grid: Grid
    mapped: Layer
    factors: Factors
    layers: Mapping[str, Layer]
    series: Mapping[str, RainSeries]

    def holding(self, cells: np.ndarray) -> np.ndarray:
        """The unit that holds each cell, or -1."""
        return cells

    def centres(self, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.grid.centres(*np.divmod(units, self.grid.shape[1]))

    def values(self, name: str, units: np.ndarray) -> np.ndarray:
        """An undated factor's value in each unit."""
        return self.layers[name].at(units)

    def paint(
        self,
        scorer: Scorer,
        names: Sequence[str],
        conditions: Conditions,
        window: Window = WHOLE,
        step: str = "",
    ) -> np.ndarray:
        """A window's map of ``scorer``, with NaN off the mapped area and at any factor's gaps."""
        x, y = self.grid.axes(window)
        canvas = np.empty((len(y), len(x)), np.float32)
        top, _, stride = window[0].indices(self.grid.shape[0])

        def place(block: Window, values: np.ndarray) -> None:
            canvas[(block[0].start - top) // stride :][: len(values)] = values

        readers = [self._reader(name, conditions, window) for name in names]
        task = partial(_paint_block, scorer, self.mapped, readers)
        for_each(task, self.grid.blocks(window, _BLOCK_CELLS), step, keep=place, portable=True)
        return canvas

    def factor_map(self, name: str, conditions: Conditions, window: Window = WHOLE) -> np.ndarray:
        """A factor as the models see it."""
        return np.where(self.mapped[window], self._reader(name, conditions, window)(window), _GAP)

    def _reader(self, name: str, conditions: Conditions, window: Window) -> Reader:
        if name in conditions.held:
            return partial(_everywhere, conditions.held[name])
        if name not in self.series:
            return self.layers[name].__getitem__
        if window == WHOLE:  # worth keeping for the next model's map
            return self.series[name].layer(conditions.date).__getitem__
        return partial(self.series[name].on, conditions.date)


def _everywhere(value: float, window: Window) -> np.ndarray:
    return np.array(value, np.float32)


def _paint_block(scorer: Scorer, mapped: Layer, readers: list[Reader], block: Window) -> np.ndarray:
    inside = mapped[block]
    columns = np.empty((len(readers), *inside.shape), np.float32)
    for column, read in zip(columns, readers, strict=True):
        column[:] = read(block)
    columns[0, ~inside] = _GAP
    return score_complete(scorer, columns.reshape(len(readers), -1)).reshape(inside.shape)


def score_complete(scorer: Scorer, columns: np.ndarray) -> np.ndarray:
    """The scores of the rows without gaps, and NaN for the others."""
    complete = ~np.isnan(columns).any(axis=0)
    scores = np.full(len(complete), np.nan, np.float32)
    if complete.any():
        scores[complete] = scorer(columns if complete.all() else columns.compress(complete, axis=1))
    return scores
