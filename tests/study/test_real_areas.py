import pandas as pd
import pytest
import rasterio

import lsm_core as lsm

# Spatial AUCs that a separate script measured, on other blocks, with scikit-learn alone.
EXPECTED = {
    "balakot": {"frequency_ratio": 0.789, "ensemble": 0.813},
    "vaud": {"frequency_ratio": 0.820, "ensemble": 0.874},
    "ecuador": {"frequency_ratio": 0.795, "ensemble": 0.856},
}


@pytest.mark.parametrize("area", EXPECTED)
def test_a_real_study_runs_from_files_to_maps(area, data, tmp_path):
    study = lsm.open_study(data / area / "study.toml")
    study.run(list(EXPECTED[area])).save(tmp_path, report=False)
    metrics = pd.read_csv(tmp_path / "metrics.csv").query(
        "metric == 'auc' and validation == 'spatial'"
    )
    assert dict(zip(metrics.model, metrics.value, strict=True)) == pytest.approx(
        EXPECTED[area], abs=0.025
    )
    with rasterio.open(tmp_path / "maps/ensemble.tif") as raster:
        scores = raster.read(1, masked=True)
        at_landslides = [value for (value,) in raster.sample(study.landslides[["x", "y"]].values)]
    assert pd.Series(at_landslides).median() > scores.mean() + 0.25
