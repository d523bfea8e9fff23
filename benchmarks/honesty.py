"""Whether intervals and importances can be believed, on simulated counties whose truth is known.

A model's true AUC is its score on 4,000 fresh landslides from the truth, fold by fold, against
the same held-out areas. Each county has its own terrain, weather and 550 landslides.

    python benchmarks/honesty.py [COUNTIES]
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

import lsm_core as lsm
from lsm_core.examples.simulated import DRIVERS, simulate
from lsm_core.models.permutation import auc

CELLS = 250_000


def true_auc(model: lsm.ModelResult, fresh: pd.DataFrame) -> float:
    study, rows = model.study, model.study.rows
    x, y, dates = fresh.x.to_numpy(), fresh.y.to_numpy(), fresh.date.to_numpy()
    cells = study.grid.cells_at(x, y)
    X = pd.DataFrame({name: layer.at(cells) for name, layer in study.inputs.layers.items()})
    rain = study.inputs.series["rainfall"]
    X["rainfall"] = rain.at(x, y, dates)
    fold = study.folds.spatial[KDTree(rows.xy).query(np.c_[x, y])[1]]
    aucs = []
    for k, fit in enumerate(model.fits("spatial")):
        area = np.flatnonzero(rows.area & (study.folds.spatial == k))
        lent = np.random.default_rng(k).choice(dates[fold == k], len(area))
        background = fit.model.susceptibility(rows.table(area, study.names, lent))
        aucs.append(auc(fit.model.susceptibility(X[fold == k]), background))
    return float(np.mean(aucs))


def trial(seed: int) -> dict[str, float]:
    with TemporaryDirectory() as folder:
        os.environ["LSM_CACHE_DIR"] = str(Path(folder, "cache"))
        fresh = simulate(Path(folder), CELLS, seed).draw(4000, seed + 1000)
        result = lsm.open_study(folder).plan(["ensemble", "frequency_ratio"], seed=seed)
        ensemble, index = (true_auc(model, fresh) for model in result.values())
        low, high = result["ensemble"].skill().interval
        index_low, index_high = result["frequency_ratio"].skill().interval
        gain = result.compare("ensemble", "frequency_ratio")
        shuffled, own = (
            result["ensemble"].permutation_importance,
            result["ensemble"].model.importances_,
        )
        return {
            "the ensemble's interval holds its true AUC": low <= ensemble <= high,
            "frequency ratio's interval holds its true AUC": index_low <= index <= index_high,
            "the interval of their difference holds the true one": gain.low
            <= ensemble - index
            <= gain.high,
            "every driver is above noise, by permutation": shuffled[list(DRIVERS)].min()
            > shuffled["noise"],
            "every driver is above noise, by the model's own": own[list(DRIVERS)].min()
            > own["noise"],
            "width of the ensemble's interval": high - low,
            "the ensemble's AUC less its true AUC": result["ensemble"].skill().auc - ensemble,
        }


if __name__ == "__main__":
    counties = int(sys.argv[1]) if sys.argv[1:] else 100
    print(f"Means over {counties} simulated counties of {CELLS:,} cells")
    print(pd.DataFrame(map(trial, range(counties))).mean().round(3).to_string())
