import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pyproj import CRS, Transformer
from rain_files import LATITUDES, LONGITUDES, grid_at, hourly, rain, saved

from lsm_core.errors import InputError
from lsm_core.factors.rainfall import rainfall_factor
from lsm_core.grid import WHOLE, Grid
from lsm_core.settings.sources import Rainfall

CHIRPS = ["chirps_p25_2024-12.nc", "chirps_p25_2025-01.nc"]
COUNTY = Grid("EPSG:32649", 580_000, 3_145_000, 500, (80, 110))


def values_of(entry, grid=None):
    return rainfall_factor("rain", entry, grid or grid_at())[1]


@pytest.mark.parametrize(
    ("files", "product", "place", "days", "date", "expected"),
    [
        (["era5_hourly_old_davos.nc"], "era5", (46.701, 9.7925), 1, "2020-01-28", 11.8871),
        (["era5_hourly_new.nc"], "era5", (18.0, 79.5), 1, "2023-09-04", 23.2067),
        (["era5land_hourly_sl.nc"], "era5-land", (8.018, -11.5034), 27, "2025-02-27", 6.5479),
        (CHIRPS[:1], "daily", (36.375, -115.625), 31, "2024-12-31", 18.5291),
        (CHIRPS[1:], "daily", (36.375, -115.625), 31, "2025-01-31", 24.3075),
        (CHIRPS[::-1], "daily", (36.375, -115.625), 62, "2025-01-31", 18.5291 + 24.3075),
    ],
)
def test_totals_of_real_files(data, files, product, place, days, date, expected):
    paths = [data / "rainfall" / name for name in files]
    series = values_of(Rainfall(rainfall=paths, product=product, days=days), grid_at(*place))
    assert series.layer(date)[WHOLE][1, 1] == pytest.approx(expected, abs=2e-4)


def test_annual_total_of_real_monthly_means(data, tmp_path):
    with xr.open_dataset(data / "rainfall/era5_monthly_old.nc") as years:
        entry = saved(tmp_path, years.sel(time="2018"), product="era5-monthly")
    assert values_of(entry, grid_at(46.75, 10.75))[WHOLE][1, 1] == pytest.approx(1179.72, abs=0.01)


def test_a_total_ends_with_its_date_and_includes_it(tmp_path):
    factor, series = rainfall_factor("r", saved(tmp_path, rain([1, 2, 4, 8]), days=3), grid_at())
    assert list(series.dates) == list(pd.date_range("2020-01-03", "2020-01-04"))
    assert series.at([0, 0], [0, 0], series.dates).tolist() == [7, 14]
    assert (factor.units, factor.rising, series.days) == ("mm", True, 3)


@pytest.mark.parametrize(
    "date",
    [
        "2020-01-02",
        datetime.date(2020, 1, 2),
        pd.Timestamp("2020-01-02 23:30"),
        np.datetime64("2020-01-02T18"),
    ],
)
def test_a_date_may_come_in_any_form(tmp_path, date):
    series = values_of(saved(tmp_path, rain([1, 2, 4]), days=1))
    assert series.at([0], [0], pd.Series([date])) == series.on(date, WHOLE)[1, 1] == 2


def test_gaps_and_dates_outside_the_file_are_never_dry(tmp_path):
    days = rain([1, 1, np.nan, 1, 1, 1, 1, 1]).drop_sel(time="2020-01-06")
    series = values_of(saved(tmp_path, days, days=2))
    dates = [*pd.date_range("2019-12-31", "2020-01-09"), pd.NaT]
    totals = series.at(np.zeros(11), np.zeros(11), dates)
    assert totals.dtype == np.float32
    assert np.flatnonzero(~np.isnan(totals)).tolist() == [2, 5, 8]
    with pytest.raises(InputError, match=r"2020-01-03\. Choose .*2020-01-05 to 2020-01-05"):
        series.layer("2020-01-03")
    with pytest.raises(InputError, match="no 2-day rainfall total for 2021-01-01"):
        series.on("2021-01-01", WHOLE)


def test_interpolation_agrees_with_xarray_on_a_projected_grid(tmp_path):
    days = rain(np.random.default_rng(0).uniform(0, 100, (2, 3, 4)))
    series = values_of(saved(tmp_path, days, days=1), COUNTY)
    x, y = np.meshgrid(*COUNTY.axes())
    lon, lat = Transformer.from_crs(COUNTY.crs, 4326, always_xy=True).transform(x, y)
    expected = days.tp[1].interp(latitude=xr.DataArray(lat), longitude=xr.DataArray(lon)).values
    layer = series.layer("2020-01-02")[WHOLE]
    np.testing.assert_allclose(layer, expected, atol=1e-3)
    np.testing.assert_array_equal(series.at(x, y, "2020-01-02"), layer)
    window = slice(3, 70, 4), slice(10, 99, 4)
    np.testing.assert_array_equal(series.on("2020-01-02", window), layer[window])
    assert series.area_mean()["2020-01-02"] == pytest.approx(expected.mean(), rel=0.005)
    assert not np.array_equal(series.layer("2020-01-01")[WHOLE], layer)


def test_a_file_reaches_to_the_edge_of_its_cells_and_no_further(tmp_path):
    grid = grid_at(28.5, 112, cells=100, resolution=500)
    series = values_of(saved(tmp_path, rain([5]), days=1), grid)
    # Half a cell is 0.125° of latitude, or 13.85 km. The last point is off the grid.
    totals = series.at([0, 0, 0], [13_700, 14_000, -26_000], "2020-01-01")
    np.testing.assert_array_equal(totals, [5, np.nan, np.nan])


@pytest.mark.parametrize(("longitude", "outwards"), [(111.75, -1), (112.5, 1)])
def test_the_same_holds_to_the_west_and_east(tmp_path, longitude, outwards):
    grid = grid_at(28.25, longitude, cells=100, resolution=500)
    series = values_of(saved(tmp_path, rain([5]), days=1), grid)
    totals = series.at(outwards * np.array([12_100, 12_400]), 0, "2020-01-01")  # 0.125° is 12.27 km
    np.testing.assert_array_equal(totals, [5, np.nan])


def test_the_sea_neither_dries_nor_blanks_the_coast(tmp_path):
    days = rain([5])
    days.tp.loc[{"longitude": 112.25}] = np.nan
    series = values_of(saved(tmp_path, days, days=1), grid_at(cells=100, resolution=500))
    np.testing.assert_array_equal(series.at([12_000, 12_500], [0, 0], "2020-01-01"), [5, np.nan])


@pytest.mark.parametrize(("longitude", "expected"), [(-75, 285), (-0.1, 35.9), (180, 180)])
def test_longitudes_from_0_to_360(tmp_path, longitude, expected):
    world = rain(np.arange(360.0)[None, None], lon=np.arange(360.0))
    series = values_of(saved(tmp_path, world, days=1), grid_at(28.25, longitude))
    assert series.at(0, 0, "2020-01-01") == pytest.approx(expected, abs=1e-3)


def test_a_projected_product(tmp_path):
    x, y = 570_000 + 20_000 * np.arange(5), 3_100_000 + 25_000 * np.arange(3)
    days = rain(x[None, None] / 1e4, lat=y, lon=x).rename(latitude="y", longitude="x")
    with pytest.raises(InputError, match="CRS is not known"):
        values_of(saved(tmp_path, days, days=1), COUNTY)
    given = values_of(saved(tmp_path, days, days=1, crs=32649), COUNTY)
    days.tp.attrs["grid_mapping"] = "utm"
    stated = values_of(
        saved(tmp_path, days.assign(utm=((), 0, CRS(32649).to_cf())), days=1), COUNTY
    )
    for series in (given, stated):
        assert series.at(601_000, 3_120_000, "2020-01-01") == pytest.approx(60.1)


def test_monthly_means_are_metres_per_day(tmp_path):
    months = rain([0.001] * 12 + [0.003] * 12, "2019-01-01", "MS", "m")
    factor, layer = rainfall_factor("r", saved(tmp_path, months, product="era5-monthly"), grid_at())
    np.testing.assert_allclose(layer[WHOLE], (365 + 3 * 366) / 2)
    assert "mean annual" in factor.source


def test_a_second_wet_season_does_not_raise_the_annual_total(tmp_path):
    dates = pd.date_range("2021-06-01", "2022-08-31")
    entry = saved(tmp_path, rain(np.where(dates.month == 7, 10, 0), dates[0]))
    np.testing.assert_allclose(values_of(entry)[WHOLE], 310)


def test_a_calendar_year_of_hours_gives_an_annual_total(tmp_path):
    entry = saved(tmp_path, hourly([0.1] * 8760, "2021-01-01"), product="era5")
    np.testing.assert_allclose(values_of(entry)[WHOLE], 876, rtol=1e-5)


@pytest.mark.parametrize(
    ("length", "keys", "message"),
    [
        (345, {}, r"rain0.nc has 345 whole days.*all twelve months"),
        (9, {"days": 10}, r"2020-01-01 to 2020-01-09.*10 days in a row"),
        (9, {"days": 3, "product": "era5-monthly"}, "no 3-day total"),
    ],
)
def test_too_short_a_record_is_refused(tmp_path, length, keys, message):
    with pytest.raises(InputError, match=message):
        values_of(saved(tmp_path, rain([1] * length), **keys))


def test_reopening_reads_no_netcdf_until_the_file_changes(tmp_path, monkeypatch):
    entry = saved(tmp_path, rain([3, 9]), days=2)
    first = values_of(entry)
    with monkeypatch.context() as patch:
        patch.delattr(xr, "open_dataset")
        again = pickle.loads(pickle.dumps(values_of(entry)))
    assert repr(again) == repr(first)
    assert again.at(0, 0, "2020-01-02") == 12
    changed = values_of(saved(tmp_path, rain([3, 10]), days=2))
    assert repr(changed) != repr(first)
    assert changed.layer("2020-01-02")[WHOLE][0, 0] == 13
    assert values_of(saved(tmp_path, rain([3, 10]), days=1)).at(0, 0, "2020-01-02") == 10


def test_a_download_of_one_cell(tmp_path):
    point = rain([4]).sel(latitude=LATITUDES[1], longitude=LONGITUDES[1])
    np.testing.assert_array_equal(values_of(saved(tmp_path, point, days=1)).on("2020", WHOLE), 4)
