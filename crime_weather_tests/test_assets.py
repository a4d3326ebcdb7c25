"""The assets in Dagster: what they show, and that nothing stale or unchecked gets through."""

import shutil

import pytest

from crime_weather import build_definitions
from crime_weather.definitions import defs
from crime_weather.defs.crime import assets as crime_assets
from crime_weather.defs.crime import transforms as crime_transform
from crime_weather.defs.merged import move as merging
from crime_weather.defs.merged.entries import Entries
from crime_weather.lib import parts
from crime_weather_tests.project import MAIN_ASSETS, REPOSITORY
from crime_weather_tests.rows import DAY, crime, crimes

MERGED = "crime_weather_merged"


def test_the_graph():
    graph = defs.resolve_asset_graph()
    parents = {
        key.to_user_string(): sorted(
            parent.to_user_string() for parent in graph.get(key).parent_keys
        )
        for key in graph.get_all_asset_keys()
    }
    assert parents == {
        "raw_crime": [],
        "raw_weather": [],
        "formatted_crime": ["raw_crime"],
        "formatted_weather": ["raw_weather"],
        MERGED: ["formatted_crime", "formatted_weather"],
        "daily_crime_weather": [MERGED],
        "crime_forecast": [MERGED],
        "crime_weather_report": [MERGED, "daily_crime_weather"],
    }
    for spec in defs.resolve_all_asset_specs():
        assert spec.description
        assert all(column.description for column in spec.metadata["dagster/column_schema"].columns)


def test_what_the_ui_shows(project):
    rows = [crime(1), crime(1), crime(2, Ward="0"), crime(3, day=DAY.replace(year=2020))]
    project.write("crime.csv", [{k: v for k, v in row.items() if k != "Beat"} for row in rows])
    outcome = project.materialize()
    shown = [outcome.metadata[name] for name in MAIN_ASSETS[2:]]
    assert [(m["rows read"], m["dagster/row_count"]) for m in shown] == [(4, 3), (12, 12), (4, 2)]
    assert all(check.description and check.metadata for check in outcome.checks.values())
    raw, merged = outcome.metadata["raw_crime"], outcome.metadata[MERGED]
    assert raw["absent columns"] == "Beat"
    assert raw["ignored columns"] == "FBI Code, X Coordinate, Y Coordinate, Year"
    assert merged["date range"] == "2022-07-20 to 2022-07-20"
    assert merged["preview"].records[0].data["Time of Crime"] == "15:39:00"
    assert [(r.data["rule"], r.data["rows"]) for r in merged["counts by rule"].records] == [
        ("outside_1_to_50", "1"), ("repeated_id", "1"), ("no_weather", "1"),
    ]  # fmt: skip
    assert outcome.checks[MERGED, "rows_add_up"].description == (
        "4 read = 2 published + 0 rejected + 1 superseded + 1 unmatched"
    )
    assert outcome.checks["raw_crime", "has_every_column"].description == "crime.csv has no Beat"
    unmatched = outcome.checks[MERGED, "crimes_have_weather"]
    assert (unmatched.passed, unmatched.description) == (
        False,
        "No weather for 1 crime. Of the weather's dates, 2022-07-20 to 2022-07-31, they lie: "
        "1 before (2020-07-20).",
    )
    assert merged["rows by month"].records[0].data["Jul"] == "2"
    assert (merged["gaps"], merged["rows added"], merged["rows kept"]) == ("None", 2, 0)
    assert outcome.success


def test_each_asset_runs_alone_after_its_inputs(project):
    project.write("crime.csv", crimes(3))
    assert project.materialize(MERGED).success
    shutil.rmtree(project.folder / "data")
    for name in MAIN_ASSETS:
        assert project.materialize(name).success
    assert len(project.merged()) == 3


@pytest.mark.parametrize(
    ("content", "rerun", "cause"),
    [
        ("", ["raw_crime"], "it differs in crime.csv"),
        (crimes(30, Date="?"), ["raw_crime", "formatted_crime"], "formatted_crime is not staged"),
        (crimes(4), ["raw_crime"], "it differs in crime.csv"),
        (crimes(4), ["raw_weather", "formatted_weather"], "it differs in crime.csv"),
    ],
)
def test_the_merged_table_alone_publishes_nothing_stale(project, content, rerun, cause):
    project.publish(crimes(3))
    project.write("crime.csv", content)
    project.materialize(*rerun)
    assert cause in project.materialize(MERGED).causes[0]
    assert len(project.table("PipelineLoads")) == 1


def test_a_stop_fails_its_check_and_blocks_what_follows(project):
    project.write("crime.csv", crimes(30, Date="?"))
    outcome = project.materialize()
    assert outcome.causes[0].startswith("crime.csv: 30 of its 30 rows would be rejected")
    assert not outcome.checks["formatted_crime", "mostly_readable"].passed
    assert MERGED not in outcome.metadata


def test_a_transform_that_breaks_the_schema_stages_nothing(project, monkeypatch):
    monkeypatch.setattr(crime_transform, "_location", lambda values, _: values["Latitude"])
    project.write("crime.csv", crimes(3))
    outcome = project.materialize()
    assert not outcome.checks["formatted_crime", "matches_schema"].passed
    assert "Location" in outcome.causes[0]
    assert "its last run failed" in project.materialize(MERGED).causes[0]


def test_a_join_that_breaks_the_schema_publishes_nothing(project, monkeypatch):
    project.publish(crimes(3))
    before, join = project.merged(), merging.join_weather
    monkeypatch.setattr(merging, "join_weather", lambda *a, **k: join(*a, **k).assign(Ward="?"))
    project.write("crime.csv", crimes(4))
    assert not project.materialize().checks[MERGED, "matches_schema"].passed
    assert project.merged() == before


def test_a_row_lost_on_the_way_fails_the_account(project, monkeypatch):
    place = Entries.place

    def losing_a_row(*arguments):
        placement = place(*arguments)
        placement.published[1] = False
        return placement

    monkeypatch.setattr(Entries, "place", losing_a_row)
    project.write("crime.csv", crimes(3))
    check = project.materialize().checks[MERGED, "rows_add_up"]
    assert not check.passed
    assert "3 read is not 2 published" in check.description


def test_a_long_frame_is_staged_in_several_parts_with_the_same_result(project, monkeypatch):
    project.write("crime.csv", [*crimes(7), *crimes(5), crime(9, Ward="0"), crime(10, Date="?")])
    project.publish()
    whole = project.merged(), project.table("CrimeWeatherIssues")
    shutil.rmtree(project.folder / "data/output")
    monkeypatch.setattr(parts, "MOST_PART_ROWS", 2)
    assert len(project.run("raw_crime", "formatted_crime").dataset.parts) == 7
    project.publish(full_reload=1)
    assert (project.merged(), project.table("CrimeWeatherIssues")) == whole


def test_only_changed_or_damaged_files_are_parsed_and_old_parts_go(project):
    project.write("in/1.csv", crimes(2))
    project.write("in/2.csv", crimes(2, 3))

    def parsed_and_kept():
        outcome = project.run("raw_crime", "formatted_crime", crime_source="in", batch_bytes=900)
        return outcome.facts["files parsed"], len(staged())

    def staged():
        return list(project.folder.glob("data/output/staging/*.arrow"))

    assert [parsed_and_kept(), parsed_and_kept()] == [(2, 2), (0, 2)]
    project.write("in/2.csv", crimes(2, 5))
    assert parsed_and_kept() == (1, 2)
    staged()[0].write_bytes(b"")
    assert parsed_and_kept() == (1, 2)
    for path in staged():
        path.write_bytes(path.read_bytes().replace(b"BATTERY", b"CATTERY"))
    project.run(MERGED, crime_source="in")
    assert [(row["ID"], row["Primary Type"]) for row in project.merged()] == [
        (number, "BATTERY") for number in (1, 2, 5, 6)
    ]


def test_versions_follow_the_values(project):
    first = project.report(crimes(30)).versions
    assert project.report().versions == first
    again = project.report(crimes(30)[::-1], batch_bytes=999).versions
    assert [name for name in first if first[name] != again[name]] == ["raw_crime"]
    changed = project.publish(crimes(30, Ward="7")).versions
    assert [name for name in changed if first[name] == changed[name]] == [
        "raw_weather",
        "formatted_weather",
    ]


def test_a_comment_in_every_file_writes_no_row(project):
    project.report(crimes(30))
    loads = len(project.table("PipelineLoads"))
    shutil.copytree(REPOSITORY / "crime_weather", project.folder / "crime_weather")
    shutil.copy(REPOSITORY / "dagster.yaml", project.folder)
    for path in project.folder.glob("crime_weather/**/*.py"):
        path.write_text(path.read_text("utf-8") + "# A comment.\n", "utf-8")
    code, output = project.command("run")
    assert code == 0, output
    assert {load["rows_written"] for load in project.table("PipelineLoads")[loads:]} == {0}


def test_a_repeated_id_that_gets_through_fails_its_check(project, monkeypatch):
    monkeypatch.setattr(crime_assets, "without_superseded", lambda crimes, _: crimes)
    project.write("crime.csv", [crime(1), crime(1), crime(2)])
    outcome = project.materialize()
    check = outcome.checks["formatted_crime", "ids_are_unique"]
    assert (check.passed, check.description) == (False, "1 of 3 IDs come again.")
    assert MERGED not in outcome.metadata


def test_the_launchpad_opens_filled_in_but_without_a_secret(project):
    given = {"weather_source": "https://a.example/w.csv?sig=s3cr3t", "day_first": "yes"}
    with project.environment(allow_shrink=1, **given):
        fields = build_definitions().resources["workspace"].config_schema.config_type.fields
    shown = {name: field.default_value for name, field in fields.items()}
    assert (shown["crime_source"], shown["schema"]) == (str(project.folder / "crime.csv"), "dbo")
    assert (shown["day_first"], shown["allow_shrink"], shown["temp_unit"]) == (True, False, None)
    assert "s3cr3t" not in str(shown) and "database_url" not in shown


def test_the_launchpad_beats_the_environment(project):
    project.publish(crimes(30))
    project.write("other.csv", crimes(1))
    assert project.materialize(config={"crime_source": "other.csv", "allow_shrink": True}).success
    assert len(project.merged()) == 1


@pytest.mark.parametrize("tag", ["dagster/schedule_name", "dagster/sensor_name"])
def test_unattended_runs_ignore_the_settings_for_one_run(project, tag):
    project.publish(crimes(30))
    project.write("crime.csv", crimes(1))
    assert "would lose" in project.materialize(tags={tag: "any"}, allow_shrink=1).causes[0]
