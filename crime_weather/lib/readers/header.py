"""Finds a table's header and matches its cells to a schema's columns."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from crime_weather.lib.checks import SCHEMA_CHECK
from crime_weather.lib.errors import DataError
from crime_weather.lib.readers import limits
from crime_weather.lib.schema import INTERNAL, Schema, read_columns, table_traits, traits
from crime_weather.lib.wording import excerpt, some_of

Place = TypeVar("Place")


class NoHeader(DataError):
    """No row has the required columns."""

    def __init__(self, message: str, resembles_table: bool) -> None:
        super().__init__(message, SCHEMA_CHECK)
        self.resembles_table = resembles_table


@dataclass(frozen=True)
class Header:
    cells: tuple[str, ...]
    columns: dict[str, int]  # The position of each schema column that the table has.
    absent: list[str]
    ignored: list[str]
    # The schema column for each spelling, to know this header when it comes again.
    spellings: dict[str, str]

    def meaning(self, cells: Iterable[str]) -> list[str]:
        return [self.spellings.get(simplified(cell), simplified(cell)) for cell in cells]


@lru_cache(maxsize=2**12)
def simplified(name: str) -> str:
    """Without case, spacing or punctuation. A leading colon stays: the API's `:id` is not `id`."""
    name = name.strip('\ufeff \t"').lower()
    return (":" if name.startswith(":") else "") + re.sub(r"[\W_]", "", name)


def find_header(
    name: str, candidates: Iterable[tuple[Sequence[str], Place]], schema: Schema
) -> tuple[Header, Place]:
    """The first of the candidate rows that has the required columns, and where it is."""
    spellings = _spellings(schema)
    closest: Sequence[str] = []
    most_known = -1
    for cells, place in candidates:
        if len(cells) > limits.COLUMNS:
            raise DataError(
                f"{name}: it has {len(cells):,} columns, over the limit of {limits.COLUMNS:,}. "
                "Export fewer."
            )
        known = {spellings[key] for key in map(simplified, cells) if key in spellings}
        if not _lacking(known, schema):
            return _match(name, cells, spellings, schema), place
        if any(map(str.strip, cells)) and (len(known), len(cells)) > (most_known, len(closest)):
            closest, most_known = cells, len(known)
    if not closest:
        raise NoHeader(f"{name}: it is empty. Download or export it again.", resembles_table=False)
    lacking = _lacking({spellings.get(simplified(cell), "") for cell in closest}, schema)
    raise NoHeader(
        f"{name}: it has no column {' and no '.join(lacking)}. Its columns are "
        f"{some_of((excerpt(cell.strip(), 30) for cell in closest), 40)}. "
        "Check that it is the right file, or rename the column.",
        resembles_table=most_known > 0,
    )


def _spellings(schema: Schema) -> dict[str, str]:
    return {
        simplified(spelling): name
        for name, column in schema.columns.items()
        if traits(column).made_from is None or traits(column).fallback
        for spelling in (name, *traits(column).aliases)
    }


def _lacking(known: set[str], schema: Schema) -> list[str]:
    lacking = [
        name
        for name, column in read_columns(schema).items()
        if name not in known and (traits(column).expected or not column.nullable)
    ]
    if (alternatives := table_traits(schema).needs_one_of) and known.isdisjoint(alternatives):
        lacking.append(" or ".join(alternatives))
    return lacking


def _match(name: str, cells: Sequence[str], spellings: dict[str, str], schema: Schema) -> Header:
    cells = tuple(cell.strip() for cell in cells)
    columns: dict[str, int] = {}
    others = _other_columns(name, cells, schema) if table_traits(schema).keep_extra_columns else {}
    for position, cell in enumerate(cells):
        column = spellings.get(simplified(cell)) or others.get(cell.casefold())
        if column in columns:
            raise DataError(
                f"{name}: two columns claim to be {column}: {excerpt(cells[columns[column]])} "
                f"and {excerpt(cell)}. Remove or rename one.",
                SCHEMA_CHECK,
            )
        if column:
            columns[column] = position
    supplied = set(columns)
    for stand_in in supplied & schema.columns.keys() - read_columns(schema).keys():
        made_from = set(traits(schema.columns[stand_in]).made_from or ())
        if made_from <= columns.keys():
            del columns[stand_in]
        supplied |= made_from
    return Header(
        cells,
        columns,
        absent=[column for column in read_columns(schema) if column not in supplied],
        ignored=[c for c in cells if c and simplified(c) not in spellings and c not in columns],
        spellings=spellings,
    )


def _other_columns(name: str, cells: Sequence[str], schema: Schema) -> dict[str, str]:
    """The columns to carry, by their names without case, which some databases do not tell apart."""
    if reserved := [cell for cell in cells if cell.casefold() in INTERNAL]:
        raise DataError(
            f"{name}: the pipeline uses the name {reserved[0]} itself. Rename that column."
        )
    declared = {column.casefold() for column in schema.columns}
    return {cell.casefold(): cell for cell in cells if cell and cell.casefold() not in declared}
