# For `dagster dev` in this folder: it shares its history with the evalplatform commands.
storage:
  sqlite:
    base_dir: .dagster
telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  runs:
    max_concurrent_runs: 2
