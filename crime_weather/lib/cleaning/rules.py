"""Apply a schema's Pandera checks to typed rows, to null values and reject rows."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandera.pandas import Check

from crime_weather.lib.audit import NULLED, REJECTED, UNMATCHED
from crime_weather.lib.checks import SCHEMA_CHECK
from crime_weather.lib.cleaning.issues import all_entries, entries
from crime_weather.lib.cleaning.values import only_where
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import decoded, to_array, to_frame, to_mask, to_series
from crime_weather.lib.schema import (
    KEY,
    MALFORMED,
    ORIGIN,
    SOURCE,
    TEXT,
    Schema,
    table_traits,
    traits,
)
from crime_weather.lib.validation import one_at_a_time


class Rules:
    """Notes what the rules do to a batch. `given` holds the values that its entries quote."""

    def __init__(self, given: pd.DataFrame, schema: Schema) -> None:
        self.values: dict[str, pa.Array] = {}
        self._given, self._schema = given, schema
        self._rejected = np.zeros(len(given), bool)
        self._faults: list[tuple[np.ndarray, str | None, str, str]] = []

    def reject(self, faulty: np.ndarray, name: str | None, rule: str) -> None:
        """Leave rows out. Each is noted once, under the first rule that it breaks."""
        self._note(faulty & ~self._rejected, name, rule, REJECTED)
        self._rejected |= faulty

    def null(self, faulty: np.ndarray, name: str, rule: str) -> None:
        """Blank a column's value in these rows, which stay."""
        if faulty.any():
            self._note(faulty & to_mask(self.values[name].is_valid()), name, rule, NULLED)
            self.values[name] = only_where(pa.array(~faulty), self.values[name])

    def check_column(self, name: str) -> None:
        column = self._schema.columns[name]
        for rule in column.checks:
            if (faulty := _faulty(rule, self.values[name])) is None:
                continue
            if column.nullable:
                for affected in (name, *traits(column).nulled_with):
                    self.null(faulty, affected, str(rule.name))
            else:
                self.reject(faulty, name, str(rule.name))

    def rows_and_issues(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Apply the rules across columns, and return the rows that stay and the entries."""
        origin = {name: to_array(self._given[name]) for name in ORIGIN if name in self._given}
        table = pa.table({name: self.values[name] for name in self._schema.columns} | origin)
        plain = decoded(table, but=[SOURCE]) if self._schema.checks else table
        for rule in self._schema.checks:
            faulty = np.zeros(len(table), bool)
            faulty[~self._rejected] = _breaks(rule, to_frame(plain.filter(~self._rejected)))
            self.reject(faulty, None, str(rule.name))
        if self._rejected.any():
            table = table.filter(~self._rejected)
        return to_frame(table), all_entries(self._entries(*fault) for fault in self._faults)

    def _note(self, faulty: np.ndarray, name: str | None, rule: str, action: str) -> None:
        if faulty.any():
            self._faults.append((np.flatnonzero(faulty), name, rule, action))

    def _entries(self, rows: np.ndarray, name: str | None, rule: str, action: str) -> pd.DataFrame:
        if action == NULLED:
            rows = rows[~self._rejected[rows]]
        faulty = self._given[[n for n in (*ORIGIN, name) if n in self._given]].take(rows)
        if SOURCE not in faulty:
            faulty[SOURCE] = self._schema.name
        keys = [n for n in table_traits(self._schema).identified_by if n in self._given]
        if keys and action == REJECTED and name != MALFORMED:
            texts = (to_array(self._given[n].take(rows)).cast(TEXT).fill_null("") for n in keys)
            faulty[KEY] = to_series(pc.binary_join_element_wise(*texts, " ")).set_axis(faulty.index)
        if name in faulty:
            values = faulty[name]
        else:
            values = self.values[name].take(rows) if name else pa.nulls(len(rows), TEXT)
        return entries(faulty, name if name in self.values else None, values, rule, action)


def apply_rules(rows: pd.DataFrame, schema: Schema) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give computed rows their schema's types and rules. Return those that stay, and entries."""
    batch = Rules(rows[[name for name in ORIGIN if name in rows]], schema)
    for name, column in schema.columns.items():
        batch.values[name] = _typed(rows, name, traits(column).type, schema)
    # Quoted as they were before any is nulled.
    batch._given = batch._given.assign(**_as_columns(batch.values, rows.index))
    for name, column in schema.columns.items():
        if not column.nullable:
            batch.reject(to_mask(batch.values[name].is_null()), name, "blank")
        batch.check_column(name)
    return batch.rows_and_issues()


def apply_transform(
    transform: Callable[[pd.DataFrame], pd.DataFrame],
    name: str,
    schema: Schema,
    given: pd.DataFrame,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Transform a batch and apply the rules. Rows that it leaves out are unmatched."""
    rows = transform(given.copy(deep=False))
    if len(rows) > len(given):
        raise DataError(
            f"{name} made {len(rows):,} rows of {len(given):,}. "
            "If it joins a lookup, that must have each key once."
        )
    issues = [_left_out(given, rows, name, schema)] if len(rows) < len(given) else []
    rows, broken = apply_rules(rows, schema)
    return rows, all_entries([*issues, broken])


def _left_out(given: pd.DataFrame, rows: pd.DataFrame, rule: str, schema: Schema) -> pd.DataFrame:
    if SOURCE in given and SOURCE in rows:
        before, after = (frame[SOURCE].astype(str).value_counts() for frame in (given, rows))
        lost = before.sub(after, fill_value=0).astype(int)
    else:
        lost = pd.Series({schema.name: len(given) - len(rows)})
    lost = lost[lost > 0]
    sources = pd.DataFrame({SOURCE: lost.index})
    return entries(sources, None, pa.nulls(len(lost), TEXT), rule[:50], UNMATCHED, lost)


def _as_columns(values: Mapping[str, pa.Array], index: pd.Index) -> dict[str, pd.Series]:
    return {name: to_series(column).set_axis(index) for name, column in values.items()}


def _typed(rows: pd.DataFrame, name: str, type: pa.DataType, schema: Schema) -> pa.Array:
    try:
        return pc.cast(to_array(rows[name]), type)
    except (KeyError, pa.ArrowException) as error:
        fault = "is missing" if isinstance(error, KeyError) else f"has the wrong type ({error})"
        message = f"The rows of {schema.name} break their schema: {name} {fault}."
        raise DataError(message, SCHEMA_CHECK) from None


def _faulty(rule: Check, values: pa.Array) -> np.ndarray | None:
    """Mark the values that break a column's rule, or return None if none does."""
    if isinstance(values, pa.DictionaryArray):
        distinct = _faulty(rule, values.dictionary)
        return None if distinct is None else to_mask(pa.array(distinct).take(values.indices))
    if not np.any(broken := _breaks(rule, to_series(values.drop_null()))):
        return None
    faulty = np.zeros(len(values), bool)
    faulty[to_mask(values.is_valid())] = broken
    return faulty


def _breaks(rule: Check, values: pd.Series | pd.DataFrame) -> np.ndarray | bool:
    """Mark the rows that break a rule. One that judges all at once is left to validation."""
    with one_at_a_time:
        passed = rule(values).check_output
    if isinstance(passed, pd.DataFrame):
        passed = passed.fillna(True).all(axis="columns")
    if not isinstance(passed, pd.Series):
        return False
    return ~passed.reindex(values.index).to_numpy(bool, na_value=True)
