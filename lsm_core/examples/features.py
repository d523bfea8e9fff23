"""What a simulated county's maps show: rivers, roads, faults, rocks, soils and vegetation."""

from __future__ import annotations

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.random import Generator
from scipy import ndimage
from skimage.graph import MCP_Geometric

from lsm_core.examples.landscape import drainage, resized, smooth_noise
from lsm_core.grid import Grid

STRATA = ("Sinian", "Cambrian", "Ordovician", "Silurian", "Devonian", "Permian", "Cretaceous")
ROCKS = ("granite", "slate", "sandstone", "shale", "limestone", "mudstone")
STRUCTURE_OF_TEXTURE = {
    "coarse": "massive",
    "medium": "thick-bedded",
    "fine": "thin-bedded",
    "very fine": "laminated",
}
SOILS = ("paddy soil", "purple soil", "red soil", "yellow soil", "yellow-brown soil")
STRIKE = np.exp(1j * np.radians(50))
"""The folds run north-east. Places are complex numbers here, so a product turns them."""


def rivers(heights: np.ndarray, grid: Grid) -> gpd.GeoDataFrame:
    """The channels that drain 3,000 cells or more, or a fortieth of a small county."""
    flow = drainage(heights)
    channel = np.flatnonzero(flow.cells >= min(3000, grid.size / 40))
    heads = np.setdiff1d(channel, flow.below[channel])
    return _lines(_trace(heads, flow.below, np.zeros(grid.size, bool)), grid, grid.shape)


def roads(random: Generator, heights: np.ndarray, grid: Grid) -> gpd.GeoDataFrame:
    """The easiest ways from towns to the county seat, then from villages and farms to those."""
    step = max(2, min(grid.shape) // 500)
    coarse = resized(heights, (grid.shape[0] // step, grid.shape[1] // step))
    gradient = np.hypot(*np.gradient(coarse, step * grid.resolution))
    effort = (1 + 40 * gradient**2) * np.exp(0.4 * smooth_noise(random, coarse.shape, 12))
    appeal = 1 / np.sqrt(effort.ravel().astype(float))
    paved = np.zeros(coarse.size, bool)
    paved[np.ravel_multi_index([side // 2 for side in coarse.shape], coarse.shape)] = True
    paths = []
    for km2_each, least in ((90, 5), (14, 5), (6, 5)):
        count = max(least, round(grid.size * grid.cell_km2 / km2_each))
        places = random.choice(coarse.size, count, p=appeal / appeal.sum())
        paths += _trace(places, _towards(paved, effort), paved)
    return _lines(paths, grid, coarse.shape)


def _towards(goals: np.ndarray, effort: np.ndarray) -> np.ndarray:
    """Each cell's next on its easiest way to any goal."""
    search = MCP_Geometric(effort)
    _, came = search.find_costs(np.argwhere(goals.reshape(effort.shape)))
    steps = np.asarray(search.offsets, int) @ [effort.shape[1], 1]
    return np.arange(effort.size) - np.where(came < 0, 0, steps[came]).ravel()


def _trace(starts: np.ndarray, onward: np.ndarray, drawn: np.ndarray) -> list[list[int]]:
    """Follow each start until it ends, or joins what is ``drawn``, to which it is added."""
    paths = []
    for start in starts:
        path = [start]
        while not drawn[path[-1]]:
            drawn[path[-1]] = True
            path.append(onward[path[-1]])
        paths.append(path)
    return [path for path in paths if len(set(path)) > 1]


def _lines(paths: list[list[int]], grid: Grid, shape: tuple[int, ...]) -> gpd.GeoDataFrame:
    """Paths through cells of any size, with their corners rounded."""
    lines = []
    for path in paths:
        cells = (np.column_stack(np.divmod(path, shape[1])) + 0.5) * grid.shape / shape - 0.5
        cells[1:-1] = ndimage.gaussian_filter1d(cells, 1, axis=0, mode="nearest")[1:-1]
        lines.append(shapely.linestrings(*grid.centres(*cells.T)).simplify(3))
    return gpd.GeoDataFrame(geometry=lines, crs=grid.crs)


def faults(random: Generator, grid: Grid) -> gpd.GeoDataFrame:
    """Gently curving faults: two in three along the strike, the others across it."""
    count = max(4, round(grid.size * grid.cell_km2 / 70))
    reach = min(9000, grid.shape[0] * grid.resolution / 2)
    lines = []
    for number, middle in enumerate(_places(random, grid, count)):
        bearing = (
            random.normal(0 if number % 3 else 1.4, 0.15) + random.normal(0, 0.04, 30).cumsum()
        )
        trace = np.cumsum(STRIKE * np.exp(1j * bearing)) * reach * random.uniform(0.8, 2) / 30
        trace += middle - trace[15]
        lines.append(shapely.linestrings(trace.real, trace.imag))
    return gpd.GeoDataFrame(geometry=lines, crs=grid.crs)


def geology(random: Generator, grid: Grid) -> gpd.GeoDataFrame:
    """Lenses of rock in folded belts. Texture and structure differ on 1 to 2% of the area."""
    units = _patches(random, grid, elongation=4)
    centres = units.centroid
    across = ((centres.x + 1j * centres.y).to_numpy() / STRIKE).imag
    belt = grid.shape[0] * grid.resolution / 10
    units["stratum"] = np.take(STRATA, (across // belt).astype(int), mode="wrap")
    units["rock_type"] = random.permutation(np.resize(ROCKS, len(units)))
    textures = random.permutation(np.arange(len(units)) % len(STRUCTURE_OF_TEXTURE))
    # Some small units of every texture break the rule, so that no two classes are exact copies.
    area = units.area.to_numpy()
    small = area * (area < np.median(area))
    before = pd.Series(small).groupby(textures).cumsum().to_numpy() - small
    odd = (small > 0) & (before < 0.01 * area.sum() / len(STRUCTURE_OF_TEXTURE))
    units["texture"] = np.take(list(STRUCTURE_OF_TEXTURE), textures)
    units["structure"] = np.take(list(STRUCTURE_OF_TEXTURE.values()), textures + odd, mode="wrap")
    return units


def soils(random: Generator, heights: np.ndarray, grid: Grid) -> gpd.GeoDataFrame:
    """Soils that follow height loosely, from paddies up to mountain soils."""
    units = _patches(random, grid, elongation=1)
    inside = units.representative_point()
    height = heights.ravel()[grid.cells_at(inside.x, inside.y)]
    rank = (np.log(height) + random.normal(0, 0.8, len(units))).argsort().argsort()
    units["soil"] = np.take(SOILS, rank * len(SOILS) // len(units))
    return units.dissolve("soil", as_index=False)


def _places(random: Generator, grid: Grid, count: int, beyond: float = 0) -> np.ndarray:
    west, south, east, north = grid.bounds
    x = random.uniform(west - beyond, east + beyond, count)
    return x + 1j * random.uniform(south - beyond, north + beyond, count)


def _patches(random: Generator, grid: Grid, elongation: float) -> gpd.GeoDataFrame:
    """Polygons that cover the grid: Voronoi cells, drawn out along the strike and then bent."""
    count = max(200, round(grid.size**0.5 / 3))  # a larger county has a more general map
    width = np.sqrt(grid.size / count) * grid.resolution
    seeds = _places(random, grid, count, beyond=width) / STRIKE
    points = shapely.multipoints(np.column_stack([seeds.real / elongation, seeds.imag]))
    reach = points.envelope.buffer(5 * width)
    cells = shapely.get_parts(shapely.voronoi_polygons(points, extend_to=reach))
    lengths = width * np.geomspace(0.6, 14, 24)
    waves = 2 * np.pi / lengths * np.exp(2j * np.pi * random.random(24))
    pushes = 0.03 * lengths * np.exp(2j * np.pi * random.random(24))

    def bend(xy: np.ndarray) -> np.ndarray:
        places = (xy[:, 0] * elongation + 1j * xy[:, 1]) * STRIKE
        for wave, push in zip(waves, pushes, strict=True):
            places += push * np.sin((places * wave).real)
        return np.column_stack([places.real, places.imag])

    bent = shapely.transform(shapely.segmentize(cells, width / 10 / elongation), bend)
    # The map runs a cell past the grid, as a real sheet would.
    sheet = shapely.box(*grid.bounds).buffer(grid.resolution, join_style="mitre")
    parts = shapely.get_parts(shapely.intersection(shapely.make_valid(bent), sheet))
    return gpd.GeoDataFrame(geometry=parts[shapely.area(parts) > 0], crs=grid.crs)


def vegetation(random: Generator, slope: np.ndarray, to_road: np.ndarray) -> np.ndarray:
    """NDVI: forest on the hills, fields on level ground, with clearings and bare verges."""
    cover = 0.6 + np.minimum(slope, 20) / 25 - 0.6 * np.exp(-to_road / 40)
    for wavelength, weight in ((120, 0.4), (25, 0.7), (6, 0.45)):
        cover += weight * smooth_noise(random, slope.shape, wavelength)
    return 0.08 + 0.8 / (1 + np.exp(-cover))
