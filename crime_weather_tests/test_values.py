"""How single values are read."""

from datetime import date, datetime

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crime_weather.defs.crime.schema import CHICAGO
from crime_weather.lib.cleaning import values
from crime_weather.lib.cleaning.dates import parse_moments


def parse(parser, spellings):
    return dict(zip(spellings, parser(pa.array(list(spellings))).to_pylist(), strict=True))


@pytest.mark.parametrize(
    ("parser", "expected"),
    [
        (
            values.parse_bigint,
            dict.fromkeys(["25", "025", "25.0", "25,0", " 25 ", "25.", "2.5E+01"], 25)
            | dict.fromkeys(["13,311,260", "13 311 260", "1.3311260E7"], 13311260)
            | {"100.00": 100, "0.0": 0, "-3": -3, "1,033": 1033, "25.000": 25}
            | dict.fromkeys(["1.2E+07", "1E+07", "1.9", "1.033", "0x1F", "", "NaN", "9" * 19]),
        ),
        (values.parse_integer, {"2147483647": 2**31 - 1, "2147483648": None, "": None}),
        (
            values.parse_double,
            {"41.5": 41.5, "41,5": 41.5, "4.15e1": 41.5, "\N{MINUS SIGN}87.5": -87.5, " 1 ": 1}
            | dict.fromkeys(["", "N/A", "inf", "NaN", "1,2,3", "1e999", "(87.5"])
            | {"(87.5)": -87.5, "87.5-": -87.5},
        ),
        (values.parse_double, {"41.5": 41.5, "inf": None, "nan": None}),
        (
            values.parse_boolean,
            dict.fromkeys(["true", "TRUE", "Y", "1", "yes", "1.0", "WAHR"], True)
            | dict.fromkeys(["false", "False", "N", "0", "no", "FAUX"], False)
            | dict.fromkeys(["", "NaN", "2", "maybe"]),
        ),
        (
            values.parse_text,
            {"\xa0A\xa0B ": "A B", "e\N{COMBINING ACUTE ACCENT}": "é", " ": None, "A\0": "A"},
        ),
    ],
)
def test_spellings(parser, expected):
    assert parse(parser, expected) == expected


def test_moments_in_one_column():
    afternoon = datetime(2022, 7, 4, 15, 39)
    expected = dict.fromkeys(
        [
            "07/04/2022 03:39:00 PM",
            "2022-07-04T15:39:00.000",
            "2022-07-04 15:39:00.123456",
            "2022/07/04 15:39",
            "2022 Jul 04 03:39:00 PM",
            "7/4/2022 15:39",
            "7/4/22 3:39 pm",
            "7/4/22 3:39\N{NARROW NO-BREAK SPACE}PM",
            "07-04-2022 15:39",
            "07.04.2022  15:39",
            "04-Jul-22 15:39",
            "Monday, July 4, 2022 3:39 p.m.",
            "2022-07-04T20:39:00Z",
            "2022-07-04 20:39:00 UTC",
            "2022-07-05T02:09:00+05:30",
            "2022-07-04 15:39:00-05",
        ],
        afternoon,
    ) | {
        "07/04/2022 12:05:00 AM": datetime(2022, 7, 4, 0, 5),
        "07/04/2022 12:05:00 PM": datetime(2022, 7, 4, 12, 5),
        "2/3/2018 0:26": datetime(2018, 2, 3, 0, 26),
        "2022-01-01T03:00:00Z": datetime(2021, 12, 31, 21),
        "2022-03-13 02:30:00": datetime(2022, 3, 13, 2, 30),
        **dict.fromkeys(["", "44762", "02/30/2022", "7/4/2022 25:00", "7/4/2022 13:00 AM", "é:é"]),
    }
    assert parse(lambda text: parse_moments(text, False, CHICAGO).timestamp, expected) == expected


def test_a_date_alone_has_no_time():
    moments = parse_moments(pa.array(["04/07/2022", "2022-07-04", "20220704"]), day_first=True)
    assert moments.day.to_pylist() == [date(2022, 7, 4)] * 3
    assert moments.time.null_count == 3


@given(st.lists(st.text("0123456789.,-+eE:/ TZé\xa0", max_size=22), max_size=8))
def test_no_text_makes_a_parser_fail_or_depends_on_its_neighbours(texts):
    column = pa.array(texts, pa.string())
    for parser in [*values.PARSERS.values(), lambda text: parse_moments(text, False).timestamp]:
        alone = [parser(column.slice(index, 1))[0].as_py() for index in range(len(texts))]
        assert parser(column).to_pylist() == alone
