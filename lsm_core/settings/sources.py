"""The entries of a study file that name the user's files."""

import datetime
import glob
from collections.abc import Iterable, Set
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PositiveFloat,
    PositiveInt,
    Tag,
    ValidationInfo,
    model_validator,
)

from lsm_core.factor import Group, Kind


class Table(BaseModel):
    """A table of the study file."""

    model_config = ConfigDict(frozen=True, extra="forbid")


def as_list(value: Any) -> Any:
    """One value, or any collection of them. A set is put in a fixed order."""
    if isinstance(value, Set):
        return sorted(value, key=str)
    one = isinstance(value, str | dict) or hasattr(value, "fit") or not isinstance(value, Iterable)
    return [value] if one else list(value)


def _located(path: Path, info: ValidationInfo) -> Path:
    folder = info.context["folder"] if info.context else Path.cwd()
    # Windows users type backslashes, and their study files must open everywhere.
    return Path(folder, str(path).replace("\\", "/")).absolute()


def _existing(path: Path) -> Path:
    if not path.exists():
        raise ValueError(f"there is no file {path}. Paths are relative to the study file")
    return path


def _matching(patterns: tuple[Path, ...]) -> tuple[Path, ...]:
    paths: list[Path] = []
    for pattern in patterns:
        only_stars = glob.escape(str(pattern)).replace("[*]", "*")
        matches = sorted(map(Path, glob.glob(only_stars)))  # noqa: PTH207
        paths += matches or [_existing(pattern)]
    return tuple(dict.fromkeys(paths))


def _increasing(values: tuple[float, ...]) -> tuple[float, ...]:
    if sorted(set(values)) != list(values):
        raise ValueError("each value must be larger than the one before")
    return values


_Located = Annotated[Path, AfterValidator(_located)]
File = Annotated[_Located, AfterValidator(_existing)]
Files = Annotated[
    tuple[_Located, ...], Field(min_length=1), BeforeValidator(as_list), AfterValidator(_matching)
]
"""One path, a list of paths, or a pattern with ``*``."""
Limits = Annotated[tuple[float, ...], Field(min_length=1), AfterValidator(_increasing)]
Names = Annotated[tuple[str, ...], BeforeValidator(as_list)]
Where = dict[str, Annotated[tuple[bool | int | float | str, ...], BeforeValidator(as_list)]]
"""Keeps the rows in which each named column holds one of the values."""


class FileOptions(Table):
    """What any entry may say to settle an ambiguous file."""

    crs: str | int | None = None
    layer: str | None = None
    band: PositiveInt | None = None
    encoding: str | None = None
    nodata: float | None = None
    header_row: PositiveInt | None = None
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None
    where: Where = {}


class _PathOrTable(FileOptions):
    @model_validator(mode="before")
    @classmethod
    def _accept_a_bare_path(cls, entry: Any) -> Any:
        return {"path": entry} if isinstance(entry, str | Path | list) else entry


class Source(_PathOrTable):
    path: File


class Dem(_PathOrTable):
    path: Files
    height_units: Literal["metres", "feet"] | None = None


class Landslides(Source):
    x: str | None = None
    y: str | None = None
    date: str | datetime.date | None = None
    """A column, or the one date of them all."""
    surveyed: Source | None = None


class Samples(Source):
    label: str
    x: str | None = None
    y: str | None = None
    event: str | None = None
    """A column whose equal values stay on one side of every split."""
    categorical: Names = ()
    circular: Names = ()
    ignore: Names = ()


class FactorEntry(FileOptions):
    group: Group | None = None
    units: str | None = None
    breaks: Limits | None = None
    rising: bool | None = None
    date: datetime.date | None = None


class Raster(FactorEntry):
    raster: Files
    kind: Kind | None = None
    """Left out, it is continuous unless both the name and the values say otherwise."""
    legend: dict[int, str] = {}


class Polygons(FactorEntry):
    polygons: File
    column: str
    kind: Kind = "categorical"


class Distance(FactorEntry):
    distance_to: File


class Density(FactorEntry):
    density_of: File
    radius: PositiveFloat = 1000


class Ndvi(FactorEntry):
    red: Files
    nir: Files
    sensor: (
        Literal["landsat-c2-l2", "sentinel-2-l2a", "sentinel-2-l2a-no-offset", "reflectance"] | None
    ) = None
    clouds: Files | None = None
    red_band: PositiveInt | None = None
    nir_band: PositiveInt | None = None


class Gauges(FactorEntry):
    stations: File
    column: str
    x: str | None = None
    y: str | None = None


class Rainfall(FactorEntry):
    rainfall: Files
    product: Literal["era5", "era5-land", "era5-monthly", "daily"]
    days: PositiveInt | None = None
    variable: str | None = None


class SlopeStructure(FactorEntry):
    dip_direction: File
    column: str | None = None
    x: str | None = None
    y: str | None = None


class Terrain(FactorEntry):
    """A terrain factor with a window or a threshold of the user's choosing."""

    terrain: str
    radius: PositiveFloat | None = None
    stream_cells: PositiveInt | None = None


FACTOR_KEYS = (
    "raster",
    "polygons",
    "distance_to",
    "density_of",
    "red",
    "stations",
    "rainfall",
    "dip_direction",
    "terrain",
)


def _defining_key(entry: Any) -> str | None:
    keys = entry if isinstance(entry, dict) else getattr(entry, "model_fields_set", ())
    return next((key for key in FACTOR_KEYS if key in keys), None)


AnyFactor = Annotated[
    Annotated[Raster, Tag("raster")]
    | Annotated[Polygons, Tag("polygons")]
    | Annotated[Distance, Tag("distance_to")]
    | Annotated[Density, Tag("density_of")]
    | Annotated[Ndvi, Tag("red")]
    | Annotated[Gauges, Tag("stations")]
    | Annotated[Rainfall, Tag("rainfall")]
    | Annotated[SlopeStructure, Tag("dip_direction")]
    | Annotated[Terrain, Tag("terrain")],
    Discriminator(
        _defining_key,
        custom_error_type="factor_entry",
        custom_error_message=(
            'a factor is a table such as { raster = "file.tif" }, with one of the keys '
            + ", ".join(FACTOR_KEYS)
        ),
    ),
]
