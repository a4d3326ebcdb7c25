"""Every suite, by name. A suite sets up, yields its race, and then tears down."""

from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.bench import LAB, WHOLE_DATA_SET, Bench
from benchmarks.inputs import generated, real
from benchmarks.race import Race
from benchmarks.suites import main_job

SUITES: dict[str, Callable[[Bench], Iterator[Race]]] = {
    "main-real-1.2M": partial(main_job.beside_peers, real, LAB),
    "main-real-8.5M": partial(main_job.beside_peers, real, WHOLE_DATA_SET),
    "main-generated-1.2M": partial(main_job.beside_peers, generated, LAB),
    "main-generated-8.5M": partial(main_job.beside_peers, generated, WHOLE_DATA_SET),
    "warm": main_job.warm,
    "report": main_job.report,
    "scale": main_job.scale,
}
