import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from lsm_core import confusion_metrics, difference
from lsm_core.models.permutation import permutation_losses, share_below
from lsm_core.validation.skill import HeldOut, fold_metrics, measure, rate_curve


def fold(landslides, area, threshold=0.5, start=0):
    score = np.r_[landslides, area].astype(float)
    return HeldOut(
        start + np.arange(len(score)), score, np.arange(len(score)) < len(landslides), threshold
    )


def test_yiyang_metrics(printed):
    for row in printed("yiyang_metrics").itertuples():
        found = confusion_metrics(row.tp, row.fp, row.fn, row.tn)
        for name in ("accuracy", "precision", "recall", "f1"):
            assert found[name] == pytest.approx(getattr(row, name), abs=1e-4)


scores = st.lists(st.integers(0, 9), min_size=2, max_size=30)


@given(scores, scores)
def test_metrics_agree_with_scikit_learn_on_tied_scores(landslides, area):
    held = fold(landslides, area, threshold=4)
    y, flagged, found = held.landslide, held.score > 4, fold_metrics(held)
    even = {"sample_weight": np.where(y, 1 / y.sum(), 1 / (~y).sum())}
    expected = {
        "auc": metrics.roc_auc_score(y, held.score),
        "accuracy": metrics.balanced_accuracy_score(y, flagged),
        "precision": metrics.precision_score(y, flagged, zero_division=0, **even),
        "recall": metrics.recall_score(y, flagged),
        "specificity": metrics.recall_score(~y, ~flagged),
        "f1": metrics.f1_score(y, flagged, **even),
        "kappa": metrics.cohen_kappa_score(y, flagged, **even),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    roc = measure([held], np.arange(len(y)), 0).roc
    area_under = np.trapezoid(roc.true_positive_rate, roc.false_positive_rate)
    assert area_under == pytest.approx(expected["auc"], abs=0.005)


def test_a80_by_hand():
    assert fold_metrics(fold([5, 70, 80, 90, 95], np.arange(100)))["a80"] == 0.30
    assert fold_metrics(fold([1] * 5, [1] * 9))["a80"] == 1


def test_folds_are_averaged_and_never_pooled():
    perfect, useless = fold([3, 3, 3], [2, 2]), fold([9], [9, 9], start=5)
    assert measure([perfect, useless], np.arange(8), 0).auc == pytest.approx((1 + 0.5) / 2)


def test_with_independent_rows_the_interval_is_delongs():
    rng = np.random.default_rng(0)
    landslides, area = rng.normal(1.2, size=300), rng.normal(size=900)
    skill = measure([fold(landslides, area)], rng.permutation(1200) % 300, 0)
    variance = share_below(landslides, np.sort(area)).var() / 300
    variance += share_below(area, np.sort(landslides)).var() / 900
    assert np.ptp(skill.interval) == pytest.approx(2 * 1.96 * np.sqrt(variance), rel=0.15)
    assert skill.interval[0] < skill.auc < skill.interval[1]


def test_copying_rows_within_their_block_adds_no_certainty():
    rng = np.random.default_rng(0)
    landslides, area, block = rng.normal(1, size=40), rng.normal(size=40), np.tile(np.arange(40), 2)
    once = measure([fold(landslides, area)], block, 0)
    copied = measure([fold(landslides.repeat(9), area.repeat(9))], block.repeat(9), 0)
    assert copied.interval == pytest.approx(once.interval, abs=0.002)


def test_a_paired_difference_sees_what_separate_intervals_cannot():
    rng = np.random.default_rng(0)
    landslides, area, block = rng.normal(1, size=200), rng.normal(size=800), np.arange(1000) % 40
    base = measure([fold(landslides, area)], block, 0)
    better = measure([fold(landslides + 0.05, area)], block, 0)
    unpaired = measure([fold(landslides + 0.05, area)], block, 1)
    assert better.interval[0] < base.auc
    assert [difference(better, base).verdict, difference(base, better).verdict] == [
        "better",
        "worse",
    ]
    assert "within the noise" in str(difference(unpaired, base))
    assert difference(base, base).within_noise


def test_the_rate_curve_relates_to_the_roc_curve():
    rng = np.random.default_rng(0)
    y = rng.random(5000) < 0.2
    score = (rng.normal(size=5000) + y).round(1)
    curve = rate_curve(share_below(score[y], np.sort(score)))
    expected = (1 - y.mean()) * metrics.roc_auc_score(y, score) + y.mean() / 2
    assert curve.area_under_curve[0] == pytest.approx(expected)
    assert np.trapezoid(curve.landslide_share, curve.area_share) == pytest.approx(
        expected, abs=0.003
    )


def test_shuffling_the_only_factor_that_matters_leaves_chance():
    columns = np.random.default_rng(0).random((2, 2000))
    losses = permutation_losses(lambda c: c[1], columns, columns[1] > 0.5, seed=0)
    assert losses == pytest.approx([0, 0.5], abs=0.03)


def test_the_margin_is_students_t_on_the_effective_number_of_blocks():
    block = np.r_[np.repeat(np.arange(6), [4, 4, 1, 1, 1, 1]), np.arange(6)]
    skill = measure([fold(np.arange(12), np.arange(6))], block, 0)
    assert skill.blocks == pytest.approx(12**2 / (16 + 16 + 4))
    assert skill.margin(np.array([-1, 1])) == pytest.approx(3.182 * np.sqrt(4 / 3), abs=1e-3)
