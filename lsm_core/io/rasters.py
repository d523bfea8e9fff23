"""Rasters as people have them: in any CRS, in tiles, scaled, masked or with unmarked voids."""

from __future__ import annotations

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from pyproj import CRS
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from lsm_core.errors import InputError, unknown
from lsm_core.io.crs import Bounds, could_be_degrees, crs_name, stated_crs, transformer
from lsm_core.io.values import is_void
from lsm_core.settings.sources import FileOptions

RASTER_SUFFIXES = {
    *(".tif", ".tiff", ".vrt", ".img", ".asc", ".sdat", ".sgrd", ".hgt", ".jp2", ".bil"),
    *(".flt", ".adf", ".dem", ".grd", ".rst", ".dt1", ".dt2", ".png"),
}

# read_tile says the same as an error.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)


@dataclass(frozen=True)
class Tile:
    """One band of one file."""

    path: Path
    layer: str | None
    band: int
    crs: CRS
    transform: Affine
    shape: tuple[int, int]
    dtype: str
    units: str
    scale: float
    offset: float
    nodata: float | None
    """The user's, which holds as well as the file's own."""

    @property
    def bounds(self) -> Bounds:
        rows, columns = self.shape
        corners = np.array([0, columns, 0, columns]), np.array([0, 0, rows, rows])
        x, y = apply(self.transform, *corners)
        return x.min(), y.min(), x.max(), y.max()

    @property
    def cell(self) -> tuple[float, float]:
        """The width and height of a cell, in the units of the CRS."""
        t = self.transform
        return float(np.hypot(t.a, t.d)), float(np.hypot(t.b, t.e))

    def read(self, rows: range, columns: range) -> np.ndarray:
        """True values as float32, with NaN for every kind of gap."""
        window = (rows.start, rows.stop), (columns.start, columns.stop)
        with opened(self.path, self.layer) as file:
            stored = file.read(self.band, window=window, out_shape=(len(rows), len(columns)))
            gaps = is_void(stored, file.nodatavals[self.band - 1], self.nodata)
            if MaskFlags.per_dataset in file.mask_flag_enums[self.band - 1]:
                gaps |= file.read_masks(self.band, window=window, out_shape=stored.shape) == 0
        with np.errstate(over="ignore"):
            if (self.scale, self.offset) != (1, 0):
                stored = stored * self.scale + self.offset
            values = stored.astype(np.float32, copy=False)
        values[gaps] = np.nan
        return values

    def sample(self) -> np.ndarray:
        """Values from all over the file, without its gaps: enough to tell what it holds."""
        values = self.read(*(range(0, size, size // 300 + 1) for size in self.shape))
        return values[np.isfinite(values)]

    def unmarked_voids(self, x: np.ndarray, y: np.ndarray, crs: str) -> set[float]:
        """The void values at these places that neither the file nor the user declares."""
        places = np.column_stack(transformer(crs, self.crs).transform(x, y))
        with opened(self.path, self.layer) as file:
            found = file.sample(places[np.isfinite(places).all(axis=1)], self.band, masked=True)
            stored = np.array([v for each in found for v in each.compressed()], self.dtype)
        return set(stored[is_void(stored) & np.isfinite(stored)].tolist()) - {self.nodata}


Tiles = tuple[Tile, ...]


def apply(t: Affine, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return t.a * x + t.b * y + t.c, t.d * x + t.e * y + t.f


@contextmanager
def opened(path: Path, layer: str | None = None) -> Iterator[rasterio.DatasetReader]:
    try:
        with rasterio.open(_address(path)) as file:
            parts = {name.rpartition(":")[2].strip("/"): name for name in file.subdatasets}
            if file.count or not parts:
                yield file
                return
        if layer not in parts:
            raise InputError(f"{path.name} holds several grids. Set layer to one of {[*parts]}.")
        with rasterio.open(parts[layer]) as file:
            yield file
    except RasterioError as error:
        raise InputError(
            f"cannot read {path.name} as a raster: it is empty, cut short or of another kind. "
            f"Download or export it again. ({error.__cause__ or error})"
        ) from None


def _address(path: Path) -> str | Path:
    if path.suffix.lower() == ".sgrd":
        return path.with_suffix(".sdat")
    if path.suffix.lower() != ".zip":
        return path
    inside = zipped(path, RASTER_SUFFIXES - {".sgrd", ".png"})
    if len(inside) != 1:
        raise InputError(f"{path.name} holds {len(inside)} rasters. Unzip it, and name one.")
    return f"/vsizip/{path.as_posix()}/{inside[0]}"


def zipped(path: Path, suffixes: set[str]) -> list[str]:
    """The names in an archive that have these suffixes, without macOS's shadows of them."""
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path.name} is empty, cut short or no zip file. Download it again.")
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not Path(name).name.startswith("._")]
    return [name for name in names if Path(name).suffix.lower() in suffixes]


def read_tiles(paths: tuple[Path, ...], options: FileOptions) -> Tiles:
    """Read the headers of a raster's files, and none of their cells."""
    return tuple(_read_tile(path, options) for path in paths)


def _read_tile(path: Path, options: FileOptions) -> Tile:
    with opened(path, options.layer) as file:
        if file.transform.is_identity or file.transform.is_degenerate:
            raise InputError(f"{path.name} is not georeferenced. Export it again as a GeoTIFF.")
        band = _band(path, file, options.band)
        crs = stated_crs(path.name, options.crs, file.crs and file.crs.to_wkt())
        if crs.is_geographic and not could_be_degrees(*np.reshape(file.bounds, (2, 2)).T):
            raise InputError(
                f"{path.name} is said to be in degrees ({crs_name(crs)}), but its coordinates "
                f"reach {max(map(abs, file.bounds)):.0f}. Set crs to the one it was made in."
            )
        return Tile(
            path,
            options.layer,
            band,
            crs,
            file.transform,
            file.shape,
            file.dtypes[band - 1],
            file.units[band - 1] or "",
            file.scales[band - 1],
            file.offsets[band - 1],
            options.nodata,
        )


def _band(path: Path, file: rasterio.DatasetReader, band: int | None) -> int:
    bands = [i for i, use in enumerate(file.colorinterp, 1) if use != ColorInterp.alpha]
    if band is None and len(bands) > 1:
        raise InputError(
            f"{path.name} has {len(bands)} bands. Say which one to read, as in band = 1. "
            "If it is a colour picture of a map, get the values behind it instead."
        )
    if band and band not in bands:
        raise unknown(f"band of {path.name}", band, bands)
    return band or bands[0]


def describe(tiles: Tiles) -> dict[str, str]:
    """A raster's CRS and cell size, as the input check shows them."""
    crs = tiles[0].crs
    unit = {"metre": " m", "meter": " m", "degree": "°"}.get(
        name := crs.axis_info[0].unit_name.lower(), f" {name}"
    )
    sizes = dict.fromkeys(f"{size:.4g}" for size in tiles[0].cell)
    return {"crs": crs_name(crs), "resolution": " × ".join(sizes) + unit}
