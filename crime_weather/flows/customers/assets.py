"""From order lines to `dbo.DimCustomer`."""

from functools import partial

import dagster as dg

import crime_weather as cw
from crime_weather.flows.customers.history import History, without_outdated
from crime_weather.flows.customers.latest import latest_lines
from crime_weather.flows.customers.schema import DIM_CUSTOMER, ORDERS
from crime_weather.flows.customers.transforms import clean_orders

ORDERS_SOURCE = cw.Source(
    "orders_source",
    "data/orders.csv",
    "The order lines: a file, folder, glob or `az://` path.",
    sample=cw.SAMPLE / "orders.csv",
)


@dg.asset(**cw.table_spec("dim_customer", DIM_CUSTOMER, cw.READABLE_CHECK))
def dim_customer(
    sources: cw.Sources, warehouse: cw.Warehouse, workspace: cw.RunSettings
) -> cw.Results:
    """The customers in the orders, with every change kept in `dbo.DimCustomer`."""
    if sources.should_load(ORDERS_SOURCE):
        orders = sources.read(ORDERS_SOURCE, ORDERS).clean(clean_orders, today=workspace.today)
        # The sources' database is the real one even in a preview, which thus shows the same.
        customers = without_outdated(latest_lines(orders), sources.database)
        ends = {(name, f.rows): f.ends_in for name, f in orders.facts.items() if f.ends_in}
        published = warehouse.publish(customers, writer=partial(History, customers, ends))
        yield published.result(cw.READABLE_CHECK)


FLOW = cw.Flow("customers", "Keeps the customers' history.", [dim_customer], [ORDERS_SOURCE])
