import numpy as np
import pandas as pd
import pytest

from lsm_core import InputError
from lsm_core.io.values import answers, class_codes, dates, is_void


def days(*cells, date_format=None):
    parsed = dates(pd.Series(cells, name="date"), "slides.csv", date_format)
    return parsed.to_numpy("datetime64[D]").astype(str).tolist()


@pytest.mark.parametrize(
    "cell",
    [
        *("2020-04-01", "2020/4/1", "2020-04-01 23:30", "2020-04-02T05:00+08:00", "01.04.2020"),
        *("1 April 2020", "Apr 1, 2020", "1-Apr-2020", "2020年4月1日", 20200401, 43922, 43922.9),
    ],
)
def test_spellings_of_one_date(cell):
    assert days(cell, None) == ["2020-04-01", "NaT"]


def test_the_other_rows_say_whether_the_day_comes_first():
    assert days("01/04/2020", "13/04/2020", "2020-04-02")[::2] == ["2020-04-01", "2020-04-02"]
    assert days("01/04/2020", "04/13/2020")[0] == "2020-01-04"
    assert days("01/04/20 10:30", date_format="%d/%m/%y") == ["2020-04-01"]


@pytest.mark.parametrize(
    "cells",
    [["01/04/2020"], ["13/04/2020", "04/13/2020"], [2020], ["April 2020"], ["18/07/16"], ["soon"]],
)
def test_an_unclear_date_asks_for_date_format(cells):
    with pytest.raises(InputError, match=r"slides.csv, row 0.*date_format"):
        days(*cells)


def test_answers():
    cells = pd.Series(["TRUE", "yes", "1", "4860", "No", "0", "-1", None, "-9999"], dtype=object)
    np.testing.assert_array_equal(answers(cells, ""), [1, 1, 1, 1, 0, 0, 0, np.nan, np.nan])


def test_class_codes_follow_the_sorted_names():
    names = pd.Series(["Q10", "granite", "Q2", "GRANITE", None, "granite", "Qa", "QA"])
    codes, legend = class_codes(names)
    assert legend == {1: "granite", 2: "Q2", 3: "Q10", 4: "QA", 5: "Qa"}
    np.testing.assert_array_equal(codes, [3, 1, 2, 1, np.nan, 1, 5, 4])


def test_real_values_are_no_voids():
    assert not is_void(np.array([-430, -1000, 0, 255, 9999, 65535], "float32")).any()
    assert not is_void(np.array([0, 255], "uint8")).any()
