"""Find a table's header and match its cells to a schema's columns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import Self, TypeVar
from urllib.parse import unquote

from crime_weather.lib.checks import SCHEMA_CHECK
from crime_weather.lib.errors import DataError
from crime_weather.lib.readers import limits
from crime_weather.lib.schema import INTERNAL, Schema, read_columns, table_traits, traits
from crime_weather.lib.wording import excerpt, some_of

Place = TypeVar("Place")
Rows = Sequence[Sequence[str]]


class NoHeader(DataError):
    """No row has the required columns."""

    def __init__(self, message: str, resembles_table: bool) -> None:
        super().__init__(message, SCHEMA_CHECK)
        self.resembles_table = resembles_table


@dataclass(frozen=True)
class Header:
    """A table's header, and where it puts each of a schema's columns."""

    cells: tuple[str, ...]
    columns: dict[str, int]  # The position of each schema column that the table has.
    parts: dict[str, list[int]]  # The positions of a column that it has in parts.
    constants: dict[str, str]  # The columns that have one value for all its rows.
    absent: list[str]
    ignored: list[str]
    # The schema column for each spelling, to know this header when it comes again.
    spellings: dict[str, str]

    @property
    def names(self) -> list[str]:
        """The columns that the table supplies, in one way or another."""
        return [*self.columns, *self.parts, *self.constants]

    @property
    def positions(self) -> set[int]:
        """The positions of the cells that are read."""
        return set(self.columns.values()).union(*self.parts.values())

    def meaning(self, cells: Iterable[str]) -> list[str]:
        return [self.spellings.get(simplified(cell), simplified(cell)) for cell in cells]


@dataclass(frozen=True)
class ColumnMapping:
    """The headers that a user has named for a schema's columns, and the setting that does so."""

    setting: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, setting: str, text: str | None, schema: Schema) -> Self:
        """Read `ours=theirs,ours=theirs`. A header may hold commas, or be left empty for none."""
        spellings, headers = _spellings(schema), {}
        for pair in re.split(r",(?=[^,=]*=)", text.strip(", ")) if text else []:
            ours, equals, theirs = pair.partition("=")
            if not equals or simplified(ours) not in spellings:
                raise DataError(
                    f"{setting}: {excerpt(pair)} is not one of our columns, then =, then the "
                    f"file's header. Ours are {', '.join(dict.fromkeys(spellings.values()))}."
                )
            headers[spellings[simplified(ours)]] = theirs.strip()
        return cls(setting, headers)

    def apply(self, cells: Sequence[str], names: list[str | None]) -> list[str | None]:
        """Return the names, with each mapped column given to its header and to no other cell."""
        for column, header in self.headers.items():
            found = [at for at, cell in enumerate(cells) if header and cell.strip() == header]
            found = found or [
                at for at, cell in enumerate(cells) if "" != simplified(cell) == simplified(header)
            ]
            if found or not header:
                names = [None if name == column else name for name in names]
                names = [column if at in found else name for at, name in enumerate(names)]
        return names

    def check_found(self, cells: Iterable[str], files: str) -> None:
        """Stop at a header that no file has, which must be a slip."""
        found = {"", *map(simplified, cells)}
        for column, header in self.headers.items():
            if simplified(header) not in found:
                raise DataError(
                    f"{files}: {self.setting} takes {column} from {excerpt(header)}, but there is "
                    "no such header. Correct the setting."
                )

    def advice(self, columns: Iterable[str], remedy: str) -> str:
        """Return the remedy, and the setting with a gap to fill in for each of these columns."""
        headers = {**self.headers, **dict.fromkeys(columns, "<header>")}
        pairs = ",".join(f"{ours}={theirs}" for ours, theirs in headers.items())
        return f'{remedy}, or set {self.setting}="{pairs}".' if self.setting else f"{remedy}."


@lru_cache(maxsize=2**12)
def simplified(name: str) -> str:
    """Drop case, spacing and punctuation. A leading colon stays: the API's `:id` is not `id`."""
    name = name.strip('\ufeff \t"').lower()
    return (":" if name.startswith(":") else "") + re.sub(r"[\W_]", "", name)


def find_header(
    name: str,
    candidates: Iterable[tuple[Rows, Place]],
    schema: Schema,
    mapping: ColumnMapping,
    path: str,
) -> tuple[Header, Place]:
    """Return the first candidate that has the required columns, and where it is.

    A candidate is the last of its rows. The others are the titles above it.
    """
    spellings, name_cells = _spellings(schema), table_traits(schema).name_cells
    in_folders = _folder_values(path, spellings)
    closest: Sequence[str] = []
    most_known, fewest_lacking = -1, []
    for rows, place in candidates:
        if len(cells := rows[-1]) > limits.COLUMNS:
            raise DataError(
                f"{name}: it has {len(cells):,} columns, over the limit of {limits.COLUMNS:,}. "
                "Export fewer."
            )
        names = [spellings.get(simplified(cell)) for cell in cells]
        names = mapping.apply(cells, name_cells(cells, names) if name_cells else names)
        parts = _parts(cells, names, schema)
        names = [None if column in parts else column for column in names]
        known = {*filter(None, names), *parts}
        lacking = _lacking(known | in_folders.keys(), schema)
        if known and not lacking:
            columns = _positions(name, cells, names, schema, mapping)
            return _header(rows, columns, parts, in_folders, schema), place
        if any(map(str.strip, cells)) and (len(known), len(cells)) > (most_known, len(closest)):
            closest, most_known, fewest_lacking = (
                cells,
                len(known),
                lacking or _lacking(set(), schema),
            )
    if not closest:
        raise NoHeader(f"{name}: it is empty. Download or export it again.", resembles_table=False)
    remedy = "If it is the right file, rename the column"
    raise NoHeader(
        f"{name}: it has no column {' and no '.join(map(' or '.join, fewest_lacking))}. Its "
        f"columns are {some_of((excerpt(cell.strip(), 30) for cell in closest), 40)}. "
        + mapping.advice(chain(*fewest_lacking), remedy),
        resembles_table=most_known > 0,
    )


def _spellings(schema: Schema) -> dict[str, str]:
    return {
        simplified(spelling): name
        for name, column in schema.columns.items()
        if traits(column).made_from is None or traits(column).fallback or traits(column).auxiliary
        for spelling in (name, *traits(column).aliases)
    }


def _folder_values(path: str, spellings: Mapping[str, str]) -> dict[str, str]:
    """Return the values in a path such as `Arrest=true/part-0.csv`, as Spark and Hive write it."""
    return {
        spellings[key]: "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for column, value in re.findall(r"([^/\\=]+)=([^/\\]*)[/\\]", path)
        if (key := simplified(unquote(column))) in spellings
    }


def _parts(cells: Sequence[str], names: list[str | None], schema: Schema) -> dict[str, list[int]]:
    positions = {simplified(cell): at for at, cell in enumerate(cells)}
    return {
        name: [positions[part] for part in parts]
        for name, column in schema.columns.items()
        for parts in traits(column).parts
        if positions.keys() >= set(parts)
        # A column that the file has whole is not put together, unless it is one of the parts.
        and (name not in names or simplified(cells[names.index(name)]) in parts)
    }


def _lacking(known: set[str], schema: Schema) -> list[tuple[str, ...]]:
    """Return each need that is not met, as the columns of which any would meet it."""
    needs: list[tuple[str, ...]] = [
        (name,)
        for name, column in read_columns(schema).items()
        if traits(column).expected or not column.nullable
    ]
    needs.append(table_traits(schema).needs_one_of)
    return [either for either in needs if either and known.isdisjoint(either)]


def _positions(
    name: str, cells: Sequence[str], names: list[str | None], schema: Schema, mapping: ColumnMapping
) -> dict[str, int]:
    cells = [cell.strip() for cell in cells]
    columns: dict[str, int] = {}
    others = _other_columns(name, cells, schema) if table_traits(schema).keep_extra_columns else {}
    for position, cell in enumerate(cells):
        column = names[position] or others.get(cell.casefold())
        if column in columns:
            first = cells[columns[column]]
            raise DataError(
                f"{name}: two columns claim to be {column}: {excerpt(first)} and {excerpt(cell)}. "
                + mapping.advice([column], "Remove or rename one"),
                SCHEMA_CHECK,
            )
        if column:
            columns[column] = position
    return columns


def _header(
    rows: Rows,
    columns: dict[str, int],
    parts: dict[str, list[int]],
    constants: dict[str, str],
    schema: Schema,
) -> Header:
    cells = tuple(cell.strip() for cell in rows[-1])
    if describe := table_traits(schema).constants:
        constants = describe(rows, {name: cells[at] for name, at in columns.items()}) | constants
    constants = {name: v for name, v in constants.items() if name not in {*columns, *parts}}
    used = set(columns.values()).union(*parts.values())
    supplied, columns = {*columns, *parts, *constants}, dict(columns)
    for name in columns.keys() & schema.columns.keys():
        if (column := traits(schema.columns[name])).fallback:
            if set(column.made_from or ()) <= columns.keys():
                del columns[name]
            supplied.update(column.made_from or ())
    wanted = (name for name, c in read_columns(schema).items() if not traits(c).auxiliary)
    return Header(
        cells,
        columns,
        parts,
        constants,
        absent=[name for name in wanted if name not in supplied],
        ignored=[cell for at, cell in enumerate(cells) if cell and at not in used],
        spellings=_spellings(schema),
    )


def _other_columns(name: str, cells: Sequence[str], schema: Schema) -> dict[str, str]:
    """Return the columns to carry, by their names without case, as some databases know them."""
    if reserved := [cell for cell in cells if cell.casefold() in INTERNAL]:
        raise DataError(
            f"{name}: the pipeline uses the name {reserved[0]} itself. Rename that column."
        )
    declared = {column.casefold() for column in schema.columns}
    return {cell.casefold(): cell for cell in cells if cell and cell.casefold() not in declared}
