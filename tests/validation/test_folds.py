from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import lsm_core as lsm
from lsm_core.settings.methods import Validation
from lsm_core.study.setup import Part
from lsm_core.validation.folds import block_size, make_folds


def most_folds_in(groups, fold):
    return pd.Series(fold).groupby(groups).nunique().max()


def test_blocks_and_places_are_never_split(study):
    rows, folds = study.rows, study.folds
    assert most_folds_in(folds.block, folds.spatial) == 1
    assert most_folds_in(rows.place, folds.random) == 1
    assert most_folds_in(folds.block, folds.random) == 5
    assert pd.DataFrame(rows.xy).groupby(folds.block).agg(np.ptp).max(axis=None) <= folds.block_size


@pytest.mark.parametrize("blocks", ["squares", "kmeans"])
def test_every_fold_has_landslides_even_if_they_cluster(study, blocks):
    rows = study.rows
    xy = np.where(rows.landslide[:, None], rows.xy.min(axis=0) + (rows.xy % 997), rows.xy)
    folds = make_folds(replace(rows, xy=xy), Validation(blocks=blocks), 0)
    assert (
        np.bincount(folds.spatial[rows.landslide], minlength=5).min() > 0.08 * rows.landslide.sum()
    )


def test_blocks_that_are_too_large_are_refused(study):
    with pytest.raises(lsm.InputError, match="Lower or remove block_size"):
        study.run("gam", validation={"block_size": 1e6})


def test_a_fold_is_tested_on_its_whole_area_without_a_buffer(study):
    buffered = study.changed(sampling={"buffer": 150})
    tested = buffered.plan("gam")["gam"].preview.test_sample()
    assert set(tested.index) == set(np.flatnonzero(buffered.folds.spatial == 0))


def test_the_papers_hold_out_is_balanced(study):
    split = study.changed(validation={"paper_holdout": 0.2}).split(Part("paper"))
    landslide = study.rows.landslide
    assert not ((split.train | split.region) & split.test).any()
    assert landslide[split.test].mean() == pytest.approx(0.5, abs=0.01)
    assert split.test.sum() / (split.train | split.test).sum() == pytest.approx(0.2, abs=0.01)


def test_ecuadors_published_validation(data):
    study = lsm.open_study(data / "ecuador/table.toml")
    found = pd.concat(study.run("logistic", seed=seed).summary for seed in range(10)).mean()
    assert found.random_auc == pytest.approx(0.810, abs=0.02)
    assert found.spatial_auc == pytest.approx(0.773, abs=0.02)


def test_own_folds_are_used_and_not_mistaken_for_others(study):
    west, south, east, north = study.grid.bounds
    halves = study.changed(validation={"folds": 2})
    across = halves.with_folds(lambda x, y: x > (west + east) / 2).plan("gam")["gam"]
    along = halves.with_folds(lambda x, y: y > (south + north) / 2).plan("gam")["gam"]
    assert study.rows.xy[across.preview.sample.index, 0].min() > (west + east) / 2
    assert across.skill().auc != along.skill().auc


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [5, 10, 12, 20])
def test_as_many_folds_as_landslides(count):
    xy = 500_000 + 10_000 * np.random.default_rng(0).random((count, 2))
    assert block_size(xy, count, np.array([0.3, 0.4])) > 10
