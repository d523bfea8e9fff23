"""Time each feature of the API once, in the order in which a user would meet it.

Factors are derived anew. Each step reuses what earlier ones have computed, as it does for users.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from unittest.mock import patch

import lsm_core as lsm
from lsm_core.screening.methods import SCREENING


def measure(study_file: Path) -> dict[str, float]:
    times = {}

    def timed(name, job):
        start, value = perf_counter(), job()
        times[name] = perf_counter() - start
        return value

    with TemporaryDirectory() as scratch, patch.dict(os.environ, LSM_CACHE_DIR=scratch):
        timed("Open, deriving the factors", lambda: lsm.open_study(study_file))
        study = timed("Open again", lambda: lsm.open_study(study_file))
        timed("Four screening methods", lambda: [study.screen(method) for method in SCREENING])
        timed("Class table", lambda: study.classes)
        timed("Validate frequency ratio", lambda: study.run("frequency_ratio"))
        result = timed("Validate the ensemble", lambda: study.run("ensemble"))
        model, view = result["ensemble"], study.grid.view()
        switched = study.plan("ensemble", without=study.names[-1:])["ensemble"].preview
        timed("Preview of a toggle", lambda: (switched.skill, switched.scores(view)))
        timed("Map and zone table", lambda: model.zone_table)
        timed("Permutation importance", lambda: model.permutation_importance)
        timed("SHAP summary", model.explain)
        timed(
            "SHAP of one place", lambda: model.explain_place(*study.landslides[["x", "y"]].iloc[0])
        )
        timed("Leading factor, 10,000 cells", model.leading_factor)
        timed("Spread, in view", lambda: model.spread(view))
        timed("Applicability, in view", lambda: model.applicability(view))
        timed("Save, with the report", lambda: result.save(Path(scratch, "results")))
        timed("Write the factors", lambda: lsm.save_factors(study, Path(scratch, "factors")))
        timed("Draw slope units", lambda: study.changed(unit={"kind": "slope_unit"}).units)
    return times


if __name__ == "__main__":
    for name, seconds in measure(Path(sys.argv[1])).items():
        print(f"{name:32}{seconds:8.2f}")
