"""Declares an asset from its schema, so that the UI's columns, lineage and checks follow it."""

from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from typing import Any

import dagster as dg

from crime_weather.assets.resources import plain_failure
from crime_weather.errors import Stop
from crime_weather.schemas.columns import MALFORMED, Schema, traits, type_name
from crime_weather.schemas.validation import SCHEMA_CHECK
from crime_weather.steps.publishing import ACCOUNT_CHECK
from crime_weather.transforms.misread import READABLE_CHECK
from crime_weather.workspace import Workspace

Events = Iterator[dg.AssetCheckResult | dg.Output[Any]]
Run = dg.ResourceParam[Workspace]
# For each column, the upstream assets' columns that it comes from.
Lineage = Mapping[str, list[tuple[str, str]]]

BLOCKING_CHECKS = {
    SCHEMA_CHECK: "Every batch passed the Pandera schema before it was staged or published.",
    READABLE_CHECK: "No file lost over 2% of its rows, or 20% of a column's values, to the rules.",
    ACCOUNT_CHECK: "Rows read = published + rejected + superseded + unmatched.",
}


def pipeline_asset(
    schema: Schema,
    *,
    blocking: tuple[str, ...] = (),
    warnings: Mapping[str, str] | None = None,
    lineage: Lineage | None = None,
    **options: Any,
) -> Callable[[Callable[..., Events]], dg.AssetsDefinition]:
    """An asset whose stops read as plain words.

    The steps enforce the `blocking` checks: each stops the run before anything is kept. So a body
    that gets as far as its output has passed them all.
    """
    blocking = (SCHEMA_CHECK, *blocking)

    def declare(body: Callable[..., Events]) -> dg.AssetsDefinition:
        name = options.pop("name", body.__name__)
        checks = {check: BLOCKING_CHECKS[check] for check in blocking} | dict(warnings or {})

        @wraps(body)
        def run(workspace: Workspace, **inputs: Any) -> Events:
            try:
                workspace.stage(name).withdraw()
                *results, output = body(workspace, **inputs)
            except Stop as stop:
                cause = stop
            except OSError as error:
                cause = Stop(f"A file cannot be read or written: {error}")
            else:
                reported = {r.check_name for r in results if isinstance(r, dg.AssetCheckResult)}
                for check in blocking:
                    if check not in reported:
                        yield dg.AssetCheckResult(check_name=check, passed=True)
                yield from (*results, output)
                return
            if cause.check in checks:
                yield dg.AssetCheckResult(
                    check_name=cause.check, passed=False, description=str(cause)
                )
            raise plain_failure(cause)

        return dg.asset(
            name=name,
            check_specs=[
                dg.AssetCheckSpec(
                    check, asset=name, description=meaning, blocking=check in blocking
                )
                for check, meaning in checks.items()
            ],
            metadata={"dagster/column_schema": column_schema(schema), **_lineage(lineage)},
            **options,
        )(run)

    return declare


def warning(check: str, finding: str | None, otherwise: str) -> dg.AssetCheckResult:
    """A check that warns of `finding`, if there is one."""
    return dg.AssetCheckResult(
        check_name=check,
        passed=not finding,
        severity=dg.AssetCheckSeverity.WARN,
        description=finding or otherwise,
    )


def column_schema(schema: Schema) -> dg.TableSchema:
    return dg.TableSchema(
        [
            dg.TableColumn(
                name,
                type_name(column),
                column.description,
                dg.TableColumnConstraints(
                    nullable=column.nullable,
                    other=[str(rule.description) for rule in column.checks],
                ),
            )
            for name, column in schema.columns.items()
            if name != MALFORMED
        ]
    )


def parsed_from(raw: str, schema: Schema) -> Lineage:
    return {
        name: [(raw, origin) for origin in traits(column).made_from or (name,)]
        for name, column in schema.columns.items()
    }


def _lineage(lineage: Lineage | None) -> dict[str, dg.TableColumnLineage]:
    if not lineage:
        return {}
    dependencies = {
        name: [dg.TableColumnDep(dg.AssetKey(asset), column) for asset, column in origins]
        for name, origins in lineage.items()
    }
    return {"dagster/column_lineage": dg.TableColumnLineage(dependencies)}
