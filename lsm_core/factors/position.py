"""Where a cell lies in the ground about it: in a square that reaches ``radius`` metres each way.

At the rim of the DEM and beside voids, the square holds only the cells that have a height.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lsm_core.cache import Layer
from lsm_core.factors import surface
from lsm_core.grid import Grid, Window

MAX_REACH = 500
"""In cells. Each block is read with a halo of the reach, so this bounds its memory."""

LANDFORMS = {
    1: "valley",
    2: "lower slope",
    3: "flat",
    4: "middle slope",
    5: "upper slope",
    6: "ridge",
}


def relief(dem: Layer, grid: Grid, radius: float, window: Window) -> np.ndarray:
    """The highest cell less the lowest, in metres."""
    below, above = _room(dem, grid, radius, window)
    return below + above


def relative_slope_position(dem: Layer, grid: Grid, radius: float, window: Window) -> np.ndarray:
    """(z − lowest) / (highest − lowest): 0 on a valley floor or a plain, 1 on a crest."""
    below, above = _room(dem, grid, radius, window)
    return below / np.maximum(below + above, 1e-6)


def tpi(dem: Layer, grid: Grid, radius: float, window: Window) -> np.ndarray:
    """Metres above the mean of the other cells (Weiss 2001)."""
    reach = _reach(grid, radius)
    side = 2 * reach + 1
    z = surface.with_halo(dem, grid, window, reach)
    known, centre = ~np.isnan(z), z[reach:-reach, reach:-reach]
    above = centre - _square_sums(np.where(known, z, 0), side) / side**2
    cut = (_square_sums(known, side) < side**2) & ~np.isnan(centre)
    for start in range(0, cut.shape[1], 256):  # most strips of most blocks are whole
        if cut[:, start : start + 256].any():
            above[:, start : start + 256] = _above_plane(
                z[:, start : start + 256 + 2 * reach], reach
            )
    return above * side**2 / (side**2 - 1)


def _square_sums(values: np.ndarray, side: int) -> np.ndarray:
    """The sum over every whole square of this side."""
    for _ in "rows", "columns":
        running = np.zeros((len(values) + 1, values.shape[1]))
        np.cumsum(values, axis=0, dtype=float, out=running[1:])
        values = (running[side:] - running[:-side]).T
    return values


def _above_plane(z: np.ndarray, reach: int) -> np.ndarray:
    """Metres above the plane that best fits each square, for squares that the rim or a void cuts.

    Their mean belongs to a point off their centre, so any hillside would pass for a ridge or a
    valley.
    """
    side, known, z = 2 * reach + 1, ~np.isnan(z), z.astype(float)
    cells = np.maximum(_square_sums(known, side), 1)

    def mean(values: np.ndarray) -> np.ndarray:
        return _square_sums(np.where(known, values, 0), side) / cells

    y, x = np.ogrid[: z.shape[0], : z.shape[1]]
    mx, my, mz = mean(x), mean(y), mean(z)
    xx, yy, xy = mean(x * x) - mx * mx + 1e-6, mean(y * y) - my * my + 1e-6, mean(x * y) - mx * my
    xz, yz = mean(x * z) - mx * mz, mean(y * z) - my * mz
    dx, dy = x[:, reach:-reach] - mx, y[reach:-reach] - my
    rise = (dx * (xz * yy - yz * xy) + dy * (yz * xx - xz * xy)) / (xx * yy - xy * xy)
    return z[reach:-reach, reach:-reach] - mz - rise


def tilt(dem: Layer, grid: Grid, axis: int, radius: float, window: Window) -> np.ndarray:
    """The mean of sin(slope) × sin(aspect) for axis 0, and of sin(slope) × cos(aspect) for 1.

    These are the east and north parts of the ground's normal: the way that a whole hillside
    faces, where aspect gives that of one cell, however level.
    """
    reach = _reach(grid, radius)
    z = surface.with_halo(dem, grid, window, reach + 1)
    nine = sliding_window_view(z, (z.shape[0] - 2, z.shape[1] - 2))
    p, q = rises = surface.gradient(nine, grid.resolution)
    normal = -rises[axis] / np.sqrt(1 + p * p + q * q)
    total, cells = (
        _square_sums(v, 2 * reach + 1) for v in (np.nan_to_num(normal), ~np.isnan(normal))
    )
    return np.where(np.isnan(dem[window]), np.nan, total / np.maximum(cells, 1))


def landform(dem: Layer, grid: Grid, position: Layer, spread: float, window: Window) -> np.ndarray:
    """Weiss's (2001) six slope positions, from TPI in standard deviations and from slope."""
    standard = position[window] / spread
    gentle = surface.evaluate(surface.slope, dem, grid, window) <= 5
    rules = {
        6: standard > 1,
        5: standard > 0.5,
        1: standard < -1,
        2: standard < -0.5,
        3: gentle,
        4: ~np.isnan(standard),
    }
    return np.select(list(rules.values()), list(rules), np.nan)


def spread_of(position: Layer, grid: Grid) -> float:
    """The standard deviation of TPI about 0, but at least 0.1 m: rounding makes no ridges."""
    squares = cells = 0.0
    for window in grid.blocks():
        values = position[window]
        squares += np.nansum(values**2, dtype=float)
        cells += np.isfinite(values).sum()
    return max((squares / max(cells, 1)) ** 0.5, 0.1)


def _reach(grid: Grid, radius: float) -> int:
    return min(max(round(radius / grid.resolution), 1), MAX_REACH, max(grid.shape))


def _room(dem: Layer, grid: Grid, radius: float, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """Metres down to the lowest cell of the square, and up to the highest."""
    reach = _reach(grid, radius)
    z = surface.with_halo(dem, grid, window, reach)
    centre = z[reach:-reach, reach:-reach]
    return centre - _extreme(np.fmin, z, reach), _extreme(np.fmax, z, reach) - centre


def _extreme(pick: np.ufunc, z: np.ndarray, reach: int) -> np.ndarray:
    """The running minimum or maximum, over a span that doubles. Unlike SciPy's it skips NaN."""
    for _ in "rows", "columns":
        span = 1
        while step := min(span, 2 * reach + 1 - span):
            z, span = pick(z[:-step], z[step:]), span + step
        z = z.T
    return z
