"""The model of the weather's effects, on made-up days and on the real counts."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.genmod.families import Poisson
from statsmodels.genmod.generalized_linear_model import GLM

from benchmarks.forecast import real_effects
from crime_weather.defs.report import figures, findings, poisson, terms
from crime_weather.defs.report.days import FEWEST_DAYS
from crime_weather.defs.report.effects import estimate_effects, estimate_response, overall
from crime_weather_tests.made_up_days import days_of, drawn, expected_crimes, made_up_weather

WEATHER = made_up_weather(120)
CRIMES = expected_crimes(WEATHER, level=10_000)


def percents(days):
    return estimate_effects(days).set_index(["primary_type", "term"])["percent"].to_dict()


def holds(days, percent, term="temp"):
    effect = overall(estimate_effects(days), term)
    return effect["percent_low"] < percent < effect["percent_high"]


def caveats(days):
    return " ".join(findings.caveats(days, estimate_effects(days)))


@pytest.mark.parametrize("level", [3, 600])
def test_the_fit_is_that_of_statsmodels_with_a_column_for_each_month(level):
    weather = made_up_weather(400)
    counts = drawn(expected_crimes(weather, level), seed=1, waves=0.1).to_numpy(float)
    design = np.column_stack([weather["temp"], weather["precip"] > 0, terms.season(weather)])
    months = terms.months(weather)
    ours = poisson.fit(counts, design, months, penalty=0)
    model = GLM(counts, np.column_stack([design, pd.get_dummies(months)]), Poisson())
    plain, robust = model.fit(), model.fit(cov_type="HAC", cov_kwds={"maxlags": 25})
    assert ours.coefficients == pytest.approx(plain.params[:6], rel=1e-5)
    assert ours.covariance == pytest.approx(plain.cov_params()[:6, :6], rel=1e-2, abs=1e-9)
    # Ours are a little wider, for the leverage and for Student's t.
    margins = np.diff(ours.interval(np.eye(2, 6))[:, 1:]).ravel() / 2
    assert margins / np.maximum(plain.bse, robust.bse)[:2] == pytest.approx(2.2, abs=0.12)


def test_planted_effects_are_recovered_for_all_crime_and_each_common_type():
    theft = expected_crimes(WEATHER, 50_000, per_degree=0.02, wet_day=0)
    arson = expected_crimes(WEATHER, 10_000, per_degree=-0.01, wet_day=0.5)
    days = days_of(WEATHER, THEFT=theft, ARSON=arson, RITUALISM=0 * theft + 1)
    found = percents(days)
    assert 0 < found.pop(("ALL", "wet_day")) < 50
    assert -1 < found.pop(("ALL", "temp")) < 2
    assert found == pytest.approx(
        {
            ("THEFT", "temp"): 2, ("THEFT", "wet_day"): 0,
            ("ARSON", "temp"): -1, ("ARSON", "wet_day"): 50,
        },
        abs=0.01,
    )  # fmt: skip
    effects = estimate_effects(days)
    assert effects["estimate"].iloc[2] == pytest.approx(0.02 * theft.mean(), rel=0.01)
    assert findings.leaders(effects, "temp") == (
        "The largest clear rise is in THEFT (+2.000%). "
        "The largest clear fall is in ARSON (\u22121.00%)."
    )
    assert caveats(days) == ""


@pytest.mark.parametrize(("level", "waves"), [(600, 0.05), (2, 0)])
def test_a_season_without_an_effect_of_the_weather_gives_none(level, waves):
    """A model without the season would find one in every seed."""
    held = 0
    for seed in range(150):
        weather = made_up_weather(730, seed)
        expected = expected_crimes(weather, level, per_degree=0, wet_day=0)
        held += holds(days_of(weather, drawn(expected, 1000 + seed, waves)), 0)
    assert 0.91 <= held / 150 <= 0.99


def test_a_planted_effect_goes_with_its_own_weather_and_not_with_another_years():
    outcomes = []
    for seed in range(40):
        weather, another_years = made_up_weather(730, seed), made_up_weather(730, 100 + seed)
        crimes = drawn(expected_crimes(weather), 1000 + seed, waves=0.05)
        days, placebo = days_of(weather, crimes), days_of(another_years, crimes)
        assert not holds(days, 0)
        outcomes.append([holds(days, 1), holds(days, -4, "wet_day"), holds(placebo, 0)])
    assert np.mean(outcomes, axis=0).min() >= 0.875


def test_the_real_counts_give_the_known_effects_and_none_for_other_years_weather(real):
    effects = real_effects(real)
    assert list(effects["percent"]) == pytest.approx([0.90, -3.1], rel=0.1)
    assert list(effects["estimate"]) == pytest.approx([5.9, -20.7], rel=0.1)
    for years in (1, 2, 3):
        placebo = overall(real_effects(real, years), "temp")
        assert placebo["percent_low"] < 0 < placebo["percent_high"]


def test_the_curve_shows_a_response_that_stops_rising():
    weather = made_up_weather(1460)
    capped = weather.assign(temp=weather["temp"].clip(upper=weather["temp"].median()))
    response = estimate_response(days_of(weather, drawn(expected_crimes(capped), seed=1)))
    assert response.slopes == pytest.approx((1, 0), abs=0.15)
    assert list(response.curve.loc[response.median]) == [0, 0, 0]
    assert "is not a line" in findings.shape(response, "C")
    straight = estimate_response(days_of(weather, expected_crimes(weather)))
    assert "no clear difference" in findings.shape(straight, "C")


def test_fahrenheit_gives_the_same_effect_in_its_own_degrees():
    days = days_of(WEATHER.assign(temp=WEATHER["temp"] * 1.8 + 32, temp_unit="F"), CRIMES)
    assert findings.answer(days, estimate_effects(days)).startswith(
        "Each degree Fahrenheit warmer goes with 0.55"
    )


def test_the_midpoint_stands_in_for_temp():
    mean = WEATHER["temp"]
    days = days_of(WEATHER.assign(tempmax=mean + 4, tempmin=mean - 4, temp=np.nan), CRIMES)
    assert percents(days)["ALL", "temp"] == pytest.approx(1, abs=0.01)
    assert "for 120 days, so the midpoint" in caveats(days)


@pytest.mark.parametrize(("precip", "reason"), [(np.nan, "no precipitation"), (0.0, "all dry")])
def test_wet_days_are_left_out_without_precipitation(precip, reason):
    days = days_of(WEATHER.assign(precip=precip), CRIMES)
    assert list(percents(days)) == [("ALL", "temp")]
    assert reason in caveats(days)


def test_a_day_with_unknown_precipitation_is_not_taken_for_dry():
    unknown = WEATHER.index.isin(WEATHER.index[WEATHER["precip"] > 0][:5])
    days = days_of(WEATHER.assign(precip=WEATHER["precip"].mask(unknown)), CRIMES)
    assert percents(days)["ALL", "wet_day"] == pytest.approx(-4, abs=0.01)
    assert caveats(days).endswith("5 days.")


@pytest.mark.parametrize(
    ("weather", "crimes", "reason"),
    [
        (WEATHER, CRIMES[: FEWEST_DAYS - 1], "too few days"),
        (WEATHER, CRIMES[:1], "too few days"),
        (WEATHER, CRIMES[::10] / CRIMES[::10], "too few crimes. It takes 30, and the data has 12"),
        (WEATHER.assign(temp=np.nan, tempmin=np.nan), CRIMES, "needs temp, or both"),
        (WEATHER.assign(temp=20.0), CRIMES, "varies too little"),
    ],
)
def test_nothing_is_estimated_from_too_little(weather, crimes, reason):
    days = days_of(weather, crimes)
    effects = estimate_effects(days)
    assert effects.empty
    assert reason in findings.answer(days, effects)


def test_a_riot_and_a_type_that_comes_only_on_wet_days_give_finite_figures():
    riot = 5_000 * (WEATHER.index == WEATHER.index[40])
    days = days_of(WEATHER, THEFT=CRIMES / 100, RIOT=riot, FLOOD=20 * (WEATHER["precip"] > 0))
    assert np.isfinite(estimate_effects(days).iloc[:, 2:].to_numpy(float)).all()


@pytest.mark.parametrize(
    ("percent", "finding", "interval"),
    [
        ((-3.06, -3.84, -2.24), "goes with 3.1% fewer crimes, or 0.31", "2.2% to 3.8%"),
        ((0.011, -0.002, 0.023), ": 0.011% more crimes, or 0.0011", "0.002% fewer to 0.023% more"),
        ((0.04, -3, 3.1), "difference: 0.04% more crimes, or 0.004", "3.0% fewer to 3.1% more"),
    ],
)
def test_rounding_hides_no_result(percent, finding, interval):
    values = ["ALL", "wet_day", *percent, *np.divide(percent, 10)]
    names = ["primary_type", "term", *figures.PERCENT, *figures.CRIMES]
    said = findings.wet_day_answer(pd.DataFrame([values], columns=names))
    assert said.endswith(f"{finding} a day (95% interval: {interval}).")
