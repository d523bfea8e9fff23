import numpy as np
import pytest

from lsm_core import InputError
from lsm_core.mapping.zones import percentile_limits, to_zones, zone_limits, zone_table
from lsm_core.settings.methods import Zoning


def test_yiyang_zone_tables(printed):
    for _, table in printed("yiyang_zones").groupby("table"):
        found = zone_table(table.cells.to_numpy(), table.landslides.to_numpy(), 0.01)
        for name, within in (
            ("area_percent", 0.011),
            ("landslide_percent", 0.011),
            ("frequency_ratio", 0.0011),
        ):
            assert found[name].values == pytest.approx(table[name].values, abs=within)
        assert found.density_per_km2.values == pytest.approx(100 * table.landslides / table.cells)


def test_densities_are_over_the_surveyed_area():
    found = zone_table(np.array([300, 100]), np.array([1, 3]), 0.1, surveyed=np.array([10, 10]))
    assert found.area_km2.tolist() == [30, 10]
    assert found.density_per_km2.tolist() == [1, 3]
    assert found.frequency_ratio.tolist() == [0.5, 1.5]


@pytest.mark.parametrize(
    ("zoning", "expected"),
    [
        ({"method": "quantile", "count": 4}, [24, 49, 74]),
        ({"method": "equal_interval", "count": 4}, [24.75, 49.5, 74.25]),
        ({"method": "natural_breaks"}, [19.5, 39.5, 59.5, 79.5]),
        ({"limits": [1, 2, 3]}, [1, 2, 3]),
        ({"method": "landslide_share", "limits": [0.1, 0.2, 0.5]}, [90, 91, 94]),
    ],
)
def test_limits(zoning, expected):
    found = zone_limits(np.arange(100.0), Zoning(**zoning), np.arange(90.0, 100))
    assert found == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("method", ["natural_breaks", "quantile"])
def test_few_distinct_scores_still_reach_the_highest_zone(method):
    def zones(scores):
        return to_zones(scores, zone_limits(scores, Zoning(method=method), scores)).tolist()

    assert zones(np.array([0.1, 0.1, 0.9, np.nan])) == [1, 1, 5, 0]
    assert zones(np.array([0.4, 0.4])) == [3, 3]


def test_zones_as_percentiles_of_the_area():
    assert percentile_limits(np.array([50, 30, 15, 5])) == pytest.approx([0.5, 0.8, 0.95])


def test_given_limits_on_another_scale_are_refused():
    with pytest.raises(InputError, match="all would be one zone"):
        zone_limits(np.linspace(0, 1), Zoning(limits=[20, 40, 60, 80]), np.ones(3))
