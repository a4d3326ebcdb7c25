"""From the users' table to `dbo.AverageAge`."""

import dagster as dg

import crime_weather as cw
from crime_weather.flows.average_age.schema import AVERAGE_AGE, USERS
from crime_weather.flows.average_age.transforms import ageless_entry, mean_age

USERS_SOURCE = cw.TableSource(
    "users_table",
    "dbo.Users",
    "The table in the database whose `Age` is averaged.",
    sample=cw.SAMPLE / "users.csv",
    column="Age",
    query_setting="users_query",
)


class UsersSettings(cw.Settings):
    users_query: str | None = cw.setting(
        None, "A query that gives a column `Age`, in place of the table.", "launchpad"
    )


@dg.asset(**cw.table_spec("average_age", AVERAGE_AGE, cw.READABLE_CHECK))
def average_age(sources: cw.Sources, warehouse: cw.Warehouse) -> cw.Results:
    """The mean of `Age` in `dbo.Users` or in a query, published as `dbo.AverageAge`."""
    if sources.should_load(USERS_SOURCE):
        users = sources.read(USERS_SOURCE, USERS).clean()
        (source,) = users.facts
        used = sum(len(batch) - batch["Age"].null_count for batch in users.batches(["Age"]))
        if not used:
            raise cw.DataError(f"{source}: no row has an Age, so there is nothing to average.")
        mean = mean_age(users.batches(["Age"]), used)
        ageless = ageless_entry(source, users.rows - used) if used < users.rows else None
        average = users.with_rows(AVERAGE_AGE, mean, ageless, used=used, action="averaged")
        average = average.with_metadata({"average age": float(mean.iloc[0, 0])})
        yield warehouse.publish(average, guard="values").result(cw.READABLE_CHECK)


FLOW = cw.Flow(
    "average_age",
    "Averages the users' ages.",
    [average_age],
    [USERS_SOURCE],
    [UsersSettings],
    # Each look at this source is a query, so its sensor looks seldom.
    poll_seconds=900,
)
