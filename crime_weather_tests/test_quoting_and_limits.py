"""Quotes escaped with a backslash, marks for missing text, and Parquet that unpacks too far."""

import io

import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crime_weather.defs.crime.schema import CRIME
from crime_weather.lib.cleaning.values import parse_label
from crime_weather.lib.readers import limits
from crime_weather.lib.readers.delimited import read_delimited
from crime_weather.lib.readers.options import ReadOptions
from crime_weather.lib.readers.quoting import without_backslash_escapes
from crime_weather_tests.rows import as_csv, crime


def respelled(text):
    return without_backslash_escapes(pa.py_buffer(text.encode()), ",", 3).to_pybytes().decode()


@given(st.lists(st.text('a ,"', max_size=6) | st.text('a "\n', max_size=6), max_size=4))
def test_backslashed_quotes_become_doubled_ones(values):
    def table(escape):
        return "".join(f'{n},"x{v.replace(chr(34), escape)}",z\n' for n, v in enumerate(values))

    assert respelled(table('\\"')) == table('""')


@given(st.lists(st.text('a ,"\\', max_size=6), max_size=4))
def test_a_standard_file_keeps_its_backslashes(values):
    text = "".join(f'1,"{value.replace(chr(34), chr(34) * 2)}",z\n' for value in values)
    assert respelled(text) == text


def test_marks_for_missing_text_are_known_by_their_exact_spelling():
    marks, words = ["NULL", " NA", "nan", "\\N", ""], ["Null", "NONE", "N/A", "BANK", "NULLIFIED"]
    assert parse_label(pa.array(marks + words)).to_pylist() == [None] * len(marks) + words


def parquet(rows, block, **options):
    """The same crime so many times, stored without repeating its block."""
    repeated = pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int32()), rows), [block])
    crimes = {"Date": ["2022-07-20"] * rows, "Primary Type": ["THEFT"] * rows}
    if options:
        repeated, options["use_dictionary"] = repeated.cast(pa.string()), False
    content = io.BytesIO()
    table = pa.table({**crimes, "Block": repeated})
    pyarrow.parquet.write_table(table, content, compression="zstd", store_schema=False, **options)
    return content.getvalue()


@pytest.mark.parametrize(
    ("size", "cause"), [(2 * limits.MB, "a value is longer"), (limits.MB // 2, "unpacks to more")]
)
def test_parquet_that_repeats_a_large_value_stops_before_it_is_spelled_out(project, size, cause):
    content = parquet(20_000, "x" * size)
    before = pa.default_memory_pool().total_bytes_allocated()
    assert project.stops(content).startswith(f"crime.csv: {'it ' * ('unpacks' in cause)}{cause}")
    assert pa.default_memory_pool().total_bytes_allocated() - before < 200 * limits.MB


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquet_is_read_and_bounded_in_its_other_encodings(project, monkeypatch, encoding):
    options = {"column_encoding": {"Block": encoding}}
    project.publish(parquet(300, "MAIN ST", **options))
    assert [row["Block"] for row in project.merged()] == ["MAIN ST"] * 300
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", limits.MB)
    assert "unpacks to more" in project.stops(parquet(300, "x" * 50_000, **options))


def test_a_value_may_end_in_a_backslash(project):
    project.publish(as_csv([crime(Block="A, B\\")]))
    assert project.merged()[0]["Block"] == "A, B\\"


def test_the_batches_of_a_long_file_keep_their_size_and_lose_no_row():
    text = io.BytesIO(as_csv([crime(n) for n in range(1, 1001)]).encode())
    blocks = list(read_delimited("crime.csv", text, ReadOptions(CRIME, "utf-8", 5000)).batches)
    assert {round(block.size / 5000) for block in blocks[:-1]} == {1}
    assert [int(n) for block in blocks for n in block.read()["ID"].to_pylist()] == [*range(1, 1001)]
