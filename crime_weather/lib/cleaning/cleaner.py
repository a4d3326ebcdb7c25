"""Turn a batch of text into typed rows by its schema's rules, and note what each rule did."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandera.pandas import Column

from crime_weather.lib.audit import NULLED
from crime_weather.lib.cleaning.date_order import DateSurvey, survey_dates
from crime_weather.lib.cleaning.dates import (
    Moments,
    marked_as_utc,
    read_moments,
    split_dates,
    without_utc_marks,
)
from crime_weather.lib.cleaning.rules import Rules
from crime_weather.lib.cleaning.utc_times import UtcTimes
from crime_weather.lib.cleaning.values import PARSERS, Parser, as_categories, is_blank, parse_text
from crime_weather.lib.frames import to_array, to_mask
from crime_weather.lib.schema import (
    DATE,
    MALFORMED,
    SOURCE,
    TEXT,
    TIMESTAMP,
    Schema,
    read_columns,
    staged_type,
    table_traits,
    traits,
)


@dataclass(frozen=True)
class Cleaned:
    rows: pd.DataFrame
    issues: pd.DataFrame
    # For each file and column: how many values were not blank, and what its dates show.
    filled: dict[str, dict[str, int]]
    surveys: dict[str, dict[str, DateSurvey]]


def clean_by_schema(text: pd.DataFrame, schema: Schema, day_first: bool) -> Cleaned:
    """Clean a batch of a table that has no rules but its schema's."""
    return Cleaner(text, schema, day_first).finish()


class Cleaner(Rules):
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
        super().__init__(text, schema)
        # The day and the time of day in each column of dates.
        self.moments: dict[str, Moments] = {}
        self._day_first = day_first
        self._filled: dict[str, np.ndarray] = {}
        self._surveys: dict[str, list[DateSurvey]] = {}
        sources = to_array(text[SOURCE])
        ends = pc.run_end_encode(sources.indices).run_ends.to_pylist()
        self._files = {
            sources[start].as_py(): slice(start, end)
            for start, end in zip([0, *ends], ends, strict=False)
        }

        self.reject(to_mask(text[MALFORMED].notna()), MALFORMED, "wrong_field_count")
        declared = read_columns(schema)
        for name, column in declared.items():
            if name in text:
                self._parse(name, column, (parsers or {}).get(name))
            else:
                self.values[name] = pa.nulls(len(text), staged_type(column))
        for name in declared:
            self.check_column(name)

    def note_unreadable(self, name: str, filled: np.ndarray, unreadable: np.ndarray) -> None:
        """Account for a column that the transform has read by itself."""
        self._filled[name] = filled
        self._note(unreadable, name, "unreadable", NULLED)

    def finish(self, computed: Mapping[str, pa.Array] | None = None) -> Cleaned:
        """Add the computed columns, and return the rows that passed."""
        self.values |= computed or {}
        filled = {
            file: {name: int(np.count_nonzero(marks[rows])) for name, marks in self._filled.items()}
            for file, rows in self._files.items()
        }
        surveys = {
            file: {name: found[number] for name, found in self._surveys.items()}
            for number, file in enumerate(self._files)
        }
        return Cleaned(*self.rows_and_issues(), filled, surveys)

    def _parse(self, name: str, column: Column, parser: Parser | None) -> None:
        text, type = to_array(self._given[name]).fill_null(""), traits(column).type
        if type in (DATE, TIMESTAMP):
            values = self._parse_dates(name, text, type, traits(column).zone)
        elif type == TEXT and traits(column).verbatim:
            parser = parser or parse_text
        if parser or type not in (DATE, TIMESTAMP):
            parser = parser or PARSERS[type]
            values = as_categories(parser, text) if traits(column).categorical else parser(text)
        self.values[name] = values
        if not values.null_count:
            self._filled[name] = np.ones(len(values), bool)
            return
        missing = to_mask(values.is_null())
        blank = missing.copy()
        blank[missing] = to_mask(is_blank(text.filter(missing)))
        self._filled[name] = ~blank
        if not column.nullable or traits(column).rejects_blank:
            self.reject(blank, name, "blank")
            self.reject(missing, name, "unreadable")
        else:
            self._note(missing & ~blank, name, "unreadable", NULLED)

    def _parse_dates(
        self, name: str, text: pa.Array, type: pa.DataType, zone: ZoneInfo | None
    ) -> pa.Array:
        spellings = split_dates(text)
        surveys = survey_dates(spellings, self._files.values())
        into = zone or (ZoneInfo("UTC") if type == TIMESTAMP else None)
        moments = read_moments(spellings, self._day_first, into)
        if zone and (marked := marked_as_utc(spellings)) is not None:
            written = read_moments(without_utc_marks(spellings), self._day_first, into)
            for number, rows in enumerate(self._files.values()):
                times = (each.time[rows].filter(marked[rows]) for each in (written, moments))
                surveys[number] = replace(surveys[number], marked_utc=UtcTimes.of(*times))
            moments = moments if table_traits(self._schema).trusts_utc else written
        self.moments[name], self._surveys[name] = moments, surveys
        return moments.day if type == DATE else moments.timestamp
