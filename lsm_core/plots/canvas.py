"""The look that all plots share, and the few marks that they are made of.

Plots carry Bokeh's options only. ``figures.py`` translates them for Matplotlib.
"""

import re
import sys
import textwrap
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import holoviews as hv
import holoviews.plotting.bokeh
import numpy as np
import pandas as pd

from lsm_core.plots.colours import INK

FONTS = {"title": "13pt", "labels": "12pt", "ticks": "11pt", "legend": "11pt", "cticks": "11pt"}
SLIM_LEGEND = {
    "location": "center",
    "margin": 2,
    "padding": 2,
    "spacing": 14,
    "border_line_alpha": 0,
}
Tips = Sequence[tuple[str, str]]


def setup() -> None:
    """Put the scripts that draw plots into the notebook, so that it needs no network.

    The first plot does this by itself. Call it again if that cell's output has been cleared.
    """
    hv.extension("bokeh", inline=True, logo=False)
    hv.renderer("bokeh").webgl = False  # a page may hold only a few WebGL plots
    warnings.filterwarnings("ignore", "IProgress not found")  # of a bar that we never show


if "ipykernel" in sys.modules:
    setup()
elif not hv.Store.current_backend.startswith("bokeh"):
    hv.Store.set_current_backend("bokeh")


def plain(text: str) -> str:
    """Bokeh reads $$, \\( and \\[ as the start of a formula. A space of no width parts them."""
    return re.sub(r"[$\\](?=[$(\[])", "\\g<0>\u200b", text)


def heading(text: str) -> str:
    """HoloViews fills in braces in a title."""
    return plain(text).replace("{", "{{").replace("}", "}}")


def ticks(names: Iterable[str], width: int = 44) -> list[tuple[int, str]]:
    """Names at 0, 1, 2 and so on along an axis."""
    return [(i, plain(_shortened(name, width))) for i, name in enumerate(names)]


def _shortened(name: str, width: int) -> str:
    return name if len(name) <= width else f"{name[: width // 2]}…{name[1 - width // 2 :]}"


def upright(name: str) -> str:
    """A long label on two lines, so that it fits beside a short axis."""
    return plain(textwrap.fill(name, 36))


def dress(plot: Any, **options: Any) -> Any:
    return plot.opts(backend="bokeh", **options)


def hovering(mark: Any, tips: Tips) -> Any:
    """Tooltips name our own columns, so that users' text only ever arrives as data."""
    return dress(mark, tools=["hover"], hover_tooltips=list(tips))


def chart(
    marks: Iterable[Any], xlabel: str, ylabel: str, title: str = "", /, **options: Any
) -> Any:
    """Marks on one pair of axes, which follow no other plot's."""
    usual = {
        "responsive": True,
        "height": 400,
        "max_width": 860,
        "fontsize": FONTS,
        "show_grid": True,
        "gridstyle": {"grid_line_color": "#ececec"},
        "shared_axes": False,
        "active_tools": [],
        "toolbar": "above",
        "legend_position": "right",
    }
    labels = {"xlabel": plain(xlabel), "ylabel": upright(ylabel), "title": heading(title)}
    if options.get("legend_position") == "top":
        options["legend_opts"] = SLIM_LEGEND
    return dress(hv.Overlay(list(marks)), **(usual | labels | options))


def row_chart(
    marks: Iterable[Any], rows: Sequence[str], xlabel: str, title: str = "", /, **options: Any
) -> Any:
    """A chart with a named row at y = 0, 1, 2 and so on, from the top down."""
    layout = {
        "yticks": ticks(rows),
        "ylim": (-0.6, len(rows) - 0.4),
        "invert_yaxis": True,
        "height": 130 + options.pop("row_height", 26) * max(len(rows), 3),
        "gridstyle": {"xgrid_line_color": "#ececec", "ygrid_line_color": None},
    }
    return chart(marks, xlabel, "", title, **(layout | options))


def axes(plot: str) -> list[str]:
    """Dimension names of one kind of plot. HoloViews ties together axes that share a name."""
    return [f"{plot}_x", f"{plot}_y"]


def line(plot: str, x: Any, y: Any, colour: str, label: str = "", /, **style: Any) -> hv.Curve:
    curve = hv.Curve((np.asarray(x), np.asarray(y)), *axes(plot), label=plain(label))
    return dress(curve, **({"color": colour, "line_width": 2.5} | style))


def band(plot: str, x: Any, low: Any, high: Any, colour: str, alpha: float = 0.15) -> hv.Area:
    across, up = axes(plot)
    area = hv.Area(tuple(map(np.asarray, (x, low, high))), across, [up, f"{plot}_top"])
    return dress(area, color=colour, alpha=alpha, line_width=0)


def rule(at: Any, vertical: bool = True, **style: Any) -> Any:
    """A dashed line of reference across the whole plot."""
    usual = {"color": INK, "line_width": 1, "line_dash": [4, 4]}
    return dress((hv.VLine if vertical else hv.HLine)(at), **(usual | style))


def dots(plot: str, x: Any, y: Any, words: Any, label: str = "", /, **style: Any) -> hv.Points:
    """Points that show their ``words`` on hover. ``color`` may hold one for each."""
    table = pd.DataFrame(dict(zip(axes(plot), map(np.asarray, (x, y)), strict=True)))
    return _mark(hv.Points, table, words, label, {"size": 9} | style)


def boxes(plot: str, corners: Sequence[Any], words: Any, label: str = "", /, **style: Any) -> Any:
    """Rectangles, given as left, bottom, right and top."""
    return _mark(hv.Rectangles, _ends(plot, corners), words, label, {"line_width": 0} | style)


def strokes(plot: str, ends: Sequence[Any], **style: Any) -> hv.Segments:
    table = _ends(plot, ends)
    return dress(hv.Segments(table, list(table)), **({"line_width": 2} | style))


def bars(
    plot: str,
    rows: Any,
    values: Any,
    words: Any,
    label: str = "",
    half: float = 0.38,
    /,
    **style: Any,
) -> hv.Rectangles:
    """Level bars from 0, each ``half`` a row to either side of its own."""
    rows = np.asarray(rows)
    return boxes(plot, (0, rows - half, values, rows + half), words, label, **style)


def side_by_side(count: int) -> tuple[np.ndarray, float]:
    """The offsets of ``count`` marks that share a row, and half the room of each."""
    return 0.8 * ((np.arange(count) + 0.5) / count - 0.5), 0.4 / count


def notes(plot: str, x: Any, y: Any, words: Any, **style: Any) -> hv.Labels:
    labels = hv.Labels((np.asarray(x), np.asarray(y), list(words)), axes(plot), "words")
    return dress(labels, **({"text_font_size": "10pt", "text_color": INK} | style))


def _ends(plot: str, ends: Sequence[Any]) -> pd.DataFrame:
    names = [*axes(plot), *axes(f"{plot}_end")]
    columns = np.broadcast_arrays(*(np.atleast_1d(np.asarray(end, float)) for end in ends))
    return pd.DataFrame(dict(zip(names, columns, strict=True)))


def _mark(kind: Any, table: pd.DataFrame, words: Any, label: str, style: dict[str, Any]) -> Any:
    columns = {"words": words if isinstance(words, str) else np.array(list(words), object)}
    if not isinstance(style["color"], str):
        columns["shade"], style = np.asarray(style["color"]), style | {"color": "shade"}
    mark = kind(table.assign(**columns), list(table), list(columns), label=plain(label))
    return hovering(dress(mark, show_legend=bool(label), **style), [("", "@words")])


def colour_bar(label: str = "", names: Sequence[str] = (), first: int = 0) -> dict[str, Any]:
    """The options of a colour bar; with ``names``, of a key to the codes from ``first`` up."""
    options: dict[str, Any] = {"colorbar": True, "clabel": plain(label), "fontsize": FONTS}
    options["colorbar_opts"] = {"width": 16, "title_text_font_size": "11pt"}
    if names:
        options["cticks"] = [(first + i, name) for i, name in ticks(names, 30)]
        options["clim"] = first - 0.5, first + len(names) - 0.5
    return options
