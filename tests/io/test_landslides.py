import datetime

import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import Transformer
from study_files import GRID, PLACES, SPOTS, load, write_raster, write_vectors

from lsm_core import InputError

CELLS = [row * 50 + column for row, column in SPOTS]
TABLE = pd.DataFrame(PLACES, columns=["x", "y"])
LON, LAT = Transformer.from_crs(GRID.crs, 4326, always_xy=True).transform(TABLE["x"], TABLE["y"])


def test_an_excel_table_in_degrees_with_dates(tmp_path):
    days = pd.date_range("2020-04-01", periods=12)
    table = pd.DataFrame({"Latitude": LAT, "Longitude": LON, "When": days})
    table.to_excel(tmp_path / "a.xlsx", index=False)
    found = load(tmp_path, landslides={"path": "a.xlsx", "date": "when"}).landslides
    assert found["cell"].tolist() == CELLS
    assert found["date"].tolist() == days.tolist()
    np.testing.assert_allclose(found[["x", "y"]], PLACES, atol=1e-3, rtol=0)


def test_awkward_polygons_are_one_landslide_each(tmp_path):
    shapes = [shapely.force_3d(shapely.Point(x + 9, y + 9).buffer(2), 900) for x, y in PLACES]
    x, y = PLACES[0]
    shapes[0] = shapely.Polygon([(x, y), (x + 8, y + 8), (x + 8, y), (x, y + 8)])
    shapes[1] = shapely.MultiPolygon([shapes[1], shapely.affinity.translate(shapes[1], -9)])
    path = write_vectors(tmp_path / "a.gpkg", [*shapes, None])
    inputs = load(tmp_path, landslides={"path": path, "date": datetime.date(2005, 10, 8)})
    found = inputs.landslides
    assert found["cell"].tolist() == CELLS
    assert found.is_valid.all() and not found.has_z.any()
    assert found.contains(found.set_geometry(shapely.points(found[["x", "y"]]), crs=GRID.crs)).all()
    assert found.area[0] == 32  # both halves of the bow tie
    assert (found["date"] == "2005-10-08").all()
    assert inputs.check.left_out.to_numpy().tolist() == [["landslides", 1, "without coordinates"]]


def test_a_patch_of_a_mask_is_one_landslide(tmp_path):
    mask = np.zeros(GRID.shape, "uint8")
    mask.flat[CELLS] = 1
    mask[3, 2] = 1  # touches the first at a corner
    found = load(tmp_path, landslides=write_raster(tmp_path / "a.tif", mask)).landslides
    assert found.area.tolist() == [1800] + [900] * 11
    assert found["cell"].tolist()[1:] == CELLS[1:]
    assert found["date"].isna().all()


def test_a_repeated_row_is_one_landslide_unless_its_date_differs(tmp_path):
    table = pd.concat([TABLE, TABLE[:2]]).assign(day=["2020-01-01"] * 13 + ["2021-01-01"])
    table.to_csv(tmp_path / "a.csv", index=False)
    inputs = load(tmp_path, landslides={"path": "a.csv", "crs": GRID.crs, "date": "day"})
    assert inputs.landslides["cell"].tolist() == [*CELLS, CELLS[1]]
    assert "1 of the 14 landslides in a.csv" in inputs.check.notes[0]


def test_an_independent_inventory_loses_what_it_shares_with_the_first(tmp_path):
    TABLE.assign(day="2020-01-01").to_csv(tmp_path / "a.csv")
    later = TABLE[:4].assign(day=["2020-01-01", None, "2021-01-01", "2020-01-01"])
    later.assign(x=later["x"] + [0, 0, 0, 30]).to_csv(tmp_path / "b.csv")
    first, second = ({"path": f"{name}.csv", "crs": GRID.crs, "date": "day"} for name in "ab")
    inputs = load(tmp_path, landslides=first, validation={"independent": second})
    assert inputs.independent["cell"].tolist() == [CELLS[2], CELLS[3] + 1]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"x": "lat", "y": "lon"}, 'swapped, 12 do. Set x = "lon" and y = "lat"'),
        ({"x": "x", "y": "y"}, "a.csv does not say.*crs ="),
        ({"x": "x", "y": "y", "crs": 32633}, "none of the 12.*EPSG:32632, 12 of them"),
        ({"x": "long", "y": "lat"}, "Did you mean 'lon'"),
        ({}, "say which columns"),
        ({"x": "lon", "y": "lat", "where": {"n": [1, 2]}}, "too few landslides in a.csv: 2"),
    ],
)
def test_an_inventory_that_cannot_serve(tmp_path, entry, message):
    TABLE.assign(lon=LON, lat=LAT, n=range(12)).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match=message):
        load(tmp_path, landslides={"path": "a.csv", **entry})


@pytest.mark.parametrize("file", ["a.csv", "a.shp"])
def test_non_landslides_never_pass_for_landslides(tmp_path, file):
    labels = [0, 0] + [1] * 10
    TABLE.assign(LS=labels).to_csv(tmp_path / "a.csv")
    write_vectors(tmp_path / "a.shp", shapely.points(PLACES), LS=labels)
    entry = {"path": file, "crs": GRID.crs}
    with pytest.raises(InputError, match=r'non-landslides too. Set where = { "LS" = true }'):
        load(tmp_path, landslides=entry)
    for wanted, count in [(True, 10), ([True, False], 12)]:
        assert len(load(tmp_path, landslides=entry | {"where": {"ls": wanted}}).landslides) == count
