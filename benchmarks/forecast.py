"""Try the model on Chicago's real daily counts: its effects, a placebo and a back-test.

`python -m benchmarks.forecast` runs this. CW_REAL_FILES names the folder of real files.
"""

import os
import sys
from pathlib import Path

import pandas as pd

from benchmarks.inputs import REAL_WEATHER
from crime_weather.defs.report.backtest import TESTED_DAYS, Backtest, backtest
from crime_weather.defs.report.days import choose_days
from crime_weather.defs.report.effects import estimate_effects
from crime_weather.defs.report.figures import CRIMES, PERCENT, interval
from crime_weather.defs.report.schema import ALL_CRIME

# The first and last day on which a forecast may start. The model's terms and its half-life were
# chosen on the first of these, and nothing may be chosen on the second.
TUNING = "2019-01-01", "2022-12-18"
HELD_OUT = "2023-01-01", "2024-02-14"


def real_counts(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the crimes of each day that has weather, and the weather."""
    weather = pd.read_csv(folder / REAL_WEATHER, parse_dates=["datetime"]).assign(temp_unit="C")
    counts = pd.read_csv(folder / "daily_crime_counts.csv", index_col="date", parse_dates=True)
    totals = counts["total_crimes"].to_frame(ALL_CRIME)
    return totals[totals.index.isin(weather["datetime"])], weather


def real_effects(folder: Path, years_earlier: int = 0) -> pd.DataFrame:
    """Estimate the effects, with the crimes' own weather or that of some years before."""
    counts, weather = real_counts(folder)
    moved = weather.assign(datetime=weather["datetime"] + pd.DateOffset(years=years_earlier))
    return estimate_effects(choose_days(counts[:"2023-02-08"], moved.drop_duplicates("datetime")))


def score(folder: Path, period: tuple[str, str]) -> Backtest:
    """Forecast the next 14 days every 14 days, each time from the days before."""
    starts = pd.date_range(*period, freq=f"{TESTED_DAYS}D")
    result = backtest(choose_days(*real_counts(folder)), starts)
    assert result, f"{folder} has no counts for {period}"
    return result


def main() -> None:
    if not (folder := os.environ.get("CW_REAL_FILES")):
        sys.exit(__doc__)
    own, placebo = real_effects(Path(folder)), real_effects(Path(folder), years_earlier=3)
    print("| Weather | Percent | 95% interval | Crimes a day |\n|---|---|---|---|")
    for name, effect in {
        "A degree Celsius warmer": own.iloc[0],
        "A wet day": own.iloc[1],
        "A degree warmer three years earlier, as a placebo": placebo.iloc[0],
    }.items():
        percent, low, high = interval(effect, PERCENT)
        print(f"| {name} | {percent} | {low} to {high} | {interval(effect, CRIMES)[0]} |")
    print("\n| Days | Forecasts | Mean absolute error | Last week's weekday | Inside the band |")
    print("|---|---|---|---|---|")
    for name, period in {"Tuned on": TUNING, "Held out": HELD_OUT}.items():
        result = score(Path(folder), period)
        print(
            f"| {name}: {result.dates[0].date()} to {result.dates[-1].date()} | {result.forecasts} "
            f"| {result.error:.1f} | {result.last_week_error:.1f} | {result.share_in_band:.0%} |"
        )


if __name__ == "__main__":
    main()
