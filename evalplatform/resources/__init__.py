"""Dagster's resources, and the workspace's Dagster instance."""
