"""How a column is declared, and what the rest of the pipeline asks of a declaration."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
from pandera.pandas import Check, Column, DataFrameSchema

Schema = DataFrameSchema

CHICAGO = ZoneInfo("America/Chicago")

TEXT = pa.string()
BOOLEAN = pa.bool_()
INTEGER = pa.int32()
BIGINT = pa.int64()
DOUBLE = pa.float64()
DECIMAL = pa.decimal128(10, 2)
DATE = pa.date32()
TIME = pa.time64("us")
TIMESTAMP = pa.timestamp("us")
_TYPE_NAMES = {
    TEXT: "text",
    BOOLEAN: "boolean",
    INTEGER: "integer",
    BIGINT: "bigint",
    DOUBLE: "double",
    DATE: "date",
    TIME: "time",
    TIMESTAMP: "timestamp",
}

# Every row in a batch carries the file and row that it came from. They are never published.
SOURCE, ROW = "_source", "_row"
ORIGIN = [SOURCE, ROW]
# In raw data: the text of a record whose fields could not be told apart.
MALFORMED = "_malformed"
INTERNAL = [*ORIGIN, MALFORMED]
# The longest sized text that SQL Server has.
CARRIED_LENGTH = 4000


@dataclass(frozen=True)
class Traits:
    """What Pandera has no field for."""

    type: pa.DataType
    # Other headers for it. Case, spacing and punctuation never matter.
    aliases: tuple[str, ...] = ()
    # The most characters it holds where text columns are sized. None is no limit.
    length: int | None = 200
    # A file must have the column, though its values may be blank.
    expected: bool = False
    # A file may lack the column, but where it has it, a row without a value is rejected.
    rejects_blank: bool = False
    # Columns that lose their value too when this one breaks a rule.
    nulled_with: tuple[str, ...] = ()
    # It is computed from these columns, not read.
    made_from: tuple[str, ...] | None = None
    # It is read after all from a file that lacks the columns it is made from, to supply them.
    fallback: bool = False
    # A time that names another zone becomes this one's wall time.
    zone: ZoneInfo = CHICAGO


@dataclass(frozen=True)
class TableTraits:
    # A file must have at least one of these columns.
    needs_one_of: tuple[str, ...] = ()
    # A file's other columns are kept as text, not ignored.
    keep_extra_columns: bool = False
    # Where one source holds several kinds of file: a pattern for the names of this kind.
    file_names: str = ""
    # Its first rows alone would mislead, so a preview reads all of it.
    read_whole: bool = False
    # Only `dbo` is moved by CW_SCHEMA.
    database_schema: str = "dbo"


def column(
    type: pa.DataType, description: str, *rules: Check, required: bool = False, **traits: Any
) -> Column:
    """A value that breaks a rule is nulled. In a `required` column, its row is rejected."""
    return Column(
        pd.ArrowDtype(type),
        list(rules),
        nullable=not required,
        description=description,
        metadata={"traits": Traits(type, **traits)},
    )


def table(
    name: str,
    description: str,
    columns: dict[str, Column],
    *rules: Check,
    key: list[str] | None = None,
    **traits: Any,
) -> Schema:
    return Schema(
        columns,
        list(rules),
        name=name,
        description=description,
        unique=key,
        strict=True,
        ordered=True,
        metadata={"traits": TableTraits(**traits)},
    )


def between(lowest: float, highest: float, rule: str | None = None) -> Check:
    name = rule or f"outside_{lowest}_to_{highest}"
    # `Check.in_range` first copies the column without its nulls, which takes longer than the test.
    holds = partial(_is_null_or_between, lowest, highest)
    return Check(holds, ignore_na=False, name=name, description=f"{lowest} to {highest}")


def _is_null_or_between(lowest: float, highest: float, values: pd.Series) -> pd.Series:
    return values.between(lowest, highest).fillna(True)


def not_negative() -> Check:
    return Check.ge(0, name="negative", description="0 or more")


def traits(declared: Column) -> Traits:
    return (declared.metadata or {})["traits"]


def table_traits(schema: Schema) -> TableTraits:
    return (schema.metadata or {})["traits"]


def carried(type: pa.DataType = TEXT) -> Column:
    return column(type, "Carried over from the source.", length=CARRIED_LENGTH)


def widened(schema: Schema, names: Iterable[str]) -> Schema:
    """The schema with those of `names` that it lacks, in any case, as further text columns."""
    others: dict[str, str] = {}
    for name in names:
        others.setdefault(name.casefold(), name)
    for name in schema.columns:
        others.pop(name.casefold(), None)
    return schema.add_columns({name: carried() for name in others.values()}) if others else schema


def read_columns(schema: Schema) -> dict[str, Column]:
    """The columns whose values come straight from a file."""
    return {name: c for name, c in schema.columns.items() if traits(c).made_from is None}


def arrow_schema(schema: Schema) -> pa.Schema:
    return pa.schema({name: traits(declared).type for name, declared in schema.columns.items()})


def as_text(schema: Schema) -> Schema:
    """The schema of the raw data that `schema` is parsed from: the same columns, still text."""
    columns = {
        name: column(TEXT, declared.description or "")
        for name, declared in schema.columns.items()
        if traits(declared).made_from is None or traits(declared).fallback
    }
    for name, declared in columns.items():
        declared.required = not schema.columns[name].nullable
    columns[MALFORMED] = column(TEXT, "The whole record, if it has too many or too few fields.")
    strict = not table_traits(schema).keep_extra_columns
    return Schema(columns, name=f"raw {schema.name}", strict=strict)


def type_name(type: pa.DataType) -> str:
    if pa.types.is_decimal(type):
        return f"decimal({type.precision},{type.scale})"
    return _TYPE_NAMES[type]
