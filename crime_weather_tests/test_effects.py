"""The model, on days made for the purpose."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from benchmarks import generate
from crime_weather.defs.report import findings
from crime_weather.defs.report.effects import FEWEST_DAYS, study
from crime_weather.lib.frames import to_frame


def exact_days(count=120):
    """100 crimes, and 10 more for each degree, 7 fewer when wet, and 20 more on Fridays."""
    days = generate.make_weather(count, seed=3)
    days = days.assign(Date=pd.to_datetime(days["datetime"]), temp_unit="C")
    days = days.assign(year=days["Date"].dt.year, weekday=days["Date"].dt.day_of_week + 1)
    wet, friday = days["precip"] > 0, days["weekday"] == 5
    return days.assign(crimes=(400 + 10 * days["temp"] - 7 * wet + 20 * friday).round())


def studied(days, **types):
    by_type = {name: counts.set_axis(days["Date"]) for name, counts in types.items()}
    by_type = pd.concat(
        by_type or {"THEFT": days.set_index("Date")["crimes"]}, names=["Primary Type"]
    )
    return study(to_frame(pa.Table.from_pandas(days)), by_type[by_type > 0].swaplevel())


def estimates(result):
    return {(kind, term): value for kind, term, value, *_ in result.effects.itertuples(index=False)}


def test_all_crime_and_each_common_type():
    days = exact_days()
    when_wet, rare = 50 * (days["precip"] > 0), 0 * days["crimes"] + 1
    result = studied(days, THEFT=days["crimes"] - when_wet - rare, ARSON=when_wet, RITUALISM=rare)
    assert estimates(result) == pytest.approx(
        {
            ("ALL", "temp"): 10, ("ALL", "wet_day"): -7,
            ("THEFT", "temp"): 10, ("THEFT", "wet_day"): -57,
            ("ARSON", "temp"): 0, ("ARSON", "wet_day"): 50,
        },
        abs=1e-6,
    )  # fmt: skip
    assert findings.answer(result).startswith("Each degree Celsius warmer goes with 10.0")
    assert findings.wet_day_answer(result).startswith("Rain or snow goes with 7.0")
    assert findings.caveats(result) == []


def test_the_midpoint_stands_in_for_temp():
    days = exact_days()
    result = studied(days.assign(tempmax=days["temp"] + 4, tempmin=days["temp"] - 4, temp=np.nan))
    assert estimates(result)["ALL", "temp"] == pytest.approx(10)
    assert "for 120 days, so the midpoint" in findings.caveats(result)[0]


@pytest.mark.parametrize(("precip", "reason"), [(np.nan, "no precipitation"), (0.0, "all dry")])
def test_wet_days_are_left_out_without_precipitation(precip, reason):
    result = studied(exact_days().assign(precip=precip))
    assert set(result.effects["term"]) == {"temp"}
    assert reason in findings.caveats(result)[0]


def test_a_day_with_unknown_precipitation_is_not_taken_for_dry():
    days = exact_days()
    days.loc[days.index[days["precip"] > 0][:5], "precip"] = np.nan
    result = studied(days)
    assert estimates(result)["ALL", "wet_day"] == pytest.approx(-7)
    assert findings.caveats(result)[0].endswith("5 days.")


def test_incomplete_ends_go_though_they_are_most_days_and_a_blizzard_stays():
    days = exact_days(300)
    days.loc[[*range(200), 250, 299], "crimes"] = 2
    result = studied(days)
    assert list(result.days.index) == list(days["Date"][200:299])
    assert findings.doubt(result) is None
    days.loc[0, "crimes"] = 400
    assert findings.doubt(studied(days)).startswith("200 of the 299 days")
    assert "Trimmed from the ends as incomplete: 201 days" in findings.caveats(result)[0]


@pytest.mark.parametrize(
    ("days", "reason"),
    [
        (exact_days(FEWEST_DAYS - 1), "too few days"),
        (exact_days(1), "too few days"),
        (exact_days().assign(temp=np.nan, tempmin=np.nan), "needs temp, or both"),
        (exact_days().assign(temp=20.0), "varies too little"),
    ],
)
def test_nothing_is_estimated_from_too_little(days, reason):
    result = studied(days)
    assert result.effects.empty
    assert reason in findings.answer(result)


def test_intervals_hold_when_crime_comes_in_waves():
    """Intervals that took these days as independent would hold about half the time."""
    random, days, held = np.random.default_rng(7), exact_days(1000), 0
    for _ in range(60):
        waves = pd.Series(random.normal(0, 100, len(days))).ewm(alpha=0.1).mean()
        effect = studied(days.assign(crimes=days["crimes"] + 1000 + waves)).effect("temp")
        held += effect["ci_low"] < 10 < effect["ci_high"]
    assert held >= 51


def test_an_interval_around_zero_is_called_unclear():
    noise = np.random.default_rng(1).poisson(100, 120)
    assert "could be no difference" in findings.answer(studied(exact_days().assign(crimes=noise)))
