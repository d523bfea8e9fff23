import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from lsm_core.sampling import free_candidates, within_three_sigma
from lsm_core.study.setup import Part


def places(study, sample):
    xy = study.rows.xy[sample.index]
    return xy[sample.y], xy[~sample.y]


def test_ratio_and_buffer(study):
    study = study.changed(sampling={"ratio": 2, "buffer": 150})
    landslides, others = places(study, study.sample(5))
    assert len(others) == 2 * len(landslides)
    assert (
        150 - 22 < cdist(landslides, others).min() < 200
    )  # a point is within 22 m of its cell's centre


def test_landslides_on_the_other_side_cast_no_buffer(study):
    rows = study.changed(sampling={"buffer": 150}).rows
    assert len(free_candidates(rows, ~rows.landslide)) == rows.candidate.sum()


def test_non_landslides_lie_on_the_lattice(study):
    study = study.changed(sampling={"lattice": 240})
    others = places(study, study.sample())[1]
    assert not ((others - others[0]) % 240).any()


def test_the_area_is_sampled_evenly(study):
    rows, slope = study.rows, study.factors.slope
    assert rows.row_km2 * rows.area.sum() == pytest.approx(study.grid.size * 0.0009)
    assert rows.values["slope"][rows.area].mean() == pytest.approx(float(slope.mean()), abs=0.1)
    x, y = rows.xy[-1]
    assert rows.values["slope"][-1] == slope.sel(x=x, y=y).values


def test_three_sigma():
    values = np.r_[np.tile([-1, 1], 50), 3, 4]
    assert within_three_sigma(pd.DataFrame({"a": values, "b": 7})).tolist() == [True] * 101 + [
        False
    ]


def test_the_filter_never_touches_test_rows(study):
    plain, filtered = (
        study.plan("gam", sampling={"three_sigma": on})["gam"].preview for on in (False, True)
    )
    assert set(filtered.sample.index) < set(plain.sample.index)
    assert filtered.test_sample().X.equals(plain.test_sample().X)


def test_dates_are_borrowed_from_the_same_side(study):
    rows = study.rows
    first = rows.date[0]
    early = rows.landslide & (rows.date == first)
    study = study.changed(validation={"folds": 2}).with_folds(
        lambda x, y: np.where(rows.landslide, ~early, np.arange(len(rows)) % 2)
    )
    for sample in (
        study.sample(1, Part("spatial", 1)),
        study.plan("gam")["gam"].preview.test_sample(),
    ):
        dates = np.full(len(sample.y), first)
        expected = rows.series["rainfall"].at(*rows.xy[sample.index].T, dates)
        assert 0 < sample.y.sum() < len(sample.y)
        assert sample.X.rainfall.to_numpy() == pytest.approx(expected)
