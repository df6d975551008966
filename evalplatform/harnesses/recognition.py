"""Telling a file's format from its content, and opening it with that format's reader."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence

from evalplatform.errors import InputError, quote, quote_list, suggest
from evalplatform.harnesses import inspect_ai
from evalplatform.harnesses.agentdojo import read_agentdojo
from evalplatform.harnesses.lerobot import read_lerobot
from evalplatform.harnesses.libero import read_libero
from evalplatform.harnesses.lm_eval import read_lm_eval
from evalplatform.harnesses.log import Log, Wanted
from evalplatform.harnesses.swe_bench import read_swe_bench
from evalplatform.inputs.archives import ZipArchive, is_tar
from evalplatform.inputs.headers import fold
from evalplatform.inputs.records import is_json_lines
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import open_table

Reader = Callable[[Sequence[SourceFile], Wanted], Iterable[Log]]
TABLE = "table"
CONTRACT = "contract"
"""The grouped-rates contract's input. It is a whole rates study, so that kind reads it."""
_SUMMARY = "lm-eval results"
_TABLE_NAMES = ("csv", "tsv", "xlsx", "parquet", "json", "jsonl")
_JSON_KEYS = (
    ("lm-eval", {"doc_id", "filtered_resps"}),
    (CONTRACT, {"schemaVersion"}),
    (CONTRACT, {"taskId", "episodeId"}),
    ("inspect", {"eval", "version", "dataset", "model"}),
    ("agentdojo", {"suite_name", "pipeline_name", "user_task_id"}),
    ("swe-bench", {"resolved_ids"}),
    ("swe-bench", {"total_instances", "resolved_instances"}),
    ("lerobot", {"per_task"}),
    ("lerobot", {"per_episode"}),
    (_SUMMARY, {"results", "configs"}),
)


def _each(read: Callable[[SourceFile], Log]) -> Reader:
    return lambda files, _: map(read, files)


READERS: dict[str, Reader] = {
    "inspect": inspect_ai.read_inspect,
    "lm-eval": read_lm_eval,
    "agentdojo": read_agentdojo,
    "libero": _each(read_libero),
    "lerobot": _each(read_lerobot),
    "swe-bench": _each(read_swe_bench),
}


def detect_format(file: SourceFile) -> str:
    head = file.head_text()
    if head.startswith("PK\x03\x04"):
        if file.path.suffix == ".eval":
            return "inspect"
        names = ZipArchive(file.path, file.name).names
        return "inspect" if any(name in names for name in inspect_ai.HEADERS) else TABLE
    if is_tar(file.path, file.name):
        return "agentdojo"
    if head.lstrip().startswith("{"):
        keys = set(re.findall(r'"(\w+)"\s*:', head))
        formats = [name for name, needed in _JSON_KEYS if needed <= keys]
        # Only lm-eval writes an object per line; else that is a table, whatever its keys.
        if "lm-eval" in formats and _SUMMARY not in formats:
            return "lm-eval"
        return formats[0] if formats and not is_json_lines(head) else TABLE
    if file.path.suffix in (".log", ".txt", ".out"):
        head = file.head_text(2**24)  # loading a model can print megabytes
    return "libero" if re.search(r"Starting episode \d+\.\.\.", head) else TABLE


def format_of(file: SourceFile) -> str:
    named = fold(file.source.format).replace("_", "-")
    if named == "auto":
        return detect_format(file)
    if named in (TABLE, *_TABLE_NAMES):
        return TABLE
    if named not in (CONTRACT, *READERS):
        cause = f"there is no format {quote(file.source.format)}"
        fix = suggest(named, ["auto", TABLE, CONTRACT, *READERS])
        raise InputError("study.toml, key sources.format", cause, fix)
    return _SUMMARY if named == "lm-eval" and detect_format(file) == _SUMMARY else named


def open_logs(
    files: Sequence[SourceFile], expected: Collection[str], wanted: Wanted
) -> tuple[list[Log], list[str]]:
    """Each format's files, read together, and notes on files that hold no episodes."""
    by_format: dict[str, list[SourceFile]] = {}
    for file in files:
        by_format.setdefault(format_of(file), []).append(file)
    summaries = [file.name for file in by_format.pop(_SUMMARY, [])]
    if not by_format:
        cause = "it has only lm-eval's totals, not its episodes"
        raise InputError(summaries[0], cause, "Use the samples_*.jsonl that --log_samples writes.")
    if CONTRACT in by_format:
        cause = "a contract file is a whole rates study, so it can't be combined with other files"
        raise InputError(by_format[CONTRACT][0].name, cause, "Give it a study of its own.")
    logs = [Log(TABLE, open_table(file, expected)) for file in by_format.pop(TABLE, [])]
    logs += [log for name, same in by_format.items() for log in READERS[name](same, wanted)]
    notes = [f"Not read, as they hold lm-eval's totals and no episodes: {quote_list(summaries)}."]
    return logs, notes * bool(summaries)
