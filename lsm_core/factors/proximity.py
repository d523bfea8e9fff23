"""Distance to features and their density, measured on the shapes and not on a raster of them."""

from functools import partial

import numpy as np
import shapely

from lsm_core.cache import Layer, cached_blocks, cached_whole
from lsm_core.errors import InputError
from lsm_core.grid import Grid, Window
from lsm_core.io.vectors import LINES, POINTS, POLYGONS, Vectors, parts_of


def distance_to(vectors: Vectors) -> Layer:
    """Metres from each cell's centre to the nearest feature, on or off the grid; 0 in a polygon."""
    segments = _segments(vectors, *vectors.facts["dimensions"])
    polygons = vectors if POLYGONS in vectors.facts["dimensions"] else None
    compute = partial(_distances, segments, polygons, vectors.grid)
    return cached_blocks(("distance", vectors.key), vectors.grid, compute)


def density_of(vectors: Vectors, radius: float) -> tuple[Layer, str]:
    """Kilometres of line, or the number of points, within ``radius`` of each cell, over πr².

    Returns the layer and its units.
    """
    vectors.require(LINES, POINTS)
    grid, of_lines = vectors.grid, LINES in vectors.facts["dimensions"]
    if radius < grid.resolution:
        raise InputError(
            f"a radius of {radius:g} m is less than a cell of {grid.resolution:g} m. "
            "Give it in metres, as in radius = 1000."
        )
    segments = _segments(vectors, LINES if of_lines else POINTS)
    compute = partial(_densities, segments, of_lines, radius, grid)
    layer = cached_blocks(("density", vectors.key, radius), grid, compute)
    return layer, "km/km²" if of_lines else "per km²"


def _segments(vectors: Vectors, *dimensions: int) -> Layer:
    """Rows of x₀, y₀, x₁, y₁. A point is a segment of no length, and a polygon is its rings."""

    def of(dimension: int) -> np.ndarray:
        parts, _ = parts_of(vectors.features.geometry.to_numpy(), dimension)
        parts = shapely.get_rings(parts) if dimension == POLYGONS else parts
        xy, part = shapely.get_coordinates(parts, return_index=True)
        if dimension == POINTS:
            return np.hstack([xy, xy])
        return np.hstack([xy[:-1], xy[1:]])[part[:-1] == part[1:]]

    key = "segments", vectors.key, dimensions
    return cached_whole(key, lambda: np.vstack([of(each) for each in dimensions]))


def _distances(segments: Layer, polygons: Vectors | None, grid: Grid, window: Window) -> np.ndarray:
    from lsm_core.factors.proximity_kernels import distances

    metres = distances(segments[:, :], *grid.axes(window))
    return np.where(polygons.covers(window), 0, metres) if polygons else metres


def _densities(
    segments: Layer, of_lines: bool, radius: float, grid: Grid, window: Window
) -> np.ndarray:
    from lsm_core.factors.proximity_kernels import amounts_within

    amounts = amounts_within(segments[:, :], of_lines, radius, *grid.axes(window), grid.resolution)
    return amounts / (np.pi * (radius / 1000) ** 2)
