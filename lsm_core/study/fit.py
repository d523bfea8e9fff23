"""One model, fitted on the training side of one split."""

from dataclasses import dataclass
from functools import partial

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from lsm_core.errors import InputError
from lsm_core.grid import WHOLE, Window
from lsm_core.mapping.zones import percentile_limits, tally, to_zones, zone_limits
from lsm_core.memo import cached_property, remembered
from lsm_core.models.base import Model
from lsm_core.models.permutation import permutation_losses, share_below
from lsm_core.models.tuning import SEARCH_SPACES, tune
from lsm_core.sampling import Sample, whole_sample
from lsm_core.study.setup import EVERYTHING, Part, Setup
from lsm_core.units.cells import Conditions, score_complete
from lsm_core.units.rows import Rows
from lsm_core.validation.skill import HeldOut, Skill, measure


@dataclass(frozen=True, eq=False)
class Candidate:
    """An unfitted model. ``digest`` is equal for two that would learn the same."""

    name: str
    model: Model
    digest: str
    kind: str = ""
    """Its name in the catalogue, which says how to tune it. A user's own model has none."""


class Fit:
    """Screening, tuning and fitting all happen here, and see the training side alone."""

    def __init__(self, study: Setup, candidate: Candidate, part: Part) -> None:
        self.study, self.candidate, self.part, self.memo = study, candidate, part, study.memo
        settings = study.settings
        self._tries = settings.validation.tune * (candidate.kind in SEARCH_SPACES)
        tuning = self._tries and (self._tries, study.folds_key)
        chosen_by = repr((study.names, settings.screening, tuning))
        self.key = study.key_of(part), chosen_by, candidate.digest

    @cached_property
    def sample(self) -> Sample:
        """The rows that the model learns from, with the factors that screening keeps."""
        model = self.candidate.model
        sample = self.study.sample(model.background_ratio, self.part, model.least_background)
        screenings = self.study.screenings(self.part)
        return Sample(sample.X[screenings[-1].kept], sample.y) if screenings else sample

    @cached_property
    def model(self) -> Model:
        return self.memo.get(self.key, self._fitted)

    def _fitted(self) -> Model:
        study, name, sample = self.study, self.candidate.name, self.sample
        model, reference = clone(self.candidate.model), partial(study.counts, part=self.part)
        try:
            if self._tries:
                space, blocks = SEARCH_SPACES[self.candidate.kind], study.folds.block[sample.index]
                return tune(model, space, sample.X, sample.y, blocks, self._tries)
            if not isinstance(weights := getattr(model, "weights", None), Model):
                return model.fit(sample.X, sample.y, reference)
            # The model that gives the weights is often in the run itself, and is fitted once.
            shared = Fit(study, Candidate(name, weights, joblib.hash(weights)), self.part).model
            model.set_params(weights=FrozenEstimator(shared)).fit(sample.X, sample.y, reference)
            return model.set_params(weights=weights)
        except Exception as error:
            if not (given := study.settings.model) or not _from_a_library(error):
                raise
            cause = str(error).splitlines()[0]
            raise InputError(f"{name} cannot be fitted with {given}: {cause}") from error

    @property
    def names(self) -> list[str]:
        return list(self.model.feature_names_in_)

    def test_sample(self, dates: str | None = None, independent: bool = False) -> Sample:
        study, rows = self.study, self._rows(independent)
        side = rows.landslide | rows.area if independent else study.split(self.part).test
        dates = dates or study.settings.sampling.dates
        return whole_sample(rows, side, study.names, dates, [*study.seed_of(self.part), 6])

    def held_out(self, dates: str | None = None, independent: bool = False) -> HeldOut:
        """The scores of the test rows. ``dates`` overrides how their non-landslides are dated."""
        return self._held_out(dates, independent, self.study.map_date if independent else None)

    @remembered
    def _held_out(self, dates: str | None, independent: bool, map_date: object) -> HeldOut:
        sample, model = self.test_sample(dates, independent), self.model
        return HeldOut(sample.index, model.susceptibility(sample.X), sample.y, model.threshold_)

    @property
    def skill(self) -> Skill:
        """The score of this one split: a quick look, too narrow a base for an interval."""
        study = self.study
        return self.memo.copy_of(
            (self.key, study.folds_key, "skill"),
            lambda: measure([self.held_out()], study.folds.block, study.settings.seed),
        )

    @remembered
    def permutation_importance(self) -> pd.Series:
        """The held-out AUC that is lost by shuffling each factor; NaN if gaps leave no test."""
        sample, model = self.test_sample(), self.model
        if sample.y.all() or not sample.y.any():
            return pd.Series(np.nan, self.names)
        columns = model.columns(sample.X)
        losses = permutation_losses(model.score_columns, columns, sample.y, model.seed)
        return pd.Series(losses, self.names)

    def row_scores(self, independent: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """What the map shows at the landslides, and (sorted) over the sample of the area."""
        rows = self._rows(independent)
        scores = self._row_scores(self.study.conditions(), independent)
        return scores[rows.landslide], np.sort(scores[rows.area & ~np.isnan(scores)])

    @remembered
    def _row_scores(self, conditions: Conditions, independent: bool) -> np.ndarray:
        rows = self._rows(independent)
        dates = np.full(len(rows), conditions.date, "datetime64[D]")
        columns = rows.table(np.arange(len(rows)), self.names, dates).to_numpy().T
        return score_complete(self.model.score_columns, columns)

    def _rows(self, independent: bool) -> Rows:
        return self.study.independent_rows if independent else self.study.rows

    def landslide_percentiles(self, independent: bool = False) -> np.ndarray:
        """The share of the area that scores below each of the split's test landslides.

        Held-out landslides are ranked in the held-out area. A model may have memorised its
        training rows, and any unseen place would outrank those.
        """
        rows = self._rows(independent)
        scores = self._row_scores(self.study.conditions(), independent)
        landslides, area = rows.landslide & ~np.isnan(scores), rows.area & ~np.isnan(scores)
        if self.part != EVERYTHING:
            split = self.study.split(self.part)
            landslides, area = landslides & split.test, area & ~split.train
        return share_below(scores[landslides & area.any()], np.sort(scores[area]))

    def paint(self, window: Window, conditions: Conditions, step: str = "") -> np.ndarray:
        return self.study.units.paint(
            self.model.score_columns, self.names, conditions, window, step
        )

    def scores(self, window: Window = WHOLE) -> np.ndarray:
        """The map of one window. It is cut from the whole map, if that is at hand."""
        conditions, maps = self.study.conditions(), self.study.map_memo
        key = self.key, conditions.date
        if window == WHOLE:
            step = f"Mapping {self.candidate.name}"
            return maps.get(key, lambda: self.paint(WHOLE, conditions, step))
        if (whole := maps.peek(key)) is not None:
            return whole[window]
        return self.memo.get((key, repr(window)), lambda: self.paint(window, conditions))

    @cached_property
    def limits(self) -> np.ndarray:
        """The limits between zones, estimated from the sample of the area."""
        landslides, area = self.row_scores()
        return zone_limits(area, self.study.settings.zones, landslides)

    def percentiles(self, window: Window = WHOLE) -> np.ndarray:
        """The percentage of the area that scores below each cell."""
        scores, area = self.scores(window), self.row_scores()[1]
        shares = share_below(scores, area[:: 1 + len(area) // 1000]).astype(np.float32)
        return np.where(np.isnan(scores), np.float32("nan"), 100 * shares)

    def zones_like(self, other: "Fit", window: Window = WHOLE) -> np.ndarray:
        """This map cut into zones of the same areas as another's, with NaN for no data.

        Each map has its own natural breaks, so only this makes two maps' zones comparable.
        """
        zones = to_zones(other.row_scores()[1], other.limits)
        shares = percentile_limits(tally(zones, len(other.limits) + 1))
        limits = np.quantile(self.row_scores()[1], shares, method="inverted_cdf")
        zones = to_zones(self.scores(window), limits)
        return np.where(zones > 0, zones, np.float32("nan"))


def _from_a_library(error: Exception) -> bool:
    """Whether this is how a learner refuses a setting."""
    refusal = isinstance(error, ValueError | TypeError) or type(error).__name__ == "CatBoostError"
    return refusal and not isinstance(error, InputError)
