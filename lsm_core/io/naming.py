"""What a factor's name and entry say about it: its group, its kind, and whether it is rain."""

import re
from dataclasses import replace

import numpy as np

from lsm_core.errors import InputError
from lsm_core.factor import FLAT, Factor, Group, Kind
from lsm_core.settings.sources import FactorEntry

MAX_CLASSES = 500
RESERVED = ("x", "y", "band", "spatial_ref")
"""The coordinates of a study's factors, as xarray holds them."""

_RAIN = r"rains?|rainfall|precip\w*|prcp|lluvia|chuva|\w*(降雨|降水|雨量)\w*"
_GROUPS: dict[Group, str] = {
    "water and weather": rf"{_RAIN}|(river|stream|drain|water|snow|wet)\w*|twi|spi|temperature",
    "geology": r"(geol|lith|fault|rock|soil|strat|seism|lineament)\w*|dip|structure|pga",
    "terrain": r"(elev|slope|aspect|curv|rough)\w*|dem|altitude|relief|tpi|tri|terrain|landform",
}
_CLASSES = r"geology|litho(logy)?|land ?(cover|use|form)|lulc|soils?|.* (class(es)?|type|code)"


def words_of(name: str) -> list[str]:
    """The words in annual_rain, AnnualRain or Rain.10."""
    return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _mentions(name: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in words_of(name))


def kind_by_name(name: str) -> Kind:
    """What such a factor usually is. Its values must bear that out."""
    words = " ".join(words_of(name))
    if re.fullmatch(r"(slope |dem )?aspect( mean| deg\w*)?|dip direction", words):
        return "circular"
    return "categorical" if re.fullmatch(_CLASSES, words) else "continuous"


def likely_kind(name: str, values: np.ndarray) -> Kind:
    """The kind that the name suggests, if the values bear it out."""
    kind, distinct = kind_by_name(name), np.unique(values[np.isfinite(values)])
    are_codes = len(distinct) <= MAX_CLASSES and not (distinct % 1).any()
    if kind == "circular" and distinct.size and distinct[0] >= FLAT and 20 < distinct[-1] <= 360:
        return "circular"
    if kind == "categorical" or (kind == "circular" and distinct.max(initial=0) <= 20):
        return "categorical" if are_codes else "continuous"
    return "continuous"


def could_be_classes(values: np.ndarray) -> bool:
    """Whether there are just a few whole numbers. Two serve as well as numbers as classes."""
    distinct = np.unique(values[np.isfinite(values)])
    return 2 < len(distinct) <= min(30, values.size / 5) and not (distinct % 1).any()


def require_degrees(low: float, high: float, source: str) -> None:
    if low < FLAT or high > 360 or (low < high <= 2 * np.pi and high % 1):
        raise InputError(
            f"{source} runs from {low:g} to {high:g}, but directions are degrees from 0 to 360, "
            "with -1 for level ground. Convert it, or set nodata to the stray value."
        )


def group_by_name(name: str) -> Group:
    return next((g for g, words in _GROUPS.items() if _mentions(name, words)), "environment")


def labelled(factor: Factor, entry: FactorEntry) -> Factor:
    """A factor with the last word given to the user's entry."""
    if entry.breaks and factor.kind == "categorical":
        raise InputError("a categorical factor has its classes already. Remove breaks.")
    if entry.rising and factor.kind != "continuous":
        raise InputError(f"a {factor.kind} factor has no order to rise in. Remove rising.")
    is_rain = hasattr(entry, "rainfall") or (
        factor.kind == "continuous"
        and _mentions(factor.name, _RAIN)
        and not _mentions(factor.name, "dist|distance|since")
    )
    return replace(
        factor,
        group=entry.group or factor.group,
        units=factor.units if entry.units is None else entry.units,
        breaks=entry.breaks,
        rising=is_rain if entry.rising is None else entry.rising,
        observed=entry.date or factor.observed,
    )


def require_free(name: str) -> None:
    if name in RESERVED:
        raise InputError(f"the name '{name}' is kept for a coordinate. Give the factor another.")
