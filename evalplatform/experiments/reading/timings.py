"""The JSON of hyperfine (`--export-json`) and of pytest-benchmark (`--benchmark-json`)."""

import re
from collections import Counter
from collections.abc import Iterator

from evalplatform.experiments.tables import Row
from evalplatform.harnesses.log import episode_table, well_formed
from evalplatform.inputs.documents import parse_json
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import TableFile

HYPERFINE = "hyperfine"
PYTEST_BENCHMARK = "pytest-benchmark"
_KEYS = (
    (HYPERFINE, {"results", "command", "mean"}),
    (PYTEST_BENCHMARK, {"machine_info"}),
    (PYTEST_BENCHMARK, {"benchmarks", "fullname"}),  # with sorted keys, the machine comes last
)


def timing_format(file: SourceFile) -> str | None:
    if file.source.format != "auto":
        return file.source.format if file.source.format in dict(_KEYS) else None
    head = file.head_text()
    start = re.match(r'\s*\{\s*"(results|machine_info|commit_info|benchmarks)"', head)
    keys = set(re.findall(r'"(\w+)"\s*:', head))
    return next((name for name, needed in _KEYS if start and needed <= keys), None)


def _hyperfine(document: Row, notes: list[str]) -> Iterator[Row]:
    seen: Counter[str] = Counter()
    for result in document["results"]:
        name = result["command"]
        times = result["times"]
        codes = result.get("exit_codes") or [0] * len(times)
        memory = result.get("memory_usage_byte") or [None] * len(times)
        own = {f"parameter_{key}": value for key, value in result.get("parameters", {}).items()}
        for seconds, code, peak in zip(times, codes, memory, strict=True):
            seen[name] += 1
            row = {"benchmark": name, "run": seen[name], "exit_code": code, **own}
            # A command that fails is often quick, and its time would flatter it.
            yield row | (
                {"seconds": seconds, "memory_bytes": peak} if code == 0 else {"seconds": None}
            )
        if failed := sum(code != 0 for code in codes):
            notes.append(f"runs of {name} that failed have no time ({failed:,})")


def _pytest_benchmark(document: Row, notes: list[str]) -> Iterator[Row]:
    for benchmark in document["benchmarks"]:
        stats = benchmark["stats"]
        if "data" not in stats:
            notes.append("it holds no single rounds, so a benchmark's median is its one run")
        own = {f"parameter_{key}": str(v) for key, v in (benchmark.get("params") or {}).items()}
        for run, seconds in enumerate(stats.get("data", [stats["median"]]), start=1):
            row = {"benchmark": benchmark["fullname"], "run": run, "seconds": seconds}
            yield row | {"group": benchmark.get("group"), **own}


def read_timings(file: SourceFile, name: str) -> TableFile:
    """A row per timed run: `file`, `benchmark`, `run`, `seconds`, and each parameter."""
    document = parse_json(file.read_text(), file.name)
    notes = list[str]()
    with well_formed(file, f"{name}'s JSON"):
        rows = list((_hyperfine if name == HYPERFINE else _pytest_benchmark)(document, notes))
    stem = file.path.name.partition(".json")[0]
    return episode_table(file, [{"file": stem, **row} for row in rows], list(dict.fromkeys(notes)))
