from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import rasterio
from scipy.stats.contingency import association, crosstab
from sklearn.metrics import roc_auc_score

from lsm_core.errors import InputError
from lsm_core.examples.landscape import drainage
from lsm_core.examples.simulated import COLLINEAR, DRIVERS, MAP_DATE, simulate
from lsm_core.grid import WHOLE
from lsm_core.inputs import load_inputs
from lsm_core.models.ahp import read_judgements
from lsm_core.screening.collinearity import Inflation
from lsm_core.settings import read_settings


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("county")


@pytest.fixture(scope="module")
def truth(folder):
    return simulate(folder, cells=40_000)


@pytest.fixture(scope="module")
def settings(folder, truth):
    return read_settings(folder / "study.toml")


@pytest.fixture(scope="module")
def inputs(settings):
    return load_inputs(settings)


@pytest.fixture(scope="module")
def cells(inputs):
    """Every cell's factors, as a study derives them from the files."""
    layers = inputs.layers | {"rainfall": inputs.series["rainfall"].layer(MAP_DATE)}
    return pd.DataFrame({name: layer[WHOLE].ravel() for name, layer in layers.items()})


def auc(score, landslides, dates):
    """Of landslides against random places, which take their dates from ``dates``."""
    random = np.random.default_rng(0)
    x, y = random.uniform([480_000, 3_144_630], [486_690, 3_150_000], (5000, 2)).T
    hits = score(*(landslides[name].to_numpy() for name in ("x", "y", "date")))
    rest = score(x, y, random.choice(dates, len(x)))
    return roc_auc_score([1] * len(hits) + [0] * len(rest), [*hits, *rest])


def test_it_opens_with_nothing_to_remark(inputs, truth, cells):
    assert inputs.grid == truth.grid
    assert inputs.grid.size == pytest.approx(40_000, rel=0.01)
    assert inputs.check.notes == []
    assert inputs.check.left_out.empty
    assert cells.notna().all(axis=None)
    assert len(inputs.factors) == 17
    assert inputs.landslides["cell"].nunique() == 550
    assert inputs.independent["date"].min() > inputs.landslides["date"].max()


def test_the_truth_is_the_documented_formula_of_the_drivers(folder, inputs, cells):
    slope, rock, to_road, ndvi, rain = (cells[name] for name in DRIVERS)
    weak = rock.map(inputs.factors["rock_type"].legend).isin(["shale", "mudstone"])
    steep = 1 / (1 + np.exp((20 - slope) / 4))
    expected = -8.5 + 3.2 * steep + weak * (0.8 + 1.4 * steep) - 6 * ndvi + 0.016 * rain
    expected += 2.8 * np.exp(-to_road / 200)
    with rasterio.open(folder / "truth.tif") as raster:
        chance = raster.read(1).ravel()
    np.testing.assert_allclose(np.log(chance / (1 - chance)), expected, atol=0.002)


def test_the_truth_maps_the_commonest_date(settings, inputs):
    assert inputs.landslides["date"].mode()[0] == pd.Timestamp(settings.map_date)
    assert str(settings.map_date) == MAP_DATE


def test_the_truth_scores_like_a_real_area_and_rain_adds_a_little(truth, inputs):
    landslides = inputs.landslides
    with_rain = auc(truth.at, landslides, landslides["date"])
    ground = truth.ground.ravel()
    dry = auc(lambda x, y, _: ground[truth.grid.cells_at(x, y)], landslides, landslides["date"])
    assert 0.86 < with_rain < 0.92
    assert 0.01 < with_rain - dry < 0.06


def test_random_dates_flatter_the_score(truth, inputs):
    assert auc(truth.at, inputs.landslides, truth.rain.dates) > 0.98
    assert (truth.rain.area_mean() == 0).any()


def test_fresh_landslides_fall_in_proportion_to_the_truth(truth):
    chance = truth.on(MAP_DATE).ravel()
    high = chance > np.quantile(chance, 0.9)
    drawn = pd.concat(truth.draw(100, seed, {MAP_DATE: 1}) for seed in range(30))
    share = high[truth.grid.cells_at(drawn["x"], drawn["y"])].mean()
    assert share == pytest.approx(chance[high].sum() / chance.sum(), abs=0.03)
    assert len(drawn.drop_duplicates()) == 3000


def test_only_the_planted_pair_is_collinear(inputs, cells):
    classes = [name for name, factor in inputs.factors.items() if factor.kind == "categorical"]
    for pair in combinations(classes, 2):
        v = association(crosstab(*cells[list(pair)].to_numpy().T).count, "cramer")
        assert v > 0.9 if pair == COLLINEAR else v < 0.4
    sample = cells.iloc[[*inputs.landslides["cell"], *range(0, len(cells), 73)]]
    vif = Inflation(sample, inputs.factors).among(list(sample))["vif"]
    assert vif[list(COLLINEAR)].min() > 10
    assert vif.drop(list(COLLINEAR)).max() < 10


def test_noise_says_nothing_of_its_neighbour_or_of_any_factor(inputs, cells):
    noise = cells["noise"]
    others = cells.assign(noise=noise.shift(1), below=noise.shift(inputs.grid.shape[1]))
    assert others.corrwith(noise).abs().max() < 0.02  # four standard errors


def test_valleys_drain_and_slopes_are_natural(inputs, cells):
    heights = inputs.elevation[WHOLE]
    flow = drainage(heights)
    assert (heights.ravel()[flow.below] > heights.ravel()).mean() < 0.02
    assert flow.cells.max() > heights.size / 5
    assert 10 < cells["slope"].median() < 25
    assert cells["slope"].max() < 65


def test_the_ahp_matrix_is_a_consistent_illustration(settings, inputs):
    judged = read_judgements(settings.ahp)
    count = len(inputs.factors)
    assert set(judged.matrix.index) == set(inputs.factors)
    assert (judged.lambda_max - count) / (count - 1) / 1.6 < 0.1  # 1.6 is the random index
    assert judged.weights.idxmax() == "slope"
    assert "illustration" in judged.note


def test_the_seed_decides_the_county_and_the_count_only_the_landslides(folder, truth, tmp_path):
    def changed(**keys):
        simulate(tmp_path, 40_000, **keys)
        files = folder.iterdir()
        return {f.name for f in files if f.read_bytes() != (tmp_path / f.name).read_bytes()}

    assert changed(landslides=900) == {"landslides.csv", "later_landslides.csv"}
    assert len(pd.read_csv(tmp_path / "landslides.csv")) == 900
    assert changed(seed=1) >= {"dem.tif", "rainfall.nc", "noise.tif", "truth.tif"}


@pytest.mark.parametrize(
    "keys", [{"cells": 100}, {"cells": 10**10}, {"landslides": 0}, {"landslides": 10**6}]
)
def test_impossible_sizes_are_refused_before_anything_is_written(tmp_path, keys):
    with pytest.raises(InputError, match=r"from .* to"):
        simulate(tmp_path, **keys)
    assert not list(tmp_path.iterdir())
