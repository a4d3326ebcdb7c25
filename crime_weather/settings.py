"""Every setting, declared once. `CW_` and its name in capitals is its environment variable."""

import codecs
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator

from crime_weather.errors import Stop

DEFAULT_DATABASE_URL = "duckdb:///data/warehouse.duckdb"

# Where a setting can be given: also in the Launchpad, and there only for runs started by hand.
Scope = Literal["environment", "launchpad", "one run"]


def setting(default: Any, meaning: str, scope: Scope = "environment", **limits: Any) -> Any:
    return Field(default, description=meaning, json_schema_extra={"scope": scope}, **limits)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    crime_source: str = setting(
        "data/CrimeData.csv", "The crimes: a file, folder or glob.", "launchpad"
    )
    weather_source: str = setting(
        "data/WeatherData.csv", "The daily weather: a file, folder or glob.", "launchpad"
    )
    database_url: SecretStr = setting(
        SecretStr(DEFAULT_DATABASE_URL), "The SQLAlchemy URL of the database to publish to."
    )
    database_schema: str = setting(
        "dbo", "The schema that takes the `dbo` tables.", "launchpad", alias="schema"
    )
    work_dir: Path = setting(Path("data/output"), "The folder for staged data and output files.")
    allow_shrink: bool = setting(False, "Accept a much smaller table.", "one run")
    take_over: bool = setting(
        False, "Replace a table that this pipeline did not create, keeping a copy.", "one run"
    )
    full_reload: bool = setting(False, "Write every row again, changed or not.", "one run")
    day_first: bool | None = setting(
        None,
        "For a file that leaves it open: 1 if 03/04 is the 3rd of April, 0 if the 4th of March.",
        "launchpad",
    )
    temp_unit: Literal["C", "F"] | None = setting(
        None, "For a weather file that leaves it open: `C` or `F`.", "launchpad"
    )
    encoding: str = setting(
        "utf-8", "The encoding of text files, such as `cp1252` or `utf-16`.", "launchpad"
    )
    batch_bytes: int = setting(
        32 * 2**20, "How much text each core works on at a time.", gt=0, le=2**30
    )
    lock_wait_seconds: float = setting(600, "How long a run waits for another one to finish.", ge=0)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            return codecs.lookup(name).name.removesuffix("-sig")
        except LookupError:
            raise ValueError("Python knows no such encoding") from None

    @field_validator("temp_unit", mode="before")
    @classmethod
    def _either_case(cls, unit: str | None) -> str | None:
        return unit and unit.upper()

    @classmethod
    def names(cls, *scopes: Scope) -> dict[str, str]:
        """The settings in these scopes (by default all), each with its meaning."""
        return {
            field.alias or name: field.description or ""
            for name, field in cls.model_fields.items()
            if not scopes or field.json_schema_extra in [{"scope": scope} for scope in scopes]
        }

    @classmethod
    def load(cls, overrides: Mapping[str, Any] | None = None) -> Self:
        """The environment's settings with `overrides` on top. An empty variable counts as unset."""
        given = {name: os.environ.get(variable(name), "").strip() for name in cls.names()}
        given = {name: value for name, value in given.items() if value}
        try:
            return cls.model_validate({**given, **(overrides or {})})
        except ValidationError as error:
            # Without the value, which may be a secret.
            faults = (f"{variable(str(e['loc'][0]))}: {e['msg']}." for e in error.errors())
            raise Stop("A setting is not valid. " + " ".join(faults)) from None


def variable(name: str) -> str:
    return f"CW_{name.upper()}"
