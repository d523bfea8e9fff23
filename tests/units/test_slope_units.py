import geopandas as gpd
import numpy as np
import pytest
import shapely
from study_files import GRID, X, Y, write_raster, write_study, write_vectors

import lsm_core as lsm
from lsm_core.study.saving import unit_table


def test_a_unit_is_summarised_by_the_factors_kind(tmp_path):
    west, south, east, north = GRID.bounds
    column = np.indices(GRID.shape)[1]
    layers = {
        "depth": ("continuous", np.where(column == 0, np.nan, column)),
        "rock": ("categorical", np.choose(column % 5, [9, 9, 9, 1, 2]) + (column >= 10)),
        "dip": ("circular", np.where(column % 2, 350.0, 20.0)),
        "patchy": ("continuous", np.where(column < 6, np.nan, column)),
    }
    factors = {
        name: {"raster": write_raster(tmp_path / f"{name}.tif", values.astype("f4")), "kind": kind}
        for name, (kind, values) in layers.items()
    }
    boxes = [
        shapely.box(west, south, west + 300, north),
        shapely.box(west + 300, south, east, north),
    ]
    unit = {"polygons": write_vectors(tmp_path / "units.gpkg", boxes)}
    units = lsm.open_study(write_study(tmp_path, factors=factors, unit=unit)).units
    both = units.holding(np.array([0, 49]))
    found = np.array([units.values(name, both) for name in layers])
    expected = [[5, 29.5], [9, 10], [5, 5], [np.nan, 29.5]]
    assert found == pytest.approx(np.array(expected), abs=1e-3, nan_ok=True)
    assert units.area_km2()[both] == pytest.approx([0.36, 1.44])
    assert np.ravel(units.centres(both[:1])) == pytest.approx([X[:, :10].mean(), Y.mean()])


@pytest.fixture(scope="module")
def result(study):
    unit = {"kind": "slope_unit", "smoothing": 30, "min_area_km2": 0.005}
    return study.run(["gam", "frequency_ratio"], unit=unit)


def test_the_table_of_units_is_the_map(result, tmp_path):
    unit_table(result).to_file(tmp_path / "units.gpkg")
    table, model = gpd.read_file(tmp_path / "units.gpkg"), result["gam"]
    inside = table.representative_point()
    on_map = model.susceptibility.values.ravel()[result.study.grid.cells_at(inside.x, inside.y)]
    assert table.gam_score.values == pytest.approx(on_map)
    assert model.model.susceptibility(table) == pytest.approx(on_map)
    by_zone = table.geometry.area.groupby(table.gam_zone).sum() / 1e6
    assert model.zone_table.query("counted == 'training'").area_km2.values == pytest.approx(by_zone)


def test_the_auc_weighs_units_by_their_area(result):
    from sklearn.metrics import roc_auc_score

    study = result.study.changed(without=["rainfall"])
    model = study.plan("gam")["gam"]
    cells = model.susceptibility.values.ravel()
    scores = np.r_[cells[study.landslides.cell], cells]
    expected = roc_auc_score(np.arange(len(scores)) < len(study.landslides), scores)
    assert model.skill("training").auc == pytest.approx(expected, abs=0.003)


def test_a_unit_is_on_one_side_and_has_one_label(result):
    rows, fit = result.study.rows, result["gam"].fits("random")[0]
    sample = fit.sample
    assert not set(rows.unit[sample.index]) & set(rows.unit[fit.held_out().index])
    assert not set(rows.unit[sample.index[sample.y]]) & set(rows.unit[sample.index[~sample.y]])
