"""Every setting, declared once. `CW_` and its name in capitals is its environment variable."""

import codecs
import os
import re
from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote_plus, unquote

import certifi
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FilePath,
    SecretStr,
    ValidationError,
    field_validator,
)

from crime_weather.lib.errors import DataError

DEFAULT_DATABASE_URL = "duckdb:///data/warehouse.duckdb"

# A URL's password, or a key or signature among other fields.
_SECRET_PART = re.compile(r"://[^:/]*:(.+)@|(?i:password|key|sig)=([^;&]+)")
# A shorter one would blot out ordinary words, and so give itself away.
_SHORTEST_SECRET = 6

# Where a setting can be given: also in the Launchpad, and there only for runs started by hand.
Scope = Literal["environment", "launchpad", "one run"]


def setting(default: Any, meaning: str, scope: Scope = "environment", **limits: Any) -> Any:
    return Field(default, description=meaning, json_schema_extra={"scope": scope}, **limits)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    crime_source: str = setting(
        "data/CrimeData.csv",
        "The crimes: a file, folder or glob; `az://container/path`; or `portal`.",
        "launchpad",
    )
    weather_source: str = setting(
        "data/WeatherData.csv",
        "The weather: the same; or `noaa` or `visualcrossing`.",
        "launchpad",
    )
    taxi_source: str = setting(
        "data/taxi",
        "The trips and fares: a folder, glob, zip or `az://` path.",
        "launchpad",
    )
    taxi_output: str | None = setting(
        None,
        "The trips' folder, local or `az://`, in place of `taxi_trips` in the work folder.",
        "launchpad",
    )
    taxi_format: Literal["parquet", "csv"] = setting(
        "parquet", "The trips' format: `parquet` or `csv`.", "launchpad"
    )
    taxi_one_file: bool = setting(False, "Write the trips as one file, not as parts.", "launchpad")
    wait_times_source: str = setting(
        "data/wait_times.csv", "The wait times: a file, folder, glob or `az://` path.", "launchpad"
    )
    flight_info_source: str = setting("data/flight_info.csv", "The flights: the same.", "launchpad")
    flights_mapping: FilePath | None = setting(
        None,
        "A JSON file that picks and renames the joined columns, and names their table.",
        "launchpad",
    )
    orders_source: str = setting(
        "data/orders.csv", "The order lines: a file, folder, glob or `az://` path.", "launchpad"
    )
    users_table: str = setting(
        "dbo.Users", "The table in the database whose `Age` is averaged.", "launchpad"
    )
    users_query: str | None = setting(None, "Or a query that gives a column `Age`.", "launchpad")
    database_url: SecretStr = setting(
        SecretStr(DEFAULT_DATABASE_URL), "The SQLAlchemy URL of the database to publish to."
    )
    database_ca_file: FilePath | None = setting(
        None, "The authority that signed the database's certificate, if it is not a public one."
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
    azure_storage_connection_string: SecretStr | None = setting(
        None, "For `az://` addresses: a connection string with a key or a SAS."
    )
    azure_account_url: SecretStr | None = setting(
        None, "Or the account's URL: with a SAS, or alone for Azure's default credential."
    )
    start_date: date = setting(date(2018, 1, 1), "The first day that feeds fetch.", "launchpad")
    end_date: date | None = setting(
        None, "The last day that feeds fetch. It is yesterday unless set earlier.", "launchpad"
    )
    portal_url: str = setting("https://data.cityofchicago.org", "The host of the `portal` feed.")
    portal_token: SecretStr | None = setting(None, "A Socrata app token, to be throttled less.")
    noaa_url: str = setting("https://www.ncei.noaa.gov", "The host of the `noaa` feed.")
    visualcrossing_url: str = setting(
        "https://weather.visualcrossing.com", "The host of the `visualcrossing` feed."
    )
    visualcrossing_key: SecretStr | None = setting(None, "Your Visual Crossing key.")
    visualcrossing_quota: int = setting(
        1000, "The records that your Visual Crossing plan allows in a day.", gt=0
    )
    alert_url: SecretStr | None = setting(
        None, "A Slack or Teams webhook that is told of failures and stale data."
    )
    heartbeat_url: SecretStr | None = setting(None, "Called after each success of the main job.")
    stale_days: int = setting(
        3, "Alert when the newest merged date has not advanced for longer than this.", ge=0
    )
    quiet_seconds: float = setting(
        45, "How long changed sources must stay still before a sensor starts a run.", ge=0
    )
    retry_wait_seconds: float = setting(
        5, "The first wait after a passing fault. Later waits are multiples of it.", ge=0
    )
    batch_bytes: int = setting(
        32 * 2**20, "How much text each core works on at a time.", gt=0, le=2**30
    )
    dask_address: str | None = setting(
        None, "A Dask scheduler that runs the batches in place of this machine's cores."
    )
    lock_wait_seconds: float = setting(600, "How long a run waits for another one to finish.", ge=0)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            return codecs.lookup(name).name.removesuffix("-sig")
        except LookupError:
            raise ValueError("Python knows no such encoding") from None

    @field_validator("portal_url", "noaa_url", "visualcrossing_url")
    @classmethod
    def _web_address(cls, url: str) -> str:
        if not url.startswith(("http://", "https://")):
            raise ValueError("it must start with https://")
        return url

    @field_validator("portal_token")
    @classmethod
    def _fit_for_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        if token and not token.get_secret_value().isascii():
            raise ValueError("it has a character that no token has, such as a curly quote")
        return token

    @field_validator("temp_unit", mode="before")
    @classmethod
    def _either_case(cls, unit: str | None) -> str | None:
        return unit and unit.upper()

    @property
    def trusted_certificates(self) -> str:
        return str(self.database_ca_file.absolute()) if self.database_ca_file else certifi.where()

    def without_secrets(self, text: str) -> str:
        """For text from a library or a server, which may quote what it was sent."""
        secrets = [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]
        parts = [
            part for secret in secrets for found in _SECRET_PART.findall(secret) for part in found
        ]
        parts += [secret.strip("\"'") for secret in secrets if "://" not in secret]
        for part in sorted(
            {*parts, *map(unquote, parts), *map(quote_plus, parts)}, key=len, reverse=True
        ):
            if len(part) >= _SHORTEST_SECRET:
                text = text.replace(part, "***")
        return text

    @classmethod
    def names(cls, *scopes: Scope) -> dict[str, str]:
        """The settings in these scopes (by default all), each with its meaning."""
        return {
            field.alias or name: field.description or ""
            for name, field in cls.model_fields.items()
            if not scopes or field.json_schema_extra in [{"scope": scope} for scope in scopes]
        }

    @classmethod
    def load(cls, overrides: Mapping[str, Any] | None = None, only: Iterable[str] = ()) -> Self:
        """The environment's settings with `overrides` on top. An empty variable counts as unset."""
        given = {name: os.environ.get(variable(name), "").strip() for name in only or cls.names()}
        given = {name: value for name, value in given.items() if value}
        try:
            return cls.model_validate({**given, **(overrides or {})})
        except ValidationError as error:
            # Without the value, which may be a secret.
            faults = (f"{variable(str(e['loc'][0]))}: {e['msg']}." for e in error.errors())
            raise DataError("A setting is not valid. " + " ".join(faults)) from None


def variable(name: str) -> str:
    # Azure's own tools know the connection string by this name.
    return name.upper() if name.startswith("azure_storage") else f"CW_{name.upper()}"
