"""Two simulated years of hourly rain, laid out as an ERA5 download is."""

from __future__ import annotations

import numpy as np
import pandas as pd
import xarray as xr
from numpy.random import Generator
from pyproj import Transformer

from lsm_core.examples.landscape import smooth_noise
from lsm_core.grid import Grid

STORMS = {"2015-06-21": 0.15, "2015-08-16": 0.2, "2016-05-09": 0.25, "2016-07-04": 0.4}
"""The day on which each storm sets off landslides, and its share of them."""
LATER_STORM = "2016-09-28"
STORM_MM = (35, 30, 15, 5, 0, 5, 15, 20, 35, 70)
"""The typical rain on each of a storm's ten days."""
DAYS = pd.date_range("2015-01-01", "2016-12-31")


def hourly_rain(random: Generator, grid: Grid) -> xr.Dataset:
    """Wet and dry spells, wetter in summer, and storms that each fall hardest somewhere else.

    The cells are a twelfth of the county's width, whatever its size, so that rain varies in it.
    """
    to_degrees = Transformer.from_crs(grid.crs, 4326, always_xy=True)
    west, south, east, north = to_degrees.transform_bounds(*grid.bounds)
    step = round((east - west) / 12, 4)
    longitude = np.arange(round(west, 3) - step, east + step, step)
    latitude = np.arange(round(north, 3) + step, south - step, -step)
    daily = _daily_rain(random, (len(latitude), len(longitude)))
    showers = random.dirichlet(np.full(24, 0.25), len(DAYS))
    metres = (daily[:, None] * showers[:, :, None, None] / 1000).astype(np.float32)
    hours = pd.date_range(DAYS[0], periods=24 * len(DAYS) + 1, freq="h")[1:]
    axes = {"valid_time": hours, "latitude": latitude, "longitude": longitude}
    about = {"units": "m", "long_name": "Total precipitation"}
    rain = (tuple(axes), metres.reshape(len(hours), *daily.shape[1:]), about)
    return xr.Dataset({"tp": rain}, axes, {"title": "Simulated rainfall, in the layout of ERA5"})


def _daily_rain(random: Generator, shape: tuple[int, int]) -> np.ndarray:
    spells = smooth_noise(random, (1, len(DAYS)), 6)[0]
    season = 1 + 0.5 * np.cos(2 * np.pi * (DAYS.day_of_year.to_numpy() - 165) / 365)
    daily = np.zeros((len(DAYS), *shape))
    for day in np.flatnonzero(spells > 0.4):
        daily[day] = random.gamma(2, 3.5) * season[day] * _pattern(random, shape, 0.3)
    for storm in [*STORMS, LATER_STORM]:
        peak = DAYS.get_loc(storm)
        daily[peak - 9 : peak + 1] = np.multiply.outer(STORM_MM, _pattern(random, shape, 0.25))
    return daily


def _pattern(random: Generator, shape: tuple[int, int], spread: float) -> np.ndarray:
    return np.exp(spread * smooth_noise(random, shape, 5))
