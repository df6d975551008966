"""The run report of the SWE-bench harness."""

from evalplatform.harnesses.log import Log, episode_table, well_formed
from evalplatform.harnesses.measures import USUAL_VALUES
from evalplatform.inputs.documents import parse_json
from evalplatform.inputs.sources import SourceFile

# SWE-bench's "unresolved" is an issue that the patch didn't fix: a failure.
_OUTCOMES = {
    "resolved": "success",
    "unresolved": "failure",
    "empty_patch": "failure",
    "error": "unresolved",
    "incomplete": "unresolved",
}


def read_swe_bench(file: SourceFile) -> Log:
    report = parse_json(file.read_text(), file.name)
    with well_formed(file, "a SWE-bench report"):
        lists = {status: report.get(f"{status}_ids") or [] for status in _OUTCOMES}
        lists["resolved"] = report["resolved_ids"]
        rows = [
            {"task": instance, "episode": 1, "resolved": _OUTCOMES[status], "status": status}
            for status, instances in lists.items()
            for instance in instances
        ]
        notes = []
        if (unlisted := report.get("total_instances", 0) - len(rows)) > 0:
            notes.append(f"{unlisted:,} of its total_instances are in no list, so they can't count")
        if blamed := len(set(report.get("infra_failure_ids", ())) & set(lists["unresolved"])):
            notes.append(
                f"{blamed:,} failures, which it blames on infrastructure, count as failures"
            )
    return Log("swe-bench", episode_table(file, rows, notes), {"resolved": USUAL_VALUES})
