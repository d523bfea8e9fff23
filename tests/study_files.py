"""Small studies written to a folder: rasters, vectors, and the study file that names them."""

import geopandas as gpd
import numpy as np
import rasterio
import tomli_w
from affine import Affine

from lsm_core.grid import WHOLE, Grid
from lsm_core.inputs import load_inputs
from lsm_core.settings import read_settings

GRID = Grid("EPSG:32632", 500_000.0, 5_100_000.0, 30.0, (40, 50))
X, Y = np.meshgrid(*GRID.axes())
WEST, SOUTH, EAST, NORTH = GRID.bounds
HEIGHTS = (1000 + 0.2 * (X - WEST) + 0.1 * (Y - SOUTH)).astype("float32")
SPOTS = [(3 * i + 2, 4 * i + 1) for i in range(12)]
"""The rows and columns of the default landslides."""
PLACES = [(X[spot], Y[spot]) for spot in SPOTS]


def cells_from(west, north, size):
    return Affine(size, 0, west, 0, -size, north)


def write_raster(path, values, transform=GRID.transform, crs=GRID.crs, tags=None, **profile):
    bands = values.reshape(-1, *values.shape[-2:])
    profile = {
        "driver": "GTiff",
        "dtype": values.dtype,
        "crs": crs,
        "transform": transform,
    } | profile
    count, height, width = bands.shape
    with rasterio.open(path, "w", count=count, height=height, width=width, **profile) as file:
        file.write(bands)
        for name, value in (tags or {}).items():
            setattr(file, name, value)
    return path.name


def write_vectors(path, shapes, crs=GRID.crs, save=None, **columns):
    gpd.GeoDataFrame(columns, geometry=list(shapes), crs=crs).to_file(path, **(save or {}))
    return path.name


def write_study(folder, **document):
    """A study of a tilted plane and 12 landslides, unless ``document`` says otherwise."""
    if "dem" not in document:
        document["dem"] = write_raster(folder / "dem.tif", HEIGHTS)
    if "landslides" not in document:
        (folder / "slides.csv").write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in PLACES))
        document["landslides"] = {"path": "slides.csv", "crs": GRID.crs}
    document = {"terrain": ["elevation"]} | document
    given = {key: value for key, value in document.items() if value is not None}
    (folder / "study.toml").write_text(tomli_w.dumps(given), "utf-8")
    return folder / "study.toml"


def load(folder, **document):
    return load_inputs(read_settings(write_study(folder, **document)))


def load_factor(folder, name="f", **entry):
    """One entry's values, its factor, and the notes of the check."""
    inputs = load(folder, factors={name: entry})
    return inputs.layers[name][WHOLE], inputs.factors[name], " ".join(inputs.check.notes)
