import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsm_core import InputError
from lsm_core.io.tables import read_table
from lsm_core.io.values import numbers
from lsm_core.settings.sources import FileOptions, Landslides

CLEAN = "x,y,rock\n1.5,-2000.25,grès\n3,4.5,marl\n5.75,6,éboulis\n"
EXPECTED = [[1.5, -2000.25, "grès"], [3, 4.5, "marl"], [5.75, 6, "éboulis"]]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def read(folder, content, **options):
    path = folder / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, FileOptions(**options))


@pytest.mark.parametrize(
    "content",
    [
        SEMICOLONS,
        SEMICOLONS.replace("-2000", "-2.000"),
        CLEAN.replace("-2000.25", '"-2,000.25"'),
        CLEAN.replace("-", "−"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("è", "e\u0300"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\r\n,,,\r\n"),
        CLEAN.replace(",", " , "),
        "Landslides of Vaud, 2020\n\n" + SEMICOLONS,
        "sep=;\n" + SEMICOLONS,
        CLEAN + "Total,,\n",
        CLEAN.replace("3,4.5", "x,y,rock\n3,4.5"),
    ],
)
def test_a_table_as_people_save_it_reads_like_the_clean_one(tmp_path, content):
    table = read(tmp_path, content)
    assert list(table) == ["x", "y", "rock"]
    assert table.to_numpy().tolist() == EXPECTED


@given(
    st.lists(st.lists(st.integers(-(10**8), 10**8), min_size=3, max_size=3), min_size=1),
    st.sampled_from([",.", ";.", ";,", "\t.", "\t,", ",,", "|."]),
    st.sampled_from(["", "Inventory\n", "Survey of 2020; draft, v2\n\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_numbers_survive_any_dialect(tmp_path_factory, cents, marks, title, encoding):
    text = io.StringIO()
    rows = [[f"{each / 100:.2f}".replace(".", marks[1]) for each in row] for row in cents]
    csv.writer(text, delimiter=marks[0]).writerows([["a", "b", "c"], *rows])
    path = tmp_path_factory.mktemp("table") / "table.csv"
    path.write_bytes((title + text.getvalue()).encode(encoding))
    table = read_table(path, Landslides(path=path, x="A", y="B"))
    np.testing.assert_array_equal(table, np.array(cents) / 100)


def test_a_comma_that_may_mark_thousands_needs_decimal(tmp_path):
    content = "a;b\n1,234;7\n5,678;8\n"
    with pytest.raises(InputError, match=r"row 2, column 'a': '1,234'.*decimal"):
        numbers(read(tmp_path, content)["a"], "table.csv")
    assert read(tmp_path, content, decimal=",")["a"].tolist() == [1.234, 5.678]
    assert read(tmp_path, content, decimal=".")["a"].tolist() == [1234, 5678]
    assert read(tmp_path, content.replace("7\n", "7,5\n"))["a"].tolist() == [1.234, 5.678]


def test_where_ignores_case_and_the_spelling_of_yes(tmp_path):
    content = "n,Type,sure\n1,Slide,TRUE\n2,fall,yes\n3,slide ,no\n4,SLIDE,1\n"
    assert read(tmp_path, content, where={"type": "slide", "sure": True})["n"].tolist() == [1, 4]
    assert read(tmp_path, "n,k\n1,T\n2,Y\n3,R\n", where={"k": "T"})["n"].tolist() == [1]


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"note": ["hello"]}).to_excel(book, sheet_name="Read me")
        pd.DataFrame({"x": [1.234], "y": ["2,5"]}).to_excel(book, startrow=2, index=False)
    assert read_table(path, Landslides(path=path, x="x")).loc[4].tolist() == [1.234, 2.5]
    with pytest.raises(InputError, match=r"Read me, Sheet1.*layer ="):
        read_table(path, FileOptions())


def test_fractions_stay_text(tmp_path):
    table = read(tmp_path, ",slope,rock\nslope,1,3\nrock,1/3,1\n")
    assert table.to_numpy().tolist() == [["slope", "1", 3], ["rock", "1/3", 1]]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no rows of data"),
        ("x,y\n", {}, "no rows of data"),
        ("x,y\n1,2\n", {"header_row": 9}, "Correct header_row"),
        ("x,x\n1,2\n", {}, "two columns named 'x'"),
        ("x,y\n1,2\n3,4\n5,6\n1,5,2\n", {}, "row 5: there are more cells"),
        (CLEAN, {"where": {"rock": "clay"}}, "holds grès, marl, éboulis"),
        (CLEAN, {"where": {"rok": "marl"}}, "Did you mean 'rock'"),
        (CLEAN, {"encoding": "ascii"}, "not ascii text"),
        (CLEAN.replace("marl", "ma\0rl"), {}, "cannot read table.csv"),
    ],
)
def test_a_bad_table_names_the_cause(tmp_path, content, options, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, **options)
