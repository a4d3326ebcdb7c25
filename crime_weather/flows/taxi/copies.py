"""Notice a file that is there twice, which would double its trips."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping

import pyarrow.compute as pc

from crime_weather import DataError, Dataset
from crime_weather.toolkit import HASH, ROW, SOURCE, table_traits

# Files that start with the same rows are one download, even if one of them broke off.
FIRST_ROWS = 20
# What browsers and file managers add to the name of a second copy.
_COPY_MARK = re.compile(r"(?i)( ?\(\d+\)|( -)? copy( \d+)?)+$")


def each_file_once(rows: Dataset, rows_by_file: Mapping[str, int]) -> Dataset:
    """Return the rows, or stop if two of their files look like one."""
    starts = defaultdict(list)
    for batch in rows.batches([SOURCE, ROW, HASH]):
        for row in batch.filter(pc.less_equal(batch[ROW], FIRST_ROWS)).to_pylist():
            starts[row[SOURCE]].append(row[HASH])
    pattern = table_traits(rows.schema).file_names
    seen: dict[Hashable, str] = {}
    for name, start in starts.items():
        named = [part for part in name.split("/") if re.search(pattern, part)]
        stem = _COPY_MARK.sub("", (named or [name])[-1].partition(".")[0])
        signs = {
            "have one name and as many rows": (stem, rows_by_file[name]),
            "start with the same rows": tuple(start),
        }
        for likeness, sign in signs.items():
            if (twin := seen.setdefault(sign, name)) != name:
                raise DataError(
                    f"{twin} and {name} {likeness}, so they look like one file twice. "
                    "Keep one of them."
                )
    return rows
