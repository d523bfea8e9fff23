"""Unpack the files that a study file names, and no others."""

import posixpath
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from lsm_apps.dashboard.uploads import formats
from lsm_apps.dashboard.uploads.archive import Archive, inside
from lsm_apps.dashboard.uploads.limits import MAX_FACTORS, MAX_FILES, MAX_TEXT_BYTES, at_most
from lsm_core.errors import InputError

RASTERS = (".tif", ".tiff", ".asc")
VECTORS = (".shp", ".gpkg", ".geojson", ".json", ".kml")
TEXT_TABLES, WORKBOOKS = (".csv", ".tsv", ".txt"), (".xlsx", ".xlsm")
TABLES = (*TEXT_TABLES, *WORKBOOKS)
_GRIDS, _SHAPES = (*RASTERS, ".zip"), (*VECTORS, ".kmz", ".zip", *TABLES)

ACCEPTED = {
    **dict.fromkeys(("dem", "raster", "red", "nir", "clouds"), _GRIDS),
    **dict.fromkeys(("boundary", "surveyed", "polygons", "stations"), _SHAPES),
    **dict.fromkeys(("distance_to", "density_of"), _SHAPES),
    **dict.fromkeys(("landslides", "independent", "dip_direction"), (*_SHAPES, *RASTERS)),
    **dict.fromkeys(("samples", "ahp"), TABLES),
    "rainfall": (".nc", ".nc4"),
}
"""By key, since the key picks the reader: a table must never be handed to GDAL as a raster."""

_CHECKS: dict[str, Callable[[Path], None]] = {
    **dict.fromkeys((".tif", ".tiff"), formats.check_geotiff),
    **dict.fromkeys((".geojson", ".json"), formats.rewrite_geojson),
    **dict.fromkeys((".nc", ".nc4"), formats.check_netcdf),
    **dict.fromkeys((".tfw", ".tifw", ".wld", ".cpg"), formats.check_note),
    ".asc": formats.check_ascii_grid,
    ".shp": formats.check_shapefile,
    ".shx": formats.check_shape_index,
    ".dbf": formats.check_attributes,
    ".prj": formats.check_prj,
    ".xml": formats.rewrite_aux_xml,
    ".gpkg": formats.check_geopackage,
    ".kml": formats.rewrite_kml,
}
_SIDECARS = {
    ".shp": (".shx", ".dbf", ".prj", ".cpg"),
    **{end: (".prj", ".tfw", ".tifw", ".wld", f"{end}.aux.xml") for end in RASTERS},
}
_ENCODING = r"(?i)(utf|cp|windows|latin|iso|gb|big5|shift|euc|koi|ascii|mac)[\w-]*"


def suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


@dataclass
class Unpacker:
    """Copies a study's files from an archive to a folder, checking each on the way."""

    archive: Archive
    folder: Path
    done: set[object] = field(default_factory=set)
    mentions: int = 0

    def table(self, table: dict[str, Any], role: str = "") -> dict[str, Any]:
        """A table of the study file, with each path replaced by those of the unpacked files."""
        check_options(table)
        checked = dict(table)
        for key, value in table.items():
            if key == "factors" and isinstance(value, dict):  # its keys are the user's names
                at_most(MAX_FACTORS, len(value), "factors")
                checked[key] = {
                    name: self.table(entry) if isinstance(entry, dict) else entry
                    for name, entry in value.items()
                }
            elif isinstance(value, dict) and key not in ("where", "legend", "model"):
                checked[key] = self.table(value, key)
            elif (use := role if key == "path" else key) in ACCEPTED:
                checked[key] = self._paths(value, use, table.get("encoding"))
        return checked

    def _paths(self, value: Any, key: str, encoding: str | None) -> Any:
        patterns = value if isinstance(value, list) else [value]
        if not all(isinstance(pattern, str) for pattern in patterns):
            raise InputError(f"{key}: give a path in quotes.")
        names = [name for pattern in patterns for name in self._matching(pattern, key)]
        for name in names:
            if suffix(name) not in ACCEPTED[key]:
                raise InputError(
                    f"{key}: an upload cannot use {name} here. "
                    f"Export it as one of {', '.join(ACCEPTED[key])}."
                )
            self._take(name, key, encoding)
        return names[0] if len(names) == 1 and isinstance(value, str) else names

    def _matching(self, pattern: str, key: str) -> list[str]:
        if not (names := self.archive.matching(inside(pattern))):
            raise InputError(
                f"{key}: there is no file {pattern} in {self.archive.name}. "
                "Paths are relative to the study file."
            )
        self.mentions += len(names)
        at_most(MAX_FILES, self.mentions, "files named in the study file")
        return names

    def _take(self, name: str, key: str, encoding: str | None) -> None:
        # What a zip may hold depends on its key, and how a table splits on its encoding.
        kinds = RASTERS if ACCEPTED[key] is _GRIDS else VECTORS
        use = name, kinds if suffix(name) == ".zip" else suffix(name) in TEXT_TABLES and encoding
        if use not in self.done:
            self.done.add(use)
            if suffix(name) == ".zip":
                with _repacked(self.archive.unpack(name, self.folder), self.archive) as (inner, to):
                    for each in [each for each in inner.entries if suffix(each) in kinds]:
                        _take_with_sidecars(inner, each, to)
            else:
                _take_with_sidecars(self.archive, name, self.folder, encoding)


def check_options(table: dict[str, Any]) -> None:
    for key in ("crs", "grid_crs"):
        if key in table and not formats.CRS_CODE.fullmatch(str(table[key])):
            raise InputError(f'{key}: in an upload, give a code such as "EPSG:32648".')
    if "encoding" in table and not re.fullmatch(_ENCODING, str(table["encoding"])):
        raise InputError('encoding: give one such as "utf-8", "cp1252" or "gbk".')


def _take_with_sidecars(
    archive: Archive, name: str, folder: Path, encoding: str | None = None
) -> None:
    if archive.matching(f"{name}.msk"):
        raise InputError(f"{name} keeps its gaps in a .msk file. Export it with a nodata value.")
    stem = posixpath.splitext(name)[0]
    ends = _SIDECARS.get(suffix(name), ())
    sidecars = [each for end in ends for each in archive.matching(stem + end)]
    path, *others = (archive.unpack(each, folder) for each in [name, *sidecars])
    for each in [*others, path]:  # GDAL reads the sidecars as soon as it opens the file
        check_file(each, archive, encoding)


def check_file(path: Path, archive: Archive | None, encoding: str | None = None) -> None:
    """Refuse a file that is not of its format, points elsewhere or is too large."""
    end = suffix(path.name)
    try:
        if end in TEXT_TABLES:
            formats.check_text_table(path, encoding)
        elif end in WORKBOOKS:
            _check_workbook(path, archive)
        elif end == ".kmz":
            _check_kmz(path, archive)
        else:
            _CHECKS[end](path)
    except InputError:
        raise
    except Exception as error:  # each library has its own errors for a broken file
        raise InputError(
            f"cannot read {path.name}: it is empty, cut short or of another kind. Export it again."
        ) from error


def _check_workbook(path: Path, within: Archive | None) -> None:
    book = Archive(path.name, path.read_bytes(), within)
    size = sum(entry.file_size for entry in book.entries.values())
    at_most(MAX_TEXT_BYTES, size, f"bytes in {path.name} once it is unpacked")
    with zipfile.ZipFile(path, "w") as honest:  # in which the stated sizes are the true ones
        for name in book.entries:
            honest.writestr(name, book.read(name, MAX_TEXT_BYTES))
    formats.check_workbook(path)


def _check_kmz(path: Path, within: Archive | None) -> None:
    with _repacked(path, within) as (kmz, folder):
        names = [name for name in kmz.entries if suffix(name) == ".kml"]
        for name in names:
            formats.rewrite_kml(kmz.unpack(name, folder), names)


@contextmanager
def _repacked(path: Path, within: Archive | None) -> Iterator[tuple[Archive, Path]]:
    """Replace a zip by one of the files that the caller unpacks, so GDAL sees no others."""
    archive = Archive(path.name, path.read_bytes(), within)
    with TemporaryDirectory(dir=path.parent) as scratch:
        yield archive, Path(scratch)
        with zipfile.ZipFile(path, "w") as repacked:
            for name in archive.entries:
                if (each := Path(scratch, name)).is_file():
                    repacked.writestr(zipfile.ZipInfo(name), each.read_bytes())
