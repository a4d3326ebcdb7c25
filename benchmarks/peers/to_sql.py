"""pandas' `to_sql`, given the finished rows: `python -m benchmarks.peers.to_sql FILE URL`."""

import sys

import pandas as pd
import sqlalchemy as sa

if __name__ == "__main__":
    rows, url = pd.read_parquet(sys.argv[1], dtype_backend="pyarrow"), sa.make_url(sys.argv[2])
    # pymssql sends a statement for each row unless they are joined, up to 2,100 values at a time.
    batching = {"method": "multi", "chunksize": 2_099 // len(rows.columns)}
    options = batching if url.get_backend_name() == "mssql" else {"chunksize": 50_000}
    with sa.create_engine(url).begin() as connection:
        rows.to_sql("CrimeWeatherMerged", connection, index=False, **options)
