"""Slope structure: how a slope faces, compared with the way that its strata dip."""

from functools import partial

import numpy as np

from lsm_core.cache import Layer, cached_blocks
from lsm_core.factor import FLAT
from lsm_core.grid import Grid, Window

LEGEND = {1: "dip slope", 2: "oblique slope", 3: "transverse slope", 4: "reverse slope", 5: "level"}
LIMITS = (30, 60, 120)
"""Degrees between aspect and dip direction at which each class gives way to the next."""


def slope_structure(aspect: np.ndarray, dip_direction: np.ndarray) -> np.ndarray:
    """The codes of ``LEGEND``. Ground or strata with no direction are level."""
    angle = np.abs((aspect - dip_direction + 180) % 360 - 180)
    codes = np.where((aspect == FLAT) | (dip_direction == FLAT), 5, np.digitize(angle, LIMITS) + 1)
    return np.where(np.isnan(angle), np.nan, codes)


def slope_structure_layer(aspect: Layer, dip_direction: Layer, grid: Grid) -> Layer:
    key = "slope structure", aspect, dip_direction
    return cached_blocks(key, grid, partial(_block, aspect, dip_direction))


def _block(aspect: Layer, dip_direction: Layer, window: Window) -> np.ndarray:
    return slope_structure(aspect[window], dip_direction[window])
