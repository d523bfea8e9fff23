"""Whether intervals and importances can be believed, on simulated counties whose truth is known.

Each county has its own terrain, weather and 550 landslides. A model's true AUC in one county is
its score on 4,000 fresh landslides, fold by fold, against the same held-out areas. Its true AUC in
country of that kind is the mean of those over all counties, which is what redrawing blocks aims at.

    python benchmarks/honesty.py [COUNTIES]
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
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


def trial(seed: int) -> pd.DataFrame:
    with TemporaryDirectory() as folder:
        os.environ["LSM_CACHE_DIR"] = str(Path(folder, "cache"))
        fresh = simulate(Path(folder), CELLS, seed).draw(4000, seed + 1000)
        result = lsm.open_study(folder).plan(["ensemble", "frequency_ratio"], seed=seed)
        rows = {}
        for name, model in result.items():
            ranked = model.permutation_importance, model.model.importances_
            above = [float(each[list(DRIVERS)].min() > each["noise"]) for each in ranked]
            rows[name] = *model.skill().interval, true_auc(model, fresh), *above
        gain = result.compare(*result)
        true_gain = rows["ensemble"][2] - rows["frequency_ratio"][2]
        rows["their difference"] = gain.low, gain.high, true_gain, np.nan, np.nan
    return pd.DataFrame(rows, ["low", "high", "true", "permutation", "own"]).T


def summary(trials: pd.DataFrame) -> pd.DataFrame:
    kind = trials.groupby(level=0).true.transform("mean")
    found = {
        "interval holds the true AUC of such country": (trials.low <= kind) & (kind <= trials.high),
        "interval holds the county's own true AUC": trials.true.between(trials.low, trials.high),
        "width of the interval": trials.high - trials.low,
        "every driver above noise, by permutation": trials.permutation,
        "every driver above noise, by the model's own": trials.own,
    }
    return pd.DataFrame(found).groupby(level=0).mean().T.round(3)


if __name__ == "__main__":
    counties = int(sys.argv[1]) if sys.argv[1:] else 60
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        print(f"Means over {counties} simulated counties of {CELLS:,} cells")
        print(summary(pd.concat(pool.map(trial, range(counties)))).to_string())
