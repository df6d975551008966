"""A team's own assets that follow a kind's tables, and so run in its job after publishing."""

from collections.abc import Set
from typing import Any

import dagster as dg

from evalplatform.assets.naming import partitions_of
from evalplatform.resources.io_manager import KIND_METADATA


class KindAndDownstream(dg.AssetSelection):
    """A job has one set of partitions, so assets with others are left to their own automation."""

    def __init__(self, kind_name: str) -> None:
        self.kind_name = kind_name

    def resolve_inner(self, asset_graph: Any, allow_missing: bool) -> Set[dg.AssetKey]:
        publish = dg.AssetKey(f"{self.kind_name}_publish")
        chosen = set(asset_graph.get(publish).assets_def.keys)
        fitting = (None, partitions_of(self.kind_name))
        unvisited = list(chosen)
        while unvisited:
            for child in asset_graph.get_children(asset_graph.get(unvisited.pop())):
                is_new = child.key not in chosen
                if is_new and child.is_materializable and child.partitions_def in fitting:
                    chosen.add(child.key)
                    unvisited.append(child.key)
        return chosen


def downstream_in(job: dg.JobDefinition) -> dict[dg.AssetKey, str]:
    """Each with a text that changes with its name or its code version."""
    nodes = map(job.asset_layer.get, job.asset_layer.selected_asset_keys)
    return {
        node.key: f"{node.key.to_user_string()}@{node.code_version}"
        for node in nodes
        if KIND_METADATA not in node.metadata
    }


def have_all_run(
    instance: dg.DagsterInstance, job: dg.JobDefinition, kind: str, study: str
) -> bool:
    """Whether each downstream asset was materialised since the study's results last were."""

    def last_made(key: dg.AssetKey) -> int:
        partitions = [study] if job.asset_layer.get(key).partitions_def else None
        wanted = dg.AssetRecordsFilter(key, asset_partitions=partitions)
        records = instance.fetch_materializations(wanted, limit=1).records
        return records[0].storage_id if records else -1

    published = last_made(dg.AssetKey(f"{kind}_publish"))
    return all(last_made(key) > published for key in downstream_in(job))
