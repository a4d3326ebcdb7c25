"""The publish protocol: lock, compare, refuse what would do harm, write, record, commit."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import partial
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from crime_weather.errors import Stop
from crime_weather.frames import to_frame
from crime_weather.progress import log
from crime_weather.schemas.audit import FINGERPRINTS, LOADS
from crime_weather.schemas.columns import Schema, arrow_schema
from crime_weather.schemas.validation import validated
from crime_weather.transforms.shrink import lost_days, too_much_lost
from crime_weather.warehouse.connection import Warehouse
from crime_weather.warehouse.content import Content, Load
from crime_weather.warehouse.tables import LiveTable, sql_table
from crime_weather.warehouse.writes import Write
from crime_weather.wording import some_of

FORMAT_VERSION = 1
SHRINK_CHECK = "no_days_lost"


@dataclass(frozen=True)
class Published:
    table: str
    database: str
    rows_written: int
    lost_days: list[date]


def publish(warehouse: Warehouse, load: Load, main: Content, *others: Content) -> Published:
    """Changes all the tables or none. The load is recorded and guarded under `main`'s name."""
    log.info(f"Target: {sql_table(main.schema, warehouse.backend).fullname} in {warehouse}")
    return warehouse.transact(partial(_publish, warehouse, load, [main, *others]))


def _publish(
    warehouse: Warehouse, load: Load, contents: list[Content], connection: sa.Connection
) -> Published:
    settings, backend = warehouse.settings, warehouse.backend

    def live(schema: Schema) -> LiveTable:
        return LiveTable(connection, sql_table(schema, backend), settings.take_over)

    loads, fingerprints = live(LOADS), live(FINGERPRINTS)
    writes = [
        Write(connection, content, live(content.schema), fingerprints, settings.full_reload)
        for content in contents
    ]
    main, name = writes[0], writes[0].live.table.fullname
    previous = _previous_load(connection, loads, name)
    lost = _guard(warehouse, load, main, previous if main.live.is_ours else None)

    for write in writes:
        write.prepare(backend)
    loads.bring_up_to_date()
    fingerprints.bring_up_to_date()
    for write in writes:
        write.apply()
    counts = {**load.counts, "rows_published": main.content.rows, "rows_written": main.rows}
    _record(connection, loads.table, name, load, counts)
    return Published(name, str(warehouse), main.rows, lost)


def _guard(warehouse: Warehouse, load: Load, write: Write, previous: Any) -> list[date]:
    """Stops a load that would lose real data. Returns the days that it loses within bounds."""
    if previous and previous.is_sample:
        return []
    name = write.live.table.fullname
    if load.is_sample and (write.before or _is_foreign(write)):
        raise Stop(
            f"{name} in {warehouse} holds real data, and the made-up sample never replaces that. "
            "Name the sources, as for the run that loaded it."
        )
    before, after = _sizes(load, write, previous)
    if not warehouse.settings.allow_shrink and (loss := too_much_lost(before, after)):
        raise Stop(
            f"With {some_of(load.file_names)}, {name} would {loss}. A file may be incomplete or "
            "missing. If that is intended, run once with CW_ALLOW_SHRINK=1.",
            SHRINK_CHECK,
        )
    return lost_days(before, after)


def _sizes(load: Load, write: Write, previous: Any) -> tuple[dict[date, int], dict[date, int]]:
    """What the table's guard measures, before and after."""
    if write.content.guard == "rows":
        after = {day: piece.rows for day, piece in write.content.slices.items()}
        return _by_day(write.before), _by_day(after)
    if write.content.guard == "records" and previous:
        return _by_day({None: previous.rows_read}), _by_day({None: load.counts["rows_read"]})
    return {}, {}


def _is_foreign(write: Write) -> bool:
    return write.live.exists and not write.live.is_ours


def _by_day(rows: Mapping[date | None, int]) -> dict[date, int]:
    """A table without days counts as one day, so that only its size is guarded."""
    return {day or date.min: count for day, count in rows.items()}


def _previous_load(connection: sa.Connection, loads: LiveTable, name: str) -> Any:
    if not loads.is_ours:
        return None
    columns = loads.table.c
    facts = sa.select(columns.is_sample, columns.rows_read, columns.format_version)
    latest = facts.where(columns.table_name == name)
    previous = connection.execute(latest.order_by(columns.load_number.desc()).limit(1)).first()
    if previous and previous.format_version > FORMAT_VERSION:
        raise Stop(f"A newer release of crime-weather wrote {name}. Upgrade this one.")
    return previous


def _record(
    connection: sa.Connection, loads: sa.Table, name: str, load: Load, counts: Mapping[str, int]
) -> None:
    row = {
        "load_number": 1 + (connection.scalar(sa.select(sa.func.max(loads.c.load_number))) or 0),
        "table_name": name,
        "run_id": load.run_id,
        "loaded_at": datetime.now(UTC).replace(tzinfo=None, microsecond=0),
        "sources": load.sources,
        "is_sample": load.is_sample,
        "format_version": FORMAT_VERSION,
        **counts,
    }
    validated(to_frame(pa.Table.from_pylist([row], arrow_schema(LOADS))), LOADS)
    connection.execute(sa.insert(loads).values(row))
