"""Makes a flow's step into its asset."""

from collections.abc import Callable

import dagster as dg

from crime_weather.assets import metadata
from crime_weather.assets.declaring import Events, Run, column_schema, pipeline_asset, warning
from crime_weather.flows.outcome import Outcome
from crime_weather.lib.cleaning.misread import READABLE_CHECK
from crime_weather.lib.row_counts import ACCOUNT_CHECK
from crime_weather.lib.schema import Schema
from crime_weather.workspace import Workspace

PARTNER_CHECK = "rows_have_partners"


def flow_asset(
    flow: str, schema: Schema, step: Callable[[Workspace, str], Outcome], joins: bool = False
) -> dg.AssetsDefinition:
    """The asset takes the step's name and docstring."""
    name = step.__name__

    @pipeline_asset(
        schema,
        flow,
        name=name,
        description=step.__doc__,
        blocking=(READABLE_CHECK, ACCOUNT_CHECK),
        warnings={PARTNER_CHECK: "Every row found its partner in the join."} if joins else None,
        kinds={"pandas", "pandera", "sql"},
    )
    def asset(workspace: Run) -> Events:
        outcome = step(workspace, name)
        accounts = zip(outcome.inputs, outcome.accounts, strict=True)
        yield dg.AssetCheckResult(
            check_name=ACCOUNT_CHECK,
            passed=all(account.is_balanced for account in outcome.accounts),
            description="\n".join(f"{given.schema.name}: {account}" for given, account in accounts),
        )
        if joins:
            yield warning(PARTNER_CHECK, outcome.unmatched, "Every row has its partner.")
        yield dg.Output(
            outcome.manifest,
            metadata={
                **metadata.staged(workspace.stage(name), outcome.manifest),
                **metadata.published(outcome.published),
                **metadata.accounted(outcome.accounts[0]),
                **metadata.files(*(given.raw for given in outcome.inputs)),
                "dagster/column_schema": column_schema(outcome.schema),
                **outcome.facts,
            },
        )

    return asset
