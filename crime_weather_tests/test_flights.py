"""The flights flow."""

import json
from datetime import date, datetime

import pyarrow as pa
import pytest

from crime_weather.flows.flights.lossless import as_type, lossless_type
from crime_weather_tests.project import in_order
from crime_weather_tests.rows import crimes

WAITS = "flight_id,minutes,gate\n007,5,A\n007,6.5,B\n8,7,C\n,9,D\n"
FLIGHTS = "Flight ID,Gate,number\n007,X,0042\n007,X,0042\n7,Y,1\n,Z,2\n"


@pytest.fixture(autouse=True)
def _sources(project):
    project.settings["wait_times_source"] = project.write("waits.csv", WAITS)
    project.settings["flight_info_source"] = project.write("flights.csv", FLIGHTS)


def published(project, table="data.full_wait_times"):
    return in_order(project.sql(f"SELECT * FROM {table}"))


def mapping(project, **content):
    return project.write("mapping.json", json.dumps(content))


def test_a_left_join_that_keeps_every_column(any_database):
    outcome = any_database.run("full_wait_times")
    assert published(any_database) == [
        {"flight_id": "007", "minutes": 5, "gate": "A", "Gate_flight_info": "X", "number": "0042"},
        {
            "flight_id": "007",
            "minutes": 6.5,
            "gate": "B",
            "Gate_flight_info": "X",
            "number": "0042",
        },
        {"flight_id": "8", "minutes": 7, "gate": "C", "Gate_flight_info": None, "number": None},
        {"flight_id": None, "minutes": 9, "gate": "D", "Gate_flight_info": None, "number": None},
    ]
    assert str(outcome.accounts[1]) == "4 read = 1 joined + 0 rejected + 1 superseded + 2 unmatched"
    assert "2 wait times" in outcome.finding("rows_have_partners")
    assert any_database.run("full_wait_times").rows_written == 0


def test_a_file_of_short_lines_is_cut_by_its_lines(project, monkeypatch):
    monkeypatch.setattr("crime_weather.lib.readers.delimited.BATCH_LINES", 100)
    project.write("waits.csv", WAITS + "7,1,E\n" * 996)
    sizes = [part.rows for part in project.run("full_wait_times").dataset.parts]
    assert (sum(sizes), max(sizes) <= 110) == (1000, True)


def test_the_batches_make_no_difference(project):
    def outcome(**settings):
        project.run("full_wait_times", **settings)
        return published(project), sorted(project.issues(table="WaitTimesIssues"), key=str)

    project.write("waits.csv", WAITS + "7,1,E\n" * 40 + "9,2,F\n")
    assert outcome(batch_bytes=30) == outcome()


@pytest.mark.parametrize(
    ("spelled", "values"),
    [
        (["1", "-20", "25.0", "N/A", None], [1, -20, 25, None, None]),
        (["1", "2.5", "0,25", "0.30000000000000004"], [1.0, 2.5, 0.25, 0.1 + 0.2]),
        (["TRUE", "false"], [True, False]),
        (["2024-05-01"], [date(2024, 5, 1)]),
        (["2024-05-01T06:30", "2024-05-01 06:30:00"], [datetime(2024, 5, 1, 6, 30)] * 2),
        *(
            (text, text)
            for text in [
                ["1", "02"], ["+1"], ["1,234"], ["12345678901234567891"], ["1E5"], ["NA"], ["Y"],
                ["0.5", "9007199254740993"], ["2024-02-30"], ["03/04/2024"], ["06:30"],
                ["2024-05-01 06:30:01.5"], ["2024-05-01T06:30:00Z"],
            ]
        ),
    ],
)  # fmt: skip
def test_types_lose_nothing(spelled, values):
    text = pa.array(spelled)
    typed = as_type(text, lossless_type([text])).to_pylist()
    assert [(value, type(value)) for value in typed] == [(value, type(value)) for value in values]
    for step in (1, -1):
        one_by_one = [pa.array([value], text.type) for value in spelled[::step]]
        assert lossless_type(one_by_one) == lossless_type([text])


def test_the_table_follows_its_sources_columns_and_types(any_database):
    any_database.run("full_wait_times")
    odd = '50% "off" :x]'
    any_database.write("waits.csv", [{"flight_id": "7.0", "minutes": "long", odd: "1"}] * 4)
    any_database.run("full_wait_times")
    expected = {"flight_id": 7, "minutes": "long", odd: 1, "Gate": "Y", "number": "1"}
    assert published(any_database) == [expected] * 4
    any_database.run("full_wait_times", flights_mapping=mapping(any_database, columns={odd: "n"}))
    assert published(any_database) == [{"n": 1}] * 4


def test_files_with_different_columns_share_one_table(project):
    project.write("in/1.csv", "flight_id,Gate\n7,A\n")
    project.write("in/2.csv", "gate;flight_id;late\nB;7;true\n")
    project.run("full_wait_times", wait_times_source="in")
    assert [(row["Gate"], row["late"]) for row in published(project)] == [("A", None), ("B", True)]


def test_a_mapping_picks_renames_and_names_the_table(any_database):
    path = mapping(any_database, table="airport.waits", columns={"NUMBER": "Flight", "gate": "At"})
    any_database.run("full_wait_times", flights_mapping=path)
    assert list(published(any_database, "airport.waits")[0].items()) == [
        ("Flight", "0042"),
        ("At", "A"),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"columns": {"nothing": "x"}}, "picks 'nothing'"),
        ({"columns": {"gate": "x", "number": "X"}}, "two columns"),
        ({"colums": {}}, "mapping.json: it is not a mapping"),
        ({"table": "x" * 64}, "limit of 63"),
        ({"table": "dbo.CrimeWeatherMerged"}, "did not create it for this data"),
    ],
)
def test_a_bad_mapping_stops(project, content, cause):
    project.publish(crimes(1))
    assert cause in project.flow_stops(
        "full_wait_times", flights_mapping=mapping(project, **content)
    )
    assert len(project.merged()) == 1


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("flights.csv", FLIGHTS + "7,Y,3\n", "'1' in flights.csv, row 3, and '3' in flights.csv"),
        ("flights.csv", "id,gate\n1,A\n", "no column flight_id"),
        ("waits.csv", "flight_id,a,A\n1,2,3\n", "two columns claim"),
        ("waits.csv", "flight_id,_row\n1,2\n", "Rename that column"),
        ("waits.csv", "flight_id,minutes\n1,2\n", "would lose"),
    ],
)
def test_bad_input_leaves_the_table_as_it_was(project, name, content, cause):
    project.run("full_wait_times")
    before = published(project)
    project.write(name, content)
    assert cause in project.flow_stops("full_wait_times")
    assert published(project) == before


def test_wait_times_without_a_flight_are_listed(project):
    facts = project.run("full_wait_times").facts
    listed = [row for row in project.table("WaitTimesIssues") if row["rule"] == "no_flight"]
    assert sorted((row["row"], row["value"]) for row in listed) == [(3, "8"), (4, None)]
    assert facts["rows unmatched"] == 2
