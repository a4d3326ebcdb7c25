"""Hold a frame to its schema."""

from threading import Lock

import pandas as pd
from pandera.errors import SchemaError, SchemaErrors

from crime_weather.lib.checks import SCHEMA_CHECK
from crime_weather.lib.errors import DataError
from crime_weather.lib.schema import KEY, ORIGIN, Schema

# Pandera registers its back ends on first use, which is not safe on two threads at once.
one_at_a_time = Lock()


def validated(frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Return the frame unchanged, or stop the run."""
    try:
        with one_at_a_time:
            schema.validate(frame.drop(columns=[*ORIGIN, KEY], errors="ignore"), inplace=True)
    except (SchemaError, SchemaErrors) as error:
        message = f"The rows of {schema.name} break their schema: {str(error)[:500]}"
        raise DataError(message, SCHEMA_CHECK) from None
    return frame
