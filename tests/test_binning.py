from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsm_core.binning import Classes, between, class_limits, classify, natural_breaks
from lsm_core.factor import Factor
from lsm_core.settings.methods import Classing


def within(values, classes):
    return sum(values[classes == k].var() * (classes == k).sum() for k in np.unique(classes))


@given(st.lists(st.integers(-50, 200), min_size=4, max_size=11, unique=True), st.integers(2, 4))
def test_natural_breaks_match_an_exhaustive_search(values, count):
    values = np.sort(np.array(values, float))
    best = min(
        within(values, between(values, limits)) for limits in combinations(values[:-1], count - 1)
    )
    assert within(values, between(values, natural_breaks(values, count))) == pytest.approx(best)


@pytest.mark.parametrize("shape", ["beta", "lognormal", "normal"])
def test_natural_breaks_of_many_values_fit_as_well_as_k_means(shape):
    from sklearn.cluster import KMeans

    rng = np.random.default_rng(0)
    values = getattr(rng, shape)(*{"beta": (0.4, 3)}.get(shape, (0, 1)), 30_000)
    rival = KMeans(5, n_init=4, tol=1e-8, random_state=0).fit(values[:, None]).inertia_
    ours = within(values, between(values, natural_breaks(values, 5)))
    assert (ours - rival) / (values.var() * len(values)) < 1e-4


def test_natural_breaks_ignore_order_and_gaps():
    values = np.random.default_rng(1).gamma(2, size=5000)
    shuffled = np.r_[np.nan, values[::-1], np.nan]
    assert natural_breaks(values, 5).tolist() == natural_breaks(shuffled, 5).tolist()


def test_equal_intervals_and_quantiles():
    values = np.array([0, 1, 2, 3, 4, 5, 6, 20.0, np.nan])
    assert class_limits(values, "equal_interval", 4).tolist() == [5, 10, 15]
    assert class_limits(values, "quantile", 4).tolist() == [1, 3, 5]


@pytest.mark.parametrize("method", ["natural_breaks", "quantile", "equal_interval"])
def test_a_constant_has_one_class(method):
    assert classify(Factor("f"), np.full(9, 3.0), Classing(method=method)).labels == ("all",)


def test_given_limits_win_and_include_their_upper_end():
    classes = classify(Factor("rain", breaks=(-5, 1580)), np.arange(9.0))
    assert classes.labels == ("up to -5", "from -5 to 1580", "over 1580")
    assert classes.of(np.array([-5, -4, 1580, 1581], "f4")).tolist() == [0, 1, 1, 2]


def test_aspect_has_nine_classes_and_north_wraps_round():
    classes = Classes(Factor("aspect", "circular"))
    found = classes.of(np.array([-1, 359, 1, 22, 23, 90, 200, 337, 360], "f4"))
    assert [classes.labels[i] for i in found] == ["Flat", "N", "N", "N", "NE", "E", "S", "NW", "N"]


def test_a_code_outside_the_legend_has_a_class_of_its_own():
    classes = Classes(Factor("rock", "categorical", legend={7: "marl", 2: "chalk"}))
    assert classes.labels == ("chalk", "marl")
    assert classes.of(np.array([2, 7, 5, -40, 99], "f4")).tolist() == [0, 1, 2, 2, 2]
