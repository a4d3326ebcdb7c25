"""Record new and changed customers in `DimCustomer`. No real row is ever deleted."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from crime_weather import BIGINT, TIMESTAMP, DataError, Dataset
from crime_weather.flows.customers.comparison import Compared, Comparison, positions_of
from crime_weather.flows.customers.schema import ATTRIBUTES, DIM_CUSTOMER, ORDER_LINES, STILL_VALID
from crime_weather.flows.customers.stored import StoredCustomers
from crime_weather.flows.customers.transforms import cut_values, with_lines
from crime_weather.toolkit import (
    ORIGIN,
    SUPERSEDED,
    Change,
    Database,
    TableWrite,
    Transaction,
    count_rows,
    entries,
    excerpt,
    log,
    stage_rows,
    to_array,
    to_frame,
    to_series,
    to_table,
    validated,
    value_losses,
)

SAMPLE_IDS = "SAMPLE-"


class History(Change):
    def __init__(
        self, customers: Dataset, open_ends: Mapping[tuple[str, int], str], transaction: Transaction
    ) -> None:
        """`open_ends` has the column in which each file's last row ends without a line break."""
        self._customers, self._open_ends = customers, open_ends
        self._transaction, self._connection = transaction, transaction.connection
        self._stored = stored = StoredCustomers(transaction.connection, transaction.backend)
        self.name = stored.table.fullname
        previous = transaction.loads.latest(self.name)
        self._holds_sample = bool(stored.is_ours and previous and previous.is_sample)

        lines = stored.order_lines()
        if self._discards_sample:
            lines = (
                rows.filter(~pc.starts_with(pc.field("SourceID"), SAMPLE_IDS)) for rows in lines
            )
        comparison = Comparison(customers, stored, lines)
        # For each incoming customer: whether it gets a row, and whether it is passed over.
        self._opens, self._outdated = np.zeros((2, customers.rows), bool)
        self._closed: list[pa.Array] = []
        self._filled, self._blanked, self._cut = Counter[str](), Counter[str](), list[str]()
        for compared in comparison:
            self._note(compared)
        self._keys = stored.highest_key() + self._opens.cumsum()

        opened, changed = int(self._opens.sum()), sum(map(len, self._closed))
        log.info(f"Customers: {opened - changed:,} new, {changed:,} changed")
        self.metadata = {"new customers": opened - changed, "changed customers": changed}
        self.rows_written = opened + changed
        self._lines = self._side_table(comparison)
        self._changes: list[Callable[[], object]] = []

    @property
    def _discards_sample(self) -> bool:
        return self._holds_sample and not self._transaction.provenance.is_sample

    def check_safe_to_publish(self) -> None:
        if self._stored.exists and not self._holds_sample:
            self._transaction.check_not_sample(self.name)
            losses = value_losses(self._filled, self._blanked) + self._cut
            advice = "Get the file again or, if its last line is whole, end it with a line break."
            self._transaction.check_losses(self.name, losses, 0, advice)

    def prepare(self) -> None:
        self._lines.prepare()
        if any(map(len, self._closed)):
            self._changes.append(self._prepare_closing())
        if self._opens.any():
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

    def _note(self, compared: Compared) -> None:
        """Note what a slice changes, and what it would lose."""
        incoming, current, found = compared
        self._opens[positions_of(incoming)] = found.new | found.changed
        self._outdated[positions_of(incoming)] = found.outdated
        new = incoming[found.changed]
        old = current.take(found.positions.filter(found.changed)).set_axis(new.index)
        self._closed.append(to_array(old["CustomerKey"]))
        self._cut += cut_values(old, new, self._open_ends)
        for name in ATTRIBUTES:
            self._filled[name] += pc.count(to_array(current[name]).take(found.positions)).as_py()
            self._blanked[name] += int((old[name].notna() & new[name].isna()).sum())

    def _side_table(self, comparison: Comparison) -> TableWrite:
        parts = []
        has_key = np.zeros_like(self._opens) if self._stored.numbers_itself else self._opens
        for incoming, lines in comparison.beside_side_table():
            at = positions_of(incoming)
            keys = to_series(pa.array(self._keys[at], BIGINT, mask=~has_key[at]))
            lines = with_lines(lines, incoming.assign(CustomerKey=keys)[~self._outdated[at]])
            parts += stage_rows(self._transaction.work_folder.staging, lines, ORDER_LINES)
        return TableWrite(ORDER_LINES, parts, None, "nothing", self._transaction)

    def _new_rows(self) -> Iterator[pa.Table]:
        now, start = pa.scalar(self._transaction.now, TIMESTAMP), 0
        validity = {"ValidFrom": now, "ValidTo": pa.scalar(STILL_VALID, TIMESTAMP), "IsValid": True}
        for rows in self._customers.batches():
            own, start = slice(start, start + len(rows)), start + len(rows)
            rows = rows.append_column("CustomerKey", [self._keys[own]]).filter(self._opens[own])
            for name, value in {**validity, "CreatedDate": now, "ModifiedDate": now}.items():
                rows = rows.append_column(name, pa.repeat(value, len(rows)))
            if len(rows):
                frame = to_frame(rows.select([*DIM_CUSTOMER.columns, *ORIGIN]))
                yield self._stored.converted(to_table(validated(frame, DIM_CUSTOMER)))

    def _prepare_closing(self) -> Callable[[], object]:
        stored, now = self._stored, self._transaction.now
        closed = pa.table({"CustomerKey": pa.concat_arrays(self._closed)})
        keys = self._stage(["CustomerKey"], iter([closed]), len(closed))
        closing = {"ValidTo": now, "IsValid": False, "ModifiedDate": now}
        update = stored.table.update().where(
            stored.table.c.CustomerKey.in_(keys.select()), stored.is_current
        )
        values = {name: stored.value(name, value) for name, value in closing.items()}
        return lambda: self._connection.execute(update.values(values))

    def _prepare_opening(self) -> Callable[[], object]:
        stored = self._stored
        names = [n for n in DIM_CUSTOMER.columns if n != "CustomerKey" or not stored.numbers_itself]
        staging = self._stage(names, self._new_rows(), int(self._opens.sum()))

        def insert() -> None:
            with self._transaction.backend.scanning(self._connection, len(names)):
                self._connection.execute(stored.table.insert().from_select(names, staging.select()))

        return insert

    def _stage(self, names: Sequence[str], batches: Iterator[pa.Table], rows: int) -> sa.Table:
        columns = (sa.Column(name, self._stored.table.c[name].type) for name in names)
        layout = sa.Table(self.name, sa.MetaData(), *columns)
        return self._transaction.backend.stage(self._connection, layout, batches, rows)

    def _check_altered_values(self) -> None:
        """A user's table may garble text or close other rows, so what it now holds is read back."""
        for incoming, _, found in Comparison(self._customers, self._stored):
            altered = incoming[
                (found.new | found.changed) & ~self._outdated[positions_of(incoming)]
            ]
            if len(altered):
                raise DataError(
                    f"{self.name} did not store customer {excerpt(altered['SourceID'].iloc[0])} as "
                    "given, so the load is undone. A varchar column may need to be nvarchar."
                )


def without_outdated(customers: Dataset, database: Database) -> Dataset:
    """Leave out and list the changes that come on a lower order line than one loaded before."""

    def passed_over(connection: sa.Connection) -> np.ndarray:
        stored = StoredCustomers(connection, database.backend)
        marked = np.zeros(customers.rows, bool)
        highest = stored.highest_in_side_table("OrderLineID")
        lowest = pc.min(customers.to_arrow(["OrderLineID"])[0]).as_py()
        if None not in (highest, lowest) and highest > lowest:
            for incoming, _, found in Comparison(customers, stored, stored.order_lines()):
                marked[positions_of(incoming)] = found.outdated & found.differs
        return marked

    if not database.backend.exists or not (marked := database.read(passed_over)).any():
        return customers
    gone = customers.hiding(~marked).to_pandas(["SourceID"], origin=True)
    issues = entries(gone, "CustomerID", gone["SourceID"], "later_line_loaded", SUPERSEDED)
    return customers.without(marked, issues)
