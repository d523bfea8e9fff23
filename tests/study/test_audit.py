import datetime

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from study_files import GRID, X, write_raster, write_study, write_vectors

import lsm_core as lsm


def topics(study, model="gam", **changes):
    return {finding.topic for finding in study.run(model, **changes).audit}


def table_study(folder, **columns):
    pd.DataFrame(columns).to_csv(folder / "rows.csv", index=False)
    place = 'x = "x"\ny = "y"\n' * ("x" in columns)
    (folder / "study.toml").write_text(f'[samples]\npath = "rows.csv"\nlabel = "slid"\n{place}')
    return lsm.open_study(folder)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_sound_study_earns_no_remark():
    assert topics(lsm.open_study("simulated")) == set()


def test_a_factor_that_records_the_label(tmp_path, rng):
    slid = np.arange(200) % 2
    study = table_study(tmp_path, slid=slid, bare=rng.normal(-4 * slid), slope=rng.random(200))
    assert topics(study) == {"separation", "location"}
    assert "Bare alone nearly separates" in str(study.run("gam"))
    assert set(study.run("gam").metrics.validation) == {"random", "training"}


def test_a_model_that_remembers_neighbourhoods(tmp_path, rng):
    patch = np.repeat(np.arange(60), 10)
    x, y, first, second = rng.uniform(1000, 9000, (4, 60))[:, patch] + rng.random((4, 600))
    study = table_study(tmp_path, slid=patch % 2, x=x, y=y, first=first, second=second)
    assert topics(study, "random_forest") == {"random_gap"}


def test_non_landslides_at_the_landslides_own_places(tmp_path, rng):
    x, y = np.tile(rng.uniform(1000, 9000, (2, 100)), 2)
    slid = np.repeat([1, 0], 100)
    study = table_study(tmp_path, slid=slid, x=x, y=y, wet=rng.normal(slid))
    assert topics(study) == {"timing"}
    assert (study.folds.random[:100] == study.folds.random[100:]).all()


def test_flat_land_and_an_inventory_in_one_corner(tmp_path, rng):
    west, south, _, north = GRID.bounds
    heights = 500 + 0.5 * np.maximum(west + 450 - X, 0) + rng.random(X.shape)
    points = gpd.points_from_xy(rng.uniform(west, west + 400, 150), rng.uniform(south, north, 150))
    file = write_study(
        tmp_path,
        dem=write_raster(tmp_path / "hill.tif", heights),
        landslides={"path": write_vectors(tmp_path / "slides.gpkg", points)},
        terrain=["slope"],
    )
    assert topics(lsm.open_study(file)) == {"flat_land", "coverage"}


def test_few_landslides_and_coordinates(tmp_path):
    study = lsm.open_study(write_study(tmp_path, terrain=["elevation", "easting"]))
    assert {"few_landslides", "location"} <= topics(study)


def test_an_image_from_after_the_landslides(study):
    ndvi = study.settings.factors["ndvi"].model_dump(exclude_unset=True)
    later = study.changed(factors={"ndvi": ndvi | {"date": datetime.date(2020, 1, 1)}})
    assert topics(later) - topics(study) == {"scars"}


def test_inconsistent_judgements(study):
    names = ["slope", "soil", "ndvi"]
    circular = {"path": None, "factors": names, "matrix": [[1, 5, "1/5"], ["", 1, 5], ["", "", 1]]}
    assert "ahp" in topics(study, "ahp", ahp=circular, without=[*set(study.described) - set(names)])


def test_a_ratio_that_cannot_be_reached(tmp_path, rng):
    study = table_study(tmp_path, slid=np.arange(200) < 50, wet=rng.random(200))
    assert "ratio" not in topics(study, sampling={"ratio": 3})
    assert "a ratio of 3.00" in str(study.run("gam", sampling={"ratio": 4}).audit)


def test_near_copies_in_a_regression(tmp_path, rng):
    a, b = rng.random((2, 200))
    study = table_study(tmp_path, slid=np.arange(200) % 2, a=a, copy=a + b / 50, c=rng.random(200))
    assert "nearly repeat A, Copy (" in str(study.run("logistic").audit)
    assert "collinear" not in topics(study) | topics(study, "logistic", screening={"method": "vif"})


def test_blocks_typed_in_kilometres(study):
    assert topics(study, validation={"block_size": 5}) - topics(study) == {"location"}
