"""A Dagster instance that keeps a run's events in a list, which halves the time of a small run.

Tests that run a command use the real storage.
"""

from functools import cache

import dagster as dg


def light_instance():
    instance, entries = _ephemeral(), []

    def create_run(job_def, run_id=None, tags=None, asset_selection=None, **given):
        run = dg.DagsterRun(job_def.name, run_id, given["run_config"], asset_selection, tags=tags)
        return instance.run_storage.add_run(run)

    def handle(entry, *_, **__):
        entries.append(entry)
        if entry.is_dagster_event and entry.dagster_event.is_job_event:
            instance.run_storage.handle_run_event(entry.run_id, entry.dagster_event)

    def all_logs(_, of_type):
        kinds = of_type if isinstance(of_type, set) else {of_type}
        return [entry for entry in entries if entry.dagster_event_type in kinds]

    instance.create_run_for_job, instance.all_logs = create_run, all_logs
    instance.handle_new_event = handle
    instance.get_asset_records = lambda *_, **__: []
    return instance


@cache
def _ephemeral():
    return dg.DagsterInstance.ephemeral()
