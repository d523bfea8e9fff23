"""Tables and remarks as HTML. Every value is escaped, unless it is already ``Markup``."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from markupsafe import Markup


def table(rows: Iterable[Mapping[str, Any]], words: Iterable[str] = (), kind: str = "") -> Markup:
    """A column for each key. The first, and those in ``words``, are aligned left."""
    rows = list(rows)
    columns = list(dict.fromkeys(column for row in rows for column in row))
    left = {*columns[:1], *words}

    def line(tag: str, cells: Mapping[str, Any]) -> Markup:
        cell = Markup('<{0} class="{1}">{2}</{0}>')
        return Markup("<tr>{}</tr>").format(
            joined(cell.format(tag, "words" * (c in left), cells.get(c, "")) for c in columns)
        )

    head, body = line("th", {c: c for c in columns}), joined(line("td", row) for row in rows)
    return Markup('<table class="{}"><thead>{}</thead>{}</table>').format(kind, head, body)


def frame(data: pd.DataFrame, columns: Mapping[str, tuple[str, str]]) -> Markup:
    """``columns`` gives a heading and a number format to each one that is shown, if it has data."""
    shown = {name: how for name, how in columns.items() if name in data and data[name].count()}

    def cell(value: Any, spec: str) -> Any:
        return "" if pd.isna(value) else format(value, spec) if spec else value

    rows = (
        {heading: cell(row[name], spec) for name, (heading, spec) in shown.items()}
        for row in data.to_dict("records")
    )
    return table(rows, [heading for heading, spec in shown.values() if not spec])


def joined(parts: Iterable[Any]) -> Markup:
    return Markup().join(parts)


def swatch(colour: str, name: str) -> Markup:
    return Markup('<i class="swatch" style="background:{}"></i>{}').format(colour, name)


def bar(colour: str, length: float, words: str, remark: str = "") -> Markup:
    """Words on a bar whose ``length`` runs from 0 to 1."""
    fill = f"linear-gradient(90deg, {colour}66 {max(length, 0):.0%}, #0000 0)"
    cell = Markup('<div class="bar" style="background:{}">{}{}</div>')
    return cell.format(fill, words, small(remark))


def small(words: Any) -> Markup:
    return Markup("<small>{}</small>").format(words)


def paragraphs(texts: Iterable[Any], kind: str = "") -> Markup:
    return joined(Markup('<p class="{}">{}</p>').format(kind, text) for text in texts)


def findings(messages: Iterable[str]) -> Markup:
    return paragraphs(messages, "finding")
