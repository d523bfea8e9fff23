"""The pictures and positions from which the report's template draws its maps and curves."""

from __future__ import annotations

import base64
import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from lsm_core.factors.terrain import hillshade
from lsm_core.io.crs import crs_name
from lsm_core.mapping.zones import ZONE_COLOURS
from lsm_core.plots.colours import round_down, scale_bar

if TYPE_CHECKING:
    from lsm_core.study.model_result import ModelResult
    from lsm_core.study.setup import Setup

_CELLS = 1_200_000  # up to 200 dots an inch on paper
_SIDE = 600


class MapSheet:
    """What all maps of a report share. Positions are in SVG units from the north-west corner."""

    def __init__(self, study: Setup) -> None:
        self.study, self.grid, self.window = study, study.grid, study.grid.view(cells=_CELLS)
        self.crs = crs_name(self.grid.crs)
        west, south, east, north = self.grid.bounds
        self.scale = _SIDE / max(east - west, north - south)
        self.width, self.height = self.scale * (east - west), self.scale * (north - south)
        cell = self.scale * self.grid.resolution * self.window[0].step
        self.image_size = [cell * len(axis) for axis in self.grid.axes(self.window)]
        metres, self.bar_label = scale_bar(east - west)
        self.bar_length = self.scale * metres
        self.eastings = {x: self.scale * (x - west) for x in _round_numbers(west, east, self.scale)}
        self.northings = {
            y: self.scale * (north - y) for y in _round_numbers(south, north, self.scale)
        }

    def shade(self) -> str:
        """The hillshade of the mapped area, in 31 greys."""
        inputs, light = self.study.inputs, np.float32(0.8)
        if inputs.elevation is not None:
            light = np.nan_to_num(hillshade(inputs.elevation, self.grid, self.window), nan=0.8)
        levels = (1.5 + 30 * light.clip(0, 1)) * inputs.mapped[self.window]
        return _png(levels, ["#" + f"{round(255 * i / 30):02x}" * 3 for i in range(31)])

    def zones(self, model: ModelResult) -> str:
        return _png(model.zones_in(self.window), ZONE_COLOURS[model.study.settings.zones.count])

    def unsurveyed(self) -> str | None:
        inputs = self.study.inputs
        missed = inputs.mapped[self.window] & ~inputs.surveyed[self.window]
        return _png(missed, ["#0072b2"]) if missed.any() else None

    def dots(self, landslides: Any) -> str:
        """A path of strokes of no length, which round ends turn into dots."""
        x, y = landslides["x"] - self.grid.west, self.grid.north - landslides["y"]
        places = np.unique((self.scale * np.column_stack([x, y])).round(1), axis=0)
        return "".join(f"M{x:g} {y:g}h0" for x, y in places.tolist())


def _round_numbers(low: float, high: float, scale: float) -> np.ndarray:
    """Coordinates that lie far enough apart, and from the corners, for their labels."""
    step, margin = round_down(260 / scale), 30 / scale
    return step * np.arange(np.ceil((low + margin) / step), np.floor((high - margin) / step) + 1)


def _png(codes: np.ndarray, palette: Sequence[str]) -> str:
    """The address of a picture in which code 0 is clear, and 1 has the first colour."""
    picture, file = Image.fromarray(codes.astype(np.uint8)), io.BytesIO()
    picture.putpalette(bytes(3) + b"".join(bytes.fromhex(colour[1:]) for colour in palette))
    picture.save(file, "PNG", transparency=0, compress_level=3)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def polyline(x: Any, y: Any) -> str:
    """Shares from 0 to 1 as the points of a curve, in a square of 200 with y up."""
    return " ".join(f"{200 * a:.1f},{200 - 200 * b:.1f}" for a, b in zip(x, y, strict=True))
