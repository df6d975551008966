"""Opening each file with its format's reader, and passing over what harnesses write beside."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path, PurePosixPath

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote, quote_list, suggest
from evalplatform.harnesses import swe_bench
from evalplatform.harnesses.formats import CONTRACT, TABLE, TOTALS, detect_format
from evalplatform.harnesses.log import Log, Wanted
from evalplatform.inputs.headers import fold
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import open_table

__all__ = ["CONTRACT", "READERS", "TABLE", "detect_format", "format_of", "open_logs"]

Reader = Callable[[Sequence[SourceFile], Wanted], Iterable[Log]]
_TABLE_NAMES = ("csv", "tsv", "xlsx", "parquet", "json", "jsonl")
_LEADERBOARD = "swe-bench-leaderboard"
WRITE_FOLDERS = ("terminal-bench", "harbor", "helm", _LEADERBOARD)
"""Formats whose folders also hold settings, transcripts and the agents' own files."""
_INSPECT_SIDE_FILES = ("eval-set.json", "listing.json", "logs.json")
_CONSOLE_CAPTURES = (".txt", ".log")
"""Surefire writes these beside each JUnit report."""
_USERS_TABLES = (".csv", ".tsv", ".xlsx", ".parquet")


def _reader(module: str, function: str, *, reads_one: bool = False) -> Reader:
    """Its module is imported when it is needed: together they would slow `compare` by a tenth."""

    def read(files: Sequence[SourceFile], wanted: Wanted) -> Iterable[Log]:
        reader = getattr(import_module(f"{__package__}.{module}"), function)
        logs: Iterable[Log] = map(reader, files) if reads_one else reader(files, wanted)
        return logs

    return read


READERS: dict[str, Reader] = {
    "inspect": _reader("inspect_ai", "read_inspect"),
    "lm-eval": _reader("lm_eval", "read_lm_eval"),
    "agentdojo": _reader("agentdojo", "read_agentdojo"),
    "libero": _reader("libero", "read_libero", reads_one=True),
    "lerobot": _reader("lerobot", "read_lerobot", reads_one=True),
    "swe-bench": _reader("swe_bench", "read_swe_bench", reads_one=True),
    "verdicts": _reader("swe_bench", "read_verdicts", reads_one=True),
    "terminal-bench": _reader("terminal_bench", "read_terminal_bench"),
    "harbor": _reader("harbor", "read_harbor"),
    "helm": _reader("helm", "read_helm"),
    "openai-evals": _reader("openai_evals", "read_openai_evals"),
    "promptfoo": _reader("promptfoo", "read_promptfoo"),
    "junit": _reader("junit", "read_junit"),
    _LEADERBOARD: _reader("swe_bench", "read_swe_bench_leaderboard"),
}


def format_of(file: SourceFile) -> str:
    named = fold(file.source.format).replace("_", "-")
    if named == "auto":
        return detect_format(file)
    if named in (TABLE, *_TABLE_NAMES):
        return TABLE
    if named not in (CONTRACT, *READERS):
        cause = f"there is no format {quote(file.source.format)}"
        fix = suggest(named, ["auto", TABLE, CONTRACT, *READERS])
        raise InputError(Setting("sources.format"), cause, fix)
    return TOTALS if named == "lm-eval" and detect_format(file) == TOTALS else named


def _run_folder(path: Path, name: str) -> Path:
    is_nested = name == _LEADERBOARD and path.parent.name == "results"
    return path.parent.parent if is_nested else path.parent


def _sort_files(files: Sequence[SourceFile]) -> dict[str, list[SourceFile]]:
    """By format. What a harness writes beside or below its results goes with the totals."""
    folders: dict[Path, str] = {}
    formats: dict[int, str] = {}
    mains = ("results.json", "result.json", "per_instance_stats.json")
    # The main files first, and the outermost first, so that the rest need not be opened.
    order = sorted(
        enumerate(files), key=lambda f: (f[1].path.name not in mains, len(f[1].path.parts))
    )
    for index, file in order:
        owner = next((folder for folder in file.path.parents if folder in folders), None)
        is_named = PurePosixPath(file.source.path).name == file.path.name
        if owner is None or (file.path.suffix in _USERS_TABLES and owner == file.path.parent):
            name = format_of(file)
        elif (
            folders[owner] == "harbor"
            and file.path.match("result.json")
            and file.path.parent.parent == owner
        ):
            name = "harbor"
        elif is_named or (owner == file.path.parent and file.path.suffix in (".json", ".eval")):
            name = format_of(file)
            name = TOTALS if name == TABLE and not is_named else name
        else:
            name = TOTALS
        if name in WRITE_FOLDERS and file.path.name in mains:
            folders.setdefault(_run_folder(file.path, name), name)
        formats[index] = name
    by_format: dict[str, list[SourceFile]] = {}
    has_inspect = "inspect" in formats.values()
    detailed = [(f.path.parent, f.labels) for f in files if f.path.name == swe_bench.DETAILS]
    junit_folders = {files[index].path.parent for index in formats if formats[index] == "junit"}
    for index, file in enumerate(files):
        is_inspects = has_inspect and file.path.name in _INSPECT_SIDE_FILES
        is_capture = file.path.parent in junit_folders and file.path.suffix in _CONSOLE_CAPTURES
        is_side_file = (formats[index] == TABLE and (is_inspects or is_capture)) or (
            formats[index] == _LEADERBOARD
            and (_run_folder(file.path, _LEADERBOARD), file.labels) in detailed
        )
        by_format.setdefault(TOTALS if is_side_file else formats[index], []).append(file)
    return by_format


def _with_known_tasks(wanted: Wanted, logs: Sequence[Log]) -> Wanted:
    ids = set(wanted.task_ids)
    for log in logs:
        if header := log.table.find("task", "instance_id", "task_id", setting="columns.task"):
            ids.update(log.table.read(text={"task": header})["task"].drop_nulls().str.strip_chars())
    return replace(wanted, task_ids=frozenset(ids))


def open_logs(
    files: Sequence[SourceFile], expected: Collection[str], wanted: Wanted
) -> tuple[list[Log], list[str]]:
    """Each format's files, read together, and notes on files that hold no episodes."""
    by_format = _sort_files(files)
    skipped = [file.name for file in by_format.pop(TOTALS, [])]
    if not by_format:
        cause = "it has only a harness's totals, not its episodes"
        fix = (
            "Give the files of episodes too. For lm-eval, --log_samples writes samples_*.jsonl; "
            "without them, `evalplatform compare` takes two results files, and a [trend] many."
        )
        raise InputError(skipped[0], cause, fix)
    if CONTRACT in by_format:
        cause = "a contract file is a whole rates study, so it can't be combined with other files"
        raise InputError(by_format[CONTRACT][0].name, cause, "Give it a study of its own.")
    logs = [Log(TABLE, open_table(file, expected)) for file in by_format.pop(TABLE, [])]
    without_failures = by_format.pop(_LEADERBOARD, [])
    logs += [log for name, same in by_format.items() for log in READERS[name](same, wanted)]
    if without_failures:
        logs += READERS[_LEADERBOARD](without_failures, _with_known_tasks(wanted, logs))
    if not skipped:
        return logs, []
    return logs, [
        f"Not read as episodes, as a harness writes them beside its own: {quote_list(skipped)}."
    ]
