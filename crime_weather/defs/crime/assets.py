"""From the crime files to one clean row for each crime."""

from functools import partial

import dagster as dg

from crime_weather import (
    READABLE_CHECK,
    SAMPLE,
    AssetCheck,
    RawDataset,
    Results,
    RunSettings,
    Source,
    Sources,
    table_spec,
)
from crime_weather.defs.crime.clock import files_with_false_utc
from crime_weather.defs.crime.feed import Portal
from crime_weather.defs.crime.repeats import count_repeated_ids, without_superseded
from crime_weather.defs.crime.schema import CRIME
from crime_weather.defs.crime.settings import CrimeSettings
from crime_weather.defs.crime.time_column import check_whole_clock
from crime_weather.defs.crime.transforms import clean_crimes
from crime_weather.lib.specs import parsed_from, raw_spec

CRIME_SOURCE = Source(
    "crime_source",
    "data/CrimeData.csv",
    "The crimes: a file, folder or glob; `az://container/path`; or `portal`.",
    sample=SAMPLE / "CrimeData.csv",
    feeds={"portal": Portal},
    mapping_example="Primary Type=offense,Date=occurred",
)
UNIQUE_CHECK = AssetCheck("ids_are_unique", "No ID comes twice.", blocking=True)


@dg.asset(**raw_spec("raw_crime", CRIME))
def raw_crime(sources: Sources) -> Results:
    """The files in `CW_CRIME_SOURCE`, with their versions and headers."""
    if sources.should_load(CRIME_SOURCE):
        yield sources.read(CRIME_SOURCE, CRIME).result()


@dg.asset(
    **table_spec(
        "formatted_crime",
        CRIME,
        READABLE_CHECK,
        UNIQUE_CHECK,
        published=False,
        lineage=parsed_from("raw_crime", CRIME),
    )
)
def formatted_crime(raw_crime: RawDataset, workspace: RunSettings) -> Results:
    """Crimes typed and cleaned, with each ID once. An unchanged file is parsed only once."""
    false_utc = partial(files_with_false_utc, setting=workspace.load(CrimeSettings).times_are_utc)
    cleaned = raw_crime.clean(clean_crimes, today=workspace.today, false_utc=false_utc)
    check_whole_clock(cleaned, raw_crime.tables)
    crimes = without_superseded(cleaned, [table.name for table in raw_crime.tables])
    ids, repeats = count_repeated_ids(crimes.to_pandas(["ID"]))
    unique = UNIQUE_CHECK.result(not repeats, f"{repeats:,} of {ids:,} IDs come again.", ids=ids)
    yield crimes.with_metadata(crimes.date_range("Date")).result(READABLE_CHECK, unique)
