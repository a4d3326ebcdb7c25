"""The settings that all flows share. `CW_` and its name in capitals is a setting's variable."""

import codecs
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self, cast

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
from pydantic.fields import FieldInfo

from crime_weather.lib.errors import DataError
from crime_weather.lib.readers.limits import MOST_BATCH_BYTES
from crime_weather.lib.secrets import redact

DEFAULT_DATABASE_URL = "duckdb:///data/warehouse.duckdb"

# Where a setting can be given: also in the Launchpad, and there only for runs started by hand.
Scope = Literal["environment", "launchpad", "one run"]


def setting(default: Any, meaning: str, scope: Scope = "environment", **limits: Any) -> Any:
    """Declare a setting. With the scope `launchpad`, a run's config can set it too."""
    return Field(default, description=meaning, json_schema_extra={"scope": scope}, **limits)


class Settings(BaseModel):
    """A flow declares its own settings in a subclass."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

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
    allow_shrink: bool = setting(False, "Accept a load that the guard would stop.", "one run")
    take_over: bool = setting(
        False, "Replace a table that this pipeline did not create, renaming it.", "one run"
    )
    full_reload: bool = setting(False, "Write every row again, changed or not.", "one run")
    skip_bad_files: bool = setting(
        False, "Load the good files of a source, and warn and alert about the others.", "launchpad"
    )
    day_first: bool | None = setting(
        None,
        "For a file whose dates do not show their order: 1 if 03/04 is the 3rd of April, 0 if it "
        "is the 4th of March.",
        "launchpad",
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
    alert_url: SecretStr | None = setting(
        None, "A Slack or Teams webhook that is told of failures and stale data."
    )
    heartbeat_url: SecretStr | None = setting(
        None, "Called after each successful load of the merged table."
    )
    quiet_seconds: float = setting(
        45, "How long changed sources must stay still before a sensor starts a run.", ge=0
    )
    retry_wait_seconds: float = setting(
        5, "The first wait after a passing fault. Later waits are multiples of it.", ge=0
    )
    batch_bytes: int = setting(
        32 * 2**20, "The most text that each core works on at a time.", gt=0, le=MOST_BATCH_BYTES
    )
    dask_address: str | None = setting(
        None, "A Dask scheduler that runs the batches in place of this machine's cores."
    )
    lock_wait_seconds: float = setting(600, "How long a run waits for another one to finish.", ge=0)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        return codec_name(name)

    @property
    def work_path(self) -> Path:
        return self.work_dir.expanduser().absolute()

    @property
    def trusted_certificates(self) -> str:
        return str(self.database_ca_file.absolute()) if self.database_ca_file else certifi.where()

    def without_secrets(self, text: str) -> str:
        """Blot the secrets out of a library's or a server's text, which may quote them."""
        secrets = [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]
        return redact(text, secrets)

    @classmethod
    def declared(cls) -> dict[str, FieldInfo]:
        """Return each setting under the name that users know it by."""
        return {field.alias or name: field for name, field in cls.model_fields.items()}

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            # Without the value, which may be a secret.
            faults = (f"{variable(str(e['loc'][0]))}: {e['msg']}." for e in error.errors())
            raise DataError("A setting is not valid. " + " ".join(faults)) from None


def codec_name(encoding: str) -> str:
    """Return the standard name of a text encoding."""
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError("Python knows no such encoding") from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def scope_of(field: FieldInfo) -> Scope:
    return cast(dict[str, Scope], field.json_schema_extra)["scope"]


def variable(name: str) -> str:
    # Azure's own tools know the connection string by this name.
    return name.upper() if name.startswith("azure_storage") else f"CW_{name.upper()}"
