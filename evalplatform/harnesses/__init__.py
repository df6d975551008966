"""Readers for the logs of evaluation harnesses. Each gives a table with a row per episode."""
