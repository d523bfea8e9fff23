"""Tables as people save them, from a spreadsheet or as text."""

from __future__ import annotations

import csv
import io
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lsm_core.errors import InputError
from lsm_core.io.columns import columns_named, match_name, plain, rows_where
from lsm_core.io.values import decimal_marks, looks_numeric, tidy, with_mark
from lsm_core.settings.sources import FileOptions

EXCEL_SUFFIXES = {".xlsx", ".xlsm", ".xls", ".ods"}
TABLE_SUFFIXES = {".csv", ".tsv", ".txt", *EXCEL_SUFFIXES}
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030"]
_BLANKS = {"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "<null>", "<na>", "nodata"}
_BLANKS |= {"#div/0!", "#value!", "#num!", "#ref!", "#null!", "inf", "-inf"}
_FIGURES = re.compile("[-+.,0-9eE]*")
_TOTALS = {"total", "totals", "sum", "mean", "average", "grand total", "合计", "总计"}


def read_table(path: Path, options: FileOptions) -> pd.DataFrame:
    """The rows of a CSV or Excel file that pass ``where``, indexed by their row in the file.

    A column in which every cell is plainly a number is float; any other is text. Blanks are NaN.
    """
    is_excel = path.suffix.lower() in EXCEL_SUFFIXES
    rows = _excel_rows(path, options) if is_excel else text_rows(path, options.encoding)
    width = max(map(len, rows), default=0)
    tidied = (_tidied(row + [""] * (width - len(row))) for row in rows)
    filled = {number: row for number, row in enumerate(tidied, 1) if any(row)}
    cells = pd.DataFrame(list(filled.values()), list(filled), dtype=object)
    table = _under_header(path, cells, options)
    return rows_where(_with_numbers(table, options.decimal, is_excel), options, path.name)


def text_rows(path: Path, encoding: str | None) -> list[list[str]]:
    """The cells of a text file as they stand, whatever its encoding and separator."""
    import chardet
    from clevercsv import Detector, Error

    try:
        raw = path.read_bytes()
        if not encoding:
            encoding = chardet.detect(raw, max_bytes=1 << 30, include_encodings=_ENCODINGS)[
                "encoding"
            ]
        text = raw.decode(encoding or "utf-8").removeprefix("\ufeff")
        start = "\n".join(text.splitlines()[:60])
        dialect = Detector().detect(start, delimiters=[",", ";", "\t", "|"], method="consistency")
        separator = (dialect and dialect.delimiter) or ","
        lines = io.StringIO(text, newline=None)
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=False))
    except (UnicodeError, LookupError):
        raise InputError(
            f"{path.name} is not {encoding or 'plain'} text. Save it as CSV UTF-8, or set encoding."
        ) from None
    except (OSError, Error, csv.Error) as error:
        raise InputError(f"cannot read {path.name} as a table ({error}). Save it as CSV.") from None


def _tidied(row: Sequence[str]) -> Sequence[str | None]:
    """Most rows of a large table are plain figures, which one look at the whole row shows."""
    if all(row) and _FIGURES.fullmatch("".join(row)):
        return row
    return [tidy(cell) or None for cell in row]


def _excel_rows(path: Path, options: FileOptions) -> list[list[str]]:
    try:
        book = pd.read_excel(
            path, None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    except (OSError, ValueError, KeyError, zipfile.BadZipFile):
        raise InputError(
            f"cannot read {path.name}: it is empty, cut short or in an older format. "
            "Save it again as .xlsx or CSV."
        ) from None
    sheets = {name: cells.fillna("").map(str) for name, cells in book.items() if cells.size}
    wanted = set(map(plain, columns_named(options)))
    likely = [name for name in sheets if wanted <= set(sheets[name].head(40).map(plain).stack())]
    names = list(sheets) if options.layer or not likely else likely
    return sheets[choose_layer(names, options.layer, path.name)].values.tolist() if names else []


def choose_layer(names: list[str], layer: str | None, file: str) -> str:
    """The sheet or layer that the entry names. Of several, none is taken unasked."""
    if layer:
        return match_name(layer, names, f"layer of {file}")
    if len(names) > 1:
        raise InputError(
            f"{file} holds {len(names)} layers or sheets: {', '.join(names)}. "
            f'Say which one to read, as in layer = "{names[0]}".'
        )
    return names[0]


def _under_header(path: Path, cells: pd.DataFrame, options: FileOptions) -> pd.DataFrame:
    row = options.header_row or _header_row(cells.head(40), columns_named(options))
    if row not in cells.index[:-1]:
        raise InputError(
            f"{path.name} has no rows of data under a header"
            + (f" in row {row}. Correct header_row." if options.header_row else ". Save it again.")
        )
    header, body = cells.loc[row], cells.loc[row + 1 :]
    repeats = body  # of the header, in files that were joined
    for i, name in header.dropna().items():
        repeats = repeats[repeats[i] == name]
    body = body.drop(repeats.index)
    while len(body) and plain(body.iloc[-1].dropna().iloc[0]).rstrip(":") in _TOTALS:
        body = body.iloc[:-1]
    width = header.last_valid_index() + 1
    if (
        len(spilt := body.iloc[:, width:].dropna(how="all"))
        and path.suffix.lower() not in EXCEL_SUFFIXES
    ):
        raise InputError(
            f"{path.name}, row {spilt.index[0]}: there are more cells than the {width} names in "
            f"row {row}. Put quotes round cells that hold the separator, or set header_row."
        )
    is_blank = np.frompyfunc(lambda cell: not cell or cell.casefold() in _BLANKS, 1, 1)
    blank = is_blank(body.to_numpy()).astype(bool)
    body = body.mask(blank).loc[~blank.all(axis=1), header.notna() | ~blank.all(axis=0)]
    names = [header[i] if pd.notna(header[i]) else f"unnamed_{i + 1}" for i in body.columns]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{path.name} has two columns named '{twice[0]}'. Rename one.")
    return body.set_axis(names, axis=1)


def _header_row(cells: pd.DataFrame, wanted: list[str]) -> int:
    """The first row with the most of the names asked for, or failing that the most words."""
    keys = set(map(plain, wanted))

    def likeness(row: int) -> tuple[int, int]:
        filled = cells.loc[row].dropna()
        return len(keys.intersection(map(plain, filled))), (~looks_numeric(filled)).sum()

    return max(cells.index, key=likeness, default=0)


def _with_numbers(table: pd.DataFrame, decimal: str | None, is_excel: bool) -> pd.DataFrame:
    """1,234 is read as the rest of the file writes its decimals, and stays text if none do."""
    marks = {name: decimal_marks(table[name]) for name in table}
    certain = {mark for each in marks.values() if len(each) == 1 for mark in each}
    for name, possible in marks.items():
        has_comma = "," in "".join(table[name].dropna().tolist())
        if is_excel and not has_comma:
            possible &= {"."}  # how the cells that Excel holds as numbers come out
        elif decimal:
            possible &= {decimal}
        elif len(possible) == 2:
            possible = certain if len(certain) == 1 else possible if has_comma else {"."}
        if len(possible) == 1:
            table[name] = with_mark(table[name], *possible)
    return table
