"""The names and tags by which Dagster knows studies and their runs."""

from functools import cache

import dagster as dg

LABEL_TAG = "evalplatform/label"
REUSE_TAG = "evalplatform/reuse"
"""On runs that only catch up with an edit. A click in the UI and `--force` recompute."""
SHOW_TAG = "evalplatform/show"
"""On runs that compute no study, but show Dagster what the warehouse already holds."""
UNREADABLE = "unreadable"
"""In place of a kind: the studies whose `study.toml` has never told theirs."""


@cache
def partitions_of(kind_name: str) -> dg.DynamicPartitionsDefinition:
    return dg.DynamicPartitionsDefinition(name=f"{kind_name}_studies")


def job_name(kind_name: str) -> str:
    return f"{kind_name}_study"


def card_key(study: str) -> dg.AssetKey:
    """Dagster's search finds assets and no partitions, so each study has an asset of its name."""
    return dg.AssetKey(["studies", study])
