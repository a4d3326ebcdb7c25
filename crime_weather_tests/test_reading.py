"""Headers, containers and limits."""

import gzip
import io
import zipfile
from datetime import datetime

import openpyxl
import pytest

from crime_weather.lib.readers import limits
from crime_weather_tests.rows import as_csv, crime, crimes

ROWS = crimes(3)
CLEAN = as_csv(ROWS)
HEADER, *LINES = CLEAN.splitlines()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(list(row))
    book.save(content)
    return content.getvalue()


def cells(rows):
    return [list(rows[0]), *(list(row.values()) for row in rows)]


SAME_AS_CLEAN = {
    "title rows": f'Crimes, 2022\n"Date:",2022-08-01\n\n,,,\n{CLEAN}',
    "sep line": "sep=;\r\n" + as_csv(ROWS, delimiter=";"),
    "bare separators": "\n".join([HEADER, LINES[0], "," * 21, ",,", '"",' * 21, *LINES[1:]]),
    "joined files": f"\ufeff{HEADER}\n{LINES[0]}\n\ufeff{HEADER.upper()}\n{LINES[1]}\n{LINES[2]}",
    "joined with an index": f",{HEADER}\n0,{LINES[0]}\n,{HEADER}\n0,{LINES[1]}\n1,{LINES[2]}",
    "rows end in a separator": HEADER + "".join(f"\n{line}," for line in LINES),
    "header ends in a separator": "\n".join([HEADER + ",", *LINES]),
    "spaces after separators": "\n".join(", ".join(f'"{c}"' for c in row) for row in cells(ROWS)),
    "line break in the header": CLEAN.replace("Primary Type", '"Primary\nType"'),
    "line breaks in values": as_csv(crimes(3, Location="\n,  \n(41.881, -87.627)")),
    "doubled carriage returns": CLEAN.replace("\n", "\r\r\n"),
    "system fields": as_csv([{":id": "row-x", **row, "location.latitude": "1"} for row in ROWS]),
    "point alone": as_csv(
        crimes(3, without=["Latitude", "Longitude"], Location="POINT (-87.627 41.881)")
    ),
    "pair alone": as_csv(crimes(3, without=["Latitude", "Longitude"])),
    "gzip in a zip": zipped(
        {"a/c.csv.gz": gzip.compress(CLEAN.encode()), "__MACOSX/a/._c.csv": "x"}
    ),
    "a sheet that sums up": workbook(
        Pivot=[["Date", "Primary Type", "Count"], ["2022-07-20", "BATTERY", 3]], Data=cells(ROWS)
    ),
    "Access's booleans": as_csv(crimes(3, Arrest="-1", Domestic="0")),
    "Stata's dates": as_csv(crimes(3, Date="20jul2022 15:39:00")),
    "two sheets": workbook(
        Notes=[["made up"]], A=cells(ROWS[:1]), B=[["Title"], [], *cells(ROWS[1:])]
    ),
}


@pytest.mark.parametrize("case", SAME_AS_CLEAN)
def test_it_reads_like_the_clean_file(project, case):
    project.publish(CLEAN)
    expected = project.merged()
    for batch_bytes in (64, None):
        account = project.publish(SAME_AS_CLEAN[case], batch_bytes=batch_bytes).account
        assert (account.read, project.issues()) == (3, [])
        assert project.merged() == expected


def test_quotes_and_line_breaks_in_text_are_kept(project):
    project.publish(
        as_csv([crime(1, Block='a "b"\r\nc'), crime(2, Block="PIPE")]).replace("PIPE", '12" PIPE')
    )
    assert [row["Block"] for row in project.merged()] == ['a "b"\nc', '12" PIPE']


def test_a_midnight_cell_among_times_is_a_time(project):
    times = [datetime(2022, 7, 20), datetime(2022, 7, 20, 23, 59, 59)]
    project.publish(workbook(Sheet=cells([crime(n, Date=t) for n, t in enumerate(times)])))
    assert [row["Time of Crime"] for row in project.merged()] == [t.time() for t in times]


def test_a_folder_mixes_containers_and_names_its_strays(project):
    project.write("in/a.csv.gz", gzip.compress(as_csv(crimes(2, 1)).encode()))
    project.write("in/b.zip", zipped({"x.csv": as_csv(crimes(2, 3)), "README.md": "hello"}))
    project.write("in/c.XLSX", workbook(Sheet=cells(crimes(2, 5))))
    project.write("in/d.txt", as_csv(crimes(2, 7), delimiter="\t"))
    strays = ["README", ".DS_Store", "~$c.xlsx", "notes.txt", "chart.png", "old/e.csv"]
    for name in strays:
        project.write(f"in/{name}", "not a table")
    raw = project.materialize(crime_source="in").metadata["raw_crime"]
    assert [row["ID"] for row in project.merged()] == list(range(1, 9))
    assert set(raw["skipped files"].split(", ")) == {*strays[:-1], "old/", "b.zip/README.md"}


def test_a_glob_tells_files_of_one_name_apart(project):
    project.write("in/2021/crime.csv", [crime(1)])
    project.write("in/2022/crime.csv", [crime(1)])
    project.publish(crime_source="in/**/*.csv")
    assert project.issues("source") == [("2021/crime.csv",)]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_an_encoding_is_named_and_never_guessed(project, encoding):
    content = as_csv([crime(Block="CAFÉ")]).encode(encoding)
    assert f"CW_CRIME_ENCODING={encoding}" in project.stops(content)
    project.write("weather.csv", (project.folder / "weather.csv").read_text().encode(encoding))
    project.publish(encoding=encoding)
    assert project.merged()[0]["Block"] == "CAFÉ"


def test_a_file_marked_as_utf_8_is_not_read_as_something_else(project):
    assert "marked as UTF-8" in project.stops("\ufeff" + CLEAN, encoding="cp1252")


def test_a_footer_is_no_broken_download_and_a_point_no_stray_quote(project):
    narrow = 'date,primary_type,location\n2022-07-20,THEFT,"\n,  \n(41.9, -87.6)"\n(1 row affected)'
    account = project.publish(narrow).account
    assert (account.published, account.rejected, project.merged()[0]["Latitude"]) == (1, 1, 41.9)


def test_points_group_digits_in_a_column_that_shows_them_to(project):
    project.publish([crime(ID=spelled) for spelled in ("13.311.263", "27.279", "27.000")])
    assert [row["ID"] for row in project.merged()] == [27_000, 27_279, 13_311_263]


REFUSED = {
    "two claims": ([crime(**{"primary-description": "X"})], "two columns claim to be Primary Type"),
    "joined in another order": (
        CLEAN + as_csv([dict(reversed(crime(9).items()))]),
        "row 4: a second header has other columns, or has them in another order",
    ),
    "joined with other columns": (
        as_csv(crimes(2, without=["Ward"])) + as_csv(crimes(2, 3, without=["Beat"])),
        "row 3: a second header has other columns",
    ),
    "an export that failed": (CLEAN + '{\n  "error" : true,\n}\n', "broken download"),
    "half-converted dates in text": (
        crimes(30, Date="2022-04-07 15:39") + crimes(30, 31),
        "swapped day and month",
    ),
    "two members of one name": (
        zipped({"a.csv": CLEAN, "b.csv": CLEAN}).replace(b"b.csv", b"a.csv"),
        "holds 2 files named a.csv",
    ),
    "every row rejected": (crimes(3, Date="44762.65"), "Date unreadable, as in row 1: '44762.65'"),
    "utf-16 with no mark": (CLEAN.encode("utf-16-le"), "CW_CRIME_ENCODING"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-20], "damaged or cut off"),
    "cut zip": (zipped({"c.csv": CLEAN})[:-30], "damaged or cut off"),
    "cut parquet": (b"PAR1" + bytes(99), "damaged or cut off"),
    "zip of no tables": (zipped({"a.pdf": "x"}), "only a.pdf"),
    "old workbook": (b"\xd0\xcf\x11\xe0" + bytes(99), "save it without a password as .csv"),
    "half-converted dates": (
        workbook(Sheet=cells([crime(1, Date=datetime(2022, 4, 7, 1)), crime(2)])),
        "swapped day and month",
    ),
    "long first line": ("x" * 3 * limits.MB, "longer than the limit of 1 MB"),
    "long later line": (CLEAN + "x" * 3 * limits.MB + "\n", "longer than the limit of 1 MB"),
    "too many columns": (HEADER + ",x" * 2000 + "\n1", "over the limit of 2,000"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_it_stops_with_the_file_and_the_cause(project, case):
    content, cause = REFUSED[case]
    message = project.stops(content)
    assert message.startswith("crime.csv")
    assert cause in message


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped({"c.csv": content})])
def test_an_archive_that_unpacks_too_far_is_refused(project, monkeypatch, pack):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", limits.MB)
    assert "unpacks to more than" in project.stops(pack(CLEAN.encode() + b"\n" * 20 * limits.MB))


def test_a_sheet_with_a_cell_in_the_far_corner_is_refused(project):
    book = openpyxl.load_workbook(io.BytesIO(workbook(Sheet=cells(ROWS))))
    book.active["XFD1048576"] = "stray"
    book.save(project.folder / "crime.xlsx")
    assert "XFD1048576" in project.stops(crime_source="crime.xlsx")


def test_only_a_part_among_others_may_be_empty(project):
    project.write("in/Ward=7/Block=A%2FB/part-00000.csv", crimes(2, without=["Ward", "Block"]))
    project.write("in/Ward=8/part-00001.csv", "")
    project.write("in/_temporary/0/part-00002.csv", crimes(2, 3))
    for source in ("in/**", "in/Ward=7/*/*.csv"):
        project.publish(crime_source=source)
        assert [(row["Ward"], row["Block"]) for row in project.merged()] == [(7, "A/B")] * 2
    project.write("in/2023.csv", HEADER)
    assert project.stops(crime_source="in").startswith("2023.csv: it has a header but no rows")
