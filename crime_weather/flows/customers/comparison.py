"""Set the incoming customers beside the stored ones, a slice of them at a time."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from crime_weather import BIGINT, TEXT, DataError, Dataset
from crime_weather.flows.customers.schema import CUSTOMERS, DIM_CUSTOMER, ORDER_LINES
from crime_weather.flows.customers.stored import COMPARED, StoredCustomers
from crime_weather.flows.customers.transforms import Differences, compare
from crime_weather.toolkit import (
    ROW,
    SOURCE,
    Part,
    Slices,
    arrow_schema,
    excerpt,
    repeats_in,
    some_of,
    to_frame,
)

# It bounds the memory, however many customers there are.
CUSTOMERS_AT_A_TIME = 100_000
_POSITION = "position"
_INCOMING = pa.schema(
    [*arrow_schema(CUSTOMERS), (SOURCE, TEXT), (ROW, BIGINT), (_POSITION, BIGINT)]
)
_CURRENT = pa.schema(arrow_schema(DIM_CUSTOMER).field(name) for name in ["CustomerKey", *COMPARED])


class Compared(NamedTuple):
    """Some incoming customers, and the current rows of the same slice."""

    incoming: pd.DataFrame
    current: pd.DataFrame
    found: Differences


class Comparison:
    """`lines` are batches of the side table, for as far as it is to count."""

    def __init__(
        self, customers: Dataset, stored: StoredCustomers, lines: Iterable[pa.Table] = ()
    ) -> None:
        self._name = stored.table.fullname
        self._count = 1 + max(customers.rows, stored.rows()) // CUSTOMERS_AT_A_TIME

        def sliced(batches: Iterable[Callable[[], pa.Table]], layout: pa.Schema) -> Slices:
            return Slices(batches, layout, "SourceID", self._count, customers.work_folder.staging)

        def incoming(part: Part, start: int) -> pa.Table:
            rows = stored.comparable(stored.converted(part.read(_INCOMING.names)))
            positions = pa.array(np.arange(start, start + len(rows)))
            return rows.append_column(_POSITION, positions).cast(_INCOMING)

        starts = accumulate((part.rows for part in customers.parts), initial=0)
        placed = zip(customers.parts, starts, strict=False)
        self._incoming = sliced((partial(incoming, *each) for each in placed), _INCOMING)
        self._current = sliced((partial(stored.comparable, r) for r in stored.current()), _CURRENT)
        layout = arrow_schema(ORDER_LINES)
        self._lines = sliced((partial(rows.cast, layout) for rows in lines), layout)

    def __iter__(self) -> Iterator[Compared]:
        """Yield each slice. After the last, stop if the stored rows are at fault."""
        keys: list[np.ndarray] = []
        twice: list[str] = []
        lacks_a_key = False
        for number in range(self._count):
            incoming, current = (to_frame(s.read(number)) for s in (self._incoming, self._current))
            if merged := _repeated_ids(incoming):
                raise DataError(
                    f"Two CustomerIDs in the orders are both {merged[0]} as a number, which is "
                    f"what SourceID is in {self._name}. Spell each customer's ID in one way."
                )
            twice += _repeated_ids(current)
            lacks_a_key |= current["CustomerKey"].hasnans
            keys.append(current["CustomerKey"].dropna().to_numpy(np.int64, copy=True))
            lines = to_frame(self._lines.read(number))
            yield Compared(incoming, current, compare(incoming, current, lines))
        if twice:
            raise DataError(
                f"{self._name} has two current rows for customer "
                f"{some_of(map(excerpt, sorted(twice)))}. Close the older one (IsValid, ValidTo) "
                "first."
            )
        if lacks_a_key or len(repeats_in(*keys)):
            raise DataError(f"{self._name} has a CustomerKey that is null or repeated. Mend it.")

    def beside_side_table(self) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """Yield each slice's incoming customers, and its rows of the side table."""
        for number in range(self._count):
            yield to_frame(self._incoming.read(number)), to_frame(self._lines.read(number))


def positions_of(incoming: pd.DataFrame) -> np.ndarray:
    """Return the places of some incoming customers among all of them."""
    return incoming[_POSITION].to_numpy(np.int64)


def _repeated_ids(customers: pd.DataFrame) -> list[str]:
    ids = customers["SourceID"].dropna()
    return list(ids[ids.duplicated()].unique())
