import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from study_files import GRID

from lsm_core.export import formats


def test_text_stays_text_in_a_spreadsheet():
    table = pd.DataFrame({"=name": ["=1+1", "@x", "-a", "marl"], "value": [-1.5, 2, 3, 4]})
    found = pd.read_csv(io.BytesIO(formats.csv(table)))
    assert found["'=name"].tolist() == ["'=1+1", "'@x", "'-a", "marl"]
    assert found.value[0] == -1.5


def test_zone_polygons_keep_holes_and_leave_out_no_data():
    zones = np.ones(GRID.shape, np.uint8)
    zones[5:7, 5:8], zones[0] = 5, 0
    found = formats.zone_polygons(zones, GRID, 5).set_index("name")
    assert (found.area_km2 / 0.0009).round().to_dict() == {"very high": 6, "very low": 39 * 50 - 6}
    assert found.geometry["very high"].bounds[0] == GRID.west + 150


def test_the_qgis_style_gives_each_zone_a_colour():
    style = ElementTree.fromstring(formats.zone_style(4))
    assert [each.get("label") for each in style.iter("category")] == [
        "low",
        "moderate",
        "high",
        "very high",
    ]
    assert len({each.get("value") for each in style.iterfind(".//Option[@name='color']")}) == 4
