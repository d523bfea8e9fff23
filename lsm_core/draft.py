"""Draft a study file from the files in a folder, for ``lsm init``."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
import tomli_w

from lsm_core.errors import InputError
from lsm_core.factor import Kind
from lsm_core.factors.terrain import RECOMMENDED
from lsm_core.io.columns import (
    axis_columns,
    date_columns,
    is_calendar,
    is_id,
    label_column,
    presence_columns,
)
from lsm_core.io.crs import WGS84, could_be_degrees, crs_name
from lsm_core.io.naming import RESERVED, could_be_classes, group_by_name, likely_kind, words_of
from lsm_core.io.rasters import RASTER_SUFFIXES, Tile, opened, read_tiles, zipped
from lsm_core.io.tables import TABLE_SUFFIXES, read_table
from lsm_core.io.values import numbers
from lsm_core.io.vectors import POINTS, POLYGONS, VECTOR_SUFFIXES, layers_of, read_features
from lsm_core.settings.sources import FileOptions

MAX_FILES = 300
_UNSTATED = "EPSG:?"
_DEM = (
    r"\b(dem|dtm|dsm|srtm\w*|aw d|[an]\w*dem|alpsmlc|astgtm\w*|elev\w*|altitude|height|n e|hgt)\b"
)
_LANDSLIDES = r"\b(\w*slides?|scarps?|inventory|ls|deslizamientos?|frane|\w*滑坡\w*)\b"
_BOUNDARY = r"\b(boundary|border|outline|area|aoi|roi|county|district|basin|catchment|extent)\b"
_CLASS_COLUMN = r"lith|format|rock|class|type|cover|soil"
_BANDS = {
    "landsat-c2-l2": [
        (r"(L[CO]0[89]_L2.*)SR_B4", "SR_B5", "QA_PIXEL"),
        (r"(L[TE]0[457]_L2.*)SR_B3", "SR_B4", "QA_PIXEL"),
    ],
    "sentinel-2-l2a": [(r"(.*)B04(?:_10m)?", "B08", "SCL")],
    "reflectance": [(r"(|.*[_ -])red", "nir", "cloud")],
}
"""For each sensor: the red band's name, and how its companions' names go on from the same start."""


@dataclass(eq=False)
class _File:
    """A raster, a table, or one layer of a vector file."""

    path: Path
    options: dict[str, Any]
    tile: Tile | None = None
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    dimension: int | None = None

    @property
    def stem(self) -> str:
        return self.options.get("layer", self.path.stem)

    def is_named(self, pattern: str) -> bool:
        return bool(re.search(pattern, " ".join(words_of(self.stem))))


def draft_study(folder: Path) -> str:
    """The text of a study file for ``folder``, with CHECK beside each guess."""
    paths, remarks = _paths_in(folder), list[str]()
    files = [file for path in paths for file in _opened(path, remarks)]
    rain = [path for path in paths if path.suffix.lower() == ".nc"]
    if not files and not rain:
        found = " ".join(remarks) or "Put the DEM, the landslides and the other layers there."
        raise InputError(f"{folder} holds no raster, vector file or table to use. {found}")
    _lend_crs(files)
    lines = [
        "# Drafted by `lsm init`. Each line marked CHECK is a guess: confirm it or correct it.",
        _line("name", folder.resolve().name),
    ]
    has_grid = any(file.tile for file in files)
    body = _map_study(files, rain) if has_grid or rain else _table_study(files)
    lines += [line if isinstance(line, str) else _line(*line, folder=folder) for line in body]
    remarks += [
        f"{file.path.name} is not used: its part in the study is unclear." for file in files
    ]
    lines += ["", *(f"# {' '.join(remark.split())}" for remark in remarks)]
    return "\n".join(lines).rstrip() + "\n"


def _paths_in(folder: Path) -> list[Path]:
    """Files down to two subfolders deep, without hidden ones and earlier results."""
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}. Give the one that holds your data.")
    known = RASTER_SUFFIXES | VECTOR_SUFFIXES | TABLE_SUFFIXES | {".zip", ".nc"}
    paths = [
        path
        for depth in ("*", "*/*", "*/*/*")
        for path in sorted(folder.glob(depth))
        if (path.suffix.lower() in known - {".sgrd", ".png", ".adf"} or path.name == "hdr.adf")
        and not any(part[0] in ".~" for part in path.relative_to(folder).parts)
        and not any(
            (folder / up / "manifest.json").exists() for up in path.relative_to(folder).parents[:-1]
        )
    ]
    if len(paths) > MAX_FILES:
        raise InputError(
            f"{folder} holds {len(paths):,} data files, and the limit is {MAX_FILES}. "
            "Put one study's files in a folder of their own."
        )
    return paths


def _opened(path: Path, remarks: list[str]) -> Iterator[_File]:
    suffix = path.suffix.lower()
    try:
        if suffix in RASTER_SUFFIXES or (suffix == ".zip" and zipped(path, RASTER_SUFFIXES)):
            with opened(path) as raster:
                stand_in = FileOptions(crs=None if raster.crs else "EPSG:3857")
            options = {"crs": _UNSTATED} if stand_in.crs else {}
            yield _File(path, options, tile=read_tiles((path,), stand_in)[0])
        elif suffix in TABLE_SUFFIXES:
            yield _File(path, {}, table=read_table(path, FileOptions()))
        elif suffix != ".nc":
            layers = [] if suffix in (".kml", ".kmz") else list(layers_of(path))
            yield from (_vector_file(path, name) for name in (layers if layers[1:] else [""]))
    except InputError as error:
        remarks.append(f"Not used: {error}")


def _vector_file(path: Path, layer: str) -> _File:
    features = read_features(path, FileOptions(layer=layer), None)
    options = ({"layer": layer} if layer else {}) | ({} if features.crs else {"crs": _UNSTATED})
    dimension = int(shapely.get_dimensions(features.geometry.to_numpy()).max())
    return _File(path, options, table=features.drop(columns="geometry"), dimension=dimension)


def _lend_crs(files: list[_File]) -> None:
    """Give a known CRS to the files that state none, and to like grids with a nameless one."""
    tiles = [file.tile for file in files if file.tile and not file.options]
    known = [tile for tile in tiles if ":" in crs_name(tile.crs)]
    for file in files:
        if file.tile and file.tile not in known:
            twins = [tile for tile in known if tile.transform.almost_equals(file.tile.transform)]
            file.options |= {"crs": crs_name(twins[0].crs)} if twins else {}
        if file.options.get("crs") == _UNSTATED:
            file.options["crs"] = crs_name(known[0].crs) if known else _UNSTATED


Line = str | tuple[str, Any, str]
"""Text, or a key with its value and what to check about it."""


def _take(files: list[_File], chosen: list[_File]) -> list[_File]:
    files[:] = [file for file in files if file not in chosen]
    return chosen


def _entry(file: _File, key: str = "path", **keys: Any) -> Any:
    entry = {key: file.path, **keys, **file.options}
    return file.path if list(entry) == ["path"] else entry


def _map_study(files: list[_File], rain: list[Path]) -> Iterator[Line]:
    inventory = _take(files, _inventory(files))
    dems = [f for f in files if f.tile and (f.is_named(_DEM) or f.path.suffix == ".hgt")]
    dems = [f for f in dems if not f.is_named(r"slope|aspect|curv|shade|msk|stk|num|twi")]
    tiles = [f.tile for f in [*dems, *files] if f.tile]
    if dems := _take(files, [f for f in dems if f is dems[0] or _adjoins(f, dems[0])]):
        paths = [dem.path for dem in dems]
        dem = {"path": paths if len(dems) > 1 else paths[0], **dems[0].options}
        doubt = "; and the crs, which the file does not settle" * ("crs" in dem)
        yield "dem", dem if dems[0].options else dem["path"], f"heights, by the file's name{doubt}"
    else:
        yield '# dem = "dem.tif"  # CHECK: no DEM was recognised; terrain factors need one'
    outlines = [f for f in files if f.dimension == POLYGONS and len(f.table) == 1]
    outlines = [f for f in files if f.dimension == POLYGONS and f.is_named(_BOUNDARY)] + outlines
    for boundary in _take(files, outlines[:1]):
        yield "boundary", _entry(boundary), "only what lies inside is mapped"
    yield "\n[landslides]"
    yield from _landslides(inventory[0], tiles) if inventory else [("path", "?", "none was found")]
    yield "\n[factors]"
    dated = bool(inventory and date_columns(inventory[0].table))
    taken, given = {*RESERVED, *(RECOMMENDED if dems else ())}, set()
    for name, entry, check in [*_ndvi(files), *_rainfall(rain, dated), *_factors(files)]:
        name = "_".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name))).lower()
        name = name[:60] or "factor"
        if name in given:
            yield f"# {name}", entry, f"seems to repeat {name}"
        else:
            given.add(name)
            yield f"{name}_given" if name in taken else name, entry, check


def _adjoins(one: _File, other: _File) -> bool:
    """Whether two rasters are tiles of one: alike in name and cells, but in different places."""
    assert one.tile and other.tile
    alike = words_of(one.stem) == words_of(other.stem) and one.tile.crs == other.tile.crs
    return alike and one.tile.bounds != other.tile.bounds


def _inventory(files: list[_File]) -> list[_File]:
    def has_places(file: _File) -> bool:
        return all(axis_columns(file.table, axis) for axis in "xy")

    placed = [f for f in files if f.tile or f.dimension is not None or has_places(f)]
    named = sorted((f for f in placed if f.is_named(_LANDSLIDES)), key=lambda f: bool(f.tile))
    points = [f for f in placed if f.dimension == POINTS or has_places(f)]
    return (named or [f for f in points if not _is_gauges(f)])[:1]


def _is_gauges(file: _File) -> bool:
    return file.is_named(r"station|gauge|gage|rain|precip")


def _landslides(file: _File, tiles: list[Tile]) -> Iterator[Line]:
    yield "path", file.path, "the inventory"
    yield from (
        (key, value, "the file does not settle this") for key, value in file.options.items()
    )
    if file.tile:
        return
    if file.dimension is None:
        yield from _coordinates(file, tiles)
    if labels := presence_columns(file.table):
        yield "where", {labels[0]: True}, "the other rows seem not to be landslides"
    elif (label := label_column(file.table)) and file.table[label].nunique() == 2:
        yield "# where", {label: True}, "add this if the other rows are not landslides"
    for name in date_columns(file.table)[:1]:
        yield "date", name, "the day on which each one happened"


def _coordinates(file: _File, tiles: list[Tile]) -> Iterator[Line]:
    columns = {axis: axis_columns(file.table, axis) for axis in "xy"}
    if all(columns.values()):
        yield "x", columns["x"][0], "longitude or easting"
        yield "y", columns["y"][0], "latitude or northing"
        x, y = (numbers(file.table[names[0]], file.path.name) for names in columns.values())
        if could_be_degrees(x, y):
            yield "crs", WGS84, "the values look like degrees"
        elif tiles:
            yield "crs", crs_name(tiles[0].crs), "the table states none; this is the grid's"


def _table_study(files: list[_File]) -> Iterator[Line]:
    tables = [file for file in files if file.dimension is None]
    if not tables:
        yield from _map_study(files, [])
        return
    file = max(tables, key=lambda each: (bool(label_column(each.table)), each.table.size))
    _take(files, [file])
    yield "\n[samples]"
    yield "path", file.path, "a row per sample, and a column per factor"
    label = label_column(file.table)
    yield "label", label or "?", "true, yes or above 0 for a landslide"
    yield from _coordinates(file, [])
    kinds = {
        name: _kind(name, cells.dropna().to_numpy())
        for name, cells in file.table.select_dtypes("number").items()
        if name != label and not is_id(name) and not is_calendar(name)
    }
    for kind, check in (("categorical", "numbers that are classes"), ("circular", "directions")):
        yield kind, [name for name in kinds if kinds[name] == kind], check
    yield "ignore", [], "any column that was measured on the landslide itself"


def _ndvi(files: list[_File]) -> Iterator[tuple[str, Any, str]]:
    rasters = [file for file in files if file.tile]
    for sensor, namings in _BANDS.items():
        for red, (pattern, *others) in ((f, naming) for f in rasters for naming in namings):
            if not (start := re.fullmatch(pattern, red.stem, re.IGNORECASE)):
                continue
            scene = [f for f in rasters if f.stem.startswith(start[1])]
            nir, clouds = (
                [f for f in scene if f.stem.lower().startswith((start[1] + end).lower())]
                for end in others
            )
            if nir:
                _take(
                    files, scene if sensor != "reflectance" and start[1] else [red, *nir, *clouds]
                )
                entry = {"red": red.path, "nir": nir[0].path, "sensor": sensor}
                entry |= {"clouds": clouds[0].path} if clouds else {}
                yield "ndvi", entry, "the sensor decides the bands' offset"


def _rainfall(paths: list[Path], dated: bool) -> Iterator[tuple[str, Any, str]]:
    products: dict[str, list[Path]] = {}
    for path in paths:
        found = re.search(r"month|land|chirps|daily|$", path.stem.lower())
        names = {"month": "era5-monthly", "land": "era5-land", "": "era5"}
        products.setdefault(names.get(found[0] if found else "", "daily"), []).append(path)
    for product, group in products.items():
        entry = {"rainfall": group if len(group) > 1 else group[0], "product": product}
        days = {"days": 10} if dated and product != "era5-monthly" else {}
        yield (
            "rainfall",
            entry | days,
            "the product, by the file's name; without days, a yearly mean",
        )


def _factors(files: list[_File]) -> Iterator[tuple[str, Any, str]]:
    for file in list(files):
        if guess := _raster_factor(file) if file.tile else _vector_factor(file):
            _take(files, [file])
            yield guess


def _raster_factor(file: _File) -> tuple[str, Any, str]:
    assert file.tile
    name, values = file.path.parent.name if file.stem == "hdr" else file.stem, file.tile.sample()
    if file.is_named("dip dir"):
        return "slope_structure", _entry(file, "dip_direction"), "degrees from north"
    span = f"values from {values.min():g} to {values.max():g}" if values.size else "no values seen"
    return name, _entry(file, "raster", kind=_kind(name, values)), f"the kind; {span}"


def _kind(name: str, values: np.ndarray) -> Kind:
    return "categorical" if could_be_classes(values) else likely_kind(name, values)


def _vector_factor(file: _File) -> tuple[str, Any, str] | None:
    table = file.table.drop(columns=[name for name in file.table if is_id(name)])
    is_table = file.dimension is None
    if file.is_named(_LANDSLIDES) or (is_table and not axis_columns(table, "x")):
        return None
    table = table.drop(columns=axis_columns(table, "x") + axis_columns(table, "y"))
    measured = list(table.select_dtypes("number"))
    if dips := [name for name in measured if re.search("dip.?dir", name.lower())]:
        return "slope_structure", _entry(file, "dip_direction", column=dips[0]), "the column"
    if _is_gauges(file) and measured and not file.dimension:
        name = max(measured, key=lambda name: group_by_name(name) == "water and weather")
        return f"gauge {name}", _entry(file, "stations", column=name), "the column"
    classes = [name for name in table if 1 < table[name].nunique() <= max(60, len(table) // 10)]
    if file.dimension == POLYGONS and classes:
        likely = [name for name in classes if re.search(_CLASS_COLUMN, name.lower())]
        name = min(likely or classes, key=lambda name: (name in measured, table[name].nunique()))
        return file.stem, _entry(file, "polygons", column=name), f"or one of {', '.join(classes)}"
    if is_table:
        return None
    return f"{file.stem} distance", _entry(file, "distance_to"), "or use density_of"


def _line(key: str, value: Any, check: str = "", folder: Path = Path()) -> str:
    """One line of TOML. A key that starts with # is written as a comment."""

    def written(value: Any) -> str:
        if isinstance(value, dict):
            return "{ " + ", ".join(_line(k, v, folder=folder) for k, v in value.items()) + " }"
        if isinstance(value, list):
            return "[" + ", ".join(map(written, value)) + "]"
        value = value.relative_to(folder).as_posix() if isinstance(value, Path) else value
        return tomli_w.dumps({"": value}).removeprefix('"" = ').rstrip()

    name = key if re.fullmatch(r"[A-Za-z0-9_-]+|# .*", key) else written(key)
    return f"{name} = {written(value)}" + f"  # CHECK: {' '.join(check.split())}" * bool(check)
