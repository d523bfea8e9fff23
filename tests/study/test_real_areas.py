import numpy as np
import pandas as pd
import pytest
import rasterio

import lsm_core as lsm
from lsm_core.study.fit import Fit
from lsm_core.validation.skill import fold_metrics
from lsm_core.work import for_each

# AUCs that a separate script measured, on the 4 × 4 blocks of benchmarks/skill.py.
EXPECTED = {
    "balakot": {"frequency_ratio": 0.789, "ensemble": 0.813},
    "vaud": {"frequency_ratio": 0.820, "ensemble": 0.874},
    "ecuador": {"frequency_ratio": 0.795, "ensemble": 0.856},
}


@pytest.mark.parametrize("area", EXPECTED)
def test_a_real_study_runs_from_files_to_maps(area, data, tmp_path):
    study = lsm.open_study(data / area / "study.toml")
    study.run("frequency_ratio").save(tmp_path)
    metrics = pd.read_csv(tmp_path / "metrics.csv").set_index(["validation", "metric"]).value
    assert metrics["spatial", "auc"] == pytest.approx(EXPECTED[area]["frequency_ratio"], abs=0.02)
    with rasterio.open(tmp_path / "maps/frequency_ratio.tif") as raster:
        scores = raster.read(1, masked=True)
        at_landslides = [value for (value,) in raster.sample(study.landslides[["x", "y"]].values)]
    assert pd.Series(at_landslides).median() > np.quantile(scores.compressed(), 0.75)


@pytest.mark.parametrize("area", EXPECTED)
def test_on_the_same_blocks_the_ensemble_scores_as_measured_elsewhere(area, data):
    study = lsm.open_study(data / area / "study.toml").changed(validation={"folds": 4})
    west, south, east, north = study.grid.bounds
    fixed = study.with_folds(
        lambda x, y: (
            (4 * (north - y) // (north - south) + 2 * (4 * (x - west) // (east - west))) % 4
        )
    )
    folds = for_each(Fit.held_out, fixed.plan("ensemble")["ensemble"].fits())
    aucs, sizes = zip(*((fold_metrics(f)["auc"], f.landslide.sum()) for f in folds), strict=True)
    assert np.average(aucs, weights=sizes) == pytest.approx(EXPECTED[area]["ensemble"], abs=0.02)
