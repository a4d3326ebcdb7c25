"""The IO manager, which gives an asset as a `Dataset`, a DataFrame or an Arrow table."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import dagster as dg
import pyarrow as pa

from crime_weather.lib.dataset import Dataset
from crime_weather.lib.errors import DataError
from crime_weather.lib.parts import Part
from crime_weather.lib.provenance import Provenance
from crime_weather.lib.raw import RawDataset
from crime_weather.lib.schema import widened
from crime_weather.lib.settings import variable
from crime_weather.lib.sources.resource import Sources
from crime_weather.lib.specs import STORAGE
from crime_weather.lib.versions import digest, module_version
from crime_weather.lib.warehouse.resource import Warehouse
from crime_weather.lib.wording import some_of


@dataclass
class StagedAsset:
    """What the work folder holds of an asset that is not a table in the database."""

    run_id: str
    failed: bool = False
    code: str = ""
    columns: list[str] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    provenance: Provenance | None = None


class DatasetIOManager(dg.IOManager):
    """Reads a published asset from the database, and any other from the work folder.

    One that the work folder lacks, or holds damaged, is computed again.
    """

    def __init__(
        self, assets: Mapping[str, dg.AssetsDefinition], sources: Sources, warehouse: Warehouse
    ) -> None:
        self._assets, self._sources, self._warehouse = assets, sources, warehouse
        self._folder, self._run = sources.work_folder, sources.run
        self.computed: dict[str, Dataset] = {}

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        if not isinstance(obj, Dataset):
            raise DataError(f"{context.asset_key.to_user_string()} must give `dataset.result()`.")
        self._store(context.asset_key.to_user_string(), obj)

    def load_input(self, context: dg.InputContext) -> Any:
        # Not for the whole step, which may be somebody's long one.
        with self._folder.locked():
            dataset = self._load(context.asset_key.to_user_string())
            columns = context.definition_metadata.get("columns")
            return _as_type(dataset, context.dagster_type.typing_type, columns)

    def withdraw(self, name: str) -> None:
        """Mark an asset as failed, so that what it staged before is not used in its place."""
        self._folder.remember(_key(name), StagedAsset(self._run.run_id, failed=True))
        self._folder.keep(name, sweep=False)

    def compute(self, name: str) -> Dataset:
        """Call an asset's function directly, after those of its inputs that are not at hand."""
        asset = self._assets[name]
        parameters = inspect.signature(function := _function(asset)).parameters
        resources = {"workspace": self._run, "sources": self._sources, "warehouse": self._warehouse}
        arguments: dict[str, Any] = {
            key: resources[key] for key in asset.op.required_resource_keys & {*resources}
        }
        inputs = asset.keys_by_input_name
        # In the order of the parameters, since Dagster's own differs from one process to the next.
        for parameter in dict.fromkeys([*filter(inputs.__contains__, parameters), *inputs]):
            declared, upstream = asset.op.ins[parameter], inputs[parameter].to_user_string()
            if upstream not in self._assets:
                raise DataError(f"{name} is not staged. Materialize it first.")
            dataset = self._load(upstream)
            if not declared.dagster_type.is_nothing:  # type: ignore[union-attr]
                wanted = declared.dagster_type.typing_type  # type: ignore[union-attr]
                columns = (declared.metadata or {}).get("columns")
                arguments[parameter] = _as_type(dataset, wanted, columns)
        if "context" in parameters:
            arguments["context"] = dg.build_asset_context()
        result = function(**arguments)
        results = list(result) if inspect.isgenerator(result) else [result]
        for found in results:
            if isinstance(rows := getattr(found, "value", None), Dataset):
                self._store(name, rows)
                return rows
        raise DataError(f"{name} has no rows, since its source is not set.")

    def _store(self, name: str, dataset: Dataset) -> None:
        self.computed[name] = dataset
        record = StagedAsset(self._run.run_id, code=self._code(name))
        # A raw asset's rows are in its source.
        if not isinstance(dataset, RawDataset):
            record.columns, record.parts = [*dataset.schema.columns], [*dataset.parts]
            record.provenance = dataset.provenance
        self._folder.remember(_key(name), record)
        self._folder.keep(name, sweep=not self._warehouse.is_scratch)
        pa.default_memory_pool().release_unused()

    def _load(self, name: str) -> Dataset:
        if (storage := STORAGE[name]).published:
            if self._warehouse.is_scratch and name not in self.computed:
                self.compute(name)
            return self._warehouse.table(storage.table(self._run))
        if isinstance(dataset := self.computed.get(name), RawDataset):
            return dataset
        record = self._folder.recall(_key(name), StagedAsset)
        if record and record.failed:
            raise DataError(
                f"{name} is not staged: its last run failed. Materialize it, and what follows it."
            )
        if not (record and record.provenance and record.code == self._code(name)):
            if name not in self._assets:
                raise DataError(f"{name} is not staged in {self._folder.path}. Materialize it.")
            self.compute(name)
            return self._load(name)
        # Outside a run nothing is published, so the last rows will do.
        if self._run.run_id not in ("", record.run_id):
            self._check_current(record.provenance)
        schema = widened(storage.schema, record.columns)
        return Dataset(schema, self._folder, record.parts, record.provenance)

    def _check_current(self, provenance: Provenance) -> None:
        for name, staged in provenance.files.items():
            source = self._sources.named(name)
            if source and (differing := set(staged) ^ set(self._sources.listing(source).files)):
                raise DataError(
                    f"The staged data is not from {variable(name)} as it is now (it differs in "
                    f"{some_of(sorted({file.name for file in differing}))}). "
                    "Materialize all assets."
                )

    def _code(self, name: str) -> str:
        if name not in self._assets:
            return ""
        return module_version(_function(self._assets[name]).__module__)


def _function(asset: dg.AssetsDefinition) -> Callable[..., Any]:
    """Return the undecorated function. Invoking the asset fails on a result that has checks."""
    return asset.op.compute_fn.decorated_fn  # type: ignore[union-attr]


def _key(name: str) -> str:
    return digest("asset", name)


def _as_type(dataset: Dataset, wanted: Any, columns: list[str] | None) -> Any:
    if isinstance(wanted, type) and issubclass(wanted, Dataset):
        return dataset
    return dataset.to_arrow(columns) if wanted is pa.Table else dataset.to_pandas(columns)
