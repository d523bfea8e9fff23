"""Find a table's columns: by the name that the user gives, or by what they seem to hold."""

import re
from collections.abc import Iterable

import pandas as pd

from lsm_core.errors import InputError, unknown
from lsm_core.io.values import NO, YES, as_text, tidy
from lsm_core.settings.sources import FileOptions

_AXES = {
    "x": r"x|lon|long|lng|longitud|longitude|easting|(point|utm|coord) x|x ?coord\w*|经度",
    "y": r"y|lat|latitud|latitude|northing|(point|utm|coord) y|y ?coord\w*|纬度",
}
_ID = r"\b(f|o|g|u|uu|object|unique|point)?id\b|^(unnamed \d+|no|nr|row|serial|序号|编号)$"
_CALENDAR = r"(\w+ )?date|datetime|time(stamp)?|year|month|day|fecha( hora)?|mes|datum|日期"
_WRITTEN_DATE = r"\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2,4}|[A-Za-z]{3,9}\.? \d{1,2},? \d{4}"
_LABEL = r"slide|\b(ls|lsl\w*|label|target|class|presence|occurrence|si no)\b|desliz|滑坡"


def plain(name: object) -> str:
    """A name without its letter case, underscores and stray spaces."""
    return tidy(str(name).replace("_", " ")).casefold().rstrip(".")


def match_name(name: str, names: Iterable[str], what: str) -> str:
    """The one of ``names`` that is meant, whatever its letter case and spacing."""
    names = list(names)
    matches = [name] if name in names else [each for each in names if plain(each) == plain(name)]
    if len(matches) != 1:
        raise unknown(what, name, names)
    return matches[0]


def column(table: pd.DataFrame, name: str, file: str) -> pd.Series:
    return table[match_name(name, table.columns, f"column of {file}")]


def columns_named(options: FileOptions) -> list[str]:
    """The columns that an entry asks for."""
    named = (getattr(options, key, None) for key in ("x", "y", "column", "label", "date"))
    return [*(name for name in named if isinstance(name, str)), *options.where]


def rows_where(table: pd.DataFrame, options: FileOptions, file: str) -> pd.DataFrame:
    """Apply ``where``. Letter case does not matter, and true, yes and 1 are one value."""
    for name, wanted in options.where.items():
        values = column(table, name, file)
        spelt = _spelt(pd.Series([*wanted, *values], dtype=object))
        table = table[spelt[len(wanted) :].isin(spelt[: len(wanted)]).to_numpy()]
        if table.empty:
            raise InputError(
                f"no row of {file} has {name} = {' or '.join(map(repr, wanted))}. Correct where: "
                f"the column holds {', '.join(as_text(values).dropna().unique()[:12]) or 'none'}."
            )
    return table


def _spelt(values: pd.Series) -> pd.Series:
    text = as_text(values).map(plain, na_action="ignore")
    # A lone letter is an answer only among answers: elsewhere T and Y may be two kinds of slide.
    least = 1 if text.dropna().isin(YES | NO | {"0", "1"}).all() else 2
    yes, no = (
        {word for word in words if len(word) >= least or word in "是否"} for words in (YES, NO)
    )
    return text.mask(text.isin(yes), "1").mask(text.isin(no), "0")


def axis_columns(names: Iterable[str], axis: str) -> list[str]:
    """The columns whose names say that they hold the "x" or the "y" coordinate."""
    pattern = rf"({_AXES[axis]})( ?[(\[].*| (dd|deg|m|utm|wgs ?84))?"
    return [name for name in names if re.fullmatch(pattern, plain(name))]


def is_id(name: str) -> bool:
    return bool(re.search(_ID, plain(name)))


def is_calendar(name: str) -> bool:
    return bool(re.fullmatch(_CALENDAR, plain(name)))


def date_columns(table: pd.DataFrame) -> list[str]:
    """The columns that hold whole dates."""
    text = {name: as_text(cells.dropna().head(100)).dropna() for name, cells in table.items()}
    return [
        name for name, cells in text.items() if len(cells) and cells.str.match(_WRITTEN_DATE).all()
    ]


def label_column(table: pd.DataFrame) -> str | None:
    """The column that most likely says which rows are landslides."""
    numeric = [name for name in table.select_dtypes("number") if _names_a_label(name)]
    two_valued = [name for name in table if _has_both_answers(table[name])]
    return next(iter(presence_columns(table) + numeric + two_valued[::-1]), None)


def presence_columns(table: pd.DataFrame) -> list[str]:
    """The columns that, by both name and values, tell landslides from other rows."""
    return [name for name in table if _names_a_label(name) and _has_both_answers(table[name])]


def _names_a_label(name: str) -> bool:
    return bool(re.search(_LABEL, plain(name))) and not is_id(name)


def _has_both_answers(cells: pd.Series) -> bool:
    return set(_spelt(cells.drop_duplicates().dropna())) == {"0", "1"}
