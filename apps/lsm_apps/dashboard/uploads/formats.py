"""Prove that a file is what its name says, and that it points nowhere else.

GDAL picks a driver by searching a file's first bytes, whatever its name, and several drivers
follow paths and addresses. The binary formats here start with a signature whose zero byte ends
that search. The text formats are held to a grammar, or written anew under a header of our own.
"""

import json
import math
import mmap
import re
import sqlite3
from collections.abc import Collection, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, tostring

import numpy as np
import rasterio
from defusedxml.ElementTree import fromstring

from lsm_apps.dashboard.uploads.limits import (
    MAX_COLUMNS,
    MAX_GRID_CELLS,
    MAX_NOTE_BYTES,
    MAX_ROWS,
    MAX_STORED_VALUES,
    MAX_TABLE_CELLS,
    MAX_TEXT_BYTES,
    at_most,
)
from lsm_core.errors import InputError
from lsm_core.io import tables

CRS_CODE = re.compile(
    r"((EPSG|ESRI|IGNF|OGC):)\w+(\+\d+)?|\d+|WGS ?84|urn:ogc:def:crs:(EPSG|ESRI|OGC):[\d.]*:\w+",
    re.IGNORECASE,
)
_HARMLESS_TERM = re.compile(
    r"\b(proj|ellps|datum|units|zone|axis|pm|towgs84|to_meter|type|alpha|gamma|lonc|rf|[abkr]"
    r"|(lat|lon|x|y|k)_(\d|ts))=|\+nadgrids=@null(?= +\+|\")",
    re.IGNORECASE,
)
_PLAIN_SQL = re.compile(
    r'CREATE (TABLE |(UNIQUE )?INDEX |TRIGGER |VIRTUAL TABLE ("[^"]*"|\w+) USING rtree ?\()',
    re.IGNORECASE,
)
_GRID_HEADER = re.compile(
    rb"(\s*(ncols|nrows|[xy]ll(corner|center)|cellsize|d[xy]|nodata_value)[ \t]+[-+.,\dena]+){5,8}",
    re.IGNORECASE,
)
_IN_NUMBERS = b"0123456789+-.,eEnNaA \t\r\n\x1a"
_BAND_FACTS = {"NoDataValue", "Scale", "Offset", "UnitType"}
_KML, _GX = "http://www.opengis.net/kml/2.2", "http://www.google.com/kml/ext/2.2"
_PAST_THE_SEARCH = " " * 65_536


def _require(holds: object, path: Path, kind: str) -> None:
    if not holds:
        raise InputError(f"{path.name} is not {kind}, whatever its name says. Export it again.")


def _points_elsewhere(path: Path, how: str) -> InputError:
    return InputError(
        f"{path.name} {how}, which an upload may not. Export it again as a plain file that "
        "holds all of its data."
    )


def _start(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _whole(path: Path, limit: int) -> bytes:
    at_most(limit, path.stat().st_size, f"bytes in {path.name}")
    return path.read_bytes()


def check_crs(text: str, path: Path) -> None:
    """PROJ opens the files that a CRS names: in a key=value term, a WKT keyword, or JSON."""
    text = re.sub(r"[\r\n]", "", text)  # as GDAL joins the lines of a .prj
    if re.search(r"[={]|parameterfile|grids|geoidmodel", _HARMLESS_TERM.sub("", text), re.I):
        raise _points_elsewhere(path, "has a CRS that may name a file or a grid")


def check_prj(path: Path) -> None:
    check_crs(_whole(path, MAX_NOTE_BYTES).decode("latin-1"), path)


def check_note(path: Path) -> None:
    """A world file or a code page holds a few numbers or a word."""
    _whole(path, MAX_NOTE_BYTES)


def check_geotiff(path: Path) -> None:
    _require(_start(path, 4) in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), path, "a GeoTIFF")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for wkt in re.findall(rb"ESRI PE String =([^\0|]*)", content):
            check_crs(wkt.decode("latin-1"), path)
    _check_raster(path, "GTiff")


def check_ascii_grid(path: Path) -> None:
    content = path.read_bytes()
    header = _GRID_HEADER.match(content[:1000])
    is_plain = header and not content[header.end() :].translate(None, _IN_NUMBERS)
    _require(is_plain, path, "an ASCII grid")
    _check_raster(path, "AAIGrid")


def _check_raster(path: Path, driver: str) -> None:
    with rasterio.open(path, driver=driver) as raster:
        if raster.tags(ns="OVERVIEWS"):
            raise _points_elsewhere(path, "keeps its overviews in another file")
        check_crs(raster.crs.to_wkt() if raster.crs else "", path)
        values = raster.count * raster.height * raster.width
        at_most(MAX_STORED_VALUES, values, f"cells in {path.name}")
        block = raster.count * max(rows * columns for rows, columns in raster.block_shapes)
        at_most(4 * MAX_GRID_CELLS, block, f"cells in one block of {path.name}")


def rewrite_aux_xml(path: Path) -> None:
    """Keep what places a raster and scales its values, and nothing else."""
    kept = Element("PAMDataset")
    for part in fromstring(_whole(path, MAX_TEXT_BYTES)):
        if part.tag == "SRS":
            check_crs(text := (part.text or "").strip(), path)
            _require(re.match(r"\w+\[|$", text) or CRS_CODE.fullmatch(text), path, "a plain CRS")
        if part.tag in ("SRS", "GeoTransform", "PAMRasterBand"):
            part[:] = [fact for fact in part if fact.tag in _BAND_FACTS]
            kept.append(part)
    path.write_bytes(tostring(kept))


def check_shapefile(path: Path) -> None:
    _require(_start(path, 12) == b"\0\0\x27\x0a" + bytes(8), path, "a shapefile")


def check_shape_index(path: Path) -> None:
    """An index could list one large shape a great many times."""
    at_most(MAX_ROWS, (path.stat().st_size - 100) // 8, f"features in {path.stem}")
    listed = 2 * int(np.fromfile(path, ">u4")[26::2].sum(dtype=np.int64))
    name = path.with_suffix(".shp").name.lower()
    shapes = [each for each in path.parent.iterdir() if each.name.lower() == name]
    _require(listed <= max(each.stat().st_size for each in shapes), path, "its shapefile's index")


def check_attributes(path: Path) -> None:
    at_most(MAX_ROWS, int.from_bytes(_start(path, 8)[4:], "little"), f"rows in {path.name}")


def check_geopackage(path: Path) -> None:
    """Views, computed columns and virtual tables run SQL on reading, and GDAL's SQL opens files."""
    _require(_start(path, 16) == b"SQLite format 3\0", path, "a GeoPackage")
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as base:
        schema = base.execute("SELECT name, sql FROM sqlite_master WHERE sql NOTNULL").fetchall()
        at_most(10_000, len(schema), f"tables and triggers in {path.name}")
        if not all(_PLAIN_SQL.match(sql) for _, sql in schema):
            raise _points_elsewhere(path, "holds a view or a virtual table")
        for name in [name for name, sql in schema if sql.upper().startswith("CREATE TABLE")]:
            if base.execute("SELECT 1 FROM pragma_table_xinfo(?) WHERE hidden", [name]).fetchone():
                raise _points_elsewhere(path, "holds a computed column")
            quoted = name.replace('"', '""')
            (rows,) = base.execute(f'SELECT count(*) FROM "{quoted}"').fetchone()
            at_most(MAX_ROWS, rows, f"rows in {path.name}")
        systems = base.execute("SELECT * FROM gpkg_spatial_ref_sys")
        for row in systems:
            for (column, *_), value in zip(systems.description, row, strict=True):
                if column.lower().startswith("definition"):
                    check_crs(str(value), path)


def rewrite_geojson(path: Path) -> None:
    def checked(members: dict[str, Any]) -> dict[str, Any]:
        for key, value in members.items():
            if key.lower().partition("\0")[0] == "crs" and isinstance(value, dict):
                name = str(value.get("properties", {}).get("name"))
                if not CRS_CODE.fullmatch(name):
                    raise _points_elsewhere(path, "links to its CRS")
                members[key] = {"type": "name", "properties": {"name": name}}
        return members

    document = json.loads(_whole(path, MAX_TEXT_BYTES), object_hook=checked)
    if document["type"] != "FeatureCollection":
        bare = {"type": "Feature", "properties": {}, "geometry": document}
        feature = document if document["type"] == "Feature" else bare
        document = {"crs": document.get("crs"), "features": [feature]}
    at_most(MAX_ROWS, len(document["features"]), f"features in {path.name}")
    fields = {key for each in document["features"] for key in each.get("properties") or ()}
    at_most(MAX_COLUMNS, len(fields), f"columns in {path.name}")
    kept = {key: document[key] for key in ("name", "crs", "features") if key in document}
    members = json.dumps(kept).removeprefix("{")
    path.write_text('{"type": "FeatureCollection",' + _PAST_THE_SEARCH + members, "ascii")


def rewrite_kml(path: Path, companions: Collection[str] = ()) -> None:
    """``companions`` are the other files of its KMZ, the only things that it may link to."""
    root = fromstring(_whole(path, MAX_TEXT_BYTES), forbid_dtd=True)
    for element in root.iter():
        element.tag = element.tag.replace(f"{{{_GX}}}", "gx:").rpartition("}")[2]
        element.attrib = {key: value for key, value in element.items() if "}" not in key}
    _require(root.tag == "kml", path, "KML")
    for link in root.iter("NetworkLink"):
        if not all(href.text in companions for href in link.iter("href")):
            raise _points_elsewhere(path, "has a network link")
    at_most(MAX_ROWS, sum(1 for _ in root.iter("Placemark")), f"features in {path.name}")
    fields = {each.get("name") for each in root.iter()}
    at_most(MAX_COLUMNS, len(fields), f"columns in {path.name}")
    start = f'<?xml version="1.0" encoding="UTF-8"?>\n<kml xmlns="{_KML}" xmlns:gx="{_GX}">'
    body = "".join(tostring(part, "unicode") for part in root)
    path.write_text(f"{start}{_PAST_THE_SEARCH}{body}</kml>", "utf-8")


def check_text_table(path: Path, encoding: str | None) -> None:
    content = _whole(path, MAX_TEXT_BYTES)
    at_most(MAX_ROWS, max(map(content.count, b"\r\n")) - 1, f"rows in {path.name}")
    at_most(MAX_TABLE_CELLS, max(map(content.count, b",;\t|")) // 2, f"cells in {path.name}")
    _check_sheets([tables.text_rows(path, encoding)], path)


def check_workbook(path: Path) -> None:
    import openpyxl

    with path.open("rb") as file:
        sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # the stated ones may be false
        _check_sheets((sheet.values for sheet in sheets), path)


def _check_sheets(sheets: Iterable[Iterable[Any]], path: Path) -> None:
    """A table is padded to its longest row, and a workbook's cells may all share one long text."""
    cells = letters = 0
    for sheet in sheets:
        count = width = 0
        for count, row in enumerate(sheet, 1):
            width = max(width, len(row))
            letters += sum(len(cell) for cell in row if isinstance(cell, str))
            at_most(MAX_ROWS, count - 1, f"rows in {path.name}")
            at_most(MAX_COLUMNS, width, f"columns in {path.name}")
            at_most(MAX_TABLE_CELLS, cells + count * width, f"cells in {path.name}")
            at_most(MAX_TEXT_BYTES, letters, f"letters in {path.name}")
        cells += count * width


def check_netcdf(path: Path) -> None:
    import netCDF4
    from xarray.backends.netCDF4_ import NETCDF4_PYTHON_LOCK  # netCDF4 is not safe in threads

    if _start(path, 4) not in (b"CDF\x01", b"CDF\x02", b"CDF\x05"):
        _require(_start(path, 8) == b"\x89HDF\r\n\x1a\n", path, "NetCDF")
        _check_hdf5(path)
    with NETCDF4_PYTHON_LOCK, netCDF4.Dataset(path) as dataset:
        variables = dataset.variables
        values = sum(math.prod(each.shape) for each in variables.values())
        at_most(MAX_STORED_VALUES, values, f"values in {path.name}")
        mappings = {str(getattr(each, "grid_mapping", "")) for each in variables.values()}
        for name in mappings & set(variables):
            for attribute in variables[name].ncattrs():
                check_crs(str(variables[name].getncattr(attribute)), path)


def _check_hdf5(path: Path) -> None:
    """netCDF follows HDF5's links without a word; h5py shows them."""
    import h5py

    with h5py.File(path, "r") as file:
        for name in file:
            if not isinstance(file.get(name, getlink=True), h5py.HardLink):
                raise _points_elsewhere(path, "links to other data")
            if not isinstance(data := file[name], h5py.Dataset):
                raise _points_elsewhere(path, "holds groups")
            if data.is_virtual or data.external:
                raise _points_elsewhere(path, "keeps values in other files")
            size = max(data.size or 0, math.prod(data.chunks or ())) * data.dtype.itemsize
            at_most(8 * MAX_STORED_VALUES, size, f"bytes in {name} of {path.name}")
