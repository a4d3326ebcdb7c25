"""The main job on inputs that it was not tuned to."""

import gzip
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import inputs
from benchmarks.bench import LAB, SEED, Bench
from benchmarks.contenders import MERGED, merge, rows_in
from benchmarks.inputs import CRIME_FILE, Inputs
from benchmarks.race import Contender, Race

REAL_LAYOUTS = {
    "portal_export": "The portal's download",
    "portal_bom_2024": "The same, with a BOM",
    "portal_2026_decimal_comma": "The newest export, with decimal commas",
    "soda_pandas_flattened_2024": "The API, through pandas",
    "kaggle_2012_2016_sample": "Kaggle",
    "excel_us_2018": "Saved by Excel",
    "excel_mixed_dates": "Saved by Excel, with mixed dates",
    "one_year_prior_2021": "The one-year data set",
}
SMALL_FILES = 1_000


def real_layouts(bench: Bench) -> Iterator[Race]:
    yield Race(
        f"Real layouts, each multiplied to {bench.scaled(LAB):,} rows",
        [_run(name, inputs.real(bench, LAB, file)) for file, name in REAL_LAYOUTS.items()],
    )


def awkward_inputs(bench: Bench) -> Iterator[Race]:
    given = inputs.generated(bench, LAB)

    def saved_as(write: Callable[[Path, Path], None]) -> Inputs:
        name = f"{write.__name__}-{given.rows}"
        return replace(given, crimes=bench.cached(name, lambda folder: write(given.file, folder)))

    yield Race(
        f"Awkward inputs, from {given}",
        [
            _run("One clean file", given),
            _run(f"{SMALL_FILES:,} small files", saved_as(small_files)),
            _run("gzip", saved_as(gzipped)),
            _run("Shuffled dates", saved_as(shuffled)),
            _run("1% dirty rows", inputs.generated(bench, LAB, dirty_share=0.01)),
            _run("Half the rows, each twice", saved_as(half_twice)),
        ],
    )


def small_files(source: Path, folder: Path) -> None:
    header, *lines = source.read_bytes().splitlines(keepends=True)
    each = -(-len(lines) // SMALL_FILES)
    for start in range(0, len(lines), each):
        (folder / f"{start}.csv").write_bytes(b"".join([header, *lines[start : start + each]]))


def gzipped(source: Path, folder: Path) -> None:
    with source.open("rb") as plain, gzip.open(folder / f"{CRIME_FILE}.gz", "wb", 6) as packed:
        shutil.copyfileobj(plain, packed)


def shuffled(source: Path, folder: Path) -> None:
    header, *lines = source.read_bytes().splitlines(keepends=True)
    np.random.default_rng(SEED).shuffle(lines)
    (folder / CRIME_FILE).write_bytes(b"".join([header, *lines]))


def half_twice(source: Path, folder: Path) -> None:
    header, *lines = source.read_bytes().splitlines(keepends=True)
    (folder / CRIME_FILE).write_bytes(b"".join([header, *(line * 2 for line in lines[::2])]))


def _run(name: str, given: Inputs) -> Contender:
    return Contender(name, merge(given.settings), note=rows_in(MERGED))
