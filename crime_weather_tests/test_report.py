"""`report.html`, `dbo.CrimeWeatherEffects` and `dbo.CrimeForecast`, from files to the browser."""

import re
import shutil
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest
import requests

from benchmarks import generate
from benchmarks.forecast import real_counts
from crime_weather.cli.ui import serve_report
from crime_weather.defs.report import charts, forecast, page, summaries
from crime_weather.defs.report.days import FEWEST_DAYS
from crime_weather.lib.warehouse.published import PublishedDataset
from crime_weather.shipped_files import SAMPLE
from crime_weather_tests import browser
from crime_weather_tests.made_up_days import days_of, expected_crimes, made_up_weather
from crime_weather_tests.project import ALL_ASSETS
from crime_weather_tests.rows import DAY, crime, crimes, crimes_by_day, weather_days
from crime_weather_tests.servers import unavailable

REPORT = "crime_weather_report"
CHARTS = ["over_time", "against_temperature", "forecast", "by_hour", "map"]
HOSTILE = ["<SCRIPT>ALERT(1)</SCRIPT>", "</TEXT><IMG SRC=X>", "$\\X$ {{7*7}} 盗窃"]
THE_SAMPLE = {
    "crime_source": SAMPLE / "CrimeData.csv",
    "weather_source": SAMPLE / "WeatherData.csv",
}


def page_of(outcome):
    return Path(outcome.metadata[REPORT]["report"])


def words_of(outcome):
    """The page's text, without its markup and with single spaces."""
    return " ".join(re.sub(r"<[^>]*>", " ", page_of(outcome).read_text("utf-8")).split())


def overall(project):
    rows = project.table("CrimeWeatherEffects")
    return {row["term"]: row for row in rows if row["primary_type"] == "ALL"}


def test_the_real_daily_counts_give_the_known_effects(project, real):
    counts = real_counts(real)[0]["ALL"][:"2023-02-08"]
    dates = np.repeat(counts.index.strftime("%Y-%m-%d,THEFT\n"), counts)
    project.report(
        "Date,Primary Type\n" + "".join(dates),
        weather_source=real / "weather/vc_chicago_2010_2024_metric.csv",
    )
    found = [row[name] for row in overall(project).values() for name in ("percent", "estimate")]
    assert len(dates) == 1_220_082
    assert found == pytest.approx([0.90, 5.9, -3.1, -20.7], rel=0.1)


def test_each_database_gives_the_planted_effects_a_forecast_and_the_summaries(
    any_database, monkeypatch
):
    monkeypatch.setattr(summaries, "PROFILED_ROWS", 1_000)
    project, rows, days = any_database, 20_000, 200
    crime, weather = generate.write_inputs(project.folder, rows, days, days_ahead=5)
    words = words_of(project.report(crime_source=crime, weather_source=weather))
    planted = {"temp": generate.EFFECT_PER_DEGREE, "wet_day": generate.EFFECT_OF_WET_DAY}
    for term, share in planted.items():
        effect = overall(project)[term]
        assert effect["percent_low"] < 100 * share < effect["percent_high"]
        assert effect["estimate"] == pytest.approx(effect["percent"] / 100 * rows / days)
    assert overall(project)["temp"]["percent_low"] > 0

    ahead = [row for row in project.table("CrimeForecast") if row["primary_type"] == "ALL"]
    assert [row["Date"] for row in ahead] == [date(2018, 7, day) for day in range(20, 25)]
    assert "Fri 2018-07-20 {crimes:.0f} {low:.0f} to {high:.0f}".format(**ahead[0]) in words

    merged = project.name("CrimeWeatherMerged")
    (found,) = project.sql(f'SELECT COUNT("Latitude") AS located FROM {merged}')
    assert f"Of {found['located']:,} crimes with a location" in words
    assert "Of 20,000 crimes with a time" in words
    assert f"Latitude double {rows - found['located']} " in words
    assert re.search(r"ID bigint 0 [\d,]+\+ 11000000 11019999", words)


def test_the_page_in_a_browser_on_a_phone_on_a_desk_and_on_paper(project):
    if not browser.find_program():
        unavailable("Chromium is not on the PATH")
    rows = crimes_by_day(FEWEST_DAYS + 14, 3)
    rows = [row | {"Primary Type": HOSTILE[n % 3]} for n, row in enumerate(rows) if n % 5]
    weather = [day | {"precip": str(n % 3)} for n, day in enumerate(weather_days(FEWEST_DAYS + 20))]
    source = project.write("<b>crime.csv", [*rows, crime(999, Ward="0")])
    outcome = project.report(weather=weather, crime_source=source)

    def right_edge(selector):
        boxes = (element.bounding_box() for element in shown.locator(selector).all())
        return max(box["x"] + box["width"] for box in boxes)

    with browser.opened(page_of(outcome), 1280) as (shown, trouble):
        assert shown.inner_text("h1") == outcome.metadata[REPORT]["answer"]
        for term in ("temp", "wet_day"):
            assert set(HOSTILE) <= set(shown.locator(f"#{term} td").all_inner_texts())
        assert "The same weekday last week" in shown.inner_text("#backtest")
        assert "<b>crime.csv\tnulled\toutside 1 to 50\tWard\t1" in shown.inner_text("#rules")
        assert shown.locator("script, img, b").count() == 0
        assert "made-up" not in shown.inner_text("header")
        for width, media in [(360, "screen"), (1280, "screen"), (700, "print")]:
            shown.set_viewport_size({"width": width, "height": 800})
            shown.emulate_media(media=media, color_scheme="dark")
            for name in CHARTS:
                assert shown.locator(f"figure#{name} svg").bounding_box()["width"] > 300
                assert shown.locator(f"figure#{name} svg").locator("use, image").count() > 3
            assert right_edge(".effects th") <= width
            assert (right_edge("#profile th") <= width) == (width > 360)
            assert shown.evaluate("document.documentElement.scrollWidth") <= width
            paper = shown.evaluate("getComputedStyle(document.body).backgroundColor")
            assert (paper == "rgb(255, 255, 255)") == (media == "print")
        assert trouble == []


def test_the_sample_has_a_banner_and_dagster_shows_the_answer(project):
    project.today = date(2026, 3, 4)
    outcome = project.materialize(*ALL_ASSETS, **THE_SAMPLE)
    shown, words = outcome.metadata[REPORT], words_of(outcome)
    for said in ("This is the made-up sample", "association, not cause", "www.cityofchicago.org"):
        assert said in words
    assert "Made on 2026-03-04" in words
    assert shown["answer"] in words
    assert "(data:image/png;base64,iVBOR" in shown["chart"]
    assert shown["report"] == str(project.folder / "data/output/report.html")
    assert outcome.metadata["crime_forecast"]["forecast"] == "Expect 11 crimes a day over 14 days."
    assert all(check.passed for check in outcome.checks.values())
    rows = [row for row in project.table("CrimeWeatherEffects") if row["term"] == "temp"]
    ranked = [row["primary_type"] for row in sorted(rows, key=lambda row: -row["percent"])]
    table = page_of(outcome).read_text("utf-8").partition('id="temp"')[2].partition("</table>")[0]
    assert re.findall(r"<td>([A-Z ]+)</td>", table) == [name for name in ranked if name != "ALL"]


def test_too_few_days_empty_the_tables_and_do_not_fail(project):
    project.report(crimes_by_day(FEWEST_DAYS, 1), weather_days(FEWEST_DAYS + 3))
    assert overall(project) and project.table("CrimeForecast")
    bare = "Date,Primary Type\n2022-07-20,THEFT\n2022-07-22,THEFT\n2021-01-01,THEFT\n"
    words = words_of(project.report(bare, allow_shrink=1, load_mode="replace"))
    assert project.table("CrimeWeatherEffects") == project.table("CrimeForecast") == []
    assert "Nothing can be estimated: there are too few days" in words
    assert "Nothing can be forecast: there are too few days" in words
    assert "No crime has a time of day" in words
    assert "Counted as zero: 1 day" in words
    assert "1 day with crimes but no weather: 2021-01-01" in words


def test_forecast_weather_reaches_the_forecast_and_no_other_table(project):
    project.today = DAY + timedelta(FEWEST_DAYS + 2)
    project.publish(crimes_by_day(FEWEST_DAYS, 1), weather_days(FEWEST_DAYS + 30))
    shutil.rmtree(project.settings["work_dir"])
    project.run("crime_forecast")
    dates = sorted({row["Date"] for row in project.table("CrimeForecast")})
    assert dates == [DAY + timedelta(FEWEST_DAYS + n) for n in range(21)]
    assert max(day["datetime"] for day in project.table("Weather")) == project.today


def test_the_page_covers_the_rows_that_earlier_loads_left(project):
    first = project.write("in/1.csv", crimes(3))
    project.publish(crime_source="in")
    first.unlink()
    project.write("in/2.csv", crimes(2, 10))
    words = words_of(project.report(crime_source="in"))
    assert "Read 2 " in words and "Kept from earlier loads 3 Merged 5" in words
    assert "Of 5 crimes with a time" in words


def test_thin_days_are_named_at_the_top_and_warned_of(project):
    days = [DAY + timedelta(n) for n in range(20)]
    lines = (f"{day}T00:00:00,THEFT\n" * (1 if 5 <= n < 8 else 50) for n, day in enumerate(days))
    outcome = project.report("Date,Primary Type\n" + "".join(lines), weather_days(20))
    top, _, rest = words_of(outcome).partition("Crimes against temperature")
    assert f"too thin to be whole: 3 days with 3 crimes ({days[5]} to {days[7]})" in top
    assert "The average day has 50 reported crimes" in top
    assert not outcome.checks[REPORT, "days_are_complete"].passed
    assert "Every time is exactly midnight" in rest and "Hour of the day" not in rest


def test_a_weekday_that_comes_more_often_looks_no_worse(project, monkeypatch):
    drawn, draw = [], charts.by_hour
    monkeypatch.setattr(charts, "by_hour", lambda means: drawn.append(means) or draw(means))
    project.report(crimes_by_day(31, 2), weather_days(31))
    assert list(drawn[0].sum(axis=1)) == 7 * [2]


def test_a_months_axis_names_the_month_of_each_tick():
    weather = made_up_weather(365).loc["2018-07"]
    with charts.style():
        picture = charts.as_svg(charts.over_time(days_of(weather, expected_crimes(weather))))
    labels = re.findall(r">([^<]*(?:Jul|Aug)[^<]*)</text>", picture)
    assert labels == ["Jul 01", "Jul 08", "Jul 15", "Jul 22", "Aug 01"]


def test_unchanged_tables_are_not_summed_up_again(project, monkeypatch):
    first = project.report(crimes_by_day(FEWEST_DAYS, 1), weather_days(FEWEST_DAYS + 3))
    before, asked, query = page_of(first).read_bytes(), [], PublishedDataset.query
    page_of(first).unlink()
    project.sql(f"DROP TABLE {project.name('CrimeForecast')}")
    with monkeypatch.context() as patch:
        patch.setattr(page, "render", None)
        patch.setattr(forecast, "predict", None)
        patch.setattr(
            PublishedDataset, "query", lambda *a: asked.append(a[0].table.name) or query(*a)
        )
        again = project.run(*ALL_ASSETS[-3:])
    assert asked and "CrimeWeatherMerged" not in asked
    assert page_of(again).read_bytes() == before
    assert len(project.table("CrimeForecast")) == 3 * 2

    project.report(weather=weather_days(FEWEST_DAYS + 4))
    made = project.table("CrimeForecast"), project.table("CrimeWeatherEffects")
    assert len(made[0]) == 4 * 2
    shutil.rmtree(project.settings["work_dir"])
    alone = project.run("crime_forecast", REPORT)
    assert (project.table("CrimeForecast"), project.table("CrimeWeatherEffects")) == made
    assert [facts["rows written"] for facts in alone.metadata.values()] == [0, 0]


def test_a_fault_in_the_report_leaves_the_load_and_alerts_on_its_own(project, webhook, monkeypatch):
    monkeypatch.setattr(page, "render", lambda *_: 1 / 0)
    for night in (3, 4):
        project.write("crime.csv", crimes(night))
        assert "ZeroDivisionError" in project.materialize(*ALL_ASSETS).causes[0]
    assert (len(project.merged()), webhook.pings) == (4, 2)
    (alert,) = webhook.texts
    assert alert.startswith(
        f"crime-weather: {REPORT} failed, but the tables before it are published"
    )
    project.write("crime.csv", "")
    project.materialize(*ALL_ASSETS)
    assert webhook.texts[1].startswith("crime-weather: crime_weather failed.")


def test_the_ui_serves_the_report_and_no_other_file(project):
    secret = project.write(".env", "CW_PORTAL_TOKEN=secret")
    address = serve_report(secret.with_name("report.html"))
    assert requests.get(address).status_code == 404
    project.write("report.html", "<h1>Answer</h1>")
    assert requests.get(address).text == "<h1>Answer</h1>"
    assert requests.get(address.replace("report.html", ".env")).status_code == 404


def test_the_sample_never_replaces_a_real_report_and_the_ui_opens_the_latest(project):
    real = page_of(project.report(crimes(1), weather_days(temp="", tempmin="")))
    before, address = real.read_bytes(), serve_report(real)
    sample = page_of(project.report(**THE_SAMPLE, database_url="duckdb:///other.duckdb"))
    assert (real.read_bytes(), sample.name) == (before, "sample-report.html")
    assert requests.get(address).content == sample.read_bytes()
    project.report()
    assert requests.get(address).content == before
