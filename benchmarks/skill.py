"""Map skill on three real areas, by a fixed protocol that the product's own folds do not touch.

The area's bounding box is cut into 4 × 4 blocks, and block (row, column) belongs to fold
(row + 2 × column) mod 4. A model learns from three folds. The fourth's landslides are scored
against its whole area, and folds are weighted by their landslides. Figures are means of two seeds.

    LSM_DATA_DIR=data python benchmarks/skill.py
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBClassifier

import lsm_core as lsm
from lsm_core.models.combined import Blend
from lsm_core.models.learner import Learner
from lsm_core.study.fit import Fit
from lsm_core.validation.skill import fold_metrics
from lsm_core.work import for_each

AREAS = ("balakot", "vaud", "ecuador")
SEEDS = (0, 1)
MODELS = ("ensemble", "blend", "random_forest", "xgboost", "catboost", "gam", "logistic")
PAPERS_TERRAIN = (
    *("elevation", "slope", "aspect", "plan_curvature", "profile_curvature"),
    *("twi", "relief", "stream_distance"),
)


def papers_blend() -> Blend:
    """Yiyang's blend as published: every library at its own defaults."""
    quiet = {"verbose": False, "allow_writing_files": False, "thread_count": 1, "random_state": 0}
    members = RandomForestClassifier(), XGBClassifier(n_jobs=1), CatBoostClassifier(**quiet)
    return Blend(tuple(Learner(member, None) for member in members))


def with_fixed_folds(study: lsm.Study) -> lsm.Study:
    west, south, east, north = study.grid.bounds

    def fold_at(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (4 * (north - y) // (north - south) + 2 * (4 * (x - west) // (east - west))) % 4

    return study.changed(validation={"folds": 4}).with_folds(fold_at)


def score(study: lsm.Study, model: object) -> pd.Series:
    plans = (with_fixed_folds(study).plan({"model": model}, seed=seed) for seed in SEEDS)
    folds = for_each(Fit.held_out, [fit for plan in plans for fit in plan["model"].fits()])
    landslides = np.array([fold.landslide.sum() for fold in folds])
    return landslides / landslides.sum() @ pd.DataFrame(map(fold_metrics, folds))[["auc", "a80"]]


def main() -> None:
    data, table = Path(os.environ["LSM_DATA_DIR"]), {}
    for area in AREAS:
        study = lsm.open_study(data / area / "study.toml")
        papers = study.changed(terrain=PAPERS_TERRAIN)
        rows = {name: score(study, name) for name in (*MODELS, "frequency_ratio")}
        rows["blend, as published"] = score(papers, papers_blend())
        table[area] = pd.DataFrame(rows).T
    table["mean"] = sum(table.values()) / len(AREAS)
    print(pd.concat(table, axis=1).round(3).to_string())


if __name__ == "__main__":
    main()
