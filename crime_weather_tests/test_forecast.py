"""The forecast and its back-test, on made-up days and on the real counts."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from benchmarks import forecast as benchmark
from crime_weather.defs.report import findings
from crime_weather.defs.report.backtest import backtest, recent_starts
from crime_weather.defs.report.days import FEWEST_DAYS
from crime_weather.defs.report.forecast import forecast_crimes
from crime_weather.defs.report.schema import FORECAST
from crime_weather_tests.made_up_days import days_of, drawn, expected_crimes, made_up_weather

WEATHER = made_up_weather(830)
EXPECTED = expected_crimes(WEATHER)
CRIMES = drawn(EXPECTED[:800], seed=1)


def forecast(weather=WEATHER, crimes=CRIMES):
    return forecast_crimes(days_of(weather, crimes))["crimes"].to_numpy(float)


def test_it_follows_the_weather_and_the_calendar_for_21_days():
    assert forecast() == pytest.approx(EXPECTED[800:821].to_numpy(), rel=0.08)
    warmer = WEATHER.assign(temp=WEATHER["temp"] + 5 * (np.arange(830) >= 800))
    assert (forecast(warmer) / forecast()).mean() == pytest.approx(1.05, abs=0.015)


def test_it_follows_a_recent_change_of_level():
    risen = CRIMES * np.where(np.arange(800) >= 760, 1.3, 1)
    assert (forecast(crimes=risen) / forecast()).mean() == pytest.approx(1.3, abs=0.03)


def test_it_begins_after_the_last_complete_day_and_ends_with_the_weather():
    crimes = pd.concat([CRIMES[:-1], CRIMES[-1:] // 10])
    rows = forecast_crimes(
        days_of(WEATHER[:803], THEFT=crimes, ARSON=crimes // 10, RARE=crimes > 0)
    )
    assert list(rows["Date"].unique()) == [date(2020, 3, day) for day in (10, 11, 12, 13)]
    assert list(rows["primary_type"]) == 4 * ["ALL", "THEFT", "ARSON"]


@pytest.mark.parametrize("unknown", [slice(800, None), slice(None)])
def test_it_does_without_precipitation(unknown):
    weather = WEATHER.copy()
    weather.loc[weather.index[unknown], ["precip", "snow"]] = np.nan
    assert forecast(weather) == pytest.approx(EXPECTED[800:821].to_numpy(), rel=0.12)


@pytest.mark.parametrize(
    ("weather", "crimes", "reason"),
    [
        (WEATHER[:800], CRIMES, "no weather for the 21 days after 2020-03-10"),
        (WEATHER, CRIMES[: FEWEST_DAYS - 1], "too few days"),
    ],
)
def test_there_is_none_without_enough_days_or_weather_ahead(weather, crimes, reason):
    days = days_of(weather, crimes)
    assert FORECAST.validate(forecast_crimes(days)).empty
    assert reason in findings.why_no_forecast(days)


@pytest.mark.parametrize("seed", range(25))
def test_any_days_give_a_valid_table_whose_band_holds_the_forecast(seed):
    random = np.random.default_rng(seed)
    weather = made_up_weather(random.integers(150, 400), seed)
    weather = weather[random.random(len(weather)) > random.choice([0, 0.3])]
    theft = drawn(expected_crimes(weather[:-10], 10 ** random.uniform(0, 4)), seed, waves=0.1)
    ended = theft * (np.arange(len(theft)) < 40)
    rows = FORECAST.validate(forecast_crimes(days_of(weather, THEFT=theft, ENDED=ended // 3)))
    assert len(rows) > 0
    assert ((rows["low"] <= rows["crimes"]) & (rows["crimes"] <= rows["high"])).all()


@pytest.mark.parametrize(("level", "waves"), [(600, 0), (600, 0.08), (60, 0.05)])
def test_it_beats_last_week_and_its_band_holds_four_days_in_five(level, waves):
    days = days_of(WEATHER, drawn(expected_crimes(WEATHER, level), seed=2, waves=waves))
    result = backtest(days, recent_starts(days))
    assert (result.forecasts, len(result.dates), result.dates[-1]) == (26, 364, WEATHER.index[-1])
    assert result.error < 0.8 * result.last_week_error
    assert 0.74 < result.share_in_band < 0.87


def test_the_backtest_sees_no_crime_of_the_days_that_it_forecasts():
    crimes = pd.Series([100] * 786 + [150] * 14, WEATHER.index[:800])
    result = backtest(days_of(WEATHER, crimes), [WEATHER.index[786]])
    assert (result.error, result.last_week_error) == pytest.approx((50, 50))
    assert result.share_in_band == 0
    assert backtest(days_of(WEATHER, crimes), [WEATHER.index[FEWEST_DAYS - 1]]) is None


def test_the_real_counts_are_forecast_within_33_crimes_a_day(real):
    result = benchmark.score(real, benchmark.HELD_OUT)
    assert round(result.last_week_error, 1) == 59.4
    assert result.error <= 33
    assert 0.75 <= result.share_in_band <= 0.85
