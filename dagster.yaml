telemetry:
  enabled: false

# Steps report through Dagster's event log, so there is no stdout worth a capturing process.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

retention:
  sensor:
    purge_after_days: 7
