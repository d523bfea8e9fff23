"""The mapping units that a study asks for."""

from lsm_core.errors import InputError
from lsm_core.inputs import Inputs
from lsm_core.io.vectors import projected, read_vectors
from lsm_core.settings.methods import Unit
from lsm_core.units.cells import Cells
from lsm_core.units.slope_units import SlopeUnits


def mapping_units(inputs: Inputs, unit: Unit) -> Cells:
    grid, mapped = inputs.grid, inputs.mapped
    shared = grid, mapped, inputs.factors, inputs.layers, inputs.series
    if unit.kind == "cell":
        return Cells(*shared)
    from lsm_core.units.watersheds import curvature_units, polygon_units

    if unit.polygons:
        polygons = projected(read_vectors(unit.polygons.path, unit.polygons), grid.crs)
        return SlopeUnits(*shared, polygon_units(polygons, mapped, grid))
    if inputs.elevation is None:
        raise InputError("slope units need a `dem`, or your own `polygons` under [unit].")
    labels = curvature_units(inputs.elevation, mapped, grid, unit.smoothing, unit.min_area_km2)
    return SlopeUnits(*shared, labels)
