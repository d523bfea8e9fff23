import numpy as np
import pandas as pd
import pytest
import xarray as xr

import lsm_core as lsm


@pytest.fixture(scope="module")
def noise_rain(study, tmp_path_factory):
    """The county with a rainfall series of pure noise, and every landslide in one storm."""
    west, south, east, north = study.factors.rio.transform_bounds("EPSG:4326")
    axes = {
        "time": pd.date_range("2016-01-01", "2016-12-31"),
        "lat": np.arange(south - 0.05, north + 0.1, 0.05),
        "lon": np.arange(west - 0.05, east + 0.1, 0.05),
    }
    rain = xr.DataArray(np.random.default_rng(0).gamma(0.5, 8, [*map(len, axes.values())]), axes)
    rain.loc["2016-07-18"] += 150
    path = tmp_path_factory.mktemp("rain") / "noise.nc"
    rain.assign_attrs(units="mm/day").to_dataset(name="precip").to_netcdf(path)
    return study.changed(
        factors={"rainfall": {"rainfall": path, "product": "daily", "days": 10}},
        landslides={"date": pd.Timestamp("2016-07-18").date()},
        validation={"independent": None},
    )


def test_noise_rainfall_leaves_the_default_auc_where_it_was(noise_rain):
    wet, dry = noise_rain.run("ensemble"), noise_rain.run("ensemble", without=["rainfall"])
    for validation in ("spatial", "random"):
        assert wet.compare("ensemble", dry, validation).value == pytest.approx(0, abs=0.01)
    assert "timing" not in [finding.topic for finding in wet.audit]


def test_random_dates_inflate_the_auc_and_the_audit_says_why(noise_rain):
    timing = noise_rain.rainfall_timing("gam")
    assert timing.table.auc["random_dates"] > 0.97
    assert timing.table.map_auc["random_dates"] < timing.table.auc["no_rainfall"] + 0.01
    assert "learning when landslides happen, not where" in str(timing.result.audit)


def test_a_wetter_scenario_lowers_no_zone(study):
    model = study.plan("ensemble")["ensemble"]
    seen = model.final.sample.X.rainfall
    maps = [model.scenario(total=mm) for mm in (0, seen.median(), seen.max() + 1)]
    assert np.diff([each.zone.astype(int) for each in maps], axis=0).min() == 0
    assert maps[0].zone.mean() < maps[2].zone.mean() - 0.5
    assert [float(each.outside.mean()) for each in maps] == [1, 0, 1]


def test_scenarios_by_date_and_percentile(study):
    model, series = study.plan("gam")["gam"], study.inputs.series["rainfall"]
    assert np.array_equal(model.scenario(date=study.map_date).zone, model.zones)
    wettest = model.scenario(total=series.area_mean().max())
    assert model.scenario(percentile=100).susceptibility.equals(wettest.susceptibility)
    assert study.map_date == study.landslides.date.value_counts().idxmax().date()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({}, "exactly one"), ({"date": "1/4/2016"}, "not a date"), ({"total": -5}, "0 mm or more")],
)
def test_faulty_scenarios(study, arguments, message):
    with pytest.raises(lsm.InputError, match=message):
        study.plan("gam")["gam"].scenario(**arguments)
