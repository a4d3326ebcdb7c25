"""From trips and fares to files of trips with their distances, and totals for each vendor."""

from typing import Literal

import dagster as dg

import crime_weather as cw
from crime_weather.flows.taxi.copies import each_file_once
from crime_weather.flows.taxi.distance import clean_trips
from crime_weather.flows.taxi.schema import FARE_FILES, FARES, TRIP_FILES, TRIPS, VENDOR_TOTALS
from crime_weather.flows.taxi.totals import total_by_vendor
from crime_weather.toolkit import counted

TAXI_SOURCE = cw.Source(
    "taxi_source",
    "data/taxi",
    "The trips and fares: a folder, glob, zip or `az://` path.",
    sample=cw.SAMPLE / "taxi",
)


class TaxiSettings(cw.Settings):
    taxi_output: str | None = cw.setting(
        None,
        "The trips' folder, local or `az://`, in place of `taxi_trips` in the work folder.",
        "launchpad",
    )
    taxi_format: Literal["parquet", "csv"] = cw.setting(
        "parquet", "The trips' format: `parquet` or `csv`.", "launchpad"
    )
    taxi_one_file: bool = cw.setting(
        False, "Write the trips as one file, not as parts.", "launchpad"
    )


@dg.asset(**cw.table_spec("taxi_trips", TRIPS, cw.READABLE_CHECK, published=False))
def taxi_trips(
    sources: cw.Sources, warehouse: cw.Warehouse, workspace: cw.RunSettings
) -> cw.Results:
    """Each trip with its straight-line distance, written as Parquet or CSV."""
    if sources.should_load(TAXI_SOURCE):
        settings = workspace.load(TaxiSettings)
        if settings.taxi_output and sources.uses_sample(TAXI_SOURCE):
            raise cw.DataError("The sample does not go to CW_TAXI_OUTPUT. Set CW_TAXI_SOURCE.")
        where = settings.taxi_output, settings.taxi_format, settings.taxi_one_file
        trips = warehouse.publish_files(_trips(sources), "taxi_trips", *where)
        yield trips.result(cw.READABLE_CHECK)


@dg.asset(
    **cw.table_spec("taxi_vendor_totals", VENDOR_TOTALS, cw.READABLE_CHECK, cw.PARTNERS_CHECK)
)
def taxi_vendor_totals(sources: cw.Sources, warehouse: cw.Warehouse) -> cw.Results:
    """Trips joined to fares and summed by vendor, published as `dbo.TaxiVendorTotals`."""
    if sources.should_load(TAXI_SOURCE):
        totals = total_by_vendor(_trips(sources), _fares(sources))
        trips, fares = (counts.unmatched for counts in totals.provenance.counts.values())
        partners = cw.PARTNERS_CHECK.result(
            not (trips or fares),
            f"The totals leave out {counted(trips, 'trip')} with no fare and "
            f"{counted(fares, 'fare')} with no trip.",
            trips_alone=trips,
            fares_alone=fares,
        )
        alone = {"trips without a fare": trips, "fares without a trip": fares}
        totals = totals.with_total_counts().with_metadata(alone)
        yield warehouse.publish(totals, guard="records").result(cw.READABLE_CHECK, partners)


def _trips(sources: cw.Sources) -> cw.Dataset:
    trips = sources.read(TAXI_SOURCE, TRIPS, siblings=FARE_FILES).clean(clean_trips)
    return each_file_once(trips, {name: facts.rows for name, facts in trips.facts.items()})


def _fares(sources: cw.Sources) -> cw.Dataset:
    fares = sources.read(TAXI_SOURCE, FARES, siblings=TRIP_FILES).clean()
    return each_file_once(fares, {name: facts.rows for name, facts in fares.facts.items()})


FLOW = cw.Flow(
    "taxi",
    "Measures each trip, and totals trips and fares.",
    [taxi_trips, taxi_vendor_totals],
    [TAXI_SOURCE],
    [TaxiSettings],
)
