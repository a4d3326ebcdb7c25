"""From the users' table to `dbo.AverageAge`."""

from crime_weather.flows.average_age.schema import AVERAGE_AGE, AVERAGE_AGE_ISSUES, USERS
from crime_weather.flows.average_age.transforms import mean_age
from crime_weather.flows.outcome import Outcome
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_frame
from crime_weather.lib.row_counts import RowCounts
from crime_weather.staging import Manifest
from crime_weather.steps.cache import Cache, made_from, stage_outcome
from crime_weather.steps.inputs import read_clean
from crime_weather.steps.publishing import publish_accounted, staged_content, tally
from crime_weather.workspace import USERS as USERS_SETTING
from crime_weather.workspace import Workspace


def average_age(workspace: Workspace, asset: str) -> Outcome:
    """The mean of `Age` in `dbo.Users` or in a query, published as `dbo.AverageAge`."""
    users = read_clean(workspace, USERS_SETTING, USERS)
    cache = Cache(workspace, asset)
    stage = cache.stage
    ages = to_frame(stage.read_all(users.clean.parts))
    mean, ageless = mean_age(ages)
    if mean.empty:
        raise DataError(
            f"{users.raw.tables[0].name}: no row has an Age, so there is nothing to average."
        )
    staged = users.issues + stage_outcome(stage, users.clean.version, AVERAGE_AGE, mean, ageless)
    manifest = cache.finish(Manifest, **made_from([users.clean], staged))
    counts = tally(stage, manifest.issues)
    account = RowCounts.of(manifest.rows_read, int(ages["Age"].count()), counts, "averaged")
    published = publish_accounted(
        workspace,
        manifest,
        account,
        staged_content(stage, AVERAGE_AGE, manifest.parts, guard="nothing"),
        staged_content(stage, AVERAGE_AGE_ISSUES, manifest.issues),
    )
    facts = {"average age": float(mean.iloc[0, 0])}
    return Outcome(manifest, AVERAGE_AGE, published, [users], [account], facts=facts)
