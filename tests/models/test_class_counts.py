import numpy as np
import pandas as pd
import pytest

from lsm_core import InputError, class_table, make_model, printed_counts
from lsm_core.binning import Classes
from lsm_core.factor import Factor
from lsm_core.models import class_counts as formulas
from lsm_core.models.bivariate import RATINGS
from lsm_core.settings import Settings


def counts_of(landslides, area, name="f", **options):
    factor = Factor(name, "categorical", legend={i: f"c{i}" for i in range(len(area))})
    return printed_counts(Classes(factor), landslides, area, **options)


def she_county(printed):
    groups = printed("she_county_classes").groupby("factor", sort=False)
    return {name: (t, counts_of(t.landslides, t.area_percent, name)) for name, t in groups}


def test_she_county_frequency_ratios(printed):
    for table, counts in she_county(printed).values():
        found = class_table(counts)
        assert found.frequency_ratio.values == pytest.approx(
            table.frequency_ratio.values, abs=0.011
        )
        assert found.landslide_percent.values == pytest.approx(table.landslide_percent, abs=0.011)
        shares = found.frequency_ratio / found.frequency_ratio.sum()
        assert shares.values == pytest.approx(table.p_ij.values, abs=0.011)


def test_she_county_entropy_weights(printed):
    for row in printed("she_county_entropy").itertuples():
        counts = she_county(printed)[row.factor][1]
        found = formulas.entropy(counts)
        assert list(found.values()) == pytest.approx(
            [row.h_j, row.h_max, row.i_j, row.w_j], abs=0.01
        )
        by_mean = formulas.entropy(counts, "mean")["weight"]
        assert by_mean == pytest.approx(row.w_j / len(counts.area), abs=0.005)


@pytest.mark.parametrize("level", [False, True])
def test_the_index_of_entropy_spans_the_printed_range(printed, level):
    counts = {name: each for name, (_, each) in she_county(printed).items()}
    ranks = {name: formulas.density_rank(each) for name, each in counts.items()}
    X = pd.DataFrame({name: [rank.argmin(), rank.argmax()] for name, rank in ranks.items()})
    settings = Settings.model_construct(model={"index_of_entropy": {"level_classes": level}})
    factors = {name: each.classes.factor for name, each in counts.items()}
    model = make_model("index_of_entropy", settings, factors).fit(X, [0, 1], counts.get)
    lowest, highest = model.susceptibility(X)
    if level:  # Eq. 10 cannot reach the printed minimum
        assert lowest == pytest.approx(5.54, abs=0.05)
    else:
        assert lowest < 4.14 < 20.59 < highest
        assert lowest == pytest.approx(printed("she_county_entropy").w_j.sum(), abs=0.03)


def test_kaiyang_certainty_factors(printed):
    for _, table in printed("kaiyang_certainty_factor").groupby("factor"):
        found = formulas.certainty_factor(counts_of(table.landslides, table.area_km2), per_km2=True)
        assert found == pytest.approx(table.certainty_factor.values, abs=0.0002)


def test_the_certainty_factor_by_share_of_cells():
    # p = 0.3 and 0.1, P = 0.15: (0.15 / (0.3 × 0.85), −0.05 / (0.15 × 0.9))
    counts = counts_of([30, 30], [1, 3], cell_km2=0.01)
    assert formulas.certainty_factor(counts) == pytest.approx([0.588235, -0.370370], abs=1e-6)
    with pytest.raises(InputError, match="fewer than one landslide per km²"):
        formulas.certainty_factor(counts, per_km2=True)


def test_weights_of_evidence_of_bonham_carter():
    found = formulas.weights_of_evidence(counts_of([9, 7], [275, 506], cell_km2=1)).iloc[0]
    names = ["w_plus", "w_minus", "contrast", "studentised_contrast"]
    assert found[names].tolist() == pytest.approx([0.4810, -0.3994, 0.8804, 1.7275], abs=1e-4)
    assert found.w_plus_variance == pytest.approx(1 / 9 + 1 / 266)


def test_the_information_value_is_the_log_of_the_ratio():
    found = formulas.information_value(counts_of([30, 10, 0], [25, 25, 50]))
    assert found[:2] == pytest.approx(np.log([3, 1]))
    assert found[2] == pytest.approx(np.log(0.5 / 40 / 0.5))


@pytest.mark.parametrize("rating", RATINGS)
def test_even_a_tiny_class_without_landslides_ranks_lowest(rating):
    found = RATINGS[rating](counts_of([50, 1, 0], [100, 400, 0.01]))
    assert np.isfinite(found).all()
    assert found[2] < found[1] < found[0]


def test_a_single_class_is_neutral():
    table = class_table(counts_of([12], [30]))
    neutral = ["information_value", "certainty_factor", "entropy_weight", "w_plus", "contrast"]
    assert table[neutral].iloc[0].tolist() == pytest.approx([0] * 5)
    assert np.isfinite(table.select_dtypes("number")).all(axis=None)
