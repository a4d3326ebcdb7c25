"""The publish protocol: lock, compare, refuse what would do harm, write, record, commit."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import sqlalchemy as sa

from crime_weather.lib.progress import log
from crime_weather.lib.warehouse.connection import Warehouse
from crime_weather.lib.warehouse.content import Content, Load
from crime_weather.lib.warehouse.transaction import Change, Transaction
from crime_weather.lib.warehouse.writes import Write

# For an output that is not simply replaced by new content.
Plan = Callable[[Transaction], Change]


@dataclass(frozen=True)
class Published:
    table: str
    database: str
    rows_held: int
    rows_written: int
    lost_days: list[date]


def publish(warehouse: Warehouse, load: Load, main: Content | Plan, *others: Content) -> Published:
    """Changes all the outputs or none. The load is recorded and guarded under `main`'s name."""

    def attempt(connection: sa.Connection) -> Published:
        transaction = Transaction(connection, warehouse.backend, load)
        change = Write(main, transaction) if isinstance(main, Content) else main(transaction)
        log.info(f"Target: {change.name} ({warehouse})")
        # The main one last, since files cannot be rolled back.
        changes = [*(Write(content, transaction) for content in others), change]
        lost_days = change.check_safe_to_publish()
        for each in changes:
            each.prepare()
        transaction.loads.bring_up_to_date()
        transaction.fingerprints.bring_up_to_date()
        for each in changes:
            each.apply()
        transaction.record(change)
        return Published(
            change.name, str(warehouse), change.rows_held, change.rows_written, lost_days
        )

    return warehouse.transact(attempt)
