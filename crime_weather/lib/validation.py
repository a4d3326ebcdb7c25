"""Hold a frame to its schema."""

from copy import copy
from functools import cache
from threading import Lock

import pandas as pd
import pyarrow as pa
from pandera.errors import SchemaError, SchemaErrors
from pandera.pandas import Column

from crime_weather.lib.checks import SCHEMA_CHECK
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_array, to_series
from crime_weather.lib.schema import KEY, ORIGIN, Schema, traits

# Pandera registers its back ends on first use, which is not safe on two threads at once.
one_at_a_time = Lock()


def validated(frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Return the frame unchanged, or stop the run."""
    try:
        with one_at_a_time:
            rows = frame.drop(columns=[*ORIGIN, KEY], errors="ignore")
            _without_encoded(schema, rows).validate(rows, inplace=True)
    except (SchemaError, SchemaErrors) as error:
        message = f"The rows of {schema.name} break their schema: {str(error)[:500]}"
        raise DataError(message, SCHEMA_CHECK) from None
    return frame


def _without_encoded(schema: Schema, rows: pd.DataFrame) -> Schema:
    """Validate each dictionary-encoded column by its distinct values. Return what is left to do."""
    rest = copy(schema)
    rest.columns = dict(schema.columns)
    for name, dtype in rows.dtypes.items():
        kind = getattr(dtype, "pyarrow_dtype", None)
        if isinstance(kind, pa.DictionaryType) and (declared := schema.columns.get(name)):
            if declared.checks or kind.value_type != traits(declared).type:
                values = to_array(rows[name]).unique().dictionary_decode()
                declared.validate(pd.DataFrame({name: to_series(values)}), inplace=True)
            rest.columns[name] = _of_any_type(name, declared.nullable)
    return rest


@cache
def _of_any_type(name: str, nullable: bool) -> Column:
    return Column(name=name, nullable=nullable)
