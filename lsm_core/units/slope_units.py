"""Slope units as mapping units: each has one value of every factor, and so one score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lsm_core.binning import Classes
from lsm_core.cache import Layer, cached_whole
from lsm_core.factor import FLAT
from lsm_core.grid import WHOLE, Window
from lsm_core.units.cells import Cells, Conditions, Scorer, score_complete


@dataclass(frozen=True, eq=False)
class SlopeUnits(Cells):
    """Units drawn in ``labels``, numbered from 0.

    A unit takes the mean of a continuous factor, the commonest class of a categorical one, and
    the circular mean of a circular one. It has a gap where most of its cells do. A dated factor
    is read at its centroid.
    """

    labels: Layer

    def holding(self, cells: np.ndarray) -> np.ndarray:
        return self.labels.at(cells).astype(np.int64)

    def centres(self, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        _, x, y = self._geometry()[:, units]
        return x, y

    def area_km2(self) -> np.ndarray:
        return self._geometry()[0] * self.grid.cell_km2

    def values(self, name: str, units: np.ndarray) -> np.ndarray:
        key = "unit values", self.labels, self.layers[name], self.factors[name].kind
        return cached_whole(key, lambda: self._summary(name).astype(np.float32)).at(units)

    def paint(
        self,
        scorer: Scorer,
        names: Sequence[str],
        conditions: Conditions,
        window: Window = WHOLE,
        step: str = "",
    ) -> np.ndarray:
        labels = self.labels[window]
        scores = np.full(self._geometry().shape[1] + 1, np.nan, np.float32)  # the last is for -1
        in_view = np.zeros(len(scores), bool)
        in_view[labels] = True
        units = np.flatnonzero(in_view[:-1])
        columns = np.array([self.column(name, units, conditions) for name in names], np.float32)
        scores[units] = score_complete(scorer, columns)
        return scores[labels]

    def factor_map(self, name: str, conditions: Conditions, window: Window = WHOLE) -> np.ndarray:
        return self.paint(np.ravel, [name], conditions, window)

    def column(self, name: str, units: np.ndarray, conditions: Conditions) -> np.ndarray:
        if name in conditions.held:
            return np.full(len(units), conditions.held[name])
        if name in self.series:
            dates = np.full(len(units), np.datetime64(conditions.date))
            return self.series[name].at(*self.centres(units), dates)
        return self.values(name, units)

    def _geometry(self) -> np.ndarray:
        """Each unit's number of cells, and the x and y of its centroid."""

        def measure() -> np.ndarray:
            def quantities(block: Window) -> list[np.ndarray]:
                x, y = np.meshgrid(*self.grid.axes(block))
                return [np.ones(x.shape), x, y]

            cells, x, y = self._totals(quantities, int(self.labels[WHOLE].max()) + 1)
            return np.array([cells, x / cells, y / cells])

        return cached_whole(("unit geometry", self.labels, self.grid), measure)[WHOLE]

    def _summary(self, name: str) -> np.ndarray:
        factor, layer, cells = self.factors[name], self.layers[name], self._geometry()[0]

        def quantities(block: Window) -> list[np.ndarray]:
            values = layer[block]
            known = ~np.isnan(values)
            if factor.kind == "circular":
                sloping, angle = values >= 0, np.radians(np.nan_to_num(values))
                return [known, sloping, sloping * np.sin(angle), sloping * np.cos(angle)]
            return [known, np.nan_to_num(values)]

        known, *totals = self._totals(quantities, len(cells))
        if factor.kind == "categorical":
            summary = self._commonest(Classes(factor), layer, len(cells))
        elif factor.kind == "circular":
            sloping, east, north = totals
            summary = np.where(2 * sloping > known, np.degrees(np.arctan2(east, north)) % 360, FLAT)
        else:
            summary = totals[0] / np.maximum(known, 1)
        return np.where(2 * known >= cells, summary, np.nan)

    def _totals(self, quantities: Callable[[Window], list[np.ndarray]], count: int) -> np.ndarray:
        def in_block(block: Window) -> np.ndarray:
            bins = self.labels[block].ravel() + 1
            return np.array([np.bincount(bins, q.ravel(), count + 1) for q in quantities(block)])

        return sum(map(in_block, self.grid.blocks()), np.zeros(1))[:, 1:]

    def _commonest(self, classes: Classes, layer: Layer, count: int) -> np.ndarray:
        votes = np.zeros((count, len(classes)), np.int32)
        for block in self.grid.blocks():
            values, labels = layer[block], self.labels[block]
            known = ~np.isnan(values) & (labels >= 0)
            pairs = labels[known].astype(np.int64) * len(classes) + classes.of(values[known])
            votes += np.bincount(pairs, minlength=votes.size).reshape(votes.shape)
        return np.array(sorted(classes.factor.legend))[votes.argmax(axis=1)]
