"""Rainfall: maps under other rain, and how much of its skill is when rather than where."""

from __future__ import annotations

import datetime
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lsm_core.errors import InputError
from lsm_core.grid import Window
from lsm_core.mapping.zones import to_zones
from lsm_core.study.setup import Setup
from lsm_core.validation.skill import difference

if TYPE_CHECKING:
    import xarray as xr

    from lsm_core.study.model_result import ModelResult
    from lsm_core.study.result import Result


def scenario(
    result: ModelResult,
    date: datetime.date | str | None,
    total: float | None,
    percentile: float | None,
    window: Window,
) -> xr.Dataset:
    """See ``ModelResult.scenario``."""
    study, fit = result.study, result.final
    if [date, total, percentile].count(None) != 2:
        raise InputError("a scenario needs exactly one of date, total and percentile.")
    rain = [name for name in fit.names if name in study.dated]
    if not rain and total is not None:
        rain = [name for name in fit.names if study.described[name].rising]
    if not rain:
        raise InputError(f"{result.name} has no rainfall series among its factors to vary.")
    if total is not None and (len(rain) > 1 or not total >= 0):
        raise InputError(
            f"a total is 0 mm or more, of one factor. The model has {', '.join(rain)}."
        )
    if percentile is not None and not 0 <= percentile <= 100:
        raise InputError("a percentile lies between 0 and 100.")
    held = {} if total is None else {rain[0]: total}
    if percentile is not None:
        series = study.inputs.series
        held = {name: float(series[name].area_mean().quantile(percentile / 100)) for name in rain}
    conditions = study.conditions(_as_date(date), **held)
    scores, seen = fit.paint(window, conditions), fit.sample.X
    outside = np.zeros(scores.shape, bool)
    for name in rain:
        amount = study.units.factor_map(name, conditions, window)
        outside |= (amount < seen[name].min()) | (amount > seen[name].max())
    layers = {"zone": to_zones(scores, result.limits), "outside": outside & ~np.isnan(scores)}
    maps = study.grid.wrap(scores, "susceptibility", window).to_dataset()
    words = (
        ", ".join(f"{mm:.0f} mm everywhere" for mm in held.values()) or f"rain to {conditions.date}"
    )
    return maps.assign({k: (("y", "x"), v) for k, v in layers.items()}).assign_attrs(scenario=words)


def _as_date(date: datetime.date | str | None) -> datetime.date | None:
    try:
        return None if date is None else datetime.date.fromisoformat(str(date)[:10])
    except ValueError:
        raise InputError(f"'{date}' is not a date. Write it as 2016-07-18.") from None


def timing_variants(study: Setup) -> dict[str, dict]:
    """The settings that leave dated rainfall out, and that date non-landslides in both ways."""
    others = [name for name in study.settings.without if name not in study.dated]
    return {
        "no_rainfall": {"without": [*others, *study.dated], "sampling": {"dates": "borrowed"}},
        "borrowed_dates": {"without": others, "sampling": {"dates": "borrowed"}},
        "random_dates": {"without": others, "sampling": {"dates": "random"}},
    }


@dataclass(frozen=True, eq=False)
class Timing:
    """One model without rainfall, with borrowed dates and with random dates."""

    result: Result

    @property
    def table(self) -> pd.DataFrame:
        """Each variant's spatial AUC as scored, and as a map: against the landslides' own days."""
        rows = {
            model.variant: (
                model.skill().auc,
                *model.skill().interval,
                model.skill(None, "borrowed").auc,
            )
            for model in self.result.values()
        }
        table = pd.DataFrame.from_dict(rows, "index", columns=["auc", "low", "high", "map_auc"])
        return table.rename_axis("variant")

    def __str__(self) -> str:
        dry, borrowed, random = (model.skill() for model in self.result.values())
        return (
            f"What rainfall says about where landslides happen: {difference(borrowed, dry)}. "
            f"With random dates the AUC moves by a further {random.auc - borrowed.auc:+.3f}, to "
            f"{random.auc:.3f}. That part is only about when: it tells wet days from dry ones. "
            f"As a map of the landslides' own days, that model scores "
            f"{self.table.map_auc['random_dates']:.3f}."
        )

    def _repr_html_(self) -> str:
        return f"{self.table.to_html(float_format='{:.3f}'.format)}<p>{escape(str(self))}</p>"
