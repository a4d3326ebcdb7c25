"""What must hold for any dirt, any batch size and any spelling."""

import csv
import gzip
import io
import re
from dataclasses import asdict
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.generate import DIRT
from crime_weather.defs.crime.schema import CHICAGO
from crime_weather_tests import reference
from crime_weather_tests.project import Project, in_order
from crime_weather_tests.rows import as_csv, crime
from crime_weather_tests.test_reading import workbook, zipped

moments = st.datetimes(datetime(2022, 7, 18), datetime(2022, 7, 31)).map(
    lambda moment: moment.replace(second=0, microsecond=0)
)
PORTAL_TIME = "%m/%d/%Y %I:%M:%S %p"

dirty_crimes = st.builds(
    lambda number, moment, updated, dirt: crime(
        number, **{"Date": moment.strftime(PORTAL_TIME), "Updated On": updated, **dict(dirt)}
    ),
    st.integers(1, 25),
    moments,
    st.sampled_from(["", "never", "08/14/2022 01:00:00 AM", "08/14/2022 01:00:00 PM"]),
    st.lists(st.sampled_from([*DIRT, ("Block", 'two\n"lines", quoted')]), max_size=2),
)
lines = st.one_of(dirty_crimes, dirty_crimes, st.sampled_from(["", "1,2,3", "x," * 30]))


@settings(max_examples=15)
@given(rows=st.lists(lines, min_size=8, max_size=20), batch_bytes=st.integers(1, 3000))
def test_any_dirt_adds_up_and_gives_the_same_rows_at_any_batch_size(
    tmp_path_factory, rows, batch_bytes
):
    project = Project(tmp_path_factory.mktemp("dirt"))
    path = project.write("crime.csv", [crime(99), *rows])
    expected, counts = reference.expected(path, project.folder / "weather.csv")

    account = asdict(project.publish(batch_bytes=batch_bytes).account)
    assert {name: account[name] for name in counts} == dict(counts)
    assert project.merged() == in_order(expected)
    issues = project.issues()
    project.publish(full_reload=True)
    assert (project.merged(), project.issues()) == (in_order(expected), issues)


def _as_parquet(header, rows, _):
    content = io.BytesIO()
    columns = [
        [None if cell == "" else cell for cell in cells] for cells in zip(*rows, strict=True)
    ]
    pyarrow.parquet.write_table(pa.table(columns, names=header), content, row_group_size=2)
    return content.getvalue()


def _as_text(header, rows, dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *rows])
    return text.getvalue().encode()


CONTAINERS = {
    "text": _as_text,
    "marked": lambda *table: b"\xef\xbb\xbf" + _as_text(*table),
    "gzip": lambda *table: gzip.compress(_as_text(*table)),
    "zip": lambda *table: zipped({"crimes.csv": _as_text(*table)}),
    "parquet": _as_parquet,
    "workbook": lambda header, rows, _: workbook(Crimes=[header, *rows]),
}
HEADERS = [str, str.upper, " {} ".format, lambda name: re.sub(" ", "_", name.lower())]
TIMES = [
    *(
        lambda moment, spelling=spelling: moment.strftime(spelling)
        for spelling in [
            PORTAL_TIME,
            "%Y-%m-%dT%H:%M:%S.000",
            "%Y %b %d %I:%M:%S %p",
            "%m-%d-%y %H:%M",
            "%d.%m.%Y %H:%M",
            "%d/%m/%Y %H:%M:%S",
        ]
    ),
    lambda moment: moment,
    lambda moment: f"{moment.month}/{moment.day}/{moment.year} {moment.hour}:{moment.minute:02}",
    lambda moment: moment.replace(tzinfo=CHICAGO).astimezone(UTC).isoformat(),
]
spellings = st.fixed_dictionaries(
    {
        "container": st.sampled_from(list(CONTAINERS)),
        "dialect": st.fixed_dictionaries(
            {
                "delimiter": st.sampled_from(",;\t|"),
                "lineterminator": st.sampled_from(["\n", "\r\n", "\r"]),
                "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
            }
        ),
        "order": st.permutations(list(crime())),
        "header": st.sampled_from(HEADERS),
        "time": st.sampled_from(TIMES),
        "whole": st.sampled_from([int, float, str, "{},0".format]),
        "real": st.sampled_from([float, str, lambda number: str(number).replace(".", ",")]),
        "booleans": st.sampled_from(
            [(False, True), ("FALSE", "TRUE"), "NY", (0, 1), ("no", "yes")]
        ),
        "iucr": st.sampled_from([str, int]),
    }
)
facts = st.tuples(moments, st.booleans(), st.none() | st.integers(1, 50), st.floats(41.7, 42))


def _spelled(number, moment, arrest, ward, latitude, spell):
    return crime(
        ID=spell["whole"](11_000_000 + number),
        Date=spell["time"](moment),
        Updated_On=spell["time"](moment),
        IUCR=spell["iucr"]("0486"),
        Arrest=spell["booleans"][arrest],
        Ward="" if ward is None else spell["whole"](ward),
        Latitude=spell["real"](round(latitude, 9)),
    )


@settings(max_examples=30)
@given(facts=st.lists(facts, min_size=1, max_size=6), spell=spellings)
def test_any_spelling_gives_the_same_table(tmp_path_factory, facts, spell):
    project = Project(tmp_path_factory.mktemp("spelling"))
    facts = [(datetime(2022, 7, 20, 0, 26), True, 1, 41.9), *facts]
    portal = {
        "whole": str,
        "real": str,
        "iucr": str,
        "booleans": ("false", "true"),
        "time": TIMES[0],
    }
    clean = project.write(
        "clean.csv", as_csv([_spelled(n, *f, portal) for n, f in enumerate(facts)])
    )
    expected, _ = reference.expected(clean, project.folder / "weather.csv")

    rows = [_spelled(number, *fact, spell) for number, fact in enumerate(facts)]
    header = [spell["header"](name) for name in spell["order"]]
    cells = [[row[name] for name in spell["order"]] for row in rows]
    project.settings["times_are_utc"] = 1
    account = project.publish(
        CONTAINERS[spell["container"]](header, cells, spell["dialect"])
    ).account
    assert project.merged() == in_order(expected)
    assert (account.rejected, account.nulled) == (0, 0)
