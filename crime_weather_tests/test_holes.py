"""Quiet days are zeros, and holes are left out."""

import numpy as np
import pandas as pd
import pytest

from crime_weather.defs.report import figures, findings
from crime_weather.defs.report.days import choose_days
from crime_weather_tests.made_up_days import days_of, drawn, expected_crimes, made_up_weather

WEATHER = made_up_weather(1500)


def city(count=300):
    return drawn(expected_crimes(WEATHER[:count]), seed=1)


def holes(crimes):
    return list(WEATHER.index.get_indexer(days_of(WEATHER, crimes).holes.index))


@pytest.mark.parametrize("level", [0.05, 0.5, 3, 12, 40, 700])
def test_whole_data_has_no_holes_at_any_rate(level):
    for seed in range(10):
        crimes = drawn(expected_crimes(WEATHER, level), seed, waves=0.05)
        days = days_of(WEATHER, crimes)
        first, last = crimes.index[crimes > 0][[0, -1]]
        assert list(days.whole["crimes"]) == list(crimes[first:last])
        assert findings.left_out(days) is None


@pytest.mark.parametrize(("level", "length"), [(0.3, 300), (3, 30), (12, 7), (100, 1), (700, 1)])
def test_a_stretch_without_rows_is_a_hole_where_the_rate_cannot_explain_it(level, length):
    for seed in range(10):
        crimes = drawn(expected_crimes(WEATHER, level), seed)
        start = np.random.default_rng(seed).integers(100, 1000)
        crimes.iloc[start : start + length] = 0
        days = days_of(WEATHER, crimes)
        assert set(crimes.index[start : start + length]) <= set(days.holes.index)
        assert len(days.holes) < 1.2 * length + 3


def test_thin_days_go_wherever_they_lie_and_a_blizzard_stays():
    crimes, thin = city(), [*range(150), *range(200, 217), 299]
    crimes.iloc[thin] = 2
    crimes.iloc[250] //= 2
    assert holes(crimes) == thin
    days = days_of(WEATHER, crimes)
    assert findings.left_out(days) == (
        "Left out as far too thin to be whole: 168 days with 336 crimes "
        "(2018-01-01 to 2018-05-30, 2018-07-20 to 2018-08-05, 2018-10-27)."
    )
    assert "17 of the 149 days" in findings.doubt(days)


def test_a_day_that_an_export_cuts_in_half_is_not_whole_and_no_cause_for_doubt():
    crimes = city()
    crimes.iloc[[0, 99, 299]] = 270
    crimes.iloc[100:110] = 0
    assert holes(crimes) == [0, *range(99, 110), 299]
    assert findings.doubt(days_of(WEATHER, crimes)) is None


def test_a_stray_old_date_brings_no_years_of_zeros():
    crimes = drawn(expected_crimes(WEATHER, 0.5), seed=1)
    crimes.iloc[:900], crimes.iloc[0] = 0, 1
    assert days_of(WEATHER, crimes).whole.index[0] >= WEATHER.index[900]


def test_a_slow_decline_is_no_hole():
    assert holes(drawn(pd.Series(np.geomspace(600, 40, 1500), WEATHER.index), seed=1)) == []


def test_a_day_without_weather_is_neither_a_zero_nor_a_hole():
    kept = WEATHER[:300].drop(WEATHER.index[100:130])
    days = days_of(kept, drawn(expected_crimes(kept, 2), seed=1))
    assert days.holes.empty
    assert set(days.whole.index) <= set(kept.index)


def test_one_block_keeps_its_quiet_days(real):
    rows = pd.read_csv(real / "crime/portal_2026_decimal_comma.csv")
    weather = pd.read_csv(real / "weather/vc_chicago_2010_2024_metric.csv").assign(temp_unit="C")
    by_type = pd.crosstab(pd.to_datetime(rows["Date"].str[:10]), rows["Primary Type"])
    days = choose_days(by_type["2010":"2024-02-29"], weather)
    assert days.holes.empty
    assert figures.rate(days.whole["crimes"].mean()) == "0.11"


def test_a_list_of_days_names_the_longest_runs_and_counts_the_other_days():
    days = WEATHER.index[[0, 1, 5, 10, 11, 12, 20, 30, 31]].date
    assert figures.listed_days(days, most=2) == (
        "2018-01-11 to 2018-01-13, 2018-01-31 to 2018-02-01 and 4 other days"
    )
