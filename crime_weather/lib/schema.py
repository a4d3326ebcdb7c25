"""How a column is declared, and what the rest of the pipeline asks of a declaration."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandera.pandas import Check, Column, DataFrameSchema

Schema = DataFrameSchema

TEXT = pa.string()
BOOLEAN = pa.bool_()
INTEGER = pa.int32()
BIGINT = pa.int64()
DOUBLE = pa.float64()
DECIMAL = pa.decimal128(10, 2)
DATE = pa.date32()
TIME = pa.time64("us")
TIMESTAMP = pa.timestamp("us")
BINARY = pa.binary()
_TYPE_NAMES = {
    TEXT: "text",
    BOOLEAN: "boolean",
    INTEGER: "integer",
    BIGINT: "bigint",
    DOUBLE: "double",
    DATE: "date",
    TIME: "time",
    TIMESTAMP: "timestamp",
    BINARY: "binary",
}

# Every row in a batch carries the file and row that it came from. They are never published.
SOURCE, ROW = "_source", "_row"
ORIGIN = [SOURCE, ROW]
# In raw data: the text of a record whose fields could not be told apart.
MALFORMED = "_malformed"
# In staged data: a hash of the row's values.
HASH = "_hash"
# In staged issues: the text that tells which record a rejected one was.
KEY = "_key"
INTERNAL = [*ORIGIN, MALFORMED, HASH, KEY]
# The longest sized text that SQL Server has.
CARRIED_LENGTH = 4000


@dataclass(frozen=True)
class Traits:
    """What a column declares beyond Pandera's own fields."""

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
    # A time that names a zone becomes this one's wall time. Without one, a timestamp becomes UTC
    # and a date stays as it is written.
    zone: ZoneInfo | None = None
    # It is read where a file has it, even if computed, and is not missed where a file lacks it.
    auxiliary: bool = False
    # A file may have it in parts under these headers, such as year, month and day.
    parts: tuple[tuple[str, ...], ...] = ()
    # `NULL` and `NA` are text like any other in it, not marks for a missing value.
    verbatim: bool = False
    # Text whose values repeat. It is cleaned and staged as a dictionary of the distinct ones.
    categorical: bool = False
    # DuckDB stores it as it is. Values that never repeat are slow to compress, for little gain.
    uncompressed: bool = False

    def __post_init__(self) -> None:
        if self.categorical and self.type != TEXT:
            raise TypeError("Only a column of TEXT can be categorical.")


@dataclass(frozen=True)
class TableTraits:
    """What a table declares beyond Pandera's own fields."""

    # A file must have at least one of these columns.
    needs_one_of: tuple[str, ...] = ()
    # Where aliases are not enough: takes a header and the column of each cell, and corrects those.
    name_cells: Callable[[Sequence[str], Sequence[str | None]], list[str | None]] | None = None
    # Takes the rows down to the header and each column's cell, and gives values for every row.
    constants: Callable[[Sequence[Sequence[str]], Mapping[str, str]], dict[str, str]] | None = None
    # A file's other columns are kept as text, not ignored.
    keep_extra_columns: bool = False
    # Those other columns have values that repeat, and are kept as categorical.
    categorical_extras: bool = False
    # Where one source holds several kinds of file: a pattern for the names of this kind.
    file_names: str = ""
    # If not, a time that is marked as UTC is taken as it is written.
    trusts_utc: bool = True
    # Its first rows alone would mislead, so a preview reads all of it.
    read_whole: bool = False
    # The columns by which a rejected record can be asked for.
    identified_by: tuple[str, ...] = ()
    # Only `dbo` is moved by CW_SCHEMA.
    database_schema: str = "dbo"
    # The table that lists what the rules did. By default it is this one's name and `Issues`,
    # and with None there is none.
    issues_table: str | None = ""
    # The columns that loads and reports filter by. Without any, the first of its key is indexed.
    indexes: tuple[str, ...] = ()
    # The module that declares it, whose code is part of the key of staged rows.
    module: str = ""


def column(
    type: pa.DataType, description: str, *rules: Check, required: bool = False, **traits: Any
) -> Column:
    """Declare a column. A value that breaks a rule is nulled, or if `required` rejects its row."""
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
    """Declare a table. A row that breaks one of the rules across its columns is rejected."""
    module = sys._getframe(1).f_globals.get("__name__", "")
    return Schema(
        columns,
        list(rules),
        name=name,
        description=description,
        unique=key,
        strict=True,
        ordered=True,
        metadata={"traits": TableTraits(module=module, **traits)},
    )


def between(lowest: float, highest: float, rule: str | None = None) -> Check:
    """Declare the rule that a value lies within these bounds."""
    name = rule or f"outside_{lowest}_to_{highest}"
    # `Check.in_range` first copies the column without its nulls, which takes longer than the test.
    holds = partial(_is_null_or_between, lowest, highest)
    return Check(holds, ignore_na=False, name=name, description=f"{lowest} to {highest}")


def _is_null_or_between(lowest: float, highest: float, values: pd.Series) -> pd.Series | bool:
    # The extremes nearly always settle it, in a fraction of the time. Those of floats take longer.
    if not pa.types.is_floating((numbers := pa.array(values)).type):
        least, most = pc.min_max(numbers).as_py().values()
        if least is None or lowest <= least <= most <= highest:
            return True
    return values.between(lowest, highest).fillna(True)


def not_negative() -> Check:
    return Check.ge(0, name="negative", description="0 or more")


def traits(declared: Column) -> Traits:
    return (declared.metadata or {})["traits"]


def table_traits(schema: Schema) -> TableTraits:
    return (schema.metadata or {})["traits"]


def with_traits(schema: Schema, **changes: Any) -> Schema:
    """Return the same table with some of its traits changed."""
    changed = copy(schema)
    changed.metadata = {"traits": replace(table_traits(schema), **changes)}
    return changed


def extra_column(type: pa.DataType = TEXT, categorical: bool = False) -> Column:
    """Declare a column that is known only from a file."""
    description = "Carried over from the source."
    return column(type, description, length=CARRIED_LENGTH, verbatim=True, categorical=categorical)


def widened(schema: Schema, names: Iterable[str]) -> Schema:
    """Add to a schema those of `names` that it lacks, in any case, as text columns."""
    others: dict[str, str] = {}
    for name in names:
        others.setdefault(name.casefold(), name)
    for name in schema.columns:
        others.pop(name.casefold(), None)
    categorical = table_traits(schema).categorical_extras
    extras = {name: extra_column(TEXT, categorical) for name in others.values()}
    return schema.add_columns(extras) if extras else schema


def read_columns(schema: Schema) -> dict[str, Column]:
    """Return the columns whose values come straight from a file."""
    return {name: c for name, c in schema.columns.items() if traits(c).made_from is None}


def staged_type(declared: Column) -> pa.DataType:
    found = traits(declared)
    return pa.dictionary(INTEGER, found.type) if found.categorical else found.type


def arrow_schema(schema: Schema) -> pa.Schema:
    return pa.schema({name: traits(declared).type for name, declared in schema.columns.items()})


def as_text(schema: Schema) -> Schema:
    """Return the schema of the raw data that `schema` is parsed from."""
    columns = {
        name: column(TEXT, declared.description or "")
        for name, declared in schema.columns.items()
        if traits(declared).made_from is None
        or traits(declared).fallback
        or traits(declared).auxiliary
    }
    for name, declared in columns.items():
        declared.required = not schema.columns[name].nullable
    columns[MALFORMED] = column(TEXT, "The whole record, if it has too many or too few fields.")
    strict = not table_traits(schema).keep_extra_columns
    return Schema(columns, name=f"raw {schema.name}", strict=strict, metadata=schema.metadata)


def type_name(type: pa.DataType) -> str:
    if pa.types.is_decimal(type):
        return f"decimal({type.precision},{type.scale})"
    return _TYPE_NAMES[type]
