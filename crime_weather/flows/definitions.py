"""The second code location: the four other flows."""

import dagster as dg

from crime_weather.lib.startup import frozen_imports

with frozen_imports():
    from crime_weather.assets.resources import RESOURCES
    from crime_weather.automation.jobs import job_with_triggers
    from crime_weather.flows.average_age.schema import AVERAGE_AGE
    from crime_weather.flows.average_age.steps import average_age
    from crime_weather.flows.customers.schema import DIM_CUSTOMER
    from crime_weather.flows.customers.steps import dim_customer
    from crime_weather.flows.declaring import flow_asset
    from crime_weather.flows.flights.schema import FULL_WAIT_TIMES
    from crime_weather.flows.flights.steps import full_wait_times
    from crime_weather.flows.taxi.schema import TRIPS, VENDOR_TOTALS
    from crime_weather.flows.taxi.totals import taxi_vendor_totals
    from crime_weather.flows.taxi.trips import taxi_trips

defs = dg.Definitions.merge(
    dg.Definitions(
        assets=[
            flow_asset("taxi", TRIPS, taxi_trips),
            flow_asset("taxi", VENDOR_TOTALS, taxi_vendor_totals, joins=True),
            flow_asset("flights", FULL_WAIT_TIMES, full_wait_times, joins=True),
            flow_asset("customers", DIM_CUSTOMER, dim_customer),
            flow_asset("average_age", AVERAGE_AGE, average_age),
        ],
        resources=RESOURCES,
        executor=dg.in_process_executor,
    ),
    job_with_triggers("taxi", "Measures each trip, and totals trips and fares.", ["taxi_source"]),
    job_with_triggers(
        "flights", "Joins wait times to flights.", ["wait_times_source", "flight_info_source"]
    ),
    job_with_triggers("customers", "Keeps the customers' history.", ["orders_source"]),
    # Each look at this source is a query, so its sensor looks seldom.
    job_with_triggers(
        "average_age", "Averages the users' ages.", ["users_table"], every_seconds=900
    ),
)
