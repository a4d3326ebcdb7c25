"""The docs are current, their links lead somewhere, and their recipe works."""

import re
import shutil
from urllib.parse import unquote

import pytest
from dotenv import dotenv_values

from crime_weather import RunSettings
from crime_weather.lib.settings import variable
from crime_weather_tests.project import FLOWS, REPOSITORY
from crime_weather_tests.rows import crimes, weather_days
from docs.generate import SETTINGS, TABLES, generated

PAGES = sorted(
    [*REPOSITORY.glob("*.md")]
    + [
        page
        for folder in ("docs", "benchmarks", "crime_weather", "crime_weather_tests", "data/sample")
        for page in (REPOSITORY / folder).rglob("*.md")
    ]
)
every_page = pytest.mark.parametrize(
    "page", PAGES, ids=lambda page: page.relative_to(REPOSITORY).as_posix()
)


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text("utf-8"))


def links(page):
    """Each relative link's file, and the heading in it if one is named."""
    for target in re.findall(r"\]\(([^)\s]+)", prose(page)):
        if not re.match(r"\w+:", target):
            path, _, heading = unquote(target).partition("#")
            yield (page.parent / path).resolve() if path else page, heading


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_generated_files_are_current():
    for path, text in generated().items():
        assert path.read_text("utf-8") == text, f"{path.name} is stale: run `make docs`"


@pytest.mark.parametrize("name", TABLES)
def test_every_table_and_column_is_described(name):
    assert TABLES[name].description
    assert [label for label, c in TABLES[name].columns.items() if not c.description] == []


def test_the_env_example_sets_nothing_and_shows_the_real_defaults(project, monkeypatch):
    example = REPOSITORY / ".env.example"
    assert dotenv_values(example) == {}
    uncommented = re.sub(r"(?m)^# (?=[A-Z_]+=)", "", example.read_text("utf-8"))
    values = dotenv_values(project.write(".env", uncommented))
    assert list(values) == [variable(name) for name in SETTINGS]
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    for flow in FLOWS:
        assert all(RunSettings().given(source.name) == source.default for source in flow.sources)
        assert all(dict(RunSettings().load(kind)) == dict(kind()) for kind in flow.settings)


@every_page
def test_relative_links_lead_somewhere(page):
    for target, heading in links(page):
        assert target.exists()
        assert not heading or heading in anchors(target)


def test_the_readme_links_every_page():
    linked = {target for target, _ in links(REPOSITORY / "README.md")}
    assert set((REPOSITORY / "docs").glob("*.md")) - linked == set()


@every_page
def test_every_variable_that_is_named_exists(page):
    named = set(re.findall(r"\bCW_[A-Z_]+", page.read_text("utf-8")))
    of_tests = {name for name in named if name.startswith("CW_TEST_")} | {"CW_REAL_FILES"}
    of_tests |= {"CW_TIPS_SOURCE"} if page.name == "build-on-it.md" else set()
    assert named - of_tests - set(map(variable, SETTINGS)) == set()


def test_the_recipe_adds_its_columns_to_an_existing_table(project):
    project.publish(crimes(2), weather_days(humidity="61.5"))
    before = project.merged()

    # `python -m` prefers the package in the working folder to the installed one.
    shutil.copytree(REPOSITORY / "crime_weather", project.folder / "crime_weather")
    shutil.copy(REPOSITORY / "dagster.yaml", project.folder)
    recipe = (REPOSITORY / "docs" / "adding-a-column.md").read_text("utf-8")
    for name, change in re.findall(r"(?s)```diff\n--- (\S+)\n(.*?)```", recipe):
        lines = change.splitlines(keepends=True)
        old, new = ("".join(s[1:] for s in lines if s[0] != sign) for sign in "+-")
        code = (project.folder / name).read_text("utf-8")
        assert code.count(old) == 1, f"{name} no longer has the recipe's lines"
        project.write(name, code.replace(old, new))

    code, output = project.command("run")
    assert code == 0, output
    added = {"FBI Code": "08B", "Weekday": 3, "humidity": 61.5}
    assert project.merged() == [row | added for row in before]
