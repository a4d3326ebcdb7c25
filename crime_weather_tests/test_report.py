"""`report.html` and `dbo.CrimeWeatherEffects`, from files to the browser."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests

from benchmarks import generate
from crime_weather.cli.ui import serve_report
from crime_weather.defs.report import page
from crime_weather.defs.report.effects import FEWEST_DAYS
from crime_weather.shipped_files import SAMPLE
from crime_weather_tests import browser
from crime_weather_tests.project import ALL_ASSETS
from crime_weather_tests.rows import crime, crimes, crimes_by_day, weather_days
from crime_weather_tests.servers import unavailable

CHARTS = ["over_time", "against_temperature", "temp", "wet_day", "by_hour", "map"]
HOSTILE = ["<SCRIPT>ALERT(1)</SCRIPT>", "</TEXT><IMG SRC=X>", "$\\X$ {{7*7}} 盗窃"]


REPORT = "crime_weather_report"


def page_of(outcome):
    return Path(outcome.metadata[REPORT]["report"])


def overall(project):
    rows = project.table("CrimeWeatherEffects")
    return {row["term"]: row for row in rows if row["primary_type"] == "ALL"}


def test_the_real_daily_counts_give_the_known_effects(project, real):
    counts = pd.read_csv(real / "daily_crime_counts.csv", index_col=0, parse_dates=True).iloc[:, 0]
    counts = counts["2018-01-01":"2023-02-08"]
    dates = np.repeat(counts.index.strftime("%Y-%m-%d,THEFT\n"), counts)
    project.report(
        "Date,Primary Type\n" + "".join(dates),
        weather_source=real / "weather/vc_chicago_2010_2024_metric.csv",
    )
    effects = overall(project)
    assert len(dates) == 1_220_082
    assert round(effects["temp"]["estimate"], 3) == 4.9
    assert round(effects["wet_day"]["estimate"], 2) == -24.01


def test_the_planted_effects_lie_within_their_intervals(any_database):
    project, rows, days = any_database, 20_000, 200
    crime, weather = generate.write_inputs(project.folder, rows, days)
    project.report(crime_source=crime, weather_source=weather)
    planted = {"temp": generate.EFFECT_PER_DEGREE, "wet_day": generate.EFFECT_OF_WET_DAY}
    for term, share in planted.items():
        effect = overall(project)[term]
        assert effect["ci_low"] < share * rows / days < effect["ci_high"]
        assert not effect["ci_low"] < 0 < effect["ci_high"]


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_in_a_browser(project, width):
    if not browser.find_program():
        unavailable("Chromium is not on the PATH")
    rows = crimes_by_day(FEWEST_DAYS, 3)
    rows = [row | {"Primary Type": HOSTILE[n % 3]} for n, row in enumerate(rows) if n % 5]
    weather = [day | {"precip": str(n % 3)} for n, day in enumerate(weather_days(FEWEST_DAYS))]
    source = project.write("<b>crime.csv", [*rows, crime(999, Ward="0")])
    report = project.report(weather=weather, crime_source=source).metadata[REPORT]
    with browser.opened(Path(report["report"]), width) as (shown, trouble):
        assert shown.inner_text("h1") == report["answer"]
        for name in CHARTS:
            assert shown.locator(f"figure#{name} svg").bounding_box()["width"] > 300
            assert shown.locator(f"figure#{name} svg").locator("use, image").count() > 3
        labels = shown.locator("#temp svg text").all_text_contents()
        assert {name[:24] for name in HOSTILE} <= {label.removesuffix("...") for label in labels}
        assert set(HOSTILE) <= set(shown.locator("#effects td").all_text_contents())
        assert shown.locator("script, img, b").count() == 0
        assert "outside 1 to 50" in shown.inner_text("#rules")
        assert shown.evaluate("document.documentElement.scrollWidth") <= width
        assert "made-up" not in shown.inner_text("header")
        assert trouble == []


def test_the_sample_has_a_banner_and_dagster_shows_the_answer(project):
    sample = {
        "crime_source": SAMPLE / "CrimeData.csv",
        "weather_source": SAMPLE / "WeatherData.csv",
    }
    shown = project.materialize(*ALL_ASSETS, **sample).metadata["crime_weather_report"]
    text = (project.folder / "data/output/report.html").read_text("utf-8")
    for words in ("This is the made-up sample", "association, not cause", "www.cityofchicago.org"):
        assert words in text
    assert shown["answer"] in text
    assert "(data:image/png;base64,iVBOR" in shown["chart"]
    assert shown["report"] == str(project.folder / "data/output/report.html")


def test_too_few_days_empty_the_effects_and_do_not_fail(project):
    project.report(crimes_by_day(FEWEST_DAYS, 1), weather_days(FEWEST_DAYS))
    assert overall(project)
    bare = "Date,Primary Type\n2022-07-20,THEFT\n2022-07-22,THEFT\n2021-01-01,THEFT\n"
    text = page_of(project.report(bare, allow_shrink=1)).read_text("utf-8")
    assert project.table("CrimeWeatherEffects") == []
    assert "too few days to estimate anything: 2 with" in text
    assert "No crime has a time of day" in text
    assert "1 day with no crime rows: 2022-07-21" in text
    assert "1 day with crimes but no weather: 2021-01-01" in text


def test_a_fault_in_the_report_leaves_the_merged_table(project, monkeypatch):
    monkeypatch.setattr(page, "render", lambda *_: 1 / 0)
    project.write("crime.csv", crimes(3))
    outcome = project.materialize(*ALL_ASSETS)
    assert "ZeroDivisionError" in outcome.causes[0]
    assert len(project.merged()) == 3


def test_the_ui_serves_the_report_and_no_other_file(project):
    secret = project.write(".env", "CW_PORTAL_TOKEN=secret")
    address = serve_report(secret.with_name("report.html"))
    assert requests.get(address).status_code == 404
    project.write("report.html", "<h1>Answer</h1>")
    assert requests.get(address).text == "<h1>Answer</h1>"
    assert requests.get(address.replace("report.html", ".env")).status_code == 404


def test_the_sample_never_replaces_a_real_report(project):
    real = page_of(project.report(crimes(1), weather_days(temp="", tempmin="")))
    before = real.read_bytes()
    sample = project.report(
        crime_source=SAMPLE / "CrimeData.csv",
        weather_source=SAMPLE / "WeatherData.csv",
        database_url="duckdb:///other.duckdb",
    )
    assert (real.read_bytes(), page_of(sample).name) == (before, "sample-report.html")
