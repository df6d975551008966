"""The `samples_*.jsonl` files of lm-evaluation-harness."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from evalplatform.errors import InputError, quote, quote_list
from evalplatform.harnesses.log import Log, Wanted, episode_table, well_formed
from evalplatform.harnesses.measures import USUAL_VALUES, OutcomeValues
from evalplatform.inputs.documents import parse_json_lines, read_json
from evalplatform.inputs.sources import SourceFile

_FILE_NAME = re.compile(r"samples_(.+?)(?:_(\d{4}-\d\d-\d\dT[\d.-]+?))?\.jsonl(?:\.gz)?")
_WHAT = "an lm-eval samples file"


def _task_and_time(file: SourceFile) -> tuple[str, str | None]:
    if found := _FILE_NAME.fullmatch(file.path.name):
        return found[1], found[2]
    return "doc", None  # renamed: `doc_hash` still guards the pairing


def _model(file: SourceFile) -> str | None:
    """From the results file of the same run, if it lies beside the samples."""
    time = _task_and_time(file)[1]
    with suppress(InputError, KeyError, TypeError):
        return str(read_json(file.path.with_name(f"results_{time}.json"), file.name)["model_name"])
    return time


def _lines(file: SourceFile) -> list[dict[str, Any]]:
    lines = []
    with well_formed(file, _WHAT):
        for number, line in parse_json_lines(file.read_text(), file.name):
            if "metrics" not in line:
                cause = "it doesn't list its metrics, as lm-eval has done since 0.4.6"
                fix = 'Give its source format = "table", with task = "doc_id" and a measure.'
                raise InputError(f"{file.name}, line {number}", cause, fix)
            values = {metric: line[metric] for metric in line["metrics"]}
            own = {"line": number, "doc_id": str(line["doc_id"]), "values": values}
            lines.append(own | {"filter": line.get("filter"), "hash": line.get("doc_hash")})
    return lines


def read_lm_eval(files: Sequence[SourceFile], wanted: Wanted) -> Iterator[Log]:
    contents = [(file, _task_and_time(file)[0], _lines(file)) for file in files]
    filters: dict[str, set[str]] = {}
    for _, name, lines in contents:
        filters.setdefault(name, set()).update(line["filter"] for line in lines)
    first_seen: dict[str, tuple[str, str]] = {}
    for file, name, lines in contents:
        rows: dict[str, dict[str, Any]] = {}
        measures: dict[str, OutcomeValues] = {}
        compound: dict[str, None] = {}
        for line in lines:
            task, place = f"{name}/{line['doc_id']}", f"{file.name}, line {line['line']}"
            if line["hash"]:
                earlier_hash, earlier_place = first_seen.setdefault(task, (line["hash"], place))
                if earlier_hash != line["hash"]:
                    cause = f"document {quote(task)} has another doc_hash than in {earlier_place}"
                    raise InputError(place, cause, "Compare runs on one version of the dataset.")
            # A document has a line per filter. Those are measures of one episode, not repeats.
            row = rows.setdefault(task, {"task": task, "episode": 1, "doc_id": line["doc_id"]})
            for metric, value in line["values"].items():
                measure = f"{metric},{line['filter']}" if len(filters[name]) > 1 else metric
                if measure in row:
                    raise InputError(place, f"it repeats {quote(task)}", "Remove one of the lines.")
                if isinstance(value, list | dict):
                    compound[measure] = None
                else:
                    row[measure], measures[measure] = value, USUAL_VALUES
        if rows and not measures:
            cause = f"none of its metrics is one value per document: {quote_list(compound)}"
            raise InputError(file.name, cause, "Leave this task out.")
        notes = [f"not one value per document, so no measures: {quote_list(compound)}"]
        table = episode_table(file, list(rows.values()), notes if compound else [])
        yield Log("lm-eval", table, measures, arm_hint=_model(file))
