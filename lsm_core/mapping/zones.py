"""Susceptibility zones, numbered from 1 (lowest) up. 0 is no data."""

import numpy as np
import pandas as pd

from lsm_core.binning import between, class_limits
from lsm_core.errors import InputError
from lsm_core.settings.methods import Zoning

ZONE_NAMES = {
    4: ("low", "moderate", "high", "very high"),
    5: ("very low", "low", "moderate", "high", "very high"),
}
ZONE_COLOURS = {  # ColorBrewer's RdYlBu, which colour-blind readers can tell apart
    4: ("#2c7bb6", "#abd9e9", "#fdae61", "#d7191c"),
    5: ("#2c7bb6", "#abd9e9", "#ffffbf", "#fdae61", "#d7191c"),
}
_LANDSLIDE_SHARES = {4: (0.05, 0.2, 0.5), 5: (0.02, 0.08, 0.2, 0.5)}


def zone_limits(scores: np.ndarray, zoning: Zoning, landslides: np.ndarray) -> np.ndarray:
    """The ``count − 1`` limits between zones, from the area's scores and the landslides'.

    Too few distinct scores leave middle zones empty, so the highest score is always in the
    highest zone.
    """
    if zoning.method == "given":
        given, low, high = np.array(zoning.limits), np.nanmin(scores), np.nanmax(scores)
        if high <= given[0] or low > given[-1]:
            raise InputError(
                f"zones.limits run from {given[0]:g} to {given[-1]:g}, but the scores from "
                f"{low:.3g} to {high:.3g}, so all would be one zone. Give limits on that scale."
            )
        return given
    if zoning.method == "landslide_share":
        shares = zoning.limits or _LANDSLIDE_SHARES[zoning.count]
        return np.nanquantile(landslides, shares, method="inverted_cdf")
    limits = class_limits(scores, zoning.method, zoning.count)
    if not len(limits):
        limits = np.array([-np.inf, np.inf])
    return limits[np.linspace(0, len(limits) - 1, zoning.count - 1).round().astype(int)]


def to_zones(scores: np.ndarray, limits: np.ndarray) -> np.ndarray:
    zones = between(scores, limits)
    zones += scores == scores  # NaN alone stays at 0
    return zones


def tally(zones: np.ndarray, count: int) -> np.ndarray:
    """How many cells, or landslides, each zone holds."""
    return np.array([np.count_nonzero(zones == zone) for zone in range(1, count + 1)])


def percentile_limits(cells: np.ndarray) -> np.ndarray:
    """The share of the area below each limit, which carries zones over to another map."""
    return np.cumsum(cells)[:-1] / cells.sum()


def zone_table(
    cells: np.ndarray,
    landslides: np.ndarray,
    cell_km2: float | None,
    surveyed: np.ndarray | None = None,
) -> pd.DataFrame:
    """Each zone's area and landslides. Densities are over the ``surveyed`` cells, if given."""
    km2, searched = cell_km2 or np.nan, pd.Series(cells if surveyed is None else surveyed)
    table = pd.DataFrame(
        {
            "zone": np.arange(1, len(cells) + 1),
            "area_km2": cells * km2,
            "area_percent": 100 * cells / cells.sum(),
            "landslides": landslides,
            "landslide_percent": 100 * landslides / max(landslides.sum(), 1),
        }
    )
    searched = searched.where(searched > 0)
    table["density_per_km2"] = table.landslides / (searched * km2)
    table["frequency_ratio"] = table.landslide_percent / (100 * searched / searched.sum())
    if surveyed is not None and (surveyed != cells).any():
        table["surveyed_km2"] = surveyed * km2
    return table
