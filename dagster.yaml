telemetry:
  enabled: false

# Steps report through Dagster's event log, so there is no stdout worth a capturing process.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

# A run started in the UI would otherwise wait up to five seconds in the queue.
run_queue:
  dequeue_interval_seconds: 1

# Ends runs that never start or never finish being cancelled. `crime-weather ui` ends dead ones.
run_monitoring:
  enabled: true
  poll_interval_seconds: 30

retention:
  schedule:
    purge_after_days: 90
  sensor:
    purge_after_days: 7
