"""Why a model scores as it does: over all places, and at the one that is clicked."""

from functools import partial
from typing import Any

from bokeh import events

from lsm_apps.dashboard import parts
from lsm_apps.dashboard.maps import Maps, zone_layer
from lsm_apps.dashboard.parts import Chart, Picker, View, card, column, row
from lsm_apps.dashboard.store import Steps, Store
from lsm_core import plots
from lsm_core.errors import InputError
from lsm_core.factor import in_words
from lsm_core.study.model_result import ModelResult
from lsm_core.study.result import Result


class Explain(View):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.model, self.factor = Picker("Model", store.refresh), Picker("Factor", store.refresh)
        self.summary, self.dependence, self.place = Chart(), Chart(), Chart(titled=True)
        overall = [
            card("SHAP summary", "a dot per row", self.summary, tools=[self.model]),
            card("Dependence", "what it adds", self.dependence, tools=[self.factor]),
        ]
        if not self.study.has_maps:
            self.layout = row(*overall)
            return
        self.maps = Maps(store)
        self._clicked: tuple[float, float] | None = None
        self.maps.each[0].figure.on_event(events.Tap, self._click)
        self.maps.show_landslides(False)
        tools = [parts.switch("Landslides", self.maps.show_landslides)]
        place = card("This place", "orange raises its score, blue lowers it", self.place)
        zones = card("Zones", "click any place", self.maps.each[0].layout, tools=tools)
        self.layout = column(row(overall[0], place, weight=5), row(overall[1], zones, weight=4))

    def _click(self, event: Any) -> None:
        self._clicked = event.x, event.y
        self.store.refresh()

    def steps(self, result: Result, pinned: Result | None) -> Steps:
        name, offer = self.model.among(parts.titles(result))
        model = result[name]
        yield [offer]
        if self.study.has_maps:
            yield from self._place(model)
        explanation = model.explain()
        factor, offer = self.factor.among({n: in_words(n) for n in explanation.importance.index})
        yield [
            offer,
            self.summary.showing(model.key, plots.beeswarm, explanation),
            self.dependence.showing((model.key, factor), plots.dependence, explanation, factor),
        ]

    def _place(self, model: ModelResult) -> Steps:
        study = model.study
        x, y = self._clicked or study.landslides[["x", "y"]].iloc[0]
        try:
            drawn = self.place.showing((model.key, x, y), plots.place, model.explain_place(x, y))
        except InputError:
            drawn = self.place.saying("The map has no score there. Click a coloured place.")
        yield [drawn, partial(self.maps.each[0].mark, x, y)]
        yield [self.maps.showing(zone_layer(model))]
