"""One partition per study, in the job of its kind."""

from collections.abc import Iterable, Mapping

import dagster as dg

from evalplatform.assets.naming import UNREADABLE, card_key, partitions_of
from evalplatform.engine.study import kind_of
from evalplatform.pipeline.kinds import is_loadable
from evalplatform.warehouse.store import StudyStore
from evalplatform.workspace import Workspace


def job_kind(workspace: Workspace, study: str) -> str:
    """A study whose settings are broken for now stays with the kind of its results."""
    kind = kind_of(workspace.data / study)
    if kind is None and (manifest := StudyStore(workspace, study).ledger()["manifest"]):
        kind = manifest["kind"]
    return kind if kind and is_loadable(kind) else UNREADABLE


def sync_partitions(
    instance: dg.DagsterInstance,
    kinds: Mapping[str, str],
    present: Iterable[str],
    kind_names: Iterable[str],
) -> None:
    """Put each study of `kinds` in its own, and drop those that are no longer `present`."""
    present = set(present)
    for kind in {*kind_names, *kinds.values(), UNREADABLE}:
        name = str(partitions_of(kind).name)
        known = set(instance.get_dynamic_partitions(name))
        if new := [study for study, its in kinds.items() if its == kind and study not in known]:
            instance.add_dynamic_partitions(name, new)
        for study in known:
            if study not in present or kinds.get(study, kind) != kind:
                instance.delete_dynamic_partition(name, study)
        if gone := known - present:
            instance.wipe_assets([card_key(study) for study in gone])
