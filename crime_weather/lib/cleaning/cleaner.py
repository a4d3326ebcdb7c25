"""Turns a batch of text into typed rows by its schema's rules, and notes what each rule did."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandera.pandas import Column

from crime_weather.lib.audit import NULLED, REJECTED
from crime_weather.lib.cleaning.dates import parse_moments, parse_timestamps
from crime_weather.lib.cleaning.issues import all_entries, entries
from crime_weather.lib.cleaning.values import PARSERS, Parser, is_blank, only_where
from crime_weather.lib.frames import to_array, to_frame, to_mask, to_series
from crime_weather.lib.schema import (
    DATE,
    MALFORMED,
    ORIGIN,
    SOURCE,
    TIMESTAMP,
    Schema,
    Traits,
    read_columns,
    traits,
)
from crime_weather.lib.validation import one_at_a_time


@dataclass(frozen=True)
class Cleaned:
    rows: pd.DataFrame
    issues: pd.DataFrame
    # For each file and column, how many values were not blank.
    filled: dict[str, dict[str, int]]


def clean_by_schema(text: pd.DataFrame, day_first: bool, schema: Schema) -> Cleaned:
    """The transform of a table that has no rules but its schema's."""
    return Cleaner(text, schema, day_first).finish()


class Cleaner:
    """One batch on its way from text to rows.

    Making one parses every column and applies the schema's rules. A transform then adds its own
    rules and computed columns, and calls `finish`.
    """

    def __init__(
        self,
        text: pd.DataFrame,
        schema: Schema,
        day_first: bool,
        parsers: Mapping[str, Parser] | None = None,
    ) -> None:
        self.values: dict[str, pa.Array] = {}
        self._text, self._schema, self._day_first = text, schema, day_first
        self._rejected = np.zeros(len(text), bool)
        self._faults: list[tuple[np.ndarray, str, str, str]] = []
        self._filled: dict[str, np.ndarray] = {}

        self.reject(to_mask(text[MALFORMED].notna()), MALFORMED, "wrong_field_count")
        declared = read_columns(schema)
        for name, column in declared.items():
            if name in text:
                self._parse(name, column, (parsers or {}).get(name))
            else:
                self.values[name] = pa.nulls(len(text), traits(column).type)
        for name, column in declared.items():
            self._apply_rules(name, column)

    def text(self, name: str) -> pa.Array:
        return to_array(self._text[name]).fill_null("")

    def reject(self, faulty: np.ndarray, name: str, rule: str) -> None:
        """Leaves rows out. Each is noted once, under the first rule that it breaks."""
        self._note(faulty & ~self._rejected, name, rule, REJECTED)
        self._rejected |= faulty

    def null(self, faulty: np.ndarray, name: str, rule: str) -> None:
        self._note(faulty & to_mask(self.values[name].is_valid()), name, rule, NULLED)
        self.values[name] = only_where(pa.array(~faulty), self.values[name])

    def finish(self, computed: Mapping[str, pa.Array] | None = None) -> Cleaned:
        values = {**self.values, **(computed or {})}
        table = pa.table(
            {name: values[name] for name in self._schema.columns}
            | {name: to_array(self._text[name]) for name in ORIGIN}
        )
        if self._rejected.any():
            table = table.filter(~self._rejected)
        issues = all_entries(self._entries(*fault) for fault in self._faults)
        return Cleaned(to_frame(table), issues, self._filled_by_file())

    def _parse(self, name: str, column: Column, parser: Parser | None) -> None:
        text = self.text(name)
        values = parser(text) if parser else self._parse_as(traits(column), text)
        self.values[name] = values
        missing = to_mask(values.is_null())
        blank = missing.copy()
        blank[missing] = to_mask(is_blank(text.filter(missing)))
        self._filled[name] = ~blank
        if not column.nullable or traits(column).rejects_blank:
            self.reject(blank, name, "blank")
            self.reject(missing, name, "unreadable")
        else:
            self._note(missing & ~blank, name, "unreadable", NULLED)

    def _parse_as(self, column: Traits, text: pa.Array) -> pa.Array:
        if column.type == DATE:
            return parse_moments(text, self._day_first, into=None).day
        if column.type == TIMESTAMP:
            return parse_timestamps(text, self._day_first, column.zone)
        return PARSERS[column.type](text)

    def _apply_rules(self, name: str, column: Column) -> None:
        for rule in column.checks:
            values = self.values[name]
            with one_at_a_time:
                passed = rule(to_series(values.drop_null())).check_output
            faulty = np.zeros(len(values), bool)
            faulty[to_mask(values.is_valid())] = ~passed.to_numpy(bool)
            if column.nullable:
                for affected in (name, *traits(column).nulled_with):
                    self.null(faulty, affected, str(rule.name))
            else:
                self.reject(faulty, name, str(rule.name))

    def _note(self, faulty: np.ndarray, name: str, rule: str, action: str) -> None:
        if faulty.any():
            self._faults.append((np.flatnonzero(faulty), name, rule, action))

    def _entries(self, positions: np.ndarray, name: str, rule: str, action: str) -> pd.DataFrame:
        if action == NULLED:
            positions = positions[~self._rejected[positions]]
        faulty = self._text[[*ORIGIN, name]].take(positions)
        return entries(faulty, None if name == MALFORMED else name, faulty[name], rule, action)

    def _filled_by_file(self) -> dict[str, dict[str, int]]:
        sources = to_array(self._text[SOURCE])
        ends = pc.run_end_encode(sources.indices).run_ends.to_pylist()
        return {
            sources[start].as_py(): {
                name: int(np.count_nonzero(filled[start:end]))
                for name, filled in self._filled.items()
            }
            for start, end in zip([0, *ends], ends, strict=False)
        }
