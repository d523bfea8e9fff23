"""A simulated county, with landslides drawn from a susceptibility that is known.

The truth was set once, to have an AUC like those of real areas. Never adjust it to suit a model.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import rasterio
from numpy.random import Generator
from pyproj import Transformer
from rasterio.features import rasterize
from scipy.special import expit

from lsm_core.errors import InputError
from lsm_core.examples import features, landscape, weather, write_study_file
from lsm_core.factors import surface
from lsm_core.factors.proximity import distance_to
from lsm_core.factors.rainfall import RainSeries, rainfall_factor
from lsm_core.grid import WHOLE, Grid
from lsm_core.io.vectors import Vectors
from lsm_core.settings.sources import Rainfall, Source

DRIVERS = ("slope", "rock_type", "road_distance", "ndvi", "rainfall")
"""The factors that the truth depends on. Others can at most stand in for these."""
COLLINEAR = ("rock_texture", "rock_structure")
WEAK_ROCKS = ("shale", "mudstone")
MAP_DATE = max(weather.STORMS, key=weather.STORMS.__getitem__)
FEWEST_CELLS, MOST_CELLS = 20_000, 100_000_000

_AHP_RANKS = {
    "slope": 7,
    "rainfall": 6,
    "rock_type": 5,
    **dict.fromkeys(("road_distance", "ndvi"), 4),
    **dict.fromkeys(("elevation", "stratum", "fault_distance", "river_distance"), 3),
    **dict.fromkeys(("aspect", "plan_curvature", "profile_curvature", "soil", "road_density"), 2),
    **dict.fromkeys((*COLLINEAR, "noise"), 1),
}


def ground_log_odds(
    slope: np.ndarray, weak: np.ndarray, to_road: np.ndarray, ndvi: np.ndarray
) -> np.ndarray:
    """The part of the truth that does not change. Steep and weak is worse than their sum."""
    steep = expit((slope - 20) / 4)
    return -8.5 + 3.2 * steep + weak * (0.8 + 1.4 * steep) + 2.8 * np.exp(-to_road / 200) - 6 * ndvi


def susceptibility(ground: np.ndarray, rain: np.ndarray) -> np.ndarray:
    """The truth, from 0 to 1, under a 10-day total in mm."""
    return expit(ground + 0.016 * rain)


@dataclass(frozen=True)
class Truth:
    """A simulated county's true susceptibility, from which any number of landslides can come."""

    grid: Grid
    ground: np.ndarray
    rain: RainSeries

    def at(self, x: np.ndarray, y: np.ndarray, dates: Any) -> np.ndarray:
        """The truth at points in the grid's CRS, each on its own date or all on one."""
        ground = self.ground.ravel()[self.grid.cells_at(x, y)]
        return susceptibility(ground, self.rain.at(x, y, dates))

    def on(self, date: Any) -> np.ndarray:
        """The truth in every cell."""
        blocks = self.grid.blocks()
        return np.vstack([susceptibility(self.ground[b], self.rain.on(date, b)) for b in blocks])

    def draw(
        self, count: int, seed: int | Generator, storms: Mapping[str, float] = weather.STORMS
    ) -> pd.DataFrame:
        """Fresh landslides, as x, y and date. Each storm sets off its share of them.

        A cell's chance is proportional to the truth on that day, and no cell fails twice.
        """
        _check_count(count, self.grid.size)
        random = np.random.default_rng(seed)
        ends = np.round(count * np.cumsum(list(storms.values()))).astype(int)
        cells = np.empty(0, int)
        for date, end in zip(storms, ends, strict=True):
            while len(cells) < end:
                cells = pd.unique(np.append(cells, self._failures(random, date)))[:end]
        x, y = self._centres(cells) + random.uniform(-0.4, 0.4, (2, count)) * self.grid.resolution
        dates = pd.to_datetime(list(storms)).repeat(np.diff(ends, prepend=0))
        return pd.DataFrame({"x": x, "y": y, "date": dates})

    def _failures(self, random: Generator, date: str) -> np.ndarray:
        """Rejection sampling, which needs no pass over the whole grid."""
        cells = random.integers(self.grid.size, size=50_000)
        x, y = self._centres(cells)
        return cells[random.random(len(cells)) < self.at(x, y, date)]

    def _centres(self, cells: np.ndarray) -> np.ndarray:
        return np.array(self.grid.centres(*np.divmod(cells, self.grid.shape[1])))


def simulate(folder: Path, cells: int = 1_000_000, seed: int = 0, landslides: int = 550) -> Truth:
    """Write a county of about ``cells`` cells of 30 m, with its study.toml, over any old one.

    The number of landslides changes nothing else.
    """
    grid = _grid(cells)
    _check_count(landslides, grid.size)
    folder.mkdir(parents=True, exist_ok=True)
    land, sky, first, later, noise = np.random.default_rng(seed).spawn(5)
    truth = Truth(grid, _write_ground(folder, land, grid), _write_rain(folder, sky, grid))
    _write_raster(folder / "truth.tif", truth.on(MAP_DATE), grid)
    _write_raster(folder / "noise.tif", noise.integers(1, 201, grid.shape, np.uint8), grid)
    _write_landslides(folder / "landslides.csv", truth.draw(landslides, first), grid)
    independent = truth.draw(max(1, landslides * 3 // 11), later, {weather.LATER_STORM: 1})
    _write_landslides(folder / "later_landslides.csv", independent, grid)
    _ahp_matrix().to_csv(folder / "ahp.csv", index_label="factor")
    write_study_file("simulated", folder)
    return truth


def _grid(cells: int) -> Grid:
    if not FEWEST_CELLS <= cells <= MOST_CELLS:
        raise InputError(
            f"the simulated county can have from {FEWEST_CELLS:,} to {MOST_CELLS:,} cells, "
            f"not {cells:,}."
        )
    rows = round((0.8 * cells) ** 0.5)
    return Grid("EPSG:32649", 480_000.0, 3_150_000.0, 30.0, (rows, round(cells / rows)))


def _check_count(landslides: int, cells: int) -> None:
    if not 1 <= landslides <= cells // 20:
        raise InputError(
            f"a county of {cells:,} cells holds from 1 to {cells // 20:,} landslides, "
            f"not {landslides:,}."
        )


def _write_ground(folder: Path, random: Generator, grid: Grid) -> np.ndarray:
    """Write the DEM, the maps and the image, and return the log-odds that they give."""
    heights = landscape.terrain(random, grid)
    _write_raster(folder / "dem.tif", heights, grid)
    maps = {
        "rivers": features.rivers(heights, grid),
        "roads": features.roads(random, heights, grid),
        "faults": features.faults(random, grid),
        "geology": features.geology(random, grid),
        "soils": features.soils(random, heights, grid),
    }
    for name, shapes in maps.items():
        _write_vector(folder / f"{name}.gpkg", shapes)
    dem: Any = heights  # indexed as a cached layer is
    slope = np.vstack([surface.evaluate(surface.slope, dem, grid, b) for b in grid.blocks()])
    roads = Source(path=folder / "roads.gpkg")
    to_road = distance_to(Vectors(roads.path, roads, grid))[WHOLE]
    ndvi = features.vegetation(random, slope, to_road)
    _write_bands(folder, ndvi, grid)
    weak_units = maps["geology"].geometry[maps["geology"]["rock_type"].isin(WEAK_ROCKS)]
    weak = rasterize(weak_units, grid.shape, transform=grid.transform, dtype="uint8") > 0
    return ground_log_odds(slope, weak, to_road, ndvi)


def _write_bands(folder: Path, ndvi: np.ndarray, grid: Grid) -> None:
    """Red and near-infrared reflectance with this NDVI, scaled as in Landsat Collection 2."""
    for name, sign in (("red", -1), ("nir", 1)):
        reflectance = 0.18 * (1 + sign * ndvi)
        numbers = np.round((reflectance + 0.2) / 0.0000275).astype(np.uint16)
        _write_raster(folder / f"{name}.tif", numbers, grid)


def _write_rain(folder: Path, random: Generator, grid: Grid) -> RainSeries:
    path = folder / "rainfall.nc"
    packing = {"tp": {"zlib": True, "complevel": 1, "least_significant_digit": 6}}
    weather.hourly_rain(random, grid).to_netcdf(path, engine="netcdf4", encoding=packing)
    _, series = rainfall_factor(
        "rainfall", Rainfall(rainfall=(path,), product="era5", days=10), grid
    )
    assert isinstance(series, RainSeries)
    return series


def _write_raster(path: Path, values: np.ndarray, grid: Grid) -> None:
    height, width = grid.shape
    layout = {"tiled": True, "compress": "deflate", "zlevel": 1}
    with rasterio.open(
        path, "w", "GTiff", width, height, 1, grid.crs, grid.transform, values.dtype, **layout
    ) as raster:
        raster.write(values, 1)
        raster.update_tags(TIFFTAG_IMAGEDESCRIPTION="Simulated data")


def _write_vector(path: Path, shapes: gpd.GeoDataFrame) -> None:
    """With a fixed time stamp, so that writing the example again gives the same bytes."""
    path.unlink(missing_ok=True)
    pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": "2017-01-01T00:00:00.000Z"})
    try:
        shapes.to_file(path, layer_options={"DESCRIPTION": "Simulated data"})
    finally:
        pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": None})


def _write_landslides(path: Path, landslides: pd.DataFrame, grid: Grid) -> None:
    to_degrees = Transformer.from_crs(grid.crs, 4326, always_xy=True)
    lon, lat = to_degrees.transform(landslides["x"].to_numpy(), landslides["y"].to_numpy())
    table = pd.DataFrame({"lon": lon, "lat": lat, "date": landslides["date"]})
    table.to_csv(path, index=False, float_format="%.6f")


def _ahp_matrix() -> pd.DataFrame:
    """An illustration: a factor that stands n ranks above another is judged n + 1 times it."""

    def judgement(lead: int) -> str:
        return str(1 + lead) if lead >= 0 else f"1/{1 - lead}"

    ranks = pd.Series(_AHP_RANKS)
    return pd.DataFrame({name: rank - ranks for name, rank in ranks.items()}).T.map(judgement)
