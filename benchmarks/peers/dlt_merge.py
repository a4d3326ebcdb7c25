"""pandas and dlt into DuckDB, on Arrow throughout, which spares dlt its row-by-row normalising."""

import os
import sys

import dlt
import pandas as pd
import pyarrow as pa

from benchmarks.peers import job
from benchmarks.peers.with_pandas import (
    format_crimes,
    format_weather,
    merge,
    parse_times,
    read_crimes,
)

ARROW = {"engine": "pyarrow", "dtype_backend": "pyarrow"}


def main() -> None:
    if "--untuned" in sys.argv:
        crimes = parse_times(read_crimes()).convert_dtypes(dtype_backend="pyarrow")
    else:
        # Arrow's reader parses the times on all cores, far faster than `to_datetime`.
        crimes = pd.read_csv(
            job.CRIME_FILE, usecols=job.CRIME_COLUMNS, date_format=job.PORTAL_TIME, **ARROW
        )
    weather = pd.read_csv(job.WEATHER_FILE, usecols=job.WEATHER_COLUMNS, **ARROW)
    merged = merge(format_crimes(crimes), format_weather(weather))
    del crimes

    os.environ |= {"SCHEMA__NAMING": "direct", "DLT_DATA_DIR": "dlt"}
    destination = dlt.destinations.duckdb("warehouse.duckdb")
    pipeline = dlt.pipeline("crimes", destination=destination, dataset_name="dbo")
    pipeline.run(
        pa.Table.from_pandas(merged, preserve_index=False),
        table_name="CrimeWeatherMerged",
        write_disposition="replace",
        loader_file_format="parquet",
        columns={"Updated On": {"data_type": "timestamp", "timezone": False}},
    )


if __name__ == "__main__":
    main()
