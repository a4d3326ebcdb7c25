"""The assets in Dagster: what they show, and that nothing stale or unchecked gets through."""

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from crime_weather.definitions import defs
from crime_weather.defs.crime import transforms as crime_transform
from crime_weather.steps import merging
from crime_weather_tests.project import MAIN_ASSETS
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
        "crime_weather_report": [MERGED, "daily_crime_weather"],
    }
    for spec in defs.resolve_all_asset_specs():
        assert spec.description
        assert all(column.description for column in spec.metadata["dagster/column_schema"].columns)


def test_what_the_ui_shows(project):
    rows = [crime(1), crime(1), crime(2, Ward="0"), crime(3, day=DAY.replace(year=2020))]
    project.write("crime.csv", [{k: v for k, v in row.items() if k != "Beat"} for row in rows])
    outcome = project.materialize()
    assert [outcome.metadata[name]["dagster/row_count"] for name in MAIN_ASSETS] == [
        4,
        12,
        3,
        12,
        2,
    ]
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
        "No weather for 1 crime: 2020-07-20",
    )
    assert outcome.success


def test_each_asset_runs_alone_after_its_inputs(project):
    project.write("crime.csv", crimes(3))
    assert "formatted_crime is not staged" in project.materialize(MERGED).causes[0]
    for name in MAIN_ASSETS:
        assert project.materialize(name).success
    assert len(project.merged()) == 3


@pytest.mark.parametrize(
    ("content", "rerun", "cause"),
    [
        ("", ["raw_crime"], "raw_crime is not staged"),
        (crimes(30, Date="?"), ["raw_crime", "formatted_crime"], "formatted_crime is not staged"),
        (crimes(4), ["raw_crime"], "raw_crime has changed"),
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
    monkeypatch.setattr(crime_transform, "_location", lambda latitude, _: latitude)
    project.write("crime.csv", crimes(3))
    outcome = project.materialize()
    assert not outcome.checks["formatted_crime", "matches_schema"].passed
    assert "Location" in outcome.causes[0]
    assert list(project.folder.glob("data/output/staging/formatted_crime/*")) == []


def test_a_join_that_breaks_the_schema_publishes_nothing(project, monkeypatch):
    project.publish(crimes(3))
    before, join = project.merged(), merging.join_weather
    monkeypatch.setattr(merging, "join_weather", lambda *frames: join(*frames).assign(Ward=None))
    project.write("crime.csv", crimes(4))
    assert not project.materialize().checks[MERGED, "matches_schema"].passed
    assert project.merged() == before


def test_a_row_lost_on_the_way_fails_the_account(project, monkeypatch):
    summarize = merging.summarize_days

    def losing_a_row(rows, day, columns):
        return summarize(rows.filter(pc.not_equal(rows["_row"], pa.scalar(2))), day, columns)

    monkeypatch.setattr(merging, "summarize_days", losing_a_row)
    project.write("crime.csv", crimes(3))
    check = project.materialize().checks[MERGED, "rows_add_up"]
    assert not check.passed
    assert "3 read is not 2 published" in check.description


def test_only_changed_files_are_parsed_and_old_parts_go(project):
    project.write("in/1.csv", crimes(2))
    project.write("in/2.csv", crimes(2, 3))

    def parsed_and_kept():
        parsed = project.materialize(crime_source="in").metadata["raw_crime"]["files parsed"]
        return parsed, len(list(project.folder.glob("data/output/staging/raw_crime/*.arrow")))

    assert [parsed_and_kept(), parsed_and_kept()] == [(2, 2), (0, 2)]
    project.write("in/2.csv", crimes(2, 5))
    assert parsed_and_kept() == (1, 2)
    next(project.folder.glob("data/output/staging/raw_crime/*.arrow")).write_bytes(b"")
    assert parsed_and_kept() == (1, 2)
    assert [row["ID"] for row in project.merged()] == [1, 2, 5, 6]


def test_the_launchpad_beats_the_environment(project):
    project.publish(crimes(10))
    project.write("other.csv", crimes(1))
    assert project.materialize(config={"crime_source": "other.csv", "allow_shrink": True}).success
    assert len(project.merged()) == 1


@pytest.mark.parametrize("tag", ["dagster/schedule_name", "dagster/sensor_name"])
def test_unattended_runs_ignore_the_settings_for_one_run(project, tag):
    project.publish(crimes(10))
    project.write("crime.csv", crimes(1))
    assert "would shrink" in project.materialize(tags={tag: "any"}, allow_shrink=1).causes[0]
