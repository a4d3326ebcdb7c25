"""Files that people really saved, and figures worked out from them apart from the pipeline."""

import csv
from datetime import time
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from crime_weather.defs.weather.temperature_unit import are_tenths, fitting_units
from crime_weather_tests import reference
from crime_weather_tests.project import in_order

METRIC_WEATHER = "weather/vc_chicago_2010_2024_metric.csv"


@pytest.mark.parametrize(
    ("name", "read", "merged", "afternoon", "arrests", "no_latitude", "tempmax"),
    [
        ("portal_export", 9745, 7626, 4409, 989, 239, "167800.8"),
        ("portal_bom_2024", 10000, 366, 184, 137, 106, "1545.5"),
        ("kaggle_2012_2016_sample", 5000, 5000, 3175, 1329, 1, "82803.2"),
        ("portal_2026_decimal_comma", 949, 552, 351, 178, 2, "8999.8"),
        ("excel_us_2018", 745, 745, 456, 131, 56, "943.3"),
        ("excel_mixed_dates", 1118, 1058, 508, 158, 823, "16925.0"),
        ("soda_pandas_flattened_2024", 1000, 1000, 737, 133, 10, "16018.9"),
        ("one_year_prior_2021", 5000, 5000, 3182, 684, 59, "68280.7"),
    ],
)
def test_crime_file(project, real, name, read, merged, afternoon, arrests, no_latitude, tempmax):
    account = project.publish(
        crime_source=real / "crime" / f"{name}.csv", weather_source=real / METRIC_WEATHER
    ).account
    rows = project.merged()
    assert (account.read, account.rejected, account.superseded) == (read, 0, 0)
    assert len(rows) == merged
    assert sum(row["Time of Crime"] >= time(12) for row in rows) == afternoon
    assert sum(row["Arrest"] for row in rows) == arrests
    assert sum(row["Latitude"] is None for row in rows) == no_latitude
    assert sum(row["tempmax"] for row in rows) == Decimal(tempmax)


def test_portal_export_equals_the_reference_cell_by_cell(project, real):
    crime, weather = real / "crime/portal_export.csv", real / METRIC_WEATHER
    assert project.materialize(crime_source=crime, weather_source=weather).success
    assert project.merged() == in_order(reference.expected(crime, weather)[0])


@pytest.mark.parametrize(
    ("crime", "weather", "words"),
    [
        (
            "portal_truncated_download",
            None,
            ["portal_truncated_download.csv", "middle of this row"],
        ),
        ("renamed_columns", None, ["renamed_columns.csv", "no column Primary Type", "'Type_desc'"]),
        ("portal_export", "vc_legacy_daily_moorhead", ["Moorhead, MN", "CW_ALLOW_ANY_PLACE=1"]),
        ("portal_export", "vc_multi_location", ["vc_multi_location.csv", "several places"]),
        ("portal_export", "vc_hourly", ["vc_hourly.csv", "export daily rows"]),
    ],
)
def test_file_that_stops(project, real, crime, weather, words):
    message = project.stops(
        crime_source=real / f"crime/{crime}.csv",
        weather_source=real / (f"weather/{weather}.csv" if weather else METRIC_WEATHER),
    )
    assert all(word in message for word in words), message


@pytest.mark.parametrize(
    ("name", "days", "unit", "always_null"),
    [
        ("vc_chicago_2010_2024_metric", 5173, "C", []),
        ("vc_chicago_2016_us_7_columns", 32, "F", ["conditions", "description"]),
        ("vc_legacy_daily_moorhead", 87, "F", ["description"]),
        ("noaa_ohare_2013_2019", 2403, "F", ["temp", "conditions", "description"]),
    ],
)
def test_weather_file(project, real, name, days, unit, always_null):
    rows = project.formatted_weather(
        weather_source=real / f"weather/{name}.csv", allow_any_place="moorhead" in name
    )
    assert len(rows) == days
    assert {row["temp_unit"] for row in rows} == {unit}
    columns = ["tempmax", "tempmin", "temp", "conditions", "description", "precip"]
    assert [name for name in columns if all(row[name] is None for row in rows)] == always_null


@pytest.mark.parametrize("length", [1, 3, 7, 31, 90])
def test_no_stretch_of_real_weather_is_taken_for_the_other_unit(real, length):
    with (real / METRIC_WEATHER).open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    days = np.array([row["datetime"] for row in rows], "datetime64[D]")
    celsius = np.array([[row["tempmax"], row["tempmin"], row["temp"]] for row in rows], float)
    for unit, degrees in {"C": celsius, "F": celsius * 1.8 + 32}.items():
        for start in range(len(days) - length):
            stretch = slice(start, start + length)
            fitting = fitting_units(days[stretch], degrees[stretch])
            assert fitting == [unit] if length == 90 else unit in fitting, days[start]


def test_two_of_chicagos_sources_agree_in_a_folder(project, real):
    noaa = (real / "weather/noaa_ohare_2013_2019.csv").read_text()
    project.write("w/noaa.csv", noaa)
    metric = pd.read_csv(real / METRIC_WEATHER, index_col="datetime")
    project.write("w/vc.csv", (metric[["tempmax", "tempmin"]] * 1.8 + 32).to_csv())
    assert len(project.formatted_weather(weather_source="w")) == 5173


@pytest.mark.parametrize("length", [3, 31])
def test_real_degrees_are_never_taken_for_tenths_and_a_month_of_tenths_always_is(real, length):
    rows = pd.read_csv(real / "weather/noaa_ohare_2013_2019.csv")
    days = rows["DATE"].to_numpy().astype("datetime64[D]")
    fahrenheit = rows.reindex(columns=["TMAX", "TMIN", "TAVG"]).to_numpy(float)
    tenths = np.round((fahrenheit - 32) / 0.18)
    for start in range(len(days) - length):
        stretch = slice(start, start + length)
        assert not are_tenths(days[stretch], fahrenheit[stretch])
        assert length < 31 or are_tenths(days[stretch], tenths[stretch])
