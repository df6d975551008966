"""Inspect's logs: `.eval` archives and `.json` files."""

from collections.abc import Iterator, Sequence
from typing import Any

from evalplatform.errors import InputError, quote
from evalplatform.harnesses.log import Log, Wanted, episode_table, well_formed
from evalplatform.harnesses.measures import USUAL_VALUES, OutcomeValues
from evalplatform.inputs.archives import ZipArchive
from evalplatform.inputs.documents import parse_json
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.text import decode, read_head
from evalplatform.reports.wording import count

Json = dict[str, Any]
HEADERS = ("header.json", "_journal/start.json")
_SCORES = OutcomeValues(
    failure=["I", "N", *USUAL_VALUES.failure], success=["C", *USUAL_VALUES.success]
)


def _read_archive(file: SourceFile, needs_metadata: bool) -> Json:
    archive = ZipArchive(file.path, file.name)

    def member(name: str) -> Any:
        place = f"{file.name}, {name}"
        return parse_json(decode(archive.read(name), place), place)

    header = next((name for name in HEADERS if name in archive.names), None)
    if header is None:
        raise InputError(file.name, "this archive is not an Inspect log", "Check its format.")
    samples = member("summaries.json") if "summaries.json" in archive.names else None
    # An unfinished log has no summaries, and those of older ones lack the metadata.
    if samples is None or (needs_metadata and any("metadata" not in s for s in samples)):
        wanted = ("id", "epoch", "scores", "metadata", "error", "invalidation")
        whole = map(member, (name for name in archive.names if name.startswith("samples/")))
        samples = [{key: sample.get(key) for key in wanted} for sample in whole]
    # A sample that was retried is listed again, and its last entry stands.
    last = {(repr(sample["id"]), sample["epoch"]): sample for sample in samples}
    return {**member(header), "samples": list(last.values())}


def _read(file: SourceFile, needs_metadata: bool) -> Json:
    with well_formed(file, "an Inspect log"):
        is_archive = read_head(file.path, file.name, 2) == b"PK"
        log = (
            _read_archive(file, needs_metadata)
            if is_archive
            else parse_json(file.read_text(), file.name)
        )
        samples, status = log.get("samples") or [], log.get("status", "started")
        if not samples:
            cause = f"the log has no samples (its status is {quote(status)})"
            raise InputError(file.name, cause, "Run the evaluation again, with samples logged.")
        if not any(sample.get("scores") or sample.get("error") for sample in samples):
            cause = f"the log has {count(len(samples), 'sample')} but no score"
            raise InputError(file.name, cause, "Score it first, with `inspect score`.")
        if status != "success":
            done = {(repr(sample["id"]), sample["epoch"]) for sample in samples}
            epochs = range(1, (log["eval"]["config"].get("epochs") or 1) + 1)
            samples += [
                {"id": planned, "epoch": epoch, "error": "not run"}
                for planned in log["eval"]["dataset"].get("sample_ids") or ()
                for epoch in epochs
                if (repr(planned), epoch) not in done
            ]
        samples.sort(key=lambda sample: (repr(sample["id"]), sample["epoch"]))
        return {
            "task": log["eval"]["task"],
            "model": log["eval"]["model"],
            "samples": [sample | {"values": dict(_scores(sample))} for sample in samples],
            "status": status,
        }


def _scores(sample: Json) -> Iterator[tuple[str, Any]]:
    for scorer, score in (sample.get("scores") or {}).items():
        if isinstance(value := score["value"], dict):
            yield from ((f"{scorer}.{key}", part) for key, part in value.items())
        else:
            yield scorer, value


def _row(sample: Json, log: Json, name: str, wanted: Wanted) -> Json:
    epoch = sample["epoch"]
    return {
        "task": name,
        "arm": log["model"],
        # Where metadata names the task, several samples share it.
        "episode": f"{name}/{epoch}" if wanted.names_task else epoch,
        "error": bool(sample.get("error") or sample.get("invalidation")),
        "id": name,
        "epoch": epoch,
        "model": log["model"],
        "eval_task": log["task"],
    }


def _named_metadata(sample: Json, named: frozenset[str]) -> Json:
    return {
        column: value
        for key, value in (sample.get("metadata") or {}).items()
        for column in (key, f"metadata.{key}")
        if column in named
    }


def read_inspect(files: Sequence[SourceFile], wanted: Wanted) -> Iterator[Log]:
    named = wanted.columns
    logs = [_read(file, bool(named)) for file in files]
    samples = [sample for log in logs for sample in log["samples"]]
    numbers = {str(sample["id"]) for sample in samples if isinstance(sample["id"], int)}
    every_score = [name for sample in samples for name in sample["values"]]
    if not every_score:
        cause = "every sample ended in an error, so the log has no score"
        raise InputError(files[0].name, cause, "Mend the error, and run the evaluation again.")
    for file, log in zip(files, logs, strict=True):
        # A log whose every sample errored is unresolved in the other logs' measures.
        scores = [name for sample in log["samples"] for name in sample["values"]] or every_score
        metadata = [_named_metadata(sample, named) for sample in log["samples"]]
        # A key that only some samples have is empty in the rest, not the built-in of that name.
        empty = dict.fromkeys([*scores, *(key for keys in metadata for key in keys)])
        rows = []
        for sample, keys in zip(log["samples"], metadata, strict=True):
            # To Inspect, the ids 1 and "1" are different samples.
            name = f'"{sample["id"]}"' if sample["id"] in numbers else str(sample["id"])
            rows.append(_row(sample, log, name, wanted) | empty | sample["values"] | keys)
        notes = []
        if log["status"] != "success":
            notes.append(f"its status is {quote(log['status'])}; samples not run are unresolved")
        if not wanted.names_task and any(other["task"] != log["task"] for other in logs):
            notes.append('ids carry their Inspect task; to pair by id alone, set task = "id"')
            rows = [row | {"task": f"{log['task']}/{row['id']}"} for row in rows]
        yield Log("inspect", episode_table(file, rows, notes), dict.fromkeys(scores, _SCORES))
