"""Slope units: hillsides that reach from a ridge to a valley, or the user's own polygons.

Units are a layer of int32 numbers from 0, with -1 where there is no unit.
"""

from __future__ import annotations

import hashlib
from typing import TYPE_CHECKING

import numpy as np

from lsm_core.cache import Layer, cached_whole
from lsm_core.errors import InputError
from lsm_core.factors.hydrology import require_memory
from lsm_core.factors.terrain import terrain_factor
from lsm_core.grid import WHOLE, Grid

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

BYTES_PER_CELL = 50

_COST_LIMIT = 1.3
"""The dearest join, per cell of smoothing. It gives units of about 0.4 km² on a 30 m DEM."""
_SIZE_COST = 0.1
"""Keeps a unit on an even slope or a plain from growing without end."""


def curvature_units(
    dem: Layer, mapped: Layer, grid: Grid, smoothing: float | None, min_area_km2: float
) -> Layer:
    """Curvature watersheds (Romstad and Etzelmüller 2012), joined where they face the same way.

    ``smoothing`` is the standard deviation of a Gaussian, in metres: more gives larger units.
    Each unit is joined by cell sides, and is smaller than ``min_area_km2`` only if it is an
    island with no neighbour to join.
    """

    def compute() -> np.ndarray:
        require_memory("drawing slope units", grid, BYTES_PER_CELL)
        sigma = _smoothing_in_cells(smoothing, grid)
        pieces = _overlaid_watersheds(dem, mapped, grid, sigma)
        east, north = (_totals(name, pieces, dem, grid) for name in ("eastness", "northness"))
        limit, min_cells = _COST_LIMIT * sigma, min_area_km2 / grid.cell_km2
        return _merge(pieces, east + 1j * north, limit, min_cells)[pieces]

    return cached_whole(("curvature units", dem, mapped, grid, smoothing, min_area_km2), compute)


def _smoothing_in_cells(smoothing: float | None, grid: Grid) -> float:
    """By default 45 m, but enough to quieten a coarse DEM, and no waste of a fine one."""
    if smoothing is None:
        return min(max(45 / grid.resolution, 1.0), 2.0)
    least, most = grid.resolution / 2, grid.resolution * 100
    if not least <= smoothing <= most:
        raise InputError(
            f"smoothing = {smoothing:g} does not suit cells of {grid.resolution:g} m. "
            f"Give it in metres, from {least:g} to {most:g}."
        )
    return smoothing / grid.resolution


def _without_gaps(name: str, dem: Layer, grid: Grid) -> np.ndarray:
    return np.nan_to_num(terrain_factor(name, dem, grid)[1][WHOLE], copy=False)


def _totals(name: str, pieces: np.ndarray, dem: Layer, grid: Grid) -> np.ndarray:
    return np.bincount(pieces.ravel(), _without_gaps(name, dem, grid).ravel())


def _overlaid_watersheds(dem: Layer, mapped: Layer, grid: Grid, sigma: float) -> np.ndarray:
    """Number, from 1, each patch that shares both a concave and a convex watershed."""
    from scipy.ndimage import gaussian_filter
    from skimage.measure import label

    from lsm_core.factors.routing import basins

    # Smoothing the curvature equals smoothing the DEM, but bends no false ridge into the rim.
    curvature = _without_gaps("curvature", dem, grid)
    gaussian_filter(curvature, sigma, output=curvature)
    between_ridges, between_valleys = basins(curvature), basins(-curvature)
    pairs = between_ridges.astype(np.int64) << 32
    pairs |= between_valleys
    del curvature, between_ridges, between_valleys
    pairs *= mapped[WHOLE].astype(bool)
    return label(pairs, connectivity=1).astype(np.int32)


def _merge(pieces: np.ndarray, facing: np.ndarray, limit: float, min_cells: float) -> np.ndarray:
    """Join neighbours that face alike, or are too small; return each piece's unit.

    ``facing`` is each piece's sum of downhill unit vectors, as east + i north. To join two costs

        n₁ n₂ / (n₁ + n₂) × (|mean facing₁ − mean facing₂|² + _SIZE_COST) / shared border

    in cells: the spread of aspect that is gained, per length of border lost. A ridge or a valley
    is dear to cross. Each round joins the pairs that are each other's cheapest choice.
    """
    cells = np.bincount(pieces.ravel()).astype(float)
    unit = np.arange(len(cells))
    one, other, border = _borders(pieces)
    while True:
        contrast = np.abs(facing[one] / cells[one] - facing[other] / cells[other]) ** 2
        cost = (contrast + _SIZE_COST) / (1 / cells[one] + 1 / cells[other]) / border
        allowed = np.flatnonzero(
            (cost < limit) | (np.minimum(cells[one], cells[other]) < min_cells)
        )
        if not allowed.size:
            return np.unique(unit, return_inverse=True)[1].astype(np.int32) - 1
        allowed = allowed[np.argsort(cost[allowed], kind="stable")]
        hosts, guests = _first_choices(one[allowed], other[allowed], len(unit))
        cells[hosts] += cells[guests]
        facing[hosts] += facing[guests]
        joined = np.arange(len(unit))
        joined[guests] = hosts
        unit = joined[unit]
        one, other, border = _summed(joined[one], joined[other], border)


def _first_choices(one: np.ndarray, other: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Of pairs in order of merit, those that come first for both of their members."""
    rank, first = np.arange(len(one)), np.full(count, len(one))
    np.minimum.at(first, one, rank)
    np.minimum.at(first, other, rank)
    mutual = (first[one] == rank) & (first[other] == rank)
    return one[mutual], other[mutual]


def _borders(pieces: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair of pieces that touch, and the number of cell sides that they share."""
    sides = []
    for here, there in (pieces[:-1], pieces[1:]), (pieces[:, :-1], pieces[:, 1:]):
        border = (here != there) & (here > 0) & (there > 0)
        sides.append([here[border], there[border]])
    one, other = np.hstack(sides)
    return _summed(one, other, np.ones_like(one))


def _summed(
    one: np.ndarray, other: np.ndarray, border: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """List each pair of different pieces once, with the whole length of their border."""
    from scipy.sparse import csr_array

    low, high = np.minimum(one, other), np.maximum(one, other)
    apart, count = low != high, high.max(initial=0) + 1
    pairs = csr_array((border[apart], (low[apart], high[apart])), (count, count)).tocoo()
    return pairs.row, pairs.col, pairs.data


def polygon_units(polygons: GeoDataFrame, mapped: Layer, grid: Grid) -> Layer:
    """The user's own units, in the grid's CRS, numbered in the order of their rows.

    A cell belongs to the polygon over its centre; where polygons overlap, to the smallest.
    A cell under no polygon has no unit, and so no score. A polygon with no mapped cell is left
    out, and the numbers close up.
    """

    def compute() -> np.ndarray:
        from rasterio.features import rasterize

        shapes = polygons.geometry.reset_index(drop=True)
        largest_first = shapes.area[shapes.area > 0].sort_values(ascending=False, kind="stable")
        rows = np.zeros(grid.shape, np.int32)
        if len(largest_first):
            burnt = zip(shapes[largest_first.index], largest_first.index + 1, strict=True)
            rasterize(burnt, out=rows, transform=grid.transform)
        rows *= mapped[WHOLE].astype(bool)
        present = np.zeros(len(shapes) + 1, bool)
        present[rows] = True
        present[0] = False
        if not present.any():
            raise InputError(
                f"none of the {len(shapes)} shapes of the slope units covers a mapped cell. "
                "Check that they are polygons, and their `crs`."
            )
        return (present.cumsum(dtype=np.int32) - 1)[rows]

    content = hashlib.sha256(b"|".join(polygons.geometry.to_wkb().fillna(b""))).hexdigest()
    return cached_whole(("polygon units", content, mapped, grid), compute)


def unit_outlines(units: Layer, grid: Grid) -> GeoDataFrame:
    """A row for each unit, indexed by its number: its outline along cell edges, and its area."""
    from geopandas import GeoDataFrame
    from rasterio.features import shapes
    from shapely.geometry import shape

    numbers = units[WHOLE]
    parts = shapes(numbers, numbers >= 0, transform=grid.transform)
    rows = [(int(unit), shape(outline)) for outline, unit in parts]
    outlines = GeoDataFrame(rows, columns=["unit", "geometry"], crs=grid.crs).dissolve("unit")
    return outlines.assign(area_km2=outlines.area / 1e6)
