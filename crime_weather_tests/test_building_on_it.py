"""The public API, as another project uses it, and the page that shows it."""

import ast
import re
import shutil
import subprocess
import sys
import zipfile

import dagster as dg
import pandas as pd
import pyarrow as pa
import pytest
from pandera.pandas import Check

import crime_weather as cw
from crime_weather import api, toolkit
from crime_weather.defs.crime.assets import CRIME_SOURCE
from crime_weather_tests.project import ALL_ASSETS, ALL_DEFINITIONS, MERGED, REPOSITORY
from crime_weather_tests.rows import crime, crimes

PACKAGE = REPOSITORY / "crime_weather"
PAGE = (REPOSITORY / "docs" / "build-on-it.md").read_text("utf-8")
EXAMPLES = dict(re.findall(r"(?s)```python\n# (\S+)\n(.*?)```", PAGE))
BILLS = (
    "Day;Bill;Tip\n"
    + "1 May 2024;20,5;3\n" * 30
    + "2 May 2024;9;0\n2 May 2024;9;\n" * 45
    + "3 May 2024;5;50\n"
)


@pytest.fixture
def examples(project):
    for name, code in EXAMPLES.items():
        project.write(name, code)
    return project


def example(name):
    names = {"__name__": name}
    exec(EXAMPLES[name], names)
    return names["defs"]


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_the_wheel_serves_another_project_under_the_default_executor(examples, monkeypatch):
    folder = examples.folder
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder / "dist"]
    subprocess.run(build, cwd=REPOSITORY, check=True)
    zipfile.ZipFile(next(folder.glob("dist/*.whl"))).extractall(folder / "site")
    (home := folder / "home").mkdir()
    monkeypatch.setenv("PYTHONPATH", str(folder / "site"))
    monkeypatch.setenv("DAGSTER_HOME", str(home))
    examples.settings = {}
    selection = ["--select", f"*{MERGED},hot_days,busiest_ward"]
    code, output = examples.command(
        "asset", "materialize", "-m", "downstream", *selection, module="dagster"
    )
    assert code == 0, output
    assert "multiprocess executor" in output
    assert str(folder / "site" / "crime_weather" / "shipped") in output
    assert "'most_crimes_are_located' on 'crime_weather_merged' passed" in output
    hot_days = pd.read_pickle(home / "storage" / "hot_days")
    assert len(hot_days) and hot_days["tempmax"].min() > 30


def test_a_lookup_and_a_filter_account_for_every_row(any_database):
    rows = [crime(1), crime(2, District="20"), crime(3, District="31"), crime(4, Arrest="")]
    any_database.write("crime.csv", [*rows, *crimes(40, 5, Arrest="false")])
    outcome = any_database.run("arrests", definitions=example("sides.py"))
    assert [(r["ID"], r["Side"]) for r in any_database.table("Arrests")] == [
        (1, "South"),
        (2, "North"),
    ]
    assert outcome.finding("rows_add_up") == (
        "44 read = 2 published + 0 rejected + 0 superseded + 1 unmatched + 41 filtered"
    )
    assert any_database.issues("source", "rule", "action", "rows", table="ArrestsIssues") == [
        ("crime.csv", "add_side", "unmatched", 1),
        ("crime.csv", "no_arrest", "filtered", 41),
    ]


def test_a_flow_in_one_file_runs_previews_and_passes_its_unit_test(examples):
    examples.write("data/tips.csv", BILLS)
    code, output = examples.command("run", "-m", "tips", "--flow", "tips")
    assert "121 read = 30 published + 1 rejected + 0 superseded + 0 unmatched + 90 filt" in output
    assert ("tip_above_bill", 121) in examples.issues("rule", "row", table="TipsIssues")
    assert "20.5" in examples.command("preview", "-m", "tips", "tips")[1]
    code, output = examples.command("-q", "test_tips.py", module="pytest")
    assert code == 0, output


def test_a_file_among_the_flows_is_found(examples):
    shutil.copytree(PACKAGE, examples.folder / "crime_weather")
    shutil.copy(REPOSITORY / "dagster.yaml", examples.folder)
    examples.write("crime_weather/flows/tips.py", EXAMPLES["tips.py"].rpartition("defs =")[0])
    assert (
        "30 published"
        in examples.command("run", "--flow", "tips", tips_source=examples.write("t.csv", BILLS))[1]
    )


def test_every_asset_loads_as_a_frame_whole_or_by_columns(project):
    project.settings = {"database_url": project.settings["database_url"]}
    assets = [key.to_user_string() for key in ALL_DEFINITIONS.resolve_all_asset_keys()]
    shown = project.run(*assets).metadata
    with project.environment(), ALL_DEFINITIONS.get_asset_value_loader() as loader:
        for name in assets:
            frame = loader.load_asset_value(name)
            assert len(frame) == shown[name].get("dagster/row_count", len(frame)), name
            assert not {"_source", "_hash"} & set(frame.columns)
        assert len(loader.load_asset_value("raw_crime")) == shown["formatted_crime"]["rows read"]
        wards = loader.load_asset_value(
            MERGED, python_type=pa.Table, input_definition_metadata={"columns": ["Ward"]}
        )
    assert (wards.column_names, len(wards)) == (["Ward"], 3873)
    assert set(ALL_ASSETS) < set(assets)


def test_the_merged_table_loads_from_any_database_without_the_work_folder(any_database):
    any_database.publish([crime(1, Block='a,"b"\nc'), crime(2, Ward="", Arrest="")])
    shutil.rmtree(any_database.settings["work_dir"])
    with any_database.environment():
        frame = cw.build_definitions().load_asset_value(MERGED, python_type=pa.Table)
    assert frame.sort_by("ID").to_pylist() == any_database.merged()


@pytest.mark.parametrize(
    ("transform", "cause"),
    [
        (lambda rows: pd.concat([rows, rows]), "made 6 rows of 3"),
        (lambda rows: rows.drop(columns="Ward"), "Ward is missing"),
        (lambda rows: rows.assign(Ward="north"), "Ward has the wrong type"),
        (lambda rows: rows, "repeat its key"),
    ],
)
def test_a_transform_that_does_not_fit_its_schema_stops(project, transform, cause):
    wards = cw.table("Wards", "", {"Ward": cw.column(cw.INTEGER, "")}, key=["Ward"])

    @dg.asset(**cw.table_spec("wards", wards))
    def asset(formatted_crime: cw.Dataset, warehouse: cw.Warehouse):
        yield warehouse.publish(formatted_crime.map_batches(transform, wards)).result()

    for number in range(3):
        project.write(f"in/{number}.csv", [crime(number)])
    project.settings["crime_source"] = "in"
    defs = dg.Definitions.merge(cw.build_definitions(), dg.Definitions([asset]))
    batch_bytes = 100 if "key" in cause else None
    assert cause in project.flow_stops("wards", definitions=defs, batch_bytes=batch_bytes)


def test_the_page_names_the_whole_api():
    assert [name for name in api.__all__ if not re.search(rf"\b{name}\b", PAGE)] == []
    assert all(hasattr(toolkit, name) for name in toolkit.__all__)


def test_the_flows_use_the_public_api_alone():
    used = {name for path in PACKAGE.glob("flows/*/*.py") for name in imports_of(path)}
    inner = {name for name in used if name.startswith("crime_weather.")}
    assert {name for name in inner if ".flows" not in name} == {"crime_weather.toolkit"}


def test_lib_knows_no_flow():
    subjects = r"(?i)crime|weather|chicago|taxi|flight|customer|average.age"
    for path in PACKAGE.glob("lib/**/*.py"):
        ours = [name for name in imports_of(path) if name.startswith("crime_weather")]
        assert all(name.startswith("crime_weather.lib") for name in ours), path
        text = re.sub(r"(?i)crime[-_]weather", "", path.read_text("utf-8"))
        assert re.findall(subjects, text) == [], path


def test_a_categorical_column_follows_the_same_rules_as_any_text(project):
    def outcome(**traits):
        short = Check.str_length(0, 3, name="long")
        columns = {
            "kind": cw.column(cw.TEXT, "A kind.", short, **traits),
            "code": cw.column(cw.TEXT, "A code.", required=True, **traits),
            "lacking": cw.column(cw.TEXT, "Not in the file.", **traits),
        }
        differ = Check(
            lambda rows: rows["kind"].fillna("").str.upper() != rows["code"], name="alike"
        )
        with project.sources(crime_source=path) as sources:
            rows = sources.read(CRIME_SOURCE, cw.table("Kinds", "Kinds.", columns, differ)).clean()
            return rows.to_arrow().to_pylist(), rows.issues().to_pylist(), rows.version

    path = project.write("kinds.csv", "kind,code\n a,1\na ,2\nNULL,3\nlong,4\nb,\nc,C\n,5\n")
    rows, issues, version = outcome(categorical=True)
    assert [row["kind"] for row in rows] == ["a", "a", None, None, None]
    assert sorted(issue["rule"] for issue in issues) == ["alike", "blank", "long"]
    assert (rows, issues, version) == outcome()
