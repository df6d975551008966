"""The Dagster side: assets, jobs, the sensor and the schedule. Thin, over `resources`."""
