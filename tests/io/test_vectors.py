import zipfile

import geopandas as gpd
import numpy as np
import pytest
import shapely
from study_files import EAST, GRID, NORTH, SOUTH, WEST, X, load_factor, write_vectors

from lsm_core import InputError

HALVES = [shapely.box(WEST, SOUTH, WEST + 600, NORTH), shapely.box(WEST + 600, SOUTH, EAST, NORTH)]
FAULTS = [shapely.LineString([(x, SOUTH, 900), (x, NORTH, 950)]) for x in (WEST - 300, EAST)]
TO_FAULTS = np.minimum(X - WEST + 300, EAST - X)


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg", "a.geojson", "a.kml", "a.zip"])
def test_every_format_gives_the_same_distances(tmp_path, name):
    write_vectors(tmp_path / name.replace("zip", "shp"), FAULTS)
    if name == "a.zip":
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for end in ("shp", "shx", "dbf", "prj"):
                archive.write(tmp_path / f"a.{end}", f"faults/a.{end}")
            archive.writestr("__MACOSX/faults/._a.shp", "")
    np.testing.assert_allclose(load_factor(tmp_path, distance_to=name)[0], TO_FAULTS, atol=0.01)


def test_every_folder_of_a_kmz_counts(tmp_path):
    lines = gpd.GeoSeries(FAULTS, crs=GRID.crs).to_crs(4326).force_2d()
    folders = "".join(
        "<Folder><name>faults</name><Placemark><LineString><coordinates>"
        + " ".join(f"{x},{y}" for x, y in line.coords)
        + "</coordinates></LineString></Placemark></Folder>"
        for line in lines
    )
    with zipfile.ZipFile(tmp_path / "a.kmz", "w") as archive:
        kml = f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{folders}</Document></kml>'
        archive.writestr("doc.kml", kml)
    np.testing.assert_allclose(load_factor(tmp_path, distance_to="a.kmz")[0], TO_FAULTS, atol=0.01)


def test_no_layer_of_a_geopackage_is_taken_unasked(tmp_path):
    write_vectors(tmp_path / "a.gpkg", HALVES, save={"layer": "rocks"})
    write_vectors(tmp_path / "a.gpkg", FAULTS, save={"layer": "faults"})
    with pytest.raises(InputError, match=r"a.gpkg holds 2 layers.*layer ="):
        load_factor(tmp_path, distance_to="a.gpkg")
    values, *_ = load_factor(tmp_path, distance_to="a.gpkg", layer="Faults")
    np.testing.assert_allclose(values, TO_FAULTS)


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_shapefile_without_its_cpg_is_never_garbled(tmp_path, encoding):
    write_vectors(tmp_path / "a.shp", HALVES, save={"encoding": encoding}, rock=["花岗岩", "页岩"])
    (tmp_path / "a.cpg").unlink()
    entry = {"polygons": "a.shp", "column": "rock"}
    if encoding == "gbk":
        with pytest.raises(InputError, match=r"a.shp.*encoding ="):
            load_factor(tmp_path, **entry)
        entry["encoding"] = "gbk"
    assert load_factor(tmp_path, **entry)[1].legend == {1: "花岗岩", 2: "页岩"}


@pytest.mark.parametrize(
    ("end", "kept", "message"),
    [
        ("prj", None, "a.shp does not say.*crs ="),
        ("shx", None, "a.shx is missing"),
        ("dbf", None, "a.dbf is missing"),
        ("shp", 0, "a.shp is empty or cut short"),
        ("shp", -20, "a.shp is empty or cut short"),
        ("shx", -8, "a.shp.*cut short"),
        ("dbf", -70, "a.shp.*cut short"),
        ("dbf", 0, "a.shp"),
    ],
)
def test_a_damaged_shapefile(tmp_path, end, kept, message):
    write_vectors(tmp_path / "a.shp", HALVES, rock=["shale", "marl"])
    part = tmp_path / f"a.{end}"
    part.unlink() if kept is None else part.write_bytes(part.read_bytes()[:kept])
    with pytest.raises(InputError, match=message):
        load_factor(tmp_path, polygons="a.shp", column="rock")


def test_a_layer_far_from_the_area_is_refused(tmp_path):
    write_vectors(tmp_path / "a.gpkg", FAULTS, crs="EPSG:32633")
    with pytest.raises(InputError, match=r"a.gpkg does not overlap.*15.01° E.*9.01° E.*crs ="):
        load_factor(tmp_path, distance_to="a.gpkg")
    values, *_ = load_factor(tmp_path, distance_to="a.gpkg", crs=GRID.crs)
    np.testing.assert_allclose(values, TO_FAULTS)
