"""From order lines to `dbo.DimCustomer`."""

from datetime import timedelta
from functools import partial

from crime_weather.flows.customers.history import History
from crime_weather.flows.customers.schema import CUSTOMER_ISSUES, CUSTOMERS, DIM_CUSTOMER, ORDERS
from crime_weather.flows.customers.transforms import clean_orders, latest_lines
from crime_weather.flows.outcome import Outcome
from crime_weather.lib.frames import to_frame
from crime_weather.lib.row_counts import RowCounts
from crime_weather.staging import Manifest
from crime_weather.steps.cache import Cache, made_from, stage_outcome
from crime_weather.steps.inputs import read_clean
from crime_weather.steps.publishing import publish_accounted, staged_content, tally
from crime_weather.workspace import Workspace


def dim_customer(workspace: Workspace, asset: str) -> Outcome:
    """The customers in the orders, with every change kept in `dbo.DimCustomer`."""
    tomorrow = workspace.today + timedelta(days=1)
    orders = read_clean(workspace, "orders_source", ORDERS, clean_orders, tomorrow=tomorrow)
    cache = Cache(workspace, asset)
    stage = cache.stage
    customers, earlier = latest_lines(to_frame(stage.read_all(orders.clean.parts)))
    staged = orders.issues + stage_outcome(
        stage, orders.clean.version, CUSTOMERS, customers, earlier
    )
    manifest = cache.finish(Manifest, **made_from([orders.clean], staged))
    account = RowCounts.of(
        manifest.rows_read, manifest.rows, tally(stage, manifest.issues), "customers"
    )
    published = publish_accounted(
        workspace,
        manifest,
        account,
        partial(History, stage.read_all(manifest.parts)),
        staged_content(stage, CUSTOMER_ISSUES, manifest.issues),
    )
    return Outcome(manifest, DIM_CUSTOMER, published, [orders], [account])
