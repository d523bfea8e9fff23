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

        task = partial(self._paint_block, scorer, names, conditions)
        for_each(task, self.grid.blocks(window, _BLOCK_CELLS), step, keep=place, portable=True)
        return canvas

    def _paint_block(
        self, scorer: Scorer, names: Sequence[str], conditions: Conditions, block: Window
    ) -> np.ndarray:
        mapped = self.mapped[block]
        columns = np.empty((len(names), np.count_nonzero(mapped)), np.float32)
        for column, name in zip(columns, names, strict=True):
            if name in conditions.held:
                column[:] = conditions.held[name]
            elif name in self.series:
                column[:] = self.series[name].on(conditions.date, block)[mapped]
            else:
                column[:] = self.layers[name][block][mapped]
        painted = np.full(mapped.shape, np.nan, np.float32)
        painted[mapped] = score_complete(scorer, columns)
        return painted

    def factor_map(self, name: str, conditions: Conditions, window: Window = WHOLE) -> np.ndarray:
        """A factor as the models see it."""
        return self.paint(np.ravel, [name], conditions, window)


def score_complete(scorer: Scorer, columns: np.ndarray) -> np.ndarray:
    """The scores of the rows without gaps, and NaN for the others."""
    complete = ~np.isnan(columns).any(axis=0)
    scores = np.full(len(complete), np.nan, np.float32)
    if complete.any():
        scores[complete] = scorer(columns if complete.all() else columns.compress(complete, axis=1))
    return scores
