"""Small DEMs whose answers are known, and the means to derive factors from them."""

import hashlib

import numpy as np
import rasterio

from lsm_core.cache import cached_whole
from lsm_core.factors.terrain import terrain_factor
from lsm_core.grid import WHOLE, Grid


def layer(values):
    values = np.ascontiguousarray(values)
    key = (hashlib.sha256(values).hexdigest(), values.shape, values.dtype.str)
    return cached_whole(key, lambda: values)


def on_grid(z, size=10.0):
    z = np.asarray(z, np.float32)
    return layer(z), Grid("EPSG:32643", 300_000.0, 3_800_000.0, size, z.shape)


def derive(name, z, size=10.0, **options):
    return terrain_factor(name, *on_grid(z, size), **options)[1][WHOLE]


def east_and_north(rows=21, columns=25, size=10.0):
    """Each cell's metres from the middle cell."""
    row, column = np.indices((rows, columns))
    return (column - columns // 2) * size, (rows // 2 - row) * size


def hills(rows=60, columns=70, seed=0):
    """Random ground with many closed depressions."""
    from scipy.ndimage import gaussian_filter

    noise = np.random.default_rng(seed).normal(size=(rows, columns))
    return (500 + 300 * gaussian_filter(noise, 3) + noise).astype(np.float32)


def with_voids(z):
    """Cut a corner off, and punch a hole and a single cell out."""
    z = np.array(z, np.float32)
    z[:3, :4] = z[8:11, 14:17] = z[15, 6] = np.nan
    return z


def read_dem(path):
    with rasterio.open(path) as file:
        return file.read(1, masked=True).astype(np.float32).filled(np.nan), file.res[0]
