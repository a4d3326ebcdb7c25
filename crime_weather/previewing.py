"""Computes an asset in a scratch folder, by the same code as a run, and publishes nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import dagster as dg

from crime_weather.lib.errors import DataError
from crime_weather.lib.readers.limits import MB
from crime_weather.lib.sources.listing import Glance, Source
from crime_weather.staging import Manifest, Part, Stage
from crime_weather.workspace import Workspace

# The first megabyte may not settle the date order, or have a row with weather. Then more is read.
MEGABYTES = (1, 16, 256)
_LOCATIONS = ("crime_weather.definitions", "crime_weather.flows.definitions")


@dataclass(frozen=True)
class Computed:
    stage: Stage
    manifest: Manifest
    # What the rules did on the way to it.
    issues: list[Part]


class Scratch(Workspace):
    """Reads the sources whole, through the mirrors and downloads that runs keep."""

    publishes = False

    @cached_property
    def folder(self) -> Path:
        # Beside the work folder's own, since a system's temporary folder can be small.
        return self._temporary_folder(self._hold(self.work_dir))

    def _temporary_folder(self, within: Path | None) -> Path:
        folder = TemporaryDirectory(prefix="preview-", dir=within, ignore_cleanup_errors=True)
        return Path(self.enter_context(folder))


class Glimpse(Scratch):
    """Reads the start of the sources, so it needs nothing of the work folder and never waits."""

    def __init__(self, megabytes: int) -> None:
        super().__init__({"batch_bytes": MB, "dask_address": None})
        self.most_bytes = megabytes * MB

    @cached_property
    def folder(self) -> Path:
        return self._temporary_folder(None)

    def source(self, setting: str) -> Source:
        return Glance(super().source(setting))


class _CheckFailed(DataError):
    """Reading further would not help."""


@contextmanager
def computed(asset: str, whole: bool) -> Iterator[Computed]:
    assets = _assets_around(asset)
    workspaces = [Scratch()] if whole else [Glimpse(megabytes) for megabytes in MEGABYTES]
    for workspace in workspaces:
        with workspace:
            manifests: dict[str, Manifest] = {}
            try:
                manifest = _compute(asset, assets, workspace, manifests)
            except DataError as stop:
                if isinstance(stop, _CheckFailed) or workspace is workspaces[-1]:
                    raise
                continue
            issues = next((m.issues for m in reversed(manifests.values()) if m.issues), [])
            yield Computed(workspace.stage(asset), manifest, issues)
            return


def _assets_around(asset: str) -> dict[str, dg.AssetsDefinition]:
    """The assets of the code location that has this one."""
    known: list[str] = []
    for location in _LOCATIONS:
        assets = {each.key.to_user_string(): each for each in import_module(location).defs.assets}
        if asset in assets:
            return assets
        known += assets
    raise DataError(f"There is no asset {asset}. The assets are {', '.join(sorted(known))}.")


def _compute(
    asset: str,
    assets: dict[str, dg.AssetsDefinition],
    workspace: Workspace,
    done: dict[str, Manifest],
) -> Manifest:
    """Calls the asset directly, after its inputs. That spares the seconds of a Dagster run."""
    if asset not in done:
        names = [key.to_user_string() for key in assets[asset].keys_by_input_name.values()]
        inputs = {name: _compute(name, assets, workspace, done) for name in names}
        kind = DataError
        try:
            for event in assets[asset](workspace=workspace, **inputs):  # type: ignore[attr-defined]
                if isinstance(event, dg.Output):
                    done[asset] = event.value
                elif event.severity == dg.AssetCheckSeverity.ERROR and not event.passed:
                    kind = _CheckFailed
        except dg.Failure as failure:
            raise kind(str(failure.description)) from None
        workspace.stage(asset).commit(done[asset])
    return done[asset]
