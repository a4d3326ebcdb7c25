"""The main job's inputs: a folder of crimes, and weather for their days and some more."""

import os
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path
from typing import Self

import numpy as np

from benchmarks import generate
from benchmarks.bench import SEED, Bench
from benchmarks.multiplying import multiply

CRIME_FILE = "CrimeData.csv"
REAL_WEATHER = "weather/vc_chicago_2010_2024_metric.csv"
ROWS_PER_DAY = 650
# Weather beyond the crimes, for the suites that add a day in each round.
SPARE_DAYS = 50
# Both end in the past, where a larger input has more crimes a day instead of more days.
_REAL_DAYS = date(2010, 1, 1), date(2024, 2, 29)
_GENERATED_DAYS = generate.FIRST_DAY, date(2025, 12, 31)


@dataclass(frozen=True)
class Inputs:
    kind: str
    rows: int
    crimes: Path
    weather: Path
    first_day: date
    days: int

    def __str__(self) -> str:
        return f"{self.rows:,} {self.kind} rows ({self.file.stat().st_size / 1e6:,.0f} MB)"

    @property
    def file(self) -> Path:
        return self.crimes / CRIME_FILE

    @property
    def settings(self) -> dict[str, str]:
        return {"CW_CRIME_SOURCE": str(self.crimes), "CW_WEATHER_SOURCE": str(self.weather)}

    def linked_into(self, folder: Path) -> Self:
        """The same crimes, in a folder to which a suite may add files."""
        folder.mkdir()
        os.link(self.file, folder / CRIME_FILE)
        return replace(self, crimes=folder)


def real(bench: Bench, size: int, layout: str = "portal_export") -> Inputs:
    rows, source = bench.scaled(size), bench.real(f"crime/{layout}.csv")
    first_day, days = _REAL_DAYS[0], _days_for(rows, *_REAL_DAYS)
    crimes = bench.cached(
        f"{layout}-{rows}",
        lambda folder: multiply(source, folder / CRIME_FILE, rows, first_day, days),
    )
    return Inputs("multiplied real", rows, crimes, bench.real(REAL_WEATHER), first_day, days)


def generated(bench: Bench, size: int, dirty_share: float = 0) -> Inputs:
    rows = bench.scaled(size)
    days = _days_for(rows, *_GENERATED_DAYS)

    def write(folder: Path) -> None:
        weather = generate.make_weather(days + SPARE_DAYS, SEED)
        weather.to_csv(folder / "WeatherData.csv", index=False)
        calendar = weather["datetime"][:days].to_numpy("datetime64[s]")
        crime_days = np.repeat(calendar, generate.crimes_per_day(weather[:days], rows, SEED))
        (folder / "crimes").mkdir()
        generate.write_crimes(folder / "crimes" / CRIME_FILE, crime_days, SEED, dirty_share)

    folder = bench.cached(f"generated-{rows}-dirt-{dirty_share}", write)
    crimes, weather = folder / "crimes", folder / "WeatherData.csv"
    return Inputs("generated", rows, crimes, weather, generate.FIRST_DAY, days)


def real_or_generated(bench: Bench, size: int) -> Inputs:
    return real(bench, size) if bench.real_files else generated(bench, size)


def _days_for(rows: int, first: date, last: date) -> int:
    most = (last - timedelta(days=SPARE_DAYS) - first).days
    return min(max(365, rows // ROWS_PER_DAY), most)
