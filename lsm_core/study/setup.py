"""What every model of a study shares: its rows, folds, screening and class counts."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from lsm_core.binning import classify
from lsm_core.errors import InputError, unknown
from lsm_core.grid import WHOLE
from lsm_core.inputs import load_inputs
from lsm_core.io.samples import SampleTable, read_samples
from lsm_core.memo import Memo, cached_property
from lsm_core.models.class_counts import ClassCounts, class_table, count_classes
from lsm_core.sampling import Sample, draw, training_sample, whole_sample
from lsm_core.settings import Settings
from lsm_core.study.area import StudyArea
from lsm_core.units.cells import Cells, Conditions
from lsm_core.units.choose import mapping_units
from lsm_core.units.rows import Rows, rows_of_table, rows_on_grid
from lsm_core.validation.folds import Folds, Split, fold_split, make_folds, paper_split
from lsm_core.work import for_each

if TYPE_CHECKING:
    import geopandas as gpd

    from lsm_core.screening.methods import Screened

_FILES = {
    "dem",
    "boundary",
    "grid_crs",
    "resolution",
    "terrain",
    "landslides",
    "samples",
    "factors",
}
_MEGABYTE = 1 << 20


class Part(NamedTuple):
    """The name of a split. "training" is the whole study, from which the maps are made."""

    validation: Literal["training", "spatial", "random", "paper"] = "training"
    fold: int = 0


EVERYTHING = Part()


class Setup(StudyArea):
    """Draws and splits the rows, and remembers them. ``Study`` adds the running of models."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.source = read_samples(settings.samples) if settings.samples else load_inputs(settings)
        self.memo, self.map_memo = Memo(400 * _MEGABYTE), Memo(400 * _MEGABYTE)
        self._own_folds: tuple[str, Callable] | None = None
        self._check_settings()

    def with_folds(self, fold_at: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Self:
        """The same study with spatial folds of your own: ``fold_at(x, y)`` numbers them from 0."""
        other = self.changed()
        other._own_folds = uuid.uuid4().hex, fold_at
        return other

    @property
    def has_own_folds(self) -> bool:
        return self._own_folds is not None

    def changed(self, **changes: Any) -> Self:
        """The same study with other settings, such as ``sampling={"buffer": 500}``.

        Unless its files change, it shares everything that has been computed so far.
        """
        settings = self.settings.changed(**changes)
        if _files(settings) != _files(self.settings):
            other = type(self)(settings)
        else:
            other = object.__new__(type(self))
            other.settings, other.source = settings, self.source
            other.memo, other.map_memo = self.memo, self.map_memo
        other._own_folds = self._own_folds
        other._check_settings()
        return other

    @cached_property
    def units(self) -> Cells:
        return self.memo.get(
            ("units", repr(self.settings.unit)),
            lambda: mapping_units(self.inputs, self.settings.unit),
        )

    @cached_property
    def _rows_key(self) -> str:
        sampling, settings = self.settings.sampling, self.settings
        drawn_by = sampling.ratio, sampling.buffer, sampling.lattice, settings.seed
        return repr((settings.unit, drawn_by, self._test_from))

    @cached_property
    def rows(self) -> Rows:
        """A row per landslide, and an even sample of the surveyed area."""
        if isinstance(source := self.source, SampleTable):
            return self.memo.get("rows", lambda: rows_of_table(source))
        return self._rows_for("rows", self.landslides, source.surveyed, self.settings.seed)

    @cached_property
    def independent_rows(self) -> Rows:
        """The same for the independent landslides. An undated one takes the ``map_date``.

        The area is sampled afresh, since the models drew their non-landslides from ``rows``.
        """
        dates = self.independent["date"].fillna(pd.Timestamp(self.map_date))
        region = self.inputs.surveyed if self._test_from else self.inputs.mapped
        landslides = self.independent.assign(date=dates)
        return self._rows_for(str(self.map_date), landslides, region, self.settings.seed + 1)

    def _rows_for(self, label: str, landslides: gpd.GeoDataFrame, region: Any, seed: int) -> Rows:
        return self.memo.get(
            (label, self._rows_key),
            lambda: rows_on_grid(self.units, landslides, region, self.settings.sampling, seed),
        )

    @cached_property
    def folds_key(self) -> str:
        validation = self.settings.validation
        cut_by = validation.folds, validation.blocks, validation.block_size, self._own_folds
        return repr((self._rows_key, cut_by))

    @cached_property
    def folds(self) -> Folds:
        validation, seed = self.settings.validation, self.settings.seed
        folds = self.memo.get(self.folds_key, lambda: make_folds(self.rows, validation, seed))
        if self._own_folds is None or self.rows.xy is None:
            return folds
        own = np.asarray(self._own_folds[1](*self.rows.xy.T)).astype(int)
        if set(own[self.rows.landslide]) != set(range(validation.folds)):
            raise InputError(
                f"each of folds 0 to {validation.folds - 1}, and no other, must hold landslides. "
                "Set `folds` under [validation] to the number of your folds."
            )
        return replace(folds, spatial=own)

    def split(self, part: Part) -> Split:
        rows, settings = self.rows, self.settings
        if part.validation == "training":
            evenly = rows.landslide | rows.area
            return Split(np.ones(len(rows), bool), evenly, evenly)
        if part.validation == "paper":
            share = settings.validation.paper_holdout or 0.3
            return paper_split(rows, share, settings.sampling.ratio or 1, settings.seed)
        return fold_split(rows, getattr(self.folds, part.validation), part.fold)

    def key_of(self, part: Part) -> str:
        """Equal for two studies in which a split has the same rows, drawn in the same way."""
        by_part = {"training": "", "paper": self.settings.validation.paper_holdout}
        cut_by = by_part.get(part.validation, self.folds_key)
        return repr((part, cut_by, self._rows_key, self.settings.sampling, self.settings.classes))

    def seed_of(self, part: Part) -> list[int]:
        return [self.settings.seed, part.fold, *part.validation.encode()]

    def sample(self, ratio: float = 1, part: Part = EVERYTHING, least: int = 4) -> Sample:
        """The training rows, with ``ratio`` non-landslides per landslide and at least ``least``.

        The study's own ratio comes first. Without one, a study from a table keeps all its rows.
        """
        sampling = self.settings.sampling
        train = self.split(part).train & self.rows.complete(self.names)
        if sampling.ratio:
            ratio, least = sampling.ratio, 4
        elif not self.has_maps:
            least = len(self.rows)
        index = draw(self.rows, train, ratio, self.seed_of(part), least)
        return training_sample(self.rows, index, self.names, sampling, self.seed_of(part))

    def screen(self, method: str, part: Part = EVERYTHING, names: Any = None) -> Screened:
        """Screen the factors that are on, or ``names``, on the training rows."""
        from lsm_core.screening.methods import screen

        def compute() -> Screened:
            sample, brief = self.sample(1, part), part != EVERYTHING
            X = sample.X[names or self.names]
            return screen(method, X, sample.y, self.described, self.settings, brief)

        limits = self.settings.screening.model_copy(update={"method": ()})
        key = self.key_of(part), repr((method, limits, self.names, names))
        return self.memo.copy_of(key, compute)

    def screenings(self, part: Part = EVERYTHING) -> list[Screened]:
        """The study's own screening methods, each applied to what the one before has kept."""
        done: list[Screened] = []
        for method in self.settings.screening.method:
            done.append(self.screen(method, part, done[-1].kept if done else None))
        return done

    def counts(self, name: str, part: Part = EVERYTHING) -> ClassCounts:
        """A factor's classes, with the training region's landslides and area in each.

        Maps and the class table count every surveyed cell. Folds, and dated factors, count the
        even sample of the area.
        """

        def compute() -> ClassCounts:
            region, rows = self.split(part).region, self.rows
            dates = self.settings.sampling.dates
            sample = whole_sample(rows, region, [name], dates, self.seed_of(part))
            values, cell_km2 = sample.X[name].to_numpy(), self.cell_km2
            area, row_km2 = values[~sample.y], rows.row_km2
            if cell_km2 and part.validation in ("training", "paper") and name not in self.dated:
                area = self.units.factor_map(name, Conditions())[self.inputs.surveyed[WHOLE]]
                row_km2 = cell_km2
            classes = classify(self.described[name], area, self.settings.classes)
            return count_classes(classes, values[sample.y], area, row_km2, cell_km2)

        if name not in self.described:
            raise unknown("factor", name, self.described)
        return self.memo.get((self.key_of(part), "counts", name), compute)

    @cached_property
    def classes(self) -> pd.DataFrame:
        """Each class's area, landslides and bivariate weights, as in classes.csv."""
        counts = for_each(self.counts, self.names, "Counting classes")
        return pd.concat(map(class_table, counts), ignore_index=True)


def _files(settings: Settings) -> tuple:
    return settings.model_dump(include=_FILES), settings.validation.independent
