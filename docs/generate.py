"""Writes the docs that follow from the code. `make docs` runs it."""

import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

from pandera.pandas import Column
from pydantic import SecretStr

from crime_weather.all_definitions import defs
from crime_weather.defs.merged.schema import CHANGES, HELD, LEDGER, MERGED, MERGED_ISSUES
from crime_weather.defs.report.schema import DAILY, EFFECTS, FORECAST
from crime_weather.defs.weather.schema import WEATHER, WEATHER_FORECAST
from crime_weather.flows.average_age.schema import AVERAGE_AGE
from crime_weather.flows.customers.schema import DIM_CUSTOMER, ORDER_LINES
from crime_weather.flows.flights.schema import FULL_WAIT_TIMES
from crime_weather.flows.taxi.schema import TRIPS, VENDOR_TOTALS
from crime_weather.lib.audit import FINGERPRINTS, LOADS
from crime_weather.lib.definitions import launchpad_in
from crime_weather.lib.flow import declared_settings
from crime_weather.lib.schema import TEXT, Schema, traits, type_name
from crime_weather.lib.settings import scope_of, variable

# The data dictionary's tables in order, each under the name that users know it by.
TABLES = {
    "dbo.CrimeWeatherMerged": MERGED,
    "dbo.CrimeWeatherDaily": DAILY,
    "dbo.CrimeWeatherEffects": EFFECTS,
    "dbo.CrimeForecast": FORECAST,
    "dbo.CrimeWeatherIssues": MERGED_ISSUES,
    "dbo.CrimeWeatherChanges": CHANGES,
    "dbo.PipelineLoads": LOADS,
    "dbo.PipelineFingerprints": FINGERPRINTS,
    "dbo.Weather": WEATHER,
    "dbo.WeatherForecast": WEATHER_FORECAST,
    "dbo.CrimeWeatherHeld": HELD,
    "dbo.CrimeWeatherLedger": LEDGER,
    "taxi_trips": TRIPS,
    "dbo.TaxiVendorTotals": VENDOR_TOTALS,
    "data.full_wait_times": FULL_WAIT_TIMES,
    "dbo.DimCustomer": DIM_CUSTOMER,
    "dbo.DimCustomerOrderLines": ORDER_LINES,
    "dbo.AverageAge": AVERAGE_AGE,
}

SETTINGS = declared_settings(launchpad_in(defs).flows)
ROOT = Path(__file__).resolve().parent.parent
# What a page says above this line is kept.
MARK = "<!-- `make docs` writes everything below this line. -->"


def generated() -> dict[Path, str]:
    """What each generated file should hold."""
    pages = {"settings.md": _settings_table(), "data-dictionary.md": _dictionary()}
    files = {ROOT / ".env.example": _env_example()}
    for name, body in pages.items():
        path = ROOT / "docs" / name
        introduction = path.read_text("utf-8").partition(MARK)[0]
        files[path] = f"{introduction}{MARK}\n\n{body}\n"
    return files


def _settings_table() -> str:
    in_launchpad = {"environment": "", "launchpad": "`{}`", "one run": "`{}` (one run)"}
    return _table(
        ["Variable", "Default", "Meaning", "In the Launchpad"],
        (
            [
                _code([variable(name)]),
                _code([_as_typed(field.default)]),
                field.description,
                in_launchpad[scope_of(field)].format(name),
            ]
            for name, field in SETTINGS.items()
        ),
    )


def _env_example() -> str:
    blocks = [
        "# Copy this file to .env, and uncomment only what you change: .env beats the shell.\n"
        "# docs/settings.md says more. `make docs` writes this file."
    ]
    for name, field in SETTINGS.items():
        comment = textwrap.fill(field.description, 100, initial_indent="# ", subsequent_indent="# ")
        blocks.append(f"{comment}\n# {variable(name)}={_as_typed(field.default)}")
    return "\n\n".join(blocks) + "\n"


def _as_typed(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(int(value))
        case SecretStr():
            return value.get_secret_value()
        case Path():
            return value.as_posix()
    return str(value)


def _dictionary() -> str:
    return "\n\n".join(
        f"## {name}\n\n{schema.description}\n\n{_columns_table(schema)}"
        for name, schema in TABLES.items()
    )


def _columns_table(schema: Schema) -> str:
    return _table(
        ["Column", "Type", "Null", "Meaning", "Allowed", "Other headers"],
        (
            [
                _code([name]),
                _type(column),
                "yes" if column.nullable else "no",
                column.description or "",
                "; ".join(rule.description or rule.name for rule in column.checks),
                _code(traits(column).aliases),
            ]
            for name, column in schema.columns.items()
        ),
    )


def _type(column: Column) -> str:
    declared = traits(column)
    return (
        f"text({declared.length})"
        if declared.type == TEXT and declared.length
        else type_name(declared.type)
    )


def _code(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words if word)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Markdown, without the columns that no row fills."""
    columns = [cells for cells in zip(headings, *rows, strict=True) if any(cells[1:])]
    lines = [
        "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |"
        for row in zip(*columns, strict=True)
    ]
    return "\n".join([lines[0], "|---" * len(columns) + "|", *lines[1:]])


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, "utf-8", newline="\n")
