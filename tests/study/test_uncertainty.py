import numpy as np
import pytest
from scipy.stats import rankdata


def test_percentiles_rank_the_map(study):
    fit = study.plan("gam")["gam"].final
    scores = fit.scores()
    assert fit.percentiles().ravel() == pytest.approx(100 * rankdata(scores) / scores.size, abs=0.6)


def test_a_model_that_overfits_varies_more_among_folds(study):
    loose = {"gam": {"shrinkage": 0.01, "smoothness": 0, "segments": 25}}
    steady, shaky = (study.plan("gam", model=each)["gam"].spread().mean() for each in ({}, loose))
    assert 0 < steady < shaky


def test_two_maps_that_rank_alike_agree_whatever_their_scale(study):
    only_soil = study.plan(
        ["frequency_ratio", "information_value"], [*set(study.described) - {"soil"}]
    )
    assert only_soil.disagreement().max() == 0
    assert study.plan(["gam", "frequency_ratio"]).disagreement().max() >= 2


def test_the_area_of_applicability_leaves_out_the_strangest_terrain(study):
    model = study.plan("gam")["gam"]
    outside = model.applicability().values > 1
    slope = study.factors.slope.values
    assert 0 < outside.mean() < 0.2
    assert outside[slope > np.quantile(slope, 0.999)].mean() > outside.mean()
