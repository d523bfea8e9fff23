"""The opening view: what the change since the pin did to the scores, importances and map."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
from bokeh import models, plotting
from markupsafe import Markup

from lsm_apps.dashboard import parts
from lsm_apps.dashboard.maps import Layer, Maps, fit_layer
from lsm_apps.dashboard.parts import PLOTTING, Picker, Text, View, card, column, line, row
from lsm_apps.dashboard.store import PREVIEW, Draw, Steps, Store
from lsm_apps.dashboard.tables import findings, paragraphs, small, swatch, table
from lsm_core import plots
from lsm_core.factor import in_words
from lsm_core.plots import layers
from lsm_core.plots.colours import VALIDATIONS
from lsm_core.study.fit import Fit
from lsm_core.study.model_result import ModelResult
from lsm_core.study.result import Result
from lsm_core.validation.skill import Skill, difference
from lsm_core.work import for_each

Run = Mapping[str, ModelResult]
_METHODS = {"model": "Model's own", "permutation": "Held-out shuffle"}


@dataclass(frozen=True)
class Stage:
    """How far the work has got: one fold; all folds; then zones cut on every cell of the map."""

    folds: bool = False
    exact: bool = False

    def fit(self, model: ModelResult) -> Fit:
        return model.final if self.folds else model.preview

    def skill(self, model: ModelResult) -> Skill:
        return model.skill() if self.folds else model.preview.skill

    def zones(self, model: ModelResult) -> Layer:
        return fit_layer(self.fit(model), model.limits if self.exact else self.fit(model).limits)


class Compare(View):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._finished: set[Any] = set()
        self.roc, self.scores, self.importances = Roc(), Text(weight=1), Text(weight=3)
        self.audit = Text()
        self.method = Picker("Measured by", store.refresh, 145)
        rows = [
            row(
                card("ROC curves", "dashed: the pin", self.roc.pane, weight=4),
                card("Scores", "on landslides that the model has not seen", self.scores, weight=5),
                weight=4,
            )
        ]
        if self.study.has_maps:
            rows.append(self._map_card())
        importance = card("Importance", "", self.importances, tools=[self.method])
        audit = card("Audit", "", self.audit, weight=0)
        audit.styles |= {"max-height": "42%", "overflow": "auto"}
        self.layout = row(column(*rows, weight=2), column(importance, audit))

    def _map_card(self) -> Any:
        self.maps = Maps(self.store, 2)
        self.left = Picker("Zones of", self.store.refresh, 185)
        self.right = Picker("Beside", self.store.refresh, 225)
        self.subtract = parts.switch("Difference", lambda on: self.store.refresh())
        landslides = parts.switch("Landslides", self.maps.show_landslides, True)
        tools = [(self.left, landslides), (self.right, self.subtract)]
        sides = [
            column(line(menu, switch), each.layout, gap="4px")
            for (menu, switch), each in zip(tools, self.maps.each, strict=True)
        ]
        return parts.card_of(row(*sides, gap="12px"), weight=5)

    def steps(self, result: Result, pinned: Result | None) -> Steps:
        before: Run = dict(pinned or {})
        every = [*result.values(), *before.values()]
        key = tuple(model.key for model in every)
        if key in self._finished:
            yield [*self._drawn(result, before, Stage(True, True)), self._status("checking")]
        else:
            for_each(lambda model: model.preview.skill, every)
            yield [
                *self._drawn(result, before, Stage()),
                self._status("one fold; fitting the rest"),
            ]
            for run in filter(None, (result, pinned)):
                run.validate()
            yield [*self._drawn(result, before, Stage(True)), self._status("zoning every cell")]
            result.zone_table  # noqa: B018
            yield [*self._maps(result, before, Stage(True, True))]
            self._finished.add(key)
        messages = [*(finding.message for finding in result.audit), *result.notes]
        yield [self.audit.showing(findings(messages) or small("It has nothing to report."))]

    def _status(self, detail: str) -> Draw:
        return partial(self.store.tell, PREVIEW, detail)

    def _drawn(self, now: Result, before: Run, stage: Stage) -> Iterator[Draw]:
        skills = [
            {name: stage.skill(model) for name, model in run.items()} for run in (now, before)
        ]
        yield self.roc.showing(*skills, bands=stage.folds)
        yield self.scores.showing(_scores(now, before, stage))
        method, offer = self.method.among(_METHODS)
        yield offer
        yield self.importances.showing(_importances(now, before, stage, method))
        yield from self._maps(now, before, stage)

    def _maps(self, now: Result, before: Run, stage: Stage) -> Iterator[Draw]:
        if not self.study.has_maps:
            return
        name, offer = self.left.among(parts.titles(now))
        yield offer
        others = {f"pin {key}": model for key, model in before.items()}
        entries = {key: f"{model.title}, pinned" for key, model in others.items()}
        others |= {key: model for key, model in now.items() if key != name}
        entries |= {key: model.title for key, model in now.items() if key != name}
        other, offer = self.right.among(entries | {"score": "Its score"}, f"pin {name}")
        yield offer
        yield partial(self.subtract.param.update, disabled=other == "score")
        if other == "score":
            right = fit_layer(stage.fit(now[name]))
        elif self.subtract.value:
            right = _difference_layer(stage.fit(now[name]), stage.fit(others[other]))
        else:
            right = stage.zones(others[other])
        yield self.maps.showing(stage.zones(now[name]), right)


def _difference_layer(fit: Fit, other: Fit) -> Layer:
    grid, count = fit.study.grid, fit.study.settings.zones.count

    def layer(window: Any) -> Any:
        zones = fit.zones_like(fit, window) - other.zones_like(fit, window)
        return partial(layers.difference_image, zones, grid, window, count)

    return layer


class Roc:
    """``plots.roc``, copied into a figure that stays on the page."""

    def __init__(self) -> None:
        self.figure = figure = plotting.figure(
            x_range=(0, 1),
            y_range=(0, 1.01),
            x_axis_label="False positive rate",
            y_axis_label="True positive rate",
            tools="",
        )
        self.bands, self.behind, self.curves = (
            models.ColumnDataSource({"xs": [], "ys": [], "colour": [], "label": []})
            for _ in range(3)
        )
        figure.grid.grid_line_color = "#eef1f3"
        figure.patches(source=self.bands, color="colour", alpha=0.13, line_width=0)
        lines = partial(figure.multi_line, color="colour")
        dashed = lines(source=self.behind, line_dash=[5, 4], line_width=1.5)
        solid = lines(source=self.curves, line_width=2.5, legend_field="label")
        figure.add_tools(models.HoverTool(renderers=[dashed, solid], tooltips="@label"))
        figure.legend.location = "bottom_right"
        self.pane = parts.figure_pane(parts.styled(figure))

    def showing(self, now: dict[str, Skill], before: dict[str, Skill], bands: bool) -> Draw:
        with PLOTTING:
            marks = list(plots.roc(now, before, bands))
        areas = [mark for mark in marks if isinstance(mark, hv.Area)]
        curves = [mark for mark in marks if not isinstance(mark, hv.Area)]
        data = list(map(_columns, (areas, curves[: -len(now)], curves[-len(now) :])))

        def draw() -> None:
            self.bands.data, self.behind.data, self.curves.data = data
            self.figure.legend.visible = len(now) <= 6

        return draw


def _columns(marks: list[Any]) -> dict[str, list]:
    columns: dict[str, list] = {"xs": [], "ys": [], "colour": [], "label": []}
    for mark in marks:
        x, y, *top = mark.array().T
        columns["xs"].append(np.r_[x, x[::-1]] if top else x)
        columns["ys"].append(np.r_[y, top[0][::-1]] if top else y)
        columns["colour"].append(mark.opts.get(backend="bokeh").kwargs["color"])
        columns["label"].append(mark.label or "Chance")
    return columns


def _counterpart(name: str, before: Run) -> ModelResult:
    """The pinned model of this name; for a model that has been added, the first."""
    return before.get(name) or next(iter(before.values()))


def _scores(now: Result, before: Run, stage: Stage) -> Markup:
    rows, first = [], next(iter(now.values()))
    headline, *others = (each for each in first.validations if each != "training")
    for name, model in now.items():
        skill = stage.skill(model)
        span = "{:.3f}–{:.3f}".format(*skill.interval) if stage.folds else "one fold"
        cells = {
            "Model": swatch(plots.model_colour(name), model.title),
            f"{VALIDATIONS[headline]} AUC": _over(Markup("<b>{:.3f}</b>").format(skill.auc), span),
        }
        for other in others:
            cells[VALIDATIONS[other]] = f"{model.skill(other).auc:.3f}" if stage.folds else "…"
        if before:
            cells["Change from pin"] = _change(model, _counterpart(name, before), stage)
        rows.append(cells)
    more = table({"Model": model.title} | _confusion(stage.skill(model)) for model in now.values())
    about = small(
        "A80 is the share of the area that must be flagged to catch 80% of the landslides. "
        "Intervals are 95%."
    )
    return table(rows) + paragraphs([""]) + more + paragraphs([about])


def _confusion(skill: Skill) -> dict[str, str]:
    shown = {"accuracy": "Accuracy", "precision": "Precision", "recall": "Recall"}
    shown |= {"f1": "F1", "kappa": "Kappa"}
    cells = {words: f"{skill.metrics[metric]:.2f}" for metric, words in shown.items()}
    return {"A80": f"{skill.metrics['a80']:.0%}"} | cells


def _over(top: Any, under: str) -> Markup:
    return Markup('<div class="over">{}{}</div>').format(top, small(under))


def _change(model: ModelResult, pinned: ModelResult, stage: Stage) -> Markup:
    if not stage.folds:
        return Markup("…")
    change = difference(model.skill(), pinned.skill())
    against = f" ({pinned.title})" * (pinned.name != model.name)
    value = Markup('<span class="{}" title="{}">{:+.3f}</span>').format(
        "" if change.within_noise else change.verdict, change, change.value
    )
    return _over(value, change.verdict + against)


def _importances(now: Result, before: Run, stage: Stage, method: str) -> Markup:
    def of(model: ModelResult) -> pd.Series:
        if method == "model":
            return stage.fit(model).model.importances_
        return (
            model.permutation_importance if stage.folds else model.preview.permutation_importance()
        )

    values = pd.DataFrame({name: of(model) for name, model in now.items()})
    values = values.loc[values.fillna(0).mean(axis=1).sort_values(ascending=False).index]
    earlier = {name: of(model) for name, model in before.items() if name in now}
    rows: dict[str, dict[str, Any]] = {name: {"Factor": in_words(name)} for name in values.index}
    for name, model in now.items():
        own, top = values[name].dropna(), max(values.max(axis=None), 1e-9)
        old = earlier.get(name, own)
        rise = old.rank(ascending=False, method="min") - own.rank(ascending=False, method="min")
        for factor, value in own.items():
            words = f"{value:.0%}" if method == "model" else f"{value:z.3f}"
            rows[factor][model.title] = _bar(name, value / top, words, rise[factor])
    gone = dict.fromkeys(f for old in earlier.values() for f in old.index if f not in rows)
    about = {
        "model": "Each model's own shares, which sum to 100%.",
        "permutation": "The held-out AUC that is lost by shuffling a factor.",
    }[method] + " ▲ and ▼ count the ranks moved since the pin." * bool(earlier)
    left_out = [{"Factor": Markup('<s class="muted">{}</s>').format(in_words(f))} for f in gone]
    bars = table([*rows.values(), *left_out], [model.title for model in now.values()], "bars")
    return bars + paragraphs([small(about)])


def _bar(model: str, length: float, words: str, rise: float) -> Markup:
    moved = "new" if np.isnan(rise) else f"{'▲' if rise > 0 else '▼'}{abs(rise):.0f}" * bool(rise)
    fill = f"linear-gradient(90deg, {plots.model_colour(model)}66 {max(length, 0):.0%}, #0000 0)"
    return Markup('<div class="bar" style="background:{}">{}{}</div>').format(
        fill, words, small(moved)
    )
