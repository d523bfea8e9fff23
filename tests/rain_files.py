"""Small rainfall files of each product, and grids to read them on."""

import numpy as np
import pandas as pd
import xarray as xr

from lsm_core.grid import Grid
from lsm_core.settings.sources import Rainfall

LATITUDES, LONGITUDES = (28.5, 28.25, 28.0), (111.75, 112.0, 112.25, 112.5)


def grid_at(latitude=28.25, longitude=112.0, cells=3, resolution=30):
    """A grid whose middle cell, at x = y = 0, lies on this place."""
    crs = f"+proj=tmerc +lat_0={latitude} +lon_0={longitude} +datum=WGS84"
    half = cells * resolution / 2
    return Grid(crs, -half, half, resolution, (cells, cells))


def rain(values, start="2020-01-01", step="D", units="mm/day", lat=LATITUDES, lon=LONGITUDES):
    """A dataset from one value a step, or one map a step."""
    values = np.asarray(values, float)
    values = values[:, None, None] if values.ndim == 1 else values
    maps = np.broadcast_to(values, (len(values), len(lat), len(lon))).copy()
    times = pd.date_range(start, periods=len(values), freq=step)
    axes = {"time": times, "latitude": list(lat), "longitude": list(lon)}
    return xr.Dataset({"tp": (tuple(axes), maps, {"units": units})}, axes)


def hourly(millimetres, start="2020-01-01 01:00"):
    return rain(np.asarray(millimetres) / 1000, start, "h", "m")


def saved(folder, *datasets, product="daily", **keys):
    """The study file's entry for these datasets, each in a file."""
    paths = [folder / f"rain{number}.nc" for number in range(len(datasets))]
    for path, dataset in zip(paths, datasets, strict=True):
        dataset.to_netcdf(path)
    return Rainfall(rainfall=paths, product=product, **keys)
