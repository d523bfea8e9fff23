"""Read, change and write a whole study file."""

import datetime
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import tomli_w
from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    PositiveFloat,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from lsm_core.errors import Faults, InputError, unknown
from lsm_core.settings.methods import Ahp, Classing, Sampling, Screening, Unit, Validation, Zoning
from lsm_core.settings.sources import AnyFactor, Dem, Landslides, Names, Samples, Source, Table


def _fit_for_a_file_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w .-]{0,79}", name):
        raise ValueError("a factor's name becomes a file name: use letters, digits and _")
    return name


class Settings(Table):
    """Everything that decides a study's results, apart from the content of its files."""

    format: Literal[1] = 1
    name: str = "Study"
    credit: str = ""
    """Whose data these are, for the report."""
    dem: Dem | None = None
    boundary: Source | None = None
    grid_crs: str | int | None = None
    resolution: PositiveFloat | None = None
    terrain: Names | None = None
    models: Names = ("ensemble",)
    without: Names = ()
    map_date: datetime.date | None = None
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    landslides: Landslides | None = None
    samples: Samples | None = None
    factors: dict[Annotated[str, AfterValidator(_fit_for_a_file_name)], AnyFactor] = {}
    unit: Unit = Unit()
    sampling: Sampling = Sampling()
    classes: Classing = Classing()
    screening: Screening = Screening()
    validation: Validation = Validation()
    zones: Zoning = Zoning()
    ahp: Ahp | None = None
    model: dict[str, dict[str, Any]] = {}

    @model_validator(mode="before")
    @classmethod
    def _tables_are_split_by_k_means(cls, document: Any) -> Any:
        """A table samples no area that squares could cut evenly, so it follows Brenning (2012)."""
        validation = document.get("validation", {})
        if (
            "samples" in document
            and isinstance(validation, dict)
            and "block_size" not in validation
        ):
            return document | {"validation": {"blocks": "kmeans"} | validation}
        return document

    @model_validator(mode="after")
    def _is_one_kind_of_study(self) -> Self:
        if not self.samples and not self.landslides:
            raise ValueError("add [landslides] with a path, or [samples] for one ready table")
        if self.samples and (self.landslides or self.dem or self.factors or self.boundary):
            raise ValueError("[samples] stands alone: remove dem, boundary, landslides and factors")
        return self

    def changed(self, **changes: Any) -> "Settings":
        """A validated copy. A dictionary changes only the keys that it holds."""
        document = self.model_dump(exclude_unset=True)
        for key, value in changes.items():
            if isinstance(value, dict) and isinstance(document.get(key), dict):
                value = document[key] | value
            document[key] = value
        return _validated(document, Path.cwd())

    def paths(self) -> list[Path]:
        """Every file that the study names."""
        return list(dict.fromkeys(_paths_in(self.model_dump())))


def read_settings(path: str | Path) -> Settings:
    """Read a study file, and report all of its faults together."""
    path = Path(path)
    not_one = "" if path.suffix == ".toml" else " If it is data, draft a study with `lsm init`."
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read the study file {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as UTF-8.{not_one}") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path.name} is not valid TOML: {error}. Put text in straight quotes, write paths "
            f"with / between folders, and write dates as 2016-07-18.{not_one}"
        ) from None
    return _validated({"name": path.absolute().parent.name} | document, path.parent)


def settings_text(settings: Settings, folder: Path) -> str:
    """The study file that gives these settings when it is saved in ``folder``."""
    return tomli_w.dumps(settings_document(settings, folder))


def settings_document(settings: Settings, folder: Path, defaults: bool = False) -> dict[str, Any]:
    """The settings as plain values, with paths relative to ``folder``."""

    def plain(value: Any) -> Any:
        if isinstance(value, Path):
            return relative(value, folder)
        if isinstance(value, dict):
            return {str(key): plain(each) for key, each in value.items()}
        return [plain(each) for each in value] if isinstance(value, list | tuple) else value

    values = settings.model_dump(exclude_unset=not defaults, exclude_none=True)
    return {"format": settings.format} | plain(values)


def relative(path: Path, folder: Path) -> str:
    """A path as seen from a folder, or whole if it is on another drive."""
    same_drive = path.anchor == folder.absolute().anchor
    return Path(os.path.relpath(path, folder) if same_drive else path).as_posix()


def _paths_in(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _paths_in(each)


def _validated(document: dict[str, Any], folder: Path) -> Settings:
    faults = Faults()
    try:
        return Settings.model_validate(document, context={"folder": folder})
    except ValidationError as error:
        faults.messages = list(dict.fromkeys(map(_in_plain_words, error.errors())))
    faults.raise_any()
    raise AssertionError("a validation error has at least one fault")


def _in_plain_words(error: ErrorDetails) -> str:
    keys = [key for key in error["loc"] if isinstance(key, str) and "[" not in key]
    table = _table_at(keys[:-1])
    if keys[:1] == ["factors"]:
        del keys[2:3]  # pydantic names the type of the entry here
    where = ".".join(keys[:-1]) or "the study file"
    if keys[1:] and keys[-1] in Settings.model_fields and error["type"] == "extra_forbidden":
        return f"{where}: '{keys[-1]}' is a top-level key. Move it above the first [table]."
    if error["type"] == "extra_forbidden":
        return f"{where}: {unknown('key', keys[-1], table.model_fields)}"
    if error["type"] == "missing":
        return f"{where}: add the key '{keys[-1]}'."
    if keys == ["format"]:
        return f"format: this version reads format 1, not {error['input']!r}. Upgrade lsm-core."
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if error["type"] not in ("value_error", "factor_entry"):
        message += f", not {error['input']!r}"
    return f"{'.'.join(keys) or where}: {message}."


def _table_at(keys: list[str]) -> type[BaseModel]:
    """The class that validates the table under these keys."""
    table: type[BaseModel] = Settings
    if keys[:1] == ["factors"] and len(keys) > 2:
        return next(each for each in _tables_in(AnyFactor) if keys[2] in each.model_fields)
    for key in keys:
        if key in table.model_fields:
            table = next(_tables_in(table.model_fields[key].annotation), table)
    return table


def _tables_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _tables_in(argument)
