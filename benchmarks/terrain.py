"""Time terrain factors beside other tools: `python benchmarks/terrain.py DEM.tif`.

The DEM must be north-up, with square cells in metres. Each job starts from the DEM on disk and
ends with an uncompressed float32 file. Imports and compiling are not timed; gdaldem's launch is.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyflwdir
import rasterio
import xrspatial

from lsm_core.cache import Layer
from lsm_core.factors.terrain import terrain_factor
from lsm_core.grid import WHOLE, Grid

GDAL_MODES = {
    "slope": "slope",
    "aspect": "aspect",
    "relief": "roughness",
    "tpi": "TPI",
    "roughness": "TRI",
}


def measure(dem_path: Path) -> list[tuple[str, float, str, float]]:
    """Each job, our seconds, the alternative's name, and its seconds."""
    with rasterio.open(dem_path) as file:
        z = file.read(1, masked=True).astype(np.float32).filled(np.nan)
        grid = Grid(file.crs.to_wkt(), file.bounds.left, file.bounds.top, file.res[0], z.shape)
    with tempfile.TemporaryDirectory() as scratch:
        dem, out = Layer(Path(scratch, "dem.npy")), Path(scratch, "out")
        np.save(dem.path, z)
        jobs: list[tuple[str, str, Callable[[], object]]] = [
            (name, "xarray-spatial", partial(_xarray_spatial, name, dem, grid, out))
            for name in ("slope", "aspect", "curvature")
        ]
        if shutil.which("gdaldem"):
            # Like ours, gdaldem gets an uncompressed DEM, and gives values at the rim.
            plain = Path(scratch, "dem.tif")
            grid.wrap(z, "dem").rio.write_nodata(np.nan).rio.to_raster(plain)
            for name, mode in GDAL_MODES.items():
                command = ["gdaldem", mode, "-q", "-compute_edges", "-of", "GTiff", plain, out]
                jobs.append((name, "gdaldem", partial(subprocess.run, command, check=True)))
        jobs.append(("contributing_area", "pyflwdir", partial(_pyflwdir, dem, grid, out)))
        return [
            (name, _seconds(partial(_ours, name, dem, grid)), tool, _seconds(theirs))
            for name, tool, theirs in jobs
        ]


def _ours(name: str, dem: Layer, grid: Grid) -> None:
    with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, LSM_CACHE_DIR=empty):
        terrain_factor(name, dem, grid)


def _xarray_spatial(name: str, dem: Layer, grid: Grid, out: Path) -> None:
    np.save(out, getattr(xrspatial, name)(grid.wrap(dem[WHOLE], "dem")).to_numpy())


def _pyflwdir(dem: Layer, grid: Grid, out: Path) -> None:
    cells = pyflwdir.from_dem(dem[WHOLE], nodata=np.nan).upstream_area()
    np.save(out, np.log10(cells.clip(1).astype(np.float32) * grid.resolution**2))


def _seconds(job: Callable[[], object]) -> float:
    """The better of two runs, since the first may compile."""
    times = []
    for _ in range(2):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    for job, ours, tool, theirs in measure(Path(sys.argv[1])):
        print(f"{job:18} {ours:6.2f} s   {tool:15} {theirs:6.2f} s")
