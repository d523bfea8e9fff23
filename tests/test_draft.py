import shutil
import tomllib

import numpy as np
import pandas as pd
import pytest
import shapely
from study_files import (
    GRID,
    HEIGHTS,
    NORTH,
    PLACES,
    SOUTH,
    WEST,
    X,
    cells_from,
    write_raster,
    write_vectors,
)

from lsm_core import InputError
from lsm_core.draft import draft_study
from lsm_core.inputs import load_inputs
from lsm_core.io.samples import read_samples
from lsm_core.settings import read_settings


def drafted(folder):
    (folder / "study.toml").write_text(draft_study(folder), "utf-8")
    return read_settings(folder / "study.toml").changed(terrain=["elevation"])


def test_a_folder_of_downloads(tmp_path):
    (tmp_path / "tiles").mkdir()
    write_raster(tmp_path / "tiles/dem_1.tif", HEIGHTS[:, :20])
    write_raster(tmp_path / "tiles/dem_2.tif", HEIGHTS[:, 20:], cells_from(WEST + 600, NORTH, 30))
    write_raster(tmp_path / "Slope.tif", HEIGHTS / 40, crs=None)
    write_raster(tmp_path / "土地.tif", (X // 400 % 3).astype("uint8"))
    for band in (4, 5):
        write_raster(
            tmp_path / f"LC08_L2SP_1_SR_B{band}.TIF", (HEIGHTS * 2 * band).astype("uint16")
        )
    halves = [shapely.box(WEST + 750 * i, SOUTH, WEST + 750 * (i + 1), NORTH) for i in (0, 1)]
    write_vectors(
        tmp_path / "map.gpkg", halves, save={"layer": "rocks"}, ID=[1, 2], unit=["a", "b"]
    )
    write_vectors(tmp_path / "map.gpkg", shapely.boundary(halves), save={"layer": "faults"})
    pd.DataFrame(PLACES, columns=["X", "Y"]).assign(Day="2020-04-01").to_csv(
        tmp_path / "slides.csv"
    )
    (tmp_path / "broken.tif").write_text("")
    (tmp_path / "broken.zip").write_text("")
    inputs = load_inputs(drafted(tmp_path))
    assert inputs.grid == GRID and inputs.landslides["date"].notna().all()
    assert {name: factor.kind[:3] for name, factor in inputs.factors.items()} == {
        "elevation": "con",
        "ndvi": "con",
        "slope_given": "con",
        "rocks": "cat",
        "faults_distance": "con",
        "土地": "cat",
    }
    lines = draft_study(tmp_path).splitlines()
    assert all("CHECK" in line for line in lines[2:] if " = " in line)
    assert any(line.startswith("# Not used: cannot read broken.tif") for line in lines)


def test_a_folder_with_one_table_whose_names_need_quoting(tmp_path):
    name = 'rock "a"\\ # b'
    table = {"slope": np.sqrt(np.arange(40)), name: np.arange(40) % 3, "ls": np.arange(40) % 2}
    pd.DataFrame(table).to_csv(tmp_path / "a.csv", index=False)
    assert read_samples(drafted(tmp_path).samples).factors[name].kind == "categorical"


def test_an_empty_folder(tmp_path):
    with pytest.raises(InputError, match="holds no raster"):
        draft_study(tmp_path)


@pytest.mark.parametrize(("name", "landslides"), [("vaud", 2594), ("ecuador", 175)])
def test_real_folders_open_as_drafted(data, tmp_path, name, landslides):
    for path in (data / name).iterdir():
        shutil.copyfile(path, tmp_path / path.name)
    assert len(load_inputs(drafted(tmp_path)).landslides) == landslides


def test_hungary_borrows_the_one_sound_crs(data):
    document = tomllib.loads(draft_study(data / "hungary"))
    assert document["dem"]["crs"] == document["landslides"]["crs"] == "EPSG:23700"


def test_only_a_column_that_names_a_label_filters_the_inventory(tmp_path):
    write_raster(tmp_path / "dem.tif", HEIGHTS)
    points = shapely.points(X[0, :12], NORTH - 15)
    write_vectors(tmp_path / "landslides.shp", points, LS=[0] + [1] * 11, active=[0, 1] * 6)
    assert len(load_inputs(drafted(tmp_path)).landslides) == 11


def test_any_other_column_of_answers_is_only_offered_as_a_filter(tmp_path):
    write_raster(tmp_path / "dem.tif", HEIGHTS)
    write_vectors(tmp_path / "slides.shp", shapely.points(X[0, :12], NORTH - 15), old=[0, 1] * 6)
    assert "\n# where = { old = true }" in draft_study(tmp_path)
