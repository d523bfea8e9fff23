"""The models of one run, side by side."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lsm_core.errors import unknown
from lsm_core.grid import WHOLE, Window
from lsm_core.memo import cached_property
from lsm_core.study.audit import Audit, audit
from lsm_core.study.fit import Fit
from lsm_core.study.model_result import ModelResult
from lsm_core.study.setup import Setup
from lsm_core.validation.skill import Difference, difference
from lsm_core.work import for_each

if TYPE_CHECKING:
    import xarray as xr

    from lsm_core.study.recipes import Recipe


class Result(Mapping[str, ModelResult]):
    """Maps each model's name to its ``ModelResult``. A variant is under "model--variant".

    Its tables are those that ``save`` writes.
    """

    def __init__(
        self,
        study: Setup,
        models: Sequence[ModelResult],
        recipe: Recipe | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        self.study, self.recipe = study, recipe
        self.notes = list(notes)
        """What the recipe had to shrink, skip or assume."""
        self._models = {model.label: model for model in models}

    def __getitem__(self, label: str) -> ModelResult:
        if label not in self._models:
            raise unknown("model of this run", label, self._models)
        return self._models[label]

    def __contains__(self, label: object) -> bool:
        return label in self._models

    def get(self, label: str, default: Any = None) -> Any:
        return self._models.get(label, default)

    def __iter__(self) -> Iterator[str]:
        return iter(self._models)

    def __len__(self) -> int:
        return len(self._models)

    def validate(self) -> Result:
        """Fit and score every model on every split now, rather than when first asked."""
        fits = [fit for m in self.values() for v in m.validations for fit in m.fits(v)]
        for_each(Fit.held_out, dict.fromkeys(fits), "Fitting models")
        for_each(lambda model: model.metrics, self.values())
        return self

    def _stacked(self, table: str, step: str = "") -> pd.DataFrame:
        return pd.concat(
            for_each(lambda m: getattr(m, table), self.values(), step), ignore_index=True
        )

    @cached_property
    def metrics(self) -> pd.DataFrame:
        return self._stacked("metrics")

    @cached_property
    def roc(self) -> pd.DataFrame:
        return self._stacked("roc")

    @cached_property
    def importance(self) -> pd.DataFrame:
        return self._stacked("importance", "Shuffling factors")

    @cached_property
    def zone_table(self) -> pd.DataFrame:
        return pd.concat([model.zone_table for model in self.values()], ignore_index=True)

    @cached_property
    def rate_curves(self) -> pd.DataFrame:
        return self._stacked("rate_curves")

    @property
    def classes(self) -> pd.DataFrame:
        return self.study.classes

    @cached_property
    def audit(self) -> Audit:
        return audit(list(self.values()))

    @property
    def summary(self) -> pd.DataFrame:
        """A row per model: the headline AUC with its interval and A80, then the other AUCs.

        ``gap`` is how much a random split adds to the spatial score.
        """
        rows = {}
        for label, model in self.items():
            headline, *others = (v for v in model.validations if v != "training")
            skill = model.skill(headline)
            low, high = skill.interval
            row = {
                f"{headline}_auc": skill.auc,
                "low": low,
                "high": high,
                "a80": skill.metrics["a80"],
            }
            for validation in others:
                row[f"{validation}_auc"] = model.skill(validation).auc
                if validation == "random":
                    row["gap"] = row["random_auc"] - skill.auc
            rows[label] = row
        return pd.DataFrame.from_dict(rows, "index").rename_axis("model")

    def compare(
        self, model: str, baseline: str | Result, validation: str | None = None
    ) -> Difference:
        """A model's AUC less that of another model, or of itself in another run."""
        other = baseline[model] if isinstance(baseline, Result) else self[baseline]
        return difference(self[model].skill(validation), other.skill(validation))

    def disagreement(self, window: Window = WHOLE) -> xr.DataArray:
        """How many zones lie between the highest and the lowest that any model gives a place.

        Every map is cut into zones of the same areas as the first model's.
        """
        fits = [model.final for model in self.values()]
        zones = np.array([fit.zones_like(fits[0], window) for fit in fits])
        return self.study.grid.wrap(np.ptp(zones, axis=0), "disagreement", window, units="zones")

    def save(self, folder: str | Path, report: bool = True, polygons: bool = False) -> Path:
        """Write the maps, tables, report and manifest. No file of anyone else's is touched.

        ``polygons`` adds each zone map as a GeoPackage, with a style for QGIS.
        """
        from lsm_core.study.saving import save_result

        return save_result(self, Path(folder), report, polygons)

    def __str__(self) -> str:
        remarks = [f"- {text}" for text in self._remarks()]
        return "\n".join([self.summary.round(3).to_string(), *remarks])

    def __repr__(self) -> str:
        return f"<Result of {', '.join(self)} on {self.study.settings.name}>"

    def _repr_html_(self) -> str:
        remarks = "".join(f"<li>{escape(text)}</li>" for text in self._remarks())
        table = self.summary.to_html(float_format="{:.3f}".format)
        return f"<p><b>{escape(self.study.settings.name)}</b></p>{table}<ul>{remarks}</ul>"

    def _remarks(self) -> list[str]:
        return [*self.notes, *(finding.message for finding in self.audit)]
