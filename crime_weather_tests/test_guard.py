"""A load that would lose much stops and changes nothing. An ordinary night passes."""

import random
from datetime import timedelta

import pytest

from crime_weather_tests.rows import DAY, crime, crimes_by_day, weather_days

DAYS, EACH = 100, 90
ROWS, WEATHER = crimes_by_day(DAYS, EACH), weather_days(DAYS + 1)


def changed(rows, **values):
    return [row | {name.replace("_", " "): value for name, value in values.items()} for row in rows]


def without(numbers):
    gone = set(numbers)
    return [row for number, row in enumerate(ROWS) if number not in gone]


@pytest.fixture
def loaded(project):
    project.publish(ROWS, WEATHER)
    return project


def test_each_loss_stops_and_changes_nothing(loaded):
    before, blank = loaded.tables(), {"tempmax": "", "tempmin": "", "temp": ""}
    other_ids = [row | {"ID": f"9999{row['ID']}"} for row in ROWS[:200]]
    for crimes, weather, loss in [
        (ROWS[:-91], WEATHER, "lose 91 of its 9,000 rows, which is over 1%"),
        (other_ids + ROWS[200:], WEATHER, "lose 200 of its 9,000 rows"),
        (without(range(900, 923)), WEATHER, "over a quarter of the rows of 1 day (2022-07-30)"),
        (ROWS[: -8 * EACH], WEATHER, "8 whole days"),
        (ROWS, WEATHER[:50], "50 whole days"),
        (changed(ROWS, Arrest="", Ward="", Latitude=""), WEATHER, "9,000 values of Arrest"),
        (changed(ROWS[:1801], Ward="") + ROWS[1801:], WEATHER, "1,801 of the 9,000 values of Ward"),
        (ROWS, changed(WEATHER[:21], **blank) + WEATHER[21:], "values of tempmax"),
        (
            changed(ROWS, Updated_On="07/21/2022 01:00:00 AM"),
            WEATHER,
            "back to an older Updated On",
        ),
        (ROWS, weather_days(DAYS, unit="F"), "go from Celsius to Fahrenheit"),
    ]:
        message = loaded.stops(crimes, weather)
        assert loss in message
        assert "crime.csv" in message and "CW_ALLOW_SHRINK=1" in message
    assert loaded.tables() == before


def test_losses_at_the_limits_are_published_and_listed(loaded):
    rows = without([*range(900, 922), *range(1000, 1000 + 68 * 100, 100)])
    assert loaded.publish(rows).facts["rows removed"] == 90
    assert len(loaded.table("CrimeWeatherChanges")) == 90
    assert loaded.publish(changed(rows[:1782], Ward="") + rows[1782:]).facts["rows changed"] == 1782


def test_eight_thin_days_may_not_go_but_seven_may(project):
    rows = crimes_by_day(days=12, each=1)
    project.publish(rows)
    assert "lose 8 whole days" in project.stops(rows[:4])
    assert project.publish(rows[:5]).finding("no_days_lost").endswith("2022-07-25 to 2022-07-31")


def test_a_night_like_the_portals_passes_without_a_word(loaded, webhook, caplog):
    chance, rows = random.Random(1), without([77, 2345, 8000])
    for number in chance.sample(range(len(rows)), 27):
        rows[number] = rows[number] | {"Arrest": "false", "Updated On": "11/01/2022 04:50:00 PM"}
    night = loaded.publish(rows + [crime(10_000 + n, DAY + timedelta(DAYS)) for n in range(EACH)])
    assert [night.facts[f"rows {n}"] for n in ("added", "changed", "removed")] == [90, 27, 3]
    assert night.rows_written == 117
    assert all(check.passed for key, check in night.checks.items() if key[0] != "raw_weather")
    assert (webhook.texts, [r for r in caplog.records if r.levelname == "WARNING"]) == ([], [])


def test_the_harmless_way_comes_first_and_both_work(loaded):
    loaded.write("july.csv", changed(ROWS[:900], Ward="7"))
    message = loaded.stops(crime_source="july.csv")
    assert message.index("--mode add") < message.index(
        "CW_ALLOW_SHRINK=1, which would delete 8,100"
    )
    assert loaded.publish(crime_source="july.csv", load_mode="add").facts["rows kept"] == 8100
    assert sum(row["Ward"] == 7 for row in loaded.merged()) == 900
    loaded.publish(crime_source="july.csv", load_mode="replace", allow_shrink=1)
    assert len(loaded.merged()) == 900


def test_in_the_ui_only_the_launchpads_switch_counts(loaded):
    loaded.write("crime.csv", ROWS[:900])
    click = {"dagster/from_ui": "true"}
    (message,) = loaded.materialize(tags=click, allow_shrink=1).causes
    assert "`allow_shrink: true` in the Launchpad" in message and "CW_" not in message
    assert loaded.materialize(tags=click, config={"allow_shrink": True}).success


def test_an_accepted_change_of_unit_leaves_one_unit(loaded):
    loaded.publish(None, weather_days(DAYS, unit="F"), allow_shrink=1)
    assert {row["temp_unit"] for row in loaded.merged() + loaded.table("Weather")} == {"F"}


@pytest.mark.parametrize("updated", ["07/21/2022 01:00:00 AM", "11/01/2022 01:00:00 AM"])
def test_a_later_file_may_not_give_the_same_ids_to_other_crimes(project, updated):
    first = project.write("in/a.csv", ROWS[:30])
    project.publish(crime_source="in")
    first.unlink()
    project.write("in/b.csv", changed(ROWS[:30], Case_Number="OTHER", Updated_On=updated))
    assert "lose 30 crimes, since each shares its ID" in project.stops(crime_source="in")
