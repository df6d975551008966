"""The warehouse, provenance and compute. None of it needs Dagster."""
