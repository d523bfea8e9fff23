"""From a study's files to its grid: every factor, the landslides, and a check of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from geopandas import GeoDataFrame

from lsm_core.cache import Layer
from lsm_core.errors import Faults, InputError
from lsm_core.factor import Factor
from lsm_core.factors.entries import (
    Derived,
    Site,
    derive,
    raster_kind,
    raster_layer,
    raster_origin,
    require_usable,
    void_notes,
)
from lsm_core.factors.ndvi import band_tiles
from lsm_core.factors.summary import Summary, summarise
from lsm_core.grid import Grid
from lsm_core.input_check import InputCheck, factor_row
from lsm_core.io.area import cells_inside, heights, outline, study_grid
from lsm_core.io.crs import crs_name, place
from lsm_core.io.files import checksums, content_key, remembered
from lsm_core.io.landslides import MIN_LANDSLIDES, Inventory, read_inventory
from lsm_core.io.rasters import Tiles, read_tiles
from lsm_core.io.vectors import Vectors, read_vectors
from lsm_core.settings import Settings
from lsm_core.settings.sources import Dem, FactorEntry, Landslides, Ndvi, Raster, Terrain
from lsm_core.work import for_each

if TYPE_CHECKING:
    from lsm_core.factors.rainfall import RainSeries

RIM = 0.01
"""Layers whose edges differ by resampling lose less than this share, and earn no note."""
HEIGHTS_ON_EARTH = (-11_000, 8_900)


@dataclass(frozen=True)
class Inputs:
    grid: Grid
    mapped: Layer
    """Inside the boundary, and where the DEM (else the first raster) has data."""
    surveyed: Layer
    """The mapped cells in which landslides were looked for."""
    elevation: Layer | None
    factors: dict[str, Factor]
    """Terrain first, then the file's order. ``without`` is not applied."""
    layers: dict[str, Layer]
    """The undated factors, over the whole grid."""
    series: dict[str, RainSeries]
    """The dated factors."""
    landslides: GeoDataFrame
    """Those on surveyed cells: x, y, cell, date, and a point or a footprint."""
    independent: GeoDataFrame | None
    check: InputCheck
    checksums: dict[Path, str]


def load_inputs(settings: Settings) -> Inputs:
    """Bring a study's files to one grid, and report all of their faults together."""
    if not settings.landslides:
        raise InputError("a study from one table has no grid. Give a dem and [landslides].")
    sums = for_each(lambda path: checksums([path]), settings.paths())
    faults = Faults()
    site, base = _site(settings, faults)
    surveyed, inventories = site.mapped, {}
    if area := settings.landslides.surveyed:
        with faults.of("landslides.surveyed"):
            surveyed = cells_inside(outline(area, site.grid), site.mapped, site.grid)
    with faults.of("landslides"):
        found = _inventory(settings.landslides, site).on(surveyed, "outside the surveyed area")
        inventories["landslides"] = found.at_least(MIN_LANDSLIDES)
    if settings.validation.independent:
        with faults.of("validation.independent"):
            later = _inventory(settings.validation.independent, site)
            later = later.apart_from(found) if inventories else later
            inventories["independent landslides"] = later.at_least(2)
    derived = _factors(settings, site, faults)
    series = {name: d.values for name, d in derived.items() if not isinstance(d.values, Layer)}
    for name, values in series.items():
        for inventory in inventories.values():
            with faults.of(f"factors.{name}"):
                _require_dates(values, inventory)
    faults.raise_any()
    independent = inventories.get("independent landslides")
    return Inputs(
        site.grid,
        site.mapped,
        surveyed,
        site.elevation,
        {name: each.factor for name, each in derived.items()},
        {name: each.values for name, each in derived.items() if isinstance(each.values, Layer)},
        series,
        inventories["landslides"].landslides,
        independent.landslides if independent else None,
        _check(site, base, derived, inventories),
        {path: checksum for each in sums for path, checksum in each.items()},
    )


def _site(settings: Settings, faults: Faults) -> tuple[Site, Derived]:
    """The grid and its mapped cells, with the DEM or the raster that stands in for it."""
    name, boundary = _grid_setter(settings), None
    if area := settings.boundary:
        with faults.of("boundary"):  # laying out the grid reads it too, and would blame the DEM
            remembered(("readable", content_key(area)), lambda: len(read_vectors(area.path, area)))
        faults.raise_any()
    with faults.of(name):
        entry = settings.dem or settings.factors[name]
        if isinstance(entry, Dem):
            tiles = read_tiles(entry.path, entry)
            layer = heights(tiles, entry, grid := study_grid(tiles, settings))
        elif isinstance(entry, Raster):
            tiles = read_tiles(entry.raster, entry)
            kind = raster_kind(name, entry, tiles)
            layer = raster_layer(tiles, kind, entry, grid := study_grid(tiles, settings))
        elif isinstance(entry, Ndvi):
            tiles = band_tiles(entry, "red")
            layer = raster_layer(tiles, "continuous", entry, grid := study_grid(tiles, settings))
    faults.raise_any()  # nothing else can be judged without a grid
    if settings.boundary:
        with faults.of("boundary"):
            boundary = outline(settings.boundary, grid)
    mapped = cells_inside(boundary, layer, grid)
    summary, origin = summarise(layer, mapped, grid), raster_origin(tiles)
    notes = [*void_notes(tiles, summary, grid), *_boundary_notes(boundary, summary, origin["file"])]
    if settings.dem or not summary.cells:  # any other raster is judged as a factor
        with faults.of(name):
            require_usable(summary, "continuous", origin["file"])
            notes += _height_notes(tiles, summary)
    if not summary.cells:
        faults.raise_any()
    base = Derived(Factor(name, units="m"), layer, origin, tuple(notes), summary)
    return Site(grid, mapped, layer if settings.dem else None), base


def _grid_setter(settings: Settings) -> str:
    if settings.dem:
        return "dem"
    for name, entry in settings.factors.items():
        if isinstance(entry, Raster | Ndvi):
            return name
    raise InputError('nothing sets the grid. Add dem = "...", or a factor with raster = "...".')


def _boundary_notes(boundary: Vectors | None, summary: Summary, file: str) -> Iterator[str]:
    if boundary:
        km2 = remembered(("area", boundary.key), lambda: boundary.features.union_all().area / 1e6)
        if (lost := km2 - summary.cells * boundary.grid.cell_km2) > RIM * km2:
            yield (
                f"{file} has no data for {lost / km2:.1%} of {boundary.path.name} "
                f"({lost:,.2f} km²), which is therefore not mapped."
            )


def _height_notes(tiles: Tiles, summary: Summary) -> Iterator[str]:
    file, (lowest, highest) = tiles[0].path.name, HEIGHTS_ON_EARTH
    if summary.low < lowest or summary.high > highest:
        raise InputError(
            f"{file} has heights from {summary.low:,.0f} to {summary.high:,.0f} m. If they are "
            'feet, set height_units = "feet"; if one value marks gaps, set nodata to it.'
        )
    if summary.zeros > RIM * summary.cells:
        yield (
            f"{summary.zeros / summary.cells:.0%} of {file} is at exactly 0 m. If that is sea or "
            "padding, set nodata = 0 on the dem: it would otherwise count as stable ground."
        )


def _inventory(source: Landslides, site: Site) -> Inventory:
    return read_inventory(source, site.grid).on(site.mapped, "outside the mapped area")


def _factors(settings: Settings, site: Site, faults: Faults) -> dict[str, Derived]:
    from lsm_core.factors.terrain import RECOMMENDED

    names = settings.terrain
    if names is None:
        names = tuple(n for n in RECOMMENDED if n not in settings.factors) if settings.dem else ()
    entries: dict[str, FactorEntry] = {name: Terrain(terrain=name) for name in names}
    # Each factor is saved under its name, and Windows and macOS ignore letter case.
    spelt = [name.casefold() for name in [*entries, *settings.factors]]
    for name in settings.factors:
        if spelt.count(name.casefold()) > 1:
            faults.messages.append(
                f"factors.{name}: another factor has this name. Rename one, or list the terrain "
                "factors that you want in terrain = [...]."
            )
    entries |= settings.factors
    if not entries:
        faults.messages.append("the study has no factors. Add [factors], or remove terrain = [].")

    def attempt(name: str) -> tuple[Derived | None, list[str]]:
        own, derived = Faults(), None
        with own.of(f"factors.{name}" if name in settings.factors else "terrain"):
            derived = derive(name, entries[name], site)
        return derived, own.messages

    results = dict(zip(entries, for_each(attempt, entries, "Deriving factors"), strict=True))
    faults.messages += dict.fromkeys(text for _, own in results.values() for text in own)
    return {name: derived for name, (derived, _) in results.items() if derived}


def _gaps_at(values: Layer | RainSeries, landslides: GeoDataFrame) -> np.ndarray:
    if isinstance(values, Layer):
        return np.isnan(values.at(landslides["cell"].to_numpy()))
    return np.isnan(values.at(*(landslides[name].to_numpy() for name in ("x", "y", "date"))))


def _require_dates(series: RainSeries, inventory: Inventory) -> None:
    days = inventory.landslides["date"]
    if days.isna().all():
        raise InputError(
            f'rainfall over days needs dated landslides. Set date = "..." to the column of dates '
            f"in {inventory.file}, or remove days to use the mean annual total."
        )
    if _gaps_at(series, inventory.landslides).all():
        raise InputError(
            f"the rainfall has totals from {_period(series.dates)}, but none for any landslide in "
            f"{inventory.file}, whose dates run from {_period(days)}. Use files that cover them."
        )


def _period(days: pd.Series | pd.DatetimeIndex) -> str:
    return f"{days.min():%Y-%m-%d} to {days.max():%Y-%m-%d}"


def _check(
    site: Site, base: Derived, derived: dict[str, Derived], inventories: dict[str, Inventory]
) -> InputCheck:
    assert base.summary
    grid, cells = site.grid, base.summary.cells
    landslides = inventories["landslides"].landslides
    listed = [*([base] if site.elevation else []), *derived.values()]
    rows = [_row(each, _coverage(each, site, cells, landslides)) for each in listed]
    unmapped = f"outside the boundary or without data in {base.origin['file']}"
    left_out, notes = [("cells", grid.size - cells, unmapped)], list(base.notes)
    for what, inventory in inventories.items():
        rows.append(_inventory_row(what, inventory))
        left_out += [(what, count, reason) for reason, count in inventory.left_out.items()]
        lost = sum(inventory.left_out.values())
        if lost > RIM * (total := lost + len(inventory.landslides)):
            notes.append(f"{lost:,} of the {total:,} landslides in {inventory.file} are left out.")
    for name, each in derived.items():
        gap = cells * (1 - _coverage(each, site, cells, landslides))
        lost = int(_gaps_at(each.values, landslides).sum())
        left_out.append(("landslides", lost, f"with no value of {name}, while it is on"))
        notes += each.notes
        if gap > RIM * cells or lost > (RIM * len(landslides) if each.summary else 0):
            area = f"{gap / cells:.1%} of the area ({gap * grid.cell_km2:,.2f} km²) and " * bool(
                gap
            )
            notes.append(
                f"{name} has gaps, so {area}{lost:,} of the {len(landslides):,} landslides are "
                f'left out of any run that uses it. without = ["{name}"] brings them back.'
            )
    overview = (
        f"{len(landslides):,} landslides and {len(derived)} factor{'s' * (len(derived) > 1)} over "
        f"{cells * grid.cell_km2:,.1f} km² at {place(grid.bounds, grid.crs)}, on "
        f"{grid.shape[0]:,} × {grid.shape[1]:,} cells of {grid.resolution:.4g} m in "
        f"{crs_name(grid.crs)}."
    )
    return InputCheck.of(overview, rows, left_out, notes)


def _coverage(derived: Derived, site: Site, cells: int, landslides: GeoDataFrame) -> float:
    """The share of the mapped area that has a value.

    For a dated factor it is of every n-th cell, on the landslides' commonest date with a total.
    """
    if derived.summary:
        return derived.summary.cells / cells
    series, window = derived.values, site.grid.view()
    assert not isinstance(series, Layer)
    date = landslides["date"][~_gaps_at(series, landslides)].mode()[0]
    totals = series.on(date, window)[site.mapped[window]]
    return float(np.isfinite(totals).mean()) if totals.size else 1


def _row(derived: Derived, share: float) -> dict[str, object]:
    factor, values, summary = derived.factor, derived.values, derived.summary
    if summary:
        return factor_row(factor, summary.low, summary.high, share) | derived.origin
    assert not isinstance(values, Layer)
    dated = {"kind": "dated", "range": _period(values.dates), "coverage_percent": 100 * share}
    return {"layer": factor.name, **dated, **derived.origin}


def _inventory_row(what: str, inventory: Inventory) -> dict[str, object]:
    landslides = inventory.landslides
    return {
        "layer": what,
        "file": inventory.file,
        "kind": "polygons" if landslides.area.any() else "points",
        "crs": inventory.crs,
        "resolution": f"{len(landslides):,} features",
        "range": _period(landslides["date"]) if landslides["date"].notna().any() else "",
    }
