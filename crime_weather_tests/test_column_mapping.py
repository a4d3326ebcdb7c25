"""`CW_CRIME_COLUMNS` and `CW_WEATHER_COLUMNS`, and what else a source's own settings cover."""

import pytest

from crime_weather import DataError
from crime_weather.defs.crime.schema import CRIME
from crime_weather.lib.readers.header import ColumnMapping
from crime_weather_tests.rows import as_csv, crime, crimes, weather_days

RENAMED = as_csv(crimes(2)).replace("Primary Type", '"Offense, main"')


def test_the_stop_prints_the_setting_and_filled_in_it_works(project):
    message = project.stops(RENAMED, crime_columns="Ward=beat")
    assert message.endswith('set CW_CRIME_COLUMNS="Ward=beat,Primary Type=<header>".')
    project.publish(crime_columns="primary_type=offense, main,District=Ward")
    assert {(row["Primary Type"], row["District"], row["Ward"]) for row in project.merged()} == {
        ("BATTERY", 42, None)
    }


def test_a_mapping_picks_one_of_two_columns_and_covers_only_the_files_that_have_it(project):
    project.write("w/1.csv", "date,high,max_temp,snow\n2022-07-19,31,29,4\n")
    project.write("w/2.csv", weather_days(1))
    assert 'CW_WEATHER_COLUMNS="tempmax=<header>"' in project.stops([crime()], weather_source="w")
    for header, degrees in {"high": 31, "max_temp": 29}.items():
        days = project.formatted_weather(
            weather_source="w", weather_columns=f"tempmax={header},snow="
        )
        assert [(day["tempmax"], day["snow"]) for day in days] == [(degrees, None), (30, None)]


def test_a_header_that_no_file_has_stops(project):
    message = project.stops([crime()], weather_columns="temp=tmep")
    assert "CW_WEATHER_COLUMNS takes temp from 'tmep'" in message


@pytest.mark.parametrize("text", ["offense=Primary Type", "Primary Type", "Year=yr"])
def test_a_mapping_must_start_with_our_name(text):
    with pytest.raises(DataError, match=r"^CW_CRIME_COLUMNS: .* Ours are ID, Case Number"):
        ColumnMapping.parse("CW_CRIME_COLUMNS", text, CRIME)


def test_each_source_has_its_own_encoding(project):
    weather = as_csv(weather_days(conditions="Été")).encode("utf-16")
    content = as_csv([crime(Block="CAFÉ")]).encode("cp1252")
    project.publish(content, weather, encoding="cp1252", weather_encoding="UTF-16")
    assert [(row["Block"], row["conditions"]) for row in project.merged()] == [("CAFÉ", "Été")]
    assert "CW_CRIME_ENCODING: Python knows no such" in project.stops(crime_encoding="excel")
