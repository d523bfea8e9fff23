"""The compiled loops behind ``proximity``. Segments are rows of x₀, y₀, x₁, y₁."""

import math

import numpy as np
from numba import njit

_LEAF = 400
"""A box of so few cells is not halved again."""
_PIECES = 50
"""Lines are cut into this many pieces per radius; each is wholly in a circle or out of it."""
_UNIT = 1_000_000_000
"""Amounts are summed as whole billionths, so that an empty circle holds exactly 0."""


@njit(nogil=True, cache=True, inline="always")
def _away(dx: float, dy: float, px: float, py: float) -> tuple[float, float]:
    """The vector to (px, py) from the nearest point of the segment from (0, 0) to (dx, dy)."""
    along = min(max((px * dx + py * dy) / (dx * dx + dy * dy + 1e-30), 0.0), 1.0)
    return px - along * dx, py - along * dy


@njit(nogil=True, cache=True, error_model="numpy")
def _contenders(
    segments: np.ndarray, among: np.ndarray, x: float, y: float, reach: float
) -> np.ndarray:
    """The segments that may be the nearest to some place within ``reach`` of (x, y).

    Let a segment lie at distance d in unit direction u, and the nearest one at d₀ in direction
    u₀. Distance is convex, so over a step r the first gains at most r |u − u₀| + r² / 2d₀.
    """
    away = np.empty((len(among), 3))
    for k, i in enumerate(among):
        x0, y0, x1, y1 = segments[i, 0], segments[i, 1], segments[i, 2], segments[i, 3]
        dx, dy = _away(x1 - x0, y1 - y0, x - x0, y - y0)
        d = math.sqrt(dx * dx + dy * dy) + 1e-9
        away[k, 0], away[k, 1], away[k, 2] = d, dx / d, dy / d
    d0, east, north = away[away[:, 0].argmin()]
    kept, count = np.empty_like(among), 0
    for k, i in enumerate(among):
        turn = math.sqrt((away[k, 1] - east) ** 2 + (away[k, 2] - north) ** 2)
        if away[k, 0] - d0 <= min(reach * turn + reach**2 / (2 * d0), 2 * reach) + 1e-6:
            kept[count] = i
            count += 1
    return kept[:count]


@njit(nogil=True, cache=True, error_model="numpy", fastmath=True)
def _measure(
    segments: np.ndarray, among: np.ndarray, x: np.ndarray, y: np.ndarray, metres: np.ndarray
) -> None:
    """Try every segment at every cell, along rows so that the processor takes several at once."""
    least = np.empty(len(x))
    for row in range(len(y)):
        least[:] = 1e300
        for i in among:
            x0, y0, x1, y1, northing = (
                segments[i, 0],
                segments[i, 1],
                segments[i, 2],
                segments[i, 3],
                y[row],
            )
            for column in range(len(x)):
                dx, dy = _away(x1 - x0, y1 - y0, x[column] - x0, northing - y0)
                least[column] = min(least[column], dx * dx + dy * dy)
        for column in range(len(x)):
            metres[row, column] = math.sqrt(least[column])


@njit(nogil=True, cache=True, error_model="numpy")
def distances(segments: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Exact distances, by halving the block until few segments contend for each box."""
    metres = np.empty((len(y), len(x)), np.float32)
    boxes = [(0, len(y), 0, len(x), np.arange(len(segments)))]
    while boxes:
        top, bottom, left, right, among = boxes.pop()
        width, height = x[right - 1] - x[left], y[top] - y[bottom - 1]
        reach = math.hypot(width, height) / 2
        among = _contenders(segments, among, x[left] + width / 2, y[top] - height / 2, reach)
        if len(among) == 1 or (bottom - top) * (right - left) <= _LEAF:
            _measure(segments, among, x[left:right], y[top:bottom], metres[top:bottom, left:right])
        elif width > 2 * height:
            boxes.append((top, bottom, left, (left + right) // 2, among))
            boxes.append((top, bottom, (left + right) // 2, right, among))
        else:
            boxes.append((top, (top + bottom) // 2, left, right, among))
            boxes.append(((top + bottom) // 2, bottom, left, right, among))
    return metres


@njit(nogil=True, cache=True, error_model="numpy")
def amounts_within(
    segments: np.ndarray, of_lines: bool, radius: float, x: np.ndarray, y: np.ndarray, cell: float
) -> np.ndarray:
    """Kilometres of line, or the number of points, within ``radius`` of each cell's centre."""
    steps = np.zeros((len(y), len(x) + 1), np.int64)
    for i in range(len(segments)):
        x0, y0, x1, y1 = segments[i, 0], segments[i, 1], segments[i, 2], segments[i, 3]
        if min(y0, y1) > y[0] + radius or max(y0, y1) < y[-1] - radius:
            continue
        length = math.hypot(x1 - x0, y1 - y0)
        pieces = int(length * _PIECES / radius) + 1
        amount = round(_UNIT * length / 1000 / pieces) if of_lines else _UNIT
        for piece in range(pieces):
            along = (piece + 0.5) / pieces
            row, column = y[0] - y0 - along * (y1 - y0), x0 + along * (x1 - x0) - x[0]
            _add_disc(steps, row / cell, column / cell, radius / cell, amount)
    amounts = np.empty((len(y), len(x)), np.float32)
    for r in range(len(y)):
        total = 0
        for c in range(len(x)):
            total += steps[r, c]
            amounts[r, c] = total / _UNIT
    return amounts


@njit(nogil=True, cache=True)
def _add_disc(steps: np.ndarray, row: float, column: float, radius: float, amount: int) -> None:
    """Step up where each row enters a disc and down where it leaves: a running sum fills it."""
    for r in range(max(math.ceil(row - radius), 0), min(math.floor(row + radius) + 1, len(steps))):
        half = math.sqrt(max(radius**2 - (r - row) ** 2, 0.0))
        start = max(math.ceil(column - half), 0)
        stop = min(math.floor(column + half) + 1, steps.shape[1] - 1)
        if start < stop:
            steps[r, start] += amount
            steps[r, stop] -= amount
