"""The baseline: the simulated county as a capable researcher would run it without lsm-core.

It uses the libraries' own calls, with lsm-core's default model settings, five spatial and five
random folds, and all cores. It draws no figures and writes no report.

    python benchmarks/plain.py COUNTY OUT
"""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ckmeans
import geopandas as gpd
import numpy as np
import pandas as pd
import rioxarray
import xarray as xr
from catboost import CatBoostClassifier
from rasterio.features import rasterize
from scipy import ndimage, signal
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from xgboost import XGBClassifier

CORES = os.cpu_count()
MODELS = ("random_forest", "xgboost", "catboost", "blend")
CLASSES = {"aspect", "stratum", "rock_type", "rock_texture", "rock_structure", "soil"}
MAP_DATE = "2016-07-04"
Columns = dict[str, np.ndarray]
Predictor = Callable[[Columns], np.ndarray]


def classifier(name: str) -> object:
    if name == "random_forest":
        return RandomForestClassifier(random_state=0)
    if name == "xgboost":
        shape = {"max_depth": 3, "learning_rate": 0.04, "colsample_bytree": 0.5, "max_bin": 32}
        return XGBClassifier(n_estimators=200, random_state=0, n_jobs=1, **shape)
    quiet = {"verbose": False, "allow_writing_files": False, "thread_count": 1, "random_state": 0}
    return CatBoostClassifier(200, 0.05, 4, border_count=32, **quiet)


def aspect_classes(degrees: np.ndarray) -> np.ndarray:
    return np.where(degrees < 0, 0, (degrees + 22.5) // 45 % 8 + 1).astype(np.uint8)


def encoder(X: Columns, y: np.ndarray) -> Callable[[Columns], np.ndarray]:
    """Smoothed target encoding of the classes. The array is laid out column by column."""
    weight = np.where(y, 1, y.sum() / (~y).sum())
    tables = {
        name: (np.bincount(X[name], weight * y, 16) + 10) / (np.bincount(X[name], weight, 16) + 20)
        for name in CLASSES & set(X)
    }
    tables = {name: table.astype(np.float32) for name, table in tables.items()}
    return lambda new: np.array([tables[n][new[n]] if n in tables else new[n] for n in X]).T


def take(X: Columns, rows: object) -> Columns:
    return {name: values[rows].ravel() for name, values in X.items()}


def fit(name: str, X: Columns, y: np.ndarray) -> tuple[Predictor, np.ndarray]:
    """A function that predicts on all cores, and the model's importances."""
    learn, combine = np.arange(len(y)), None
    if name == "blend":
        learn, combine = train_test_split(
            learn, test_size=round(0.2 * len(y)), stratify=y, random_state=0
        )
    encode, known = encoder(take(X, learn), y[learn]), y[learn]
    weight = (
        None if 2 * known.sum() == len(known) else np.where(known, 1, known.sum() / (~known).sum())
    )
    members = [
        classifier(each).fit(encode(take(X, learn)), known.astype(int), sample_weight=weight)
        for each in (MODELS[:3] if name == "blend" else [name])
    ]
    importances = np.mean(
        [m.feature_importances_ / m.feature_importances_.sum() for m in members], 0
    )
    for member in members:
        if not isinstance(member, CatBoostClassifier):  # which predicts on all cores anyway
            member.set_params(n_jobs=CORES)

    def scores(new: Columns) -> np.ndarray:
        encoded = encode(new)
        return np.column_stack([member.predict_proba(encoded)[:, 1] for member in members])

    if combine is None:
        return lambda new: scores(new)[:, 0], importances
    meta = LogisticRegression(class_weight="balanced").fit(scores(take(X, combine)), y[combine])
    return lambda new: meta.predict_proba(scores(new))[:, 1], importances


def fit_all(samples: list[tuple[Columns, np.ndarray]]) -> dict[tuple[str, int], tuple]:
    """Every model on every sample, side by side."""
    jobs = [(name, i) for i in range(len(samples)) for name in reversed(MODELS)]
    with ThreadPoolExecutor(CORES) as pool:
        return dict(
            zip(jobs, pool.map(lambda job: fit(job[0], *samples[job[1]]), jobs), strict=True)
        )


def predict_map(predict: Predictor, layers: Columns) -> np.ndarray:
    height, width = next(iter(layers.values())).shape
    strips = [predict(take(layers, slice(row, row + 400))) for row in range(0, height, 400)]
    return np.concatenate(strips).astype(np.float32).reshape(height, width)


def natural_breaks(scores: np.ndarray, count: int = 5) -> np.ndarray:
    return np.array(
        [group[-1] for group in ckmeans.ckmeans(scores.ravel().astype(float), count)[:-1]]
    )


def permutation_importance(predict: Predictor, X: Columns, y: np.ndarray) -> list[float]:
    """Two shuffles of each factor on up to 1,000 rows of each label, predicted in one call."""
    rng = np.random.default_rng(0)
    rows = np.concatenate([rng.permutation(np.flatnonzero(side))[:1000] for side in (y, ~y)])
    X, trials = take(X, rows), [None, *X, *X]
    shuffled = {
        n: np.concatenate([rng.permutation(v) if n == t else v for t in trials])
        for n, v in X.items()
    }
    base, *aucs = (
        metrics.roc_auc_score(y[rows], s) for s in predict(shuffled).reshape(len(trials), -1)
    )
    return list(base - np.reshape(aucs, (2, -1)).mean(axis=0))


def read_factors(folder: Path) -> tuple[xr.DataArray, Columns]:
    dem = rioxarray.open_rasterio(folder / "dem.tif", masked=True).squeeze().astype(np.float32)
    z, size = dem.values, 30
    east, north = ndimage.sobel(z, 1) / (8 * size), -ndimage.sobel(z, 0) / (8 * size)
    xx, yy = (ndimage.correlate1d(z, [1, -2, 1], axis) / size**2 for axis in (1, 0))
    xy = ndimage.correlate(z, [[-1, 0, 1], [0, 0, 0], [1, 0, -1]]) / (4 * size**2)
    steep = np.maximum(east**2 + north**2, 1e-12)
    layers = {
        "elevation": z,
        "slope": np.degrees(np.arctan(np.sqrt(steep))),
        "aspect": aspect_classes(np.degrees(np.arctan2(-east, -north)) % 360),
        "plan_curvature": -(xx * north**2 - 2 * xy * east * north + yy * east**2) / steep,
        "profile_curvature": -(xx * east**2 + 2 * xy * east * north + yy * north**2) / steep,
    }

    def burn(shapes: object) -> np.ndarray:
        return rasterize(shapes, z.shape, transform=dem.rio.transform(), dtype=np.uint8)

    geology, soils = (gpd.read_file(folder / f"{name}.gpkg") for name in ("geology", "soils"))
    columns = {"stratum": "stratum", "rock_type": "rock_type", "rock_texture": "texture"}
    for name, column in (columns | {"rock_structure": "structure", "soil": "soil"}).items():
        table = soils if name == "soil" else geology
        layers[name] = burn(zip(table.geometry, pd.factorize(table[column])[0] + 1, strict=True))
    lines = {
        name: burn(gpd.read_file(folder / f"{name}s.gpkg").geometry)
        for name in ("fault", "road", "river")
    }
    for name, mask in lines.items():
        layers[f"{name}_distance"] = ndimage.distance_transform_edt(mask == 0, size).astype(
            np.float32
        )
    disc = np.hypot(*np.ogrid[-67:68, -67:68]) * size <= 2000
    layers["road_density"] = signal.fftconvolve(np.float32(lines["road"]), np.float32(disc), "same")
    red, nir, layers["noise"] = (
        rioxarray.open_rasterio(folder / f"{name}.tif").values[0].astype(np.float32)
        for name in ("red", "nir", "noise")
    )
    layers["ndvi"] = (nir - red) / (nir + red - 0.4 / 0.0000275)
    return dem, layers


def read_rain(folder: Path) -> xr.DataArray:
    hourly = xr.open_dataset(folder / "rainfall.nc").tp.load() * 1000
    hourly["valid_time"] = hourly.valid_time - pd.Timedelta(hours=1)
    daily = hourly.coarsen(valid_time=24, coord_func="min").sum()
    return daily.rolling(valid_time=10).sum().rio.write_crs(4326)


def run(folder: Path, out: Path) -> None:
    (dem, layers), rain, rng = read_factors(folder), read_rain(folder), np.random.default_rng(0)
    table = pd.read_csv(folder / "landslides.csv", parse_dates=["date"])
    points = gpd.GeoSeries.from_xy(table.lon, table.lat, crs=4326).to_crs(dem.rio.crs)
    column, row = np.array(~dem.rio.transform() * (points.x.values, points.y.values)).astype(int)
    area = np.divmod(rng.choice(dem.size, 50_000, replace=False), dem.shape[1])
    cells = np.r_[row, area[0]], np.r_[column, area[1]]
    y, X = np.arange(len(cells[0])) < len(table), take(layers, cells)
    places = gpd.GeoSeries.from_xy(dem.x[cells[1]], dem.y[cells[0]], crs=dem.rio.crs).to_crs(4326)
    dates = np.r_[table.date.values, rng.choice(table.date.values, 50_000)]
    by_storm = rain.sel(valid_time=np.unique(dates))
    at = {"longitude": ("row", places.x), "latitude": ("row", places.y)}
    day = xr.DataArray(dates, dims="row")
    X["rainfall"] = np.float32(
        by_storm.interp({k: xr.Variable(*v) for k, v in at.items()}).sel(valid_time=day)
    )
    layers["rainfall"] = rain.sel(valid_time=MAP_DATE).rio.reproject_match(dem, resampling=1).values
    block = cells[0] * 5 // dem.shape[0] + 2 * (cells[1] * 5 // dem.shape[1])
    folds = {"spatial": block % 5, "random": rng.integers(5, size=len(y))}
    tests = [(name, fold == k) for name, fold in folds.items() for k in range(5)]
    samples = []
    for train in [*(~test for _, test in tests), np.ones(len(y), bool)]:
        others = rng.permutation(np.flatnonzero(train & ~y))[: (train & y).sum()]
        rows = np.r_[np.flatnonzero(train & y), others]
        samples.append((take(X, rows), y[rows]))
    fitted, scores, zones, importances = fit_all(samples), [], [], {}
    for name in MODELS:
        for i, (validation, test) in enumerate(tests):
            found = fitted[name, i][0](take(X, test))
            scores.append((name, validation, metrics.roc_auc_score(y[test], found)))
            if validation == "spatial":
                importances[name, i] = permutation_importance(
                    fitted[name, i][0], take(X, test), y[test]
                )
        surface = predict_map(fitted[name, len(tests)][0], layers)
        zoned = (np.digitize(surface, natural_breaks(surface), right=True) + 1).astype(np.uint8)
        counts = (
            np.bincount(zoned.ravel(), minlength=6),
            np.bincount(zoned[row, column], minlength=6),
        )
        zones += [(name, zone, counts[0][zone] * 0.0009, counts[1][zone]) for zone in range(1, 6)]
        for kind, values in (("maps", surface), ("zones", zoned)):
            (out / kind).mkdir(parents=True, exist_ok=True)
            raster = xr.DataArray(values, dem.coords, dem.dims)
            packing = {"compress": "deflate", "level": 1, "num_threads": CORES}
            shape = (
                {"predictor": "yes", "resampling": "average"}
                if kind == "maps"
                else {"resampling": "nearest"}
            )
            raster.rio.to_raster(out / kind / f"{name}.tif", driver="COG", **packing, **shape)
    classes = []
    for name, values in layers.items():
        if name not in CLASSES:  # exact breaks of every factor would take a minute more
            values = np.digitize(values, natural_breaks(X[name], 6), right=True)
        counts = (
            np.bincount(values.ravel(), minlength=16),
            np.bincount(values[row, column], minlength=16),
        )
        classes += [
            (name, i, counts[0][i] * 0.0009, counts[1][i]) for i in np.flatnonzero(counts[0])
        ]
    pd.DataFrame(scores, columns=["model", "validation", "auc"]).to_csv(out / "metrics.csv")
    pd.DataFrame(importances, list(X)).to_csv(out / "importance.csv")
    pd.DataFrame(zones).to_csv(out / "zones.csv")
    pd.DataFrame(classes).to_csv(out / "classes.csv")


if __name__ == "__main__":
    run(*map(Path, sys.argv[1:]))
