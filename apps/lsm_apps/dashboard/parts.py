"""The pieces that views are made of. A method that returns a ``Draw`` is for the worker thread."""

import threading
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import holoviews as hv
import panel as pn
import panel_material_ui as pmui
from bokeh.document import Document
from bokeh.models import Axis, Plot, glyphs
from bokeh.models.annotations.legends import ColorBar, Legend
from markupsafe import Markup, escape

from lsm_apps.dashboard import style
from lsm_apps.dashboard.store import Draw, Steps, Store
from lsm_apps.dashboard.tables import findings, paragraphs
from lsm_core.study.audit import audit
from lsm_core.study.result import Result

PLOTTING = threading.Lock()  # HoloViews keeps every plot's options in one unguarded table


def _share(weight: float) -> dict[str, str]:
    """Take this part of the room, whatever the content; with 0, just what the content needs."""
    return {"flex": f"{weight} 1 0" if weight else "0 0 auto", "min-width": "0", "min-height": "0"}


def box(layout: Any, *parts: Any, weight: float = 1, **styles: str) -> Any:
    sizing_mode = "stretch_both" if weight else "stretch_width"
    styles = _share(weight) | {"gap": "8px"} | styles
    return layout(*parts, sizing_mode=sizing_mode, margin=0, styles=styles, stylesheets=[style.BOX])


row, column = partial(box, pn.Row), partial(box, pn.Column)
card_of = partial(column, **style.CARD)


def card(title: str, about: str, *parts: Any, tools: Any = (), weight: float = 1) -> pn.Column:
    heading = Text(Markup("<h2>{} <small>{}</small></h2>").format(title, about), share=1)
    return card_of(line(heading, *tools), *parts, weight=weight)


def line(*parts: Any) -> pn.Row:
    for part in parts:
        (part.__panel__() if isinstance(part, pn.viewable.Viewer) else part).align = "center"
    return row(*parts, weight=0)


def text(markup: Any = "", **params: Any) -> pn.pane.HTML:
    params = {"margin": 0, "sizing_mode": "stretch_width"} | params
    return pn.pane.HTML(str(escape(markup)), stylesheets=[style.TEXT], disable_math=True, **params)


class Text(pn.viewable.Viewer):
    """Escaped text, or ``Markup``. With a ``weight`` it fills its card, and scrolls."""

    def __init__(self, markup: Any = "", weight: float = 0, share: float = 0) -> None:
        super().__init__()
        self.pane = text(markup, styles=_share(weight or share))
        if weight:
            styles = _share(weight) | {"overflow": "auto"}
            self.pane.param.update(sizing_mode="stretch_both", styles=styles)

    def showing(self, markup: Any) -> Draw:
        return partial(self.pane.param.update, object=str(escape(markup)))

    def __panel__(self) -> pn.pane.HTML:
        return self.pane


def styled(figure: Any) -> Plot:
    """The figure, made to fill its place in the dashboard's type."""
    figure.update(frame_width=None, frame_height=None, width=None, height=None, max_width=None)
    figure.update(sizing_mode="stretch_both", toolbar_location=None, outline_line_color=None)
    figure.output_backend = "canvas"  # a page may hold only a few WebGL plots
    figure.toolbar.update(active_drag=None, active_scroll=None)
    for axis in figure.select({"type": Axis}):
        axis.update(axis_label_text_font_size="13px", major_label_text_font_size="12px")
        axis.update(axis_label_text_font_style="normal", minor_tick_line_color=None)
        axis.update(axis_line_color=style.LINE, major_tick_line_color=style.LINE)
    for legend in figure.select({"type": Legend}):
        spacing = 10 * (legend.orientation == "horizontal")
        legend.update(label_text_font_size="12px", spacing=spacing, padding=3, margin=4)
        legend.update(label_height=16, glyph_height=16, border_line_color=None)
    for bar in figure.select({"type": ColorBar}):
        bar.update(
            title_text_font_size="12px", major_label_text_font_size="12px", width=10, title=""
        )
    for label in figure.select({"type": glyphs.Text}):
        label.text_font_size = "9.5px"
    if figure.title:
        figure.title.update(text_font_size="12px", text_font_style="normal")
    return figure


def rendered(plot: Callable[..., Any], *args: Any) -> Plot:
    with PLOTTING:
        # Only in server mode does HoloViews heed the document that it is given. Otherwise it
        # takes whichever is current, and would restyle some visitor's live page from this thread.
        renderer = hv.renderer("bokeh").instance(mode="server", theme=None)
        return styled(renderer.get_plot(plot(*args), doc=Document()).state)


def figure_pane(figure: Plot) -> pn.pane.Bokeh:
    styles = _share(1) | {"overflow": "hidden"}
    return pn.pane.Bokeh(figure, sizing_mode="stretch_both", margin=0, styles=styles)


class Chart(pn.viewable.Viewer):
    """A place for one of ``lsm_core.plots``. It is drawn again only when its ``key`` changes."""

    def __init__(self, weight: float = 1, titled: bool = False) -> None:
        super().__init__()
        self.place, self.key, self._titled = column(weight=weight), object(), titled

    def showing(self, key: object, plot: Callable[..., Any], *args: Any) -> Draw:
        if key == self.key:
            return lambda: None
        figure = rendered(plot, *args)
        if not self._titled:
            figure.title = None
        return partial(self._put, key, lambda: figure_pane(figure))

    def saying(self, words: str) -> Draw:
        return partial(self._put, object(), lambda: text(paragraphs([words], "muted")))

    def _put(self, key: object, content: Callable[[], Any]) -> None:
        self.place[:], self.key = [content()], key

    def __panel__(self) -> pn.Column:
        return self.place


def select(label: str, **params: Any) -> pmui.Select:
    sizing = {} if "width" in params else {"sizing_mode": "stretch_width"}
    sx = {"& .MuiSelect-select": {"py": "5px"}}
    params["styles"] = {"min-width": "0"}
    return pmui.Select(label=label, **{"size": "small", "margin": 0, "sx": sx} | sizing | params)


def switch(label: str, changed: Callable[[bool], Any], value: bool = False) -> pmui.Switch:
    widget = pmui.Switch(label=label, value=value, size="small", margin=(5, 0, 0, 4))
    widget.param.watch(lambda event: changed(event.new), "value")
    return widget


class Picker(pn.viewable.Viewer):
    """A menu whose entries depend on the run. It keeps a visitor's pick while that is on offer."""

    def __init__(self, label: str, changed: Callable[[], Any], width: int = 170) -> None:
        super().__init__()
        self.widget = select(label, **({"width": width} if width else {}), margin=(5, 0, 0, 0))
        self._picked, self._offering, self._changed = "", False, changed
        self.widget.param.watch(self._pick, "value")

    def _pick(self, event: Any) -> None:
        if not self._offering:
            self._picked = event.new
            self._changed()

    def among(self, entries: Mapping[str, str], default: str = "") -> tuple[str, Draw]:
        """The key that applies, of entries that map keys to words; and how to show them."""
        key = next(each for each in (self._picked, default, *entries) if each in entries)

        def draw() -> None:
            self._offering = True
            self.widget.param.update(options={v: k for k, v in entries.items()}, value=key)
            self._offering = False

        return key, draw

    def __panel__(self) -> pmui.Select:
        return self.widget


def remarks(result: Result, *topics: str, scores: bool = False) -> Markup:
    """The audit's findings on some topics."""
    found = audit(list(result.values()), scores)
    return findings(finding.message for finding in found if finding.topic in topics)


def titles(result: Result) -> dict[str, str]:
    return {label: model.title for label, model in result.items()}


class View(pn.viewable.Viewer):
    """One tab. It is built when first opened, and computed only while it is open."""

    layout: pn.viewable.Viewable

    def __init__(self, store: Store) -> None:
        super().__init__()
        self.store, self.study = store, store.study

    def steps(self, result: Result, pinned: Result | None) -> Steps:
        raise NotImplementedError

    def __panel__(self) -> pn.viewable.Viewable:
        return self.layout


class Pages:
    """Views that take turns in one place. A hidden one keeps its zoom and its picks."""

    def __init__(self, store: Store, builders: Mapping[str, Callable[[Store], View]]) -> None:
        self._store, self.builders, self.layout = store, builders, column()
        self._built: dict[str, View] = {}

    def open(self, name: str) -> None:
        if name not in self._built:
            self._built[name] = self.builders[name](self._store)
            self.layout.append(self._built[name].layout)
        self.current = self._built[name]
        for view in self._built.values():
            view.layout.visible = view is self.current


class Paged(View):
    """A tab with several pages of its own."""

    def __init__(self, store: Store, pages: Mapping[str, Callable[[Store], View]]) -> None:
        super().__init__(store)
        self.pages = Pages(store, pages)
        self.pages.open(next(iter(pages)))
        menu = pmui.RadioButtonGroup(
            options=list(pages), size="small", margin=0, width=130 * len(pages), sx=style.PAGES
        )
        menu.param.watch(self._turn, "value")
        self.layout = column(*[line(menu)] * (len(pages) > 1), self.pages.layout)

    def _turn(self, event: Any) -> None:
        self.pages.open(event.new)
        self.store.refresh()

    def steps(self, result: Result, pinned: Result | None) -> Steps:
        return self.pages.current.steps(result, pinned)
