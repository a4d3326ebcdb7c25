"""Every suite, by name. A suite sets up, yields its race, and then tears down."""

from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.bench import LAB, TEN_LABS, WHOLE_DATA_SET, Bench
from benchmarks.inputs import generated, real
from benchmarks.race import Race
from benchmarks.suites import (
    cluster,
    feeds,
    flows,
    interfaces,
    layouts,
    main_job,
    postgres,
    sql_server,
)

_SIZES = {"sample": None, "1.2M": LAB, "12M": TEN_LABS}

SUITES: dict[str, Callable[[Bench], Iterator[Race]]] = {
    "main-real-1.2M": partial(main_job.beside_peers, real, LAB),
    "main-real-8.5M": partial(main_job.beside_peers, real, WHOLE_DATA_SET),
    "main-generated-1.2M": partial(main_job.beside_peers, generated, LAB),
    "main-generated-8.5M": partial(main_job.beside_peers, generated, WHOLE_DATA_SET),
    "later": main_job.later_runs,
    "renamed": main_job.renamed_exports,
    "layouts-real": layouts.real_layouts,
    "layouts-awkward": layouts.awkward_inputs,
    "postgres": postgres.nights,
    "sql-server": sql_server.sender,
    "feed": feeds.portal,
    "dask": cluster.beside_threads,
    "taxi-month": flows.taxi_month,
    "taxi-quarter": flows.taxi_quarter,
    "flows": flows.small_flows,
    **{f"commands-{name}": partial(interfaces.commands, size) for name, size in _SIZES.items()},
    **{f"history-{name}": partial(interfaces.history, n) for name, n in _SIZES.items() if n},
    **{f"ui-{name}": partial(interfaces.in_the_ui, size) for name, size in _SIZES.items()},
}
