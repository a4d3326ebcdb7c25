"""Declares an asset from its schema, so that the UI's columns, lineage and checks follow it."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial, wraps
from typing import Any

import dagster as dg

from crime_weather.assets.resources import failure
from crime_weather.lib.cleaning.misread import READABLE_CHECK
from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.progress import log
from crime_weather.lib.row_counts import ACCOUNT_CHECK
from crime_weather.lib.schema import MALFORMED, Schema, traits, type_name
from crime_weather.lib.validation import SCHEMA_CHECK
from crime_weather.workspace import FLOW_TAG, Workspace

Events = Iterator[dg.AssetCheckResult | dg.Output[Any]]
Run = dg.ResourceParam[Workspace]
# For each column, the upstream assets' columns that it comes from.
Lineage = Mapping[str, list[tuple[str, str]]]

# Nobody is there to start an unattended run again, so its step waits some minutes and does.
UNATTENDED_RETRIES = 2

INTERRUPTED = "The run was interrupted."

BLOCKING_CHECKS = {
    SCHEMA_CHECK: "Every batch passed the Pandera schema before it was staged or published.",
    READABLE_CHECK: "No file lost over 2% of its rows, or 20% of a column's values, to the rules.",
    ACCOUNT_CHECK: "Rows read = published + rejected + superseded + unmatched.",
}


def pipeline_asset(
    schema: Schema,
    flow: str,
    *,
    blocking: tuple[str, ...] = (),
    warnings: Mapping[str, str] | None = None,
    lineage: Lineage | None = None,
    metadata: Mapping[str, Any] | None = None,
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
            outcome = _attempt(workspace, flow, name, partial(body, workspace, **inputs))
            if isinstance(outcome, DataError):
                if outcome.check in checks:
                    yield dg.AssetCheckResult(
                        check_name=outcome.check, passed=False, description=str(outcome)
                    )
                raise failure(workspace, flow, outcome)
            reported = {
                event.check_name for event in outcome if isinstance(event, dg.AssetCheckResult)
            }
            for check in blocking:
                if check not in reported:
                    yield dg.AssetCheckResult(check_name=check, passed=True)
            yield from outcome
            if "sql" in options["kinds"]:
                workspace.published.add(flow)

        return dg.asset(
            name=name,
            group_name=flow,
            op_tags={FLOW_TAG: flow},
            check_specs=[
                dg.AssetCheckSpec(
                    check, asset=name, description=meaning, blocking=check in blocking
                )
                for check, meaning in checks.items()
            ],
            metadata={
                "dagster/column_schema": column_schema(schema),
                **_lineage(lineage),
                **(metadata or {}),
            },
            **options,
        )(run)

    return declare


def _attempt(
    workspace: Workspace, flow: str, name: str, body: Callable[[], Events]
) -> list[Any] | DataError:
    try:
        workspace.stage(name).withdraw()
        return list(body())
    except TransientError as fault:
        if (
            not workspace.unattended
            or dg.AssetExecutionContext.get().retry_number >= UNATTENDED_RETRIES
        ):
            return fault
        log.warning(str(fault))
    except DataError as stop:
        return stop
    except OSError as error:
        return DataError(f"A file cannot be read or written: {error}")
    except (KeyboardInterrupt, dg.DagsterExecutionInterruptedError):
        workspace.failures[flow].append(INTERRUPTED)
        raise
    except Exception as error:
        workspace.failures[flow].append(
            f"{name} ended in {type(error).__name__}. See the Dagster UI."
        )
        raise
    raise dg.RetryRequested(UNATTENDED_RETRIES, 60 * workspace.settings.retry_wait_seconds)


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
                type_name(traits(column).type),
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
