import numpy as np
import pandas as pd
import pytest
import xarray as xr
from rain_files import grid_at, hourly, rain, saved

from lsm_core.errors import InputError
from lsm_core.io.rainfall import read_daily, read_steps
from lsm_core.settings.sources import Rainfall

HOURS = np.random.default_rng(0).exponential(1, (3, 24))
RUNNING = hourly(HOURS.cumsum(axis=1).ravel())
MONTHS = rain([0.003] * 12, step="MS", units="m")
REAL = {
    "era5_hourly_old_davos.nc": ("era5", 46.701, 9.7925),
    "era5_hourly_new.nc": ("era5", 18.0, 79.5),
    "era5land_hourly_sl.nc": ("era5-land", 8.018, -11.5034),
    "era5_monthly_old.nc": ("era5-monthly", 46.75, 10.75),
    "chirps_p25_2024-12.nc": ("daily", 36.375, -115.625),
    "era5_new_sparse.nc": (None, 22.5, 75.5),
}


def days_of(folder, *datasets, **keys):
    daily = read_daily(saved(folder, *datasets, **keys), grid_at())
    return daily.sel(y=28.25, x=112).to_series()


def test_all_steps_of_a_real_file(data):
    entry = Rainfall(rainfall=data / "rainfall/era5_hourly_old_davos.nc", product="era5")
    steps = read_steps(entry, grid_at(46.701, 9.7925)).sel(y=46.701, x=9.7925, method="nearest")
    assert float(steps.sum()) == pytest.approx(39.3271, abs=1e-4)


@pytest.mark.parametrize("name", REAL)
def test_a_real_file_is_refused_as_every_product_but_its_own(data, name):
    own, *place = REAL[name]
    for product in sorted({"era5", "era5-land", "era5-monthly", "daily"} - {own}):
        with pytest.raises(InputError, match=name):
            read_daily(
                Rainfall(rainfall=data / "rainfall" / name, product=product), grid_at(*place)
            )


def test_the_real_sparse_file_is_told_why(data):
    entry = Rainfall(rainfall=data / "rainfall/era5_new_sparse.nc", product="era5")
    with pytest.raises(InputError, match=r"all its 24 hours, but it has 132 steps.* at 12:00"):
        read_daily(entry, grid_at(22.5, 75.5))


def test_an_era5_day_runs_from_one_to_midnight(tmp_path):
    hours = np.zeros(72)
    hours[[0, 1, 24, 25, 48]] = 1, 2, 4, 8, 16
    days = days_of(tmp_path, hourly(hours, "2020-01-01 00:00"), product="era5")
    assert days.index[0] == pd.Timestamp("2019-12-31")
    np.testing.assert_allclose(days, [np.nan, 6, 24, np.nan])


@pytest.mark.parametrize(
    ("hours", "expected"),
    [([0] * 22 + [1, 2] + [0] * 24, [3, 0]), (range(48), [276, 852])],
    ids=["a shower that ends at midnight", "rain that only grows heavier"],
)
def test_era5_is_not_mistaken_for_running_totals(tmp_path, hours, expected):
    np.testing.assert_allclose(days_of(tmp_path, hourly(hours), product="era5"), expected)


def test_a_missing_hour_blanks_its_day(tmp_path):
    days = days_of(tmp_path, hourly([1] * 72).drop_isel(time=30), product="era5")
    np.testing.assert_allclose(days, [24, np.nan, 24])


@pytest.mark.parametrize("stamps", [slice(None), slice(23, None, 24)], ids=["all", "midnights"])
def test_era5_land_holds_a_day_at_the_next_midnight(tmp_path, stamps):
    days = days_of(tmp_path, RUNNING.isel(time=stamps), product="era5-land")
    assert days.index[0] == pd.Timestamp("2020-01-01")
    np.testing.assert_allclose(days, HOURS.sum(axis=1), rtol=1e-6)


def test_old_and_new_era5_files_join_within_a_day(tmp_path):
    hours = hourly(HOURS.ravel())
    old = hours.isel(time=slice(40))
    versions = [old.where(old.time < old.time[9]), old.where(old.time >= old.time[9])]
    old = xr.concat(versions, pd.Index([1, 5], name="expver"))
    new = hours.isel(time=slice(35, None)).rename(time="valid_time").assign_coords(number=0)
    days = days_of(tmp_path, new, old, product="era5")
    np.testing.assert_allclose(days, HOURS.sum(axis=1), rtol=1e-5)


@pytest.mark.parametrize(
    "resave",
    [
        lambda days: days.sortby("latitude").transpose("time", "longitude", "latitude"),
        lambda days: days.rename(latitude="Lat", longitude="Lon", tp="precip"),
        lambda days: days.assign_coords(time=days.time + pd.Timedelta(hours=12)),
        lambda days: days.convert_calendar("julian"),
        lambda days: days.expand_dims(level=[0]),
        lambda days: days.assign(tp=(days.tp / 86400).assign_attrs(units="kg m-2 s-1")),
        lambda days: days.assign(tp=(days.tp / 25.4).assign_attrs(units="inches")),
    ],
)
def test_daily_files_as_producers_save_them(tmp_path, resave):
    days = days_of(tmp_path, resave(rain(np.arange(24).reshape(2, 3, 4))))
    assert days.index[0] == pd.Timestamp("2020-01-01")
    np.testing.assert_allclose(days, [5, 17])


def test_marks_for_gaps_are_not_rain(tmp_path):
    days = days_of(tmp_path, rain([-9999, -1e-9, 999.9, 2]), nodata=999.9)
    np.testing.assert_array_equal(days, [np.nan, 0, np.nan, 2])


@pytest.mark.parametrize(
    ("datasets", "keys", "message"),
    [
        ([RUNNING], {"product": "era5"}, 'Set product = "era5-land"'),
        ([hourly(HOURS.ravel())], {"product": "era5-land"}, 'Set product = "era5"'),
        ([hourly([1] * 72).thin(time=3)], {"product": "era5"}, "all its 24 hours"),
        ([hourly([1] * 20)], {"product": "era5"}, "no whole day"),
        ([RUNNING], {"product": "era5-monthly"}, "one step a month"),
        ([MONTHS], {"product": "era5-land"}, "12 steps on 12 of the 336 days"),
        ([rain([0] * 12, "2020-01-01 12:00", "MS", "m")], {"product": "era5-monthly"}, "an hour's"),
        ([MONTHS], {}, "is in 'm'"),
        ([rain([1, 2])], {"product": "era5-land"}, "is in 'mm/day'"),
        ([rain([1, 2], step="MS")], {}, "one step a day"),
        ([rain([1] * 48, step="h")], {}, "one step a day"),
        ([hourly([1000] * 24)], {"product": "era5"}, "24,000 mm in one day"),
        ([rain([1], lat=(46, 47))], {}, "does not cover.*north 28.25, west 112.00"),
        ([rain([1], lon=(111, 111.5, 111.9, 112.1, 112.6))], {}, "unevenly spaced"),
        ([rain([np.nan])], {}, "no whole day"),
        ([rain([1]), rain([2])], {}, "different rainfall for the same time"),
        ([rain([1]), rain([1], "2021", lat=(28.1, 28.35))], {}, "different cells"),
        ([rain([1]).rename(tp="t2m")], {}, "set variable.*t2m"),
        ([rain([1])], {"variable": "pt"}, "unknown variable 'pt'"),
        ([rain([1]).expand_dims(number=[0, 1])], {}, "2 values of 'number'"),
        ([rain([1]).isel(time=0, drop=True)], {}, "no time axis"),
        ([rain([1]).assign_coords(time=[1])], {}, "holds no dates"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, datasets, keys, message):
    with pytest.raises(InputError, match=f"rain0.nc.*{message}"):
        days_of(tmp_path, *datasets, **keys)


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_64BIT"])
@pytest.mark.parametrize("share", [0, 0.7])
def test_a_broken_download_is_refused(tmp_path, form, share):
    path = tmp_path / "cut.nc"
    days = rain([1] * 200)
    xr.Dataset(coords=days.coords).assign(tp=days.tp).to_netcdf(path, format=form)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=r"cut.nc.*ownload it again"):
        read_daily(Rainfall(rainfall=path, product="daily"), grid_at())
