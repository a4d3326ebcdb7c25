"""Keep Dagster's run history true and small. Dagster does neither for runs on one machine."""

from pathlib import Path

import dagster as dg
import psutil

RUNS_KEPT = 200
_UNDER_WAY = [dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
# A process's start time is only this exact.
_MARGIN_SECONDS = 2


def end_dead_runs(instance: dg.DagsterInstance) -> None:
    """End the runs whose process is gone, as after a power cut."""
    for run in instance.get_runs(dg.RunsFilter(statuses=_UNDER_WAY)):
        starts = instance.all_logs(run.run_id, dg.DagsterEventType.RUN_START)
        if not starts or _is_alive(starts[-1].get_dagster_event().pid, starts[-1].timestamp):
            continue
        # It may have ended by itself in the meantime.
        latest = instance.get_run_by_id(run.run_id)
        if latest and latest.status == dg.DagsterRunStatus.CANCELING:
            instance.report_run_canceled(latest)
        elif latest and not latest.is_finished:
            instance.report_run_failed(latest, "The run's process is gone.")


def delete_old_runs(instance: dg.DagsterInstance) -> None:
    """Keep the newest runs, and the newest of each job however old it is."""
    if instance.get_runs_count() <= RUNS_KEPT:
        return
    jobs: set[str] = set()
    for number, run in enumerate(instance.get_runs()):
        if number >= RUNS_KEPT and run.job_name in jobs and run.is_finished:
            instance.delete_run(run.run_id)
            # Dagster empties the run's own SQLite file, which keeps its size.
            for path in Path(instance.root_directory, "history", "runs").glob(f"{run.run_id}.db*"):
                path.unlink(missing_ok=True)
        jobs.add(run.job_name)


def _is_alive(pid: int | None, started_by: float) -> bool:
    """After a restart, another process can have the same number."""
    try:
        process = psutil.Process(pid)
        is_ours = process.create_time() <= started_by + _MARGIN_SECONDS
        return is_ours and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True
