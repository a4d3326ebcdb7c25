"""From the crime files to one clean row for each crime."""

from functools import partial

import dagster as dg

from crime_weather import (
    READABLE_CHECK,
    SAMPLE,
    AssetCheck,
    Dataset,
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
from crime_weather.lib.checks import FILES_CHECK
from crime_weather.lib.raw import CleanDataset
from crime_weather.lib.specs import parsed_from, raw_spec

CRIME_SOURCE = Source(
    "crime_source",
    "data/CrimeData.csv",
    "The crimes: a file, folder or glob; `az://container/path`; or `portal`.",
    sample=SAMPLE / "CrimeData.csv",
    feeds={"portal": Portal},
    mapping_example="Primary Type=offense,Date=occurred",
    may_be_empty=True,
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
        FILES_CHECK,
        UNIQUE_CHECK,
        published=False,
        lineage=parsed_from("raw_crime", CRIME),
    )
)
def formatted_crime(raw_crime: RawDataset, workspace: RunSettings) -> Results:
    """Crimes typed and cleaned, with each ID once. An unchanged file is parsed only once."""
    false_utc = partial(files_with_false_utc, setting=workspace.load(CrimeSettings).times_are_utc)
    crimes = raw_crime.clean(clean_crimes, workspace.today, false_utc, then=_one_row_each)
    ids, repeats = count_repeated_ids(crimes.to_pandas(["ID"]))
    unique = UNIQUE_CHECK.result(not repeats, f"{repeats:,} of {ids:,} IDs come again.", ids=ids)
    shown = crimes.date_range("Date")
    yield crimes.with_metadata(shown).result(READABLE_CHECK, FILES_CHECK, unique)


def _one_row_each(cleaned: CleanDataset) -> Dataset:
    check_whole_clock(cleaned, cleaned.headers)
    return without_superseded(cleaned, [table.name for table in cleaned.headers])
