"""pandas and dlt, on Arrow throughout, which spares dlt its row-by-row normalising.

It loads DuckDB, or with DLT_URL PostgreSQL. DLT_FORMAT and DLT_DISPOSITION are dlt's own options.
"""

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
    # As floats, since Arrow makes no decimals of a column of whole numbers.
    floats = dict.fromkeys(job.TEMPERATURES, "double[pyarrow]")
    weather = pd.read_csv(job.WEATHER_FILE, usecols=job.WEATHER_COLUMNS, dtype=floats, **ARROW)
    merged = merge(format_crimes(crimes), format_weather(weather))
    del crimes

    os.environ |= {"SCHEMA__NAMING": "direct", "DLT_DATA_DIR": "dlt"}
    if url := os.environ.get("DLT_URL"):
        destination = dlt.destinations.postgres(url)
    else:
        destination = dlt.destinations.duckdb("warehouse.duckdb")
    disposition = os.environ.get("DLT_DISPOSITION", "replace")
    dlt.pipeline("crimes", destination=destination, dataset_name="dbo").run(
        pa.Table.from_pandas(merged, preserve_index=False),
        table_name="CrimeWeatherMerged",
        write_disposition=disposition,
        primary_key="ID" if disposition == "merge" else None,
        loader_file_format=os.environ.get("DLT_FORMAT", "parquet"),
        columns={"Updated On": {"data_type": "timestamp", "timezone": False}},
    )


if __name__ == "__main__":
    main()
