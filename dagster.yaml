telemetry:
  enabled: false

# Steps report through Dagster's event log, so there is no stdout worth a capturing process.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

# A run started in the UI would otherwise wait up to five seconds in the queue.
run_queue:
  dequeue_interval_seconds: 1

retention:
  sensor:
    purge_after_days: 7
