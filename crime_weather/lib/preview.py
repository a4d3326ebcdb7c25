"""Compute an asset by the same code as a run, in a folder and a database that are thrown away."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from crime_weather.lib.dataset import Dataset
from crime_weather.lib.errors import DataError
from crime_weather.lib.io_manager import DatasetIOManager
from crime_weather.lib.readers.limits import MB
from crime_weather.lib.resources import Launchpad, assets_of
from crime_weather.lib.run_settings import RunSettings
from crime_weather.lib.sources.resource import Sources
from crime_weather.lib.warehouse.resource import Warehouse
from crime_weather.lib.work_folder import WorkFolder

# The first megabyte may not settle the date order, or have a row that joins. Then more is read.
MEGABYTES = (1, 16, 256)


@contextmanager
def computed(asset: str, launchpad: Launchpad, whole: bool) -> Iterator[list[Dataset]]:
    """Yield the datasets on the way to an asset, which is the last."""
    assets = assets_of(launchpad.flows)
    if asset not in assets:
        raise DataError(f"There is no asset {asset}. The assets are {', '.join(sorted(assets))}.")
    extents = [None] if whole else [megabytes * MB for megabytes in MEGABYTES]
    for most_bytes in extents:
        with ExitStack() as stack:
            datasets = _scratch(stack, launchpad, most_bytes)
            try:
                datasets.compute(asset)
            except DataError as error:
                # Reading further would not mend a failed check.
                if error.check or most_bytes == extents[-1]:
                    raise
                continue
            yield list(datasets.computed.values())
            return


def _scratch(stack: ExitStack, launchpad: Launchpad, most_bytes: int | None) -> DatasetIOManager:
    real = RunSettings(zone=launchpad.zone)
    # Whole sources come through the mirrors and downloads of runs, and may need much room.
    within = None if most_bytes else real.settings.work_path
    if within:
        stack.enter_context(WorkFolder(real).locked())
    folder = stack.enter_context(
        TemporaryDirectory(prefix="preview-", dir=within, ignore_cleanup_errors=True)
    )
    overrides = {"work_dir": folder, "database_url": f"duckdb:///{Path(folder, 'preview.duckdb')}"}
    overrides |= {"batch_bytes": str(MB), "dask_address": ""} if most_bytes else {}
    scratch = stack.enter_context(WorkFolder(RunSettings(overrides, launchpad.zone)))
    groups = [flow.sources for flow in launchpad.flows]
    sources = Sources(scratch, groups, most_bytes=most_bytes, located_by=real)
    return DatasetIOManager(
        assets_of(launchpad.flows), sources, Warehouse(scratch, is_scratch=True)
    )
