"""Record new and changed customers in `DimCustomer`. No real row is ever deleted."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from crime_weather import BIGINT, TIMESTAMP, DataError, Dataset
from crime_weather.flows.customers.schema import ATTRIBUTES, DIM_CUSTOMER, ORDER_LINES, STILL_VALID
from crime_weather.flows.customers.stored import StoredCustomers
from crime_weather.flows.customers.transforms import compare, cut_values, with_lines
from crime_weather.toolkit import (
    ORIGIN,
    SUPERSEDED,
    Change,
    Database,
    Transaction,
    arrow_schema,
    count_rows,
    entries,
    excerpt,
    log,
    to_array,
    to_frame,
    to_series,
    to_table,
    validated,
    value_losses,
    write_frame,
)

SAMPLE_IDS = "SAMPLE-"


class History(Change):
    def __init__(
        self, dataset: Dataset, open_ends: Mapping[tuple[str, int], str], transaction: Transaction
    ) -> None:
        """`open_ends` has the column in which each file's last row ends without a line break."""
        self._open_ends = open_ends
        customers = dataset.to_arrow([*dataset.schema.columns, *ORIGIN])
        self._transaction, self._connection = transaction, transaction.connection
        self._stored = stored = StoredCustomers(transaction.connection, transaction.backend)
        self.name = stored.table.fullname
        previous = transaction.loads.latest(self.name)
        self._holds_sample = bool(stored.is_ours and previous and previous.is_sample)

        lines = stored.order_lines()
        # The side table remembers the keys of rows that have since been deleted.
        first_key = 1 + max(
            stored.highest_key(), pc.max(pa.array(lines["CustomerKey"])).as_py() or 0
        )
        if self._discards_sample:
            lines = lines[~lines["SourceID"].str.startswith(SAMPLE_IDS)]
        self._incoming = incoming = stored.comparable(stored.converted(customers))
        _check_merged_ids(incoming, self.name)
        self._current = current = stored.current()
        self._differences = found = compare(incoming, current, lines)

        opens = found.new | found.changed
        keys = pa.array(first_key + opens.cumsum() - 1, BIGINT, mask=~opens)
        self._opened = self._new_rows(customers.append_column("CustomerKey", keys).filter(opens))
        self._closed = to_array(current["CustomerKey"]).take(found.positions.filter(found.changed))
        log.info(f"Customers: {found.new.sum():,} new, {found.changed.sum():,} changed")
        self.metadata = {
            "new customers": int(found.new.sum()),
            "changed customers": int(found.changed.sum()),
        }
        self.rows_written = len(self._opened) + len(self._closed)
        given = pa.nulls(len(keys), BIGINT) if stored.numbers_itself else keys
        loaded = incoming.assign(CustomerKey=to_series(given))[~found.outdated]
        self._lines = write_frame(ORDER_LINES, with_lines(lines, loaded), transaction)
        self._changes: list[Callable[[], object]] = []

    @property
    def _discards_sample(self) -> bool:
        return self._holds_sample and not self._transaction.provenance.is_sample

    def check_safe_to_publish(self) -> None:
        if self._stored.exists and not self._holds_sample:
            self._transaction.check_not_sample(self.name)
            found = self._differences
            new = self._incoming[found.changed]
            old = self._current.take(found.positions.filter(found.changed)).set_axis(new.index)
            known = self._current.take(found.positions.drop_null())
            filled = {name: int(known[name].count()) for name in ATTRIBUTES}
            blanked = {
                name: int((old[name].notna() & new[name].isna()).sum()) for name in ATTRIBUTES
            }
            losses = value_losses(filled, blanked) + cut_values(old, new, self._open_ends)
            advice = "Get the file again or, if its last line is whole, end it with a line break."
            self._transaction.check_losses(self.name, losses, 0, advice)

    def prepare(self) -> None:
        self._lines.prepare()
        if len(self._closed):
            self._changes.append(self._prepare_closing())
        if len(self._opened):
            self._changes.append(self._prepare_opening())

    def apply(self) -> None:
        table = self._stored.table
        self._stored.create_if_absent()
        if self._discards_sample:
            self._connection.execute(table.delete().where(table.c.SourceID.like(f"{SAMPLE_IDS}%")))
        for change in self._changes:
            change()
        self._lines.apply()
        self.rows_held = count_rows(self._connection, table)
        if self._changes and not self._stored.is_ours and self._stored.exists:
            self._check_altered_values()

    def _new_rows(self, customers: pa.Table) -> pa.Table:
        now = pa.scalar(self._transaction.now, TIMESTAMP)
        validity = {"ValidFrom": now, "ValidTo": pa.scalar(STILL_VALID, TIMESTAMP), "IsValid": True}
        for name, value in {**validity, "CreatedDate": now, "ModifiedDate": now}.items():
            customers = customers.append_column(name, pa.repeat(value, len(customers)))
        rows = customers.select([*DIM_CUSTOMER.columns, *ORIGIN])
        return self._stored.converted(to_table(validated(to_frame(rows), DIM_CUSTOMER)))

    def _prepare_closing(self) -> Callable[[], object]:
        stored, now = self._stored, self._transaction.now
        keys = self._stage(pa.table({"CustomerKey": self._closed}))
        closing = {"ValidTo": now, "IsValid": False, "ModifiedDate": now}
        update = stored.table.update().where(
            stored.table.c.CustomerKey.in_(keys.select()), stored.is_current
        )
        values = {name: stored.value(name, value) for name, value in closing.items()}
        return lambda: self._connection.execute(update.values(values))

    def _prepare_opening(self) -> Callable[[], object]:
        rows = self._opened
        staging = self._stage(
            rows.drop_columns("CustomerKey") if self._stored.numbers_itself else rows
        )
        insert = self._stored.table.insert().from_select(staging.c.keys(), staging.select())
        return lambda: self._connection.execute(insert)

    def _stage(self, rows: pa.Table) -> sa.Table:
        columns = self._stored.table.c
        wanted = (
            sa.Column(name, columns[name].type) for name in rows.column_names if name in columns
        )
        layout = sa.Table(self.name, sa.MetaData(), *wanted)
        return self._transaction.backend.stage(self._connection, layout, iter([rows]), len(rows))

    def _check_altered_values(self) -> None:
        """A user's table may garble text or close other rows, so what it now holds is read back."""
        current = self._stored.current()
        again = compare(self._incoming, current, to_frame(arrow_schema(ORDER_LINES).empty_table()))
        altered = self._incoming[(again.new | again.changed) & ~self._differences.outdated]
        if len(altered):
            raise DataError(
                f"{self.name} did not store customer {excerpt(altered['SourceID'].iloc[0])} as "
                "given, so the load is undone. A varchar column may need to be nvarchar."
            )


def without_outdated(customers: Dataset, database: Database) -> Dataset:
    """Leave out and list the changes that come on a lower order line than one loaded before."""
    rows = customers.to_arrow([*customers.schema.columns, *ORIGIN])

    def passed_over(connection: sa.Connection) -> np.ndarray:
        stored = StoredCustomers(connection, database.backend)
        lines = stored.order_lines()
        if not (lines["OrderLineID"] > pc.min(rows["OrderLineID"]).as_py()).any():
            return np.zeros(len(rows), bool)
        found = compare(stored.comparable(stored.converted(rows)), stored.current(), lines)
        return found.outdated & found.differs

    if not database.backend.exists or not (marked := database.read(passed_over)).any():
        return customers
    gone = to_frame(rows.filter(marked))
    issues = entries(gone, "CustomerID", gone["SourceID"], "later_line_loaded", SUPERSEDED)
    return customers.without(marked, issues)


def _check_merged_ids(incoming: pd.DataFrame, table: str) -> None:
    ids = incoming["SourceID"]
    if len(merged := ids[ids.duplicated()]):
        raise DataError(
            f"Two CustomerIDs in the orders are both {merged.iloc[0]} as a number, which is what "
            f"SourceID is in {table}. Spell each customer's ID in one way."
        )
