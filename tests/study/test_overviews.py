"""The small views of a study that the notebooks lean on."""

import numpy as np
import pytest
import shapely
from sklearn.metrics import roc_auc_score
from study_files import NORTH, SOUTH, WEST, write_study, write_vectors

import lsm_core as lsm
from lsm_core.examples.simulated import DRIVERS


def test_the_factor_table_has_factors_that_are_off_too(study):
    table = study.changed(without=["slope"]).factor_table
    assert list(table.index) == list(study.described)
    assert list(table.loc["slope", ["kind", "units", "group"]]) == ["continuous", "°", "terrain"]


def test_ranking_puts_a_cause_above_noise_and_keeps_to_kinds(study):
    ranked = study.ranked()
    assert ranked[0] in DRIVERS
    assert ranked.index("slope") < ranked.index("noise")
    assert study.ranked("circular") == ["aspect"]
    assert study.changed(without=["aspect"]).ranked("circular") == []


def test_the_surveyed_area_is_the_part_that_was_searched(tmp_path):
    study = lsm.open_study(write_study(tmp_path, terrain=["elevation"]))
    assert study.surveyed_km2 == pytest.approx(1.5 * 1.2)
    part = write_vectors(tmp_path / "part.gpkg", [shapely.box(WEST, SOUTH, WEST + 1200, NORTH)])
    partly = study.changed(landslides={"surveyed": tmp_path / part})
    assert partly.surveyed_km2 == pytest.approx(1.2 * 1.2)


def test_judgements_are_the_study_files_or_none(study):
    assert study.changed(ahp=None).judgements is None
    matrix = {"path": None, "factors": ["slope", "soil"], "matrix": [[1, 3], ["1/3", 1]]}
    assert list(study.changed(ahp=matrix).judgements.weights) == pytest.approx([0.75, 0.25])


def test_skill_on_slopes_scores_only_the_steep_held_out_rows(study):
    model, expected = study.plan(["logistic"])["logistic"], []
    for fit in model.fits():
        rows = fit.test_sample()
        steep = rows.where(rows.X.slope.to_numpy() >= 15)
        expected.append(roc_auc_score(steep.y, fit.model.susceptibility(steep.X)))
    assert model.skill_on_slopes(15).auc == pytest.approx(np.mean(expected))
    assert lsm.difference(model.skill_on_slopes(0), model.skill()).high == 0


def test_skill_on_slopes_needs_a_slope(tmp_path):
    study = lsm.open_study(write_study(tmp_path, terrain=["elevation"]))
    with pytest.raises(lsm.InputError, match="slope"):
        study.plan(["logistic"])["logistic"].skill_on_slopes(5)
