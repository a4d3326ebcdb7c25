"""`crime-weather explain` and `crime-weather undo`, and loads that are killed."""

import shutil
from datetime import timedelta

import pytest

from crime_weather_tests.project import CONTENT
from crime_weather_tests.rows import DAY, crime, crimes, crimes_by_day, weather, weather_days

SHOWN = [*CONTENT, "CrimeWeatherDaily"]
LATE = DAY + timedelta(40)


def test_explain_tells_where_each_crime_is(any_database):
    project, older = any_database, {"Updated_On": "07/21/2022 01:00:00 AM"}
    project.publish(crimes(5))
    project.publish(
        [crime(1, Ward="7"), crime(2, LATE), crime(3, Date="?"), crime(4), crime(4, **older)]
    )
    for wanted, words in {
        "1": ["ID 1 (case 'JF1') is published", "crime.csv, row 1", "ID 1 changed"],
        "jf2": [f"waiting for weather for {LATE}"],
        "3": ["rejected: Date unreadable ('?')", "row 3"],
        "4": ["is published", "is superseded"],
        "JF5": ["was removed", "ID 5 removed"],
    }.items():
        code, output = project.invoke("explain", wanted)
        assert (code, [word for word in words if word not in output]) == (0, []), output
    for unknown in ("6", "' OR 1=1 --", "9" * 30):
        assert project.invoke("explain", unknown)[0] == 1


def test_undo_restores_every_table_and_later_runs_pass_over_what_it_undid(any_database):
    project = any_database
    project.report([*crimes_by_day(3, 3), crime(20, LATE), crime(21, Ward="0")])
    assert "nothing to undo" in project.invoke("undo")[1]
    before = project.tables(*SHOWN)
    project.report([crime(1, Ward="7"), *crimes(3, 30)], [*weather_days(temp="25"), weather(LATE)])
    project.report()
    shutil.rmtree(project.folder / "data/output")
    code, output = project.invoke("undo")
    assert (code, project.tables(*SHOWN)) == (0, before), output
    assert project.invoke("undo")[0] == 1
    assert project.report().account.filtered == 4
    assert project.merged() == before["CrimeWeatherMerged"]
    project.publish(None, weather_days(41))
    assert len(project.merged()) == 11
    project.publish(crimes(2))
    assert len(project.merged()) == 2


# Runs a command, and kills it as soon as it has sent a statement that matches.
DYING = """
import re, sys, psutil, sqlalchemy as sa
from crime_weather.cli import commands

@sa.event.listens_for(sa.Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if re.search(sys.argv[2], statement):
        psutil.Process().kill()

commands([sys.argv[1]])
"""


@pytest.mark.parametrize(
    ("any_database", "command", "last_statement"),
    [
        ("project", "run", "INSERT INTO .*PipelineLoads"),
        ("project", "undo", "DELETE FROM .*CrimeWeatherDaily"),
        ("on_postgres", "run", "DELETE FROM .*CrimeWeatherMerged"),
        ("on_postgres", "undo", "DELETE FROM .*CrimeWeatherDaily"),
        ("stub", "run", "INSERT INTO .*PipelineLoads"),
        ("microsoft_stub", "undo", "DELETE FROM .*CrimeWeatherLedger"),
    ],
    indirect=["any_database"],
)
def test_a_killed_command_leaves_every_table_as_it_was(any_database, command, last_statement):
    project = any_database
    project.report([*crimes_by_day(3, 3), crime(20, LATE)])
    project.write("crime.csv", [crime(1, Ward="7"), *crimes(3, 30)])
    project.write("weather.csv", weather_days(temp="25"))
    if command == "undo":
        project.report()
    before = project.tables(), project.table("CrimeWeatherDaily")
    project.write("dying.py", DYING)
    code, output = project.command(command, last_statement, module="dying")
    assert code not in (0, 1), output
    assert (project.tables(), project.table("CrimeWeatherDaily")) == before
    assert project.invoke("undo")[0] == 0 if command == "undo" else project.publish().success
    assert project.merged() != before[0]["CrimeWeatherMerged"]
