"""Two sets of timings against each other, from their files alone, for `evalplatform compare`.

It writes the plan that a study would have, and runs those of its steps that judge each benchmark.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import polars as pl

from evalplatform.advice import AsFlags
from evalplatform.claims.gates import Ruling
from evalplatform.errors import InputError, quote, quote_list
from evalplatform.experiments import tables
from evalplatform.experiments.analysis import benchmark_gates
from evalplatform.experiments.analysis.benchmarks import Suite, read_suites
from evalplatform.experiments.analysis.gaps import gap_findings, incomplete_first, missing_runs
from evalplatform.experiments.analysis.gates import USER_GATES
from evalplatform.experiments.plan_sections import Gate
from evalplatform.experiments.reading.timings.contents import SECONDS
from evalplatform.experiments.reading.timings.opening import (
    BENCHMARK,
    FILE,
    RUN,
    TimedFile,
    open_timings,
)
from evalplatform.experiments.report import benchmark_text
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.experiments.steps import STEPS
from evalplatform.harnesses.timing_formats import (
    HYPERFINE,
    TIMING_FORMATS_IN_WORDS,
    timing_formats,
)
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.validation import validate
from evalplatform.pipeline.runner import errors_worded, run_in_memory
from evalplatform.reports.verdicts import GateResult, Verdict
from evalplatform.stats.units import Gaps

OLD = "old"
NEW = "new"
_FLAGS = AsFlags({"max_unresolved": "--max-unresolved", "level": "--level"})
_SOURCE = "source"
_MOST_TABLE_ROWS = 40
_UNLISTED_SUFFIXES = ("", ".out", ".bench")
"""Go's output often has one of these, and a folder doesn't stand for such files."""


@dataclass(frozen=True, kw_only=True)
class Request:
    old: Path
    new: Path
    max_slower: float | None = None
    max_unresolved: float | None = None
    level: float = 0.95


def _refuse_other_files(files: Sequence[SourceFile], formats: Sequence[str | None]) -> None:
    if not any(formats):
        cause = f"it is for timings, and {quote(files[0].name)} holds none"
        fix = f"Timings are {TIMING_FORMATS_IN_WORDS}. For logs and tables, use --max-worse."
        raise InputError("--max-slower", cause, fix)
    if others := [file.name for file, name in zip(files, formats, strict=True) if not name]:
        place = others[0] + (f" and {len(others) - 1:,} more" if len(others) > 1 else "")
        cause = "it holds no timings, though other files of this comparison do"
        raise InputError(place, cause, f"Give only timings: {TIMING_FORMATS_IN_WORDS}.")


def _refuse_unlisted_timings(folder: Path) -> None:
    unlisted = [
        SourceFile.at(path)
        for path in sorted(folder.rglob("*"))
        if path.suffix in _UNLISTED_SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and path.is_file()
    ]
    for file, name in zip(unlisted, timing_formats(unlisted), strict=True):
        if name:
            cause = "it holds timings, but in a folder a file with such a name isn't read"
            raise InputError(file.name, cause, "Give its name the ending .txt or .json.")


def _refuse_zero_times(timed: TimedFile) -> None:
    zeros = timed.runs.filter(pl.col(SECONDS) == 0)
    if zeros.height:
        cause = f"a run of {quote(zeros[BENCHMARK][0])} took no time, so it has no ratio"
        fix = "Time more work. In hyperfine, -N stops it from subtracting the shell's start."
        raise InputError(timed.file.name, cause, fix)


def _names(runs: pl.DataFrame, side: str) -> list[str]:
    return runs.filter(pl.col(FILE) == side)[BENCHMARK].unique(maintain_order=True).to_list()


def _paired(runs: pl.DataFrame, formats: Sequence[str]) -> tuple[pl.DataFrame, list[str]]:
    """Without the benchmarks that were added, and with a note on how they were paired."""
    old = _names(runs, OLD)
    new = _names(runs, NEW)
    if set(formats) == {HYPERFINE} and len(old) == len(new) == 1 and old != new:
        note = f"Each side times one command, so {quote(new[0])} is compared with {quote(old[0])}."
        return runs.with_columns(pl.lit(new[0]).alias(BENCHMARK)), [note]
    if set(old).isdisjoint(new):
        cause = f"no benchmark is on both sides: {quote_list(old, 4)} against {quote_list(new, 4)}"
        fix = "Name them alike on both. In hyperfine, -n does that."
        if runs[SECONDS].has_nulls():
            fix = "Some runs failed: mend those first, and run the benchmarks again."
        raise InputError("compare", cause, fix)
    # One that crashed stays, as the crash may have cut off others.
    is_added = (~pl.col(BENCHMARK).is_in(old)) & pl.col(SECONDS).is_not_null().all().over(BENCHMARK)
    added = _names(runs.filter(is_added), NEW)
    notes = [f"Not compared, as only new has them: {quote_list(added)}."] if added else []
    return runs.filter(~is_added), notes


def _settings(request: Request) -> ExperimentSettings:
    outcome = {"name": SECONDS, "type": "continuous", "better": "lower", "missing": "exclude"}
    document = {
        "kind": "experiments",
        "level": request.level,
        "ids": "exact",
        "design": {"unit": BENCHMARK, "condition": FILE, "repetition": RUN, "paired": True},
        "outcomes": [outcome],
        "contrasts": [{"outcome": SECONDS, "a": NEW, "b": OLD, "estimand": "ratio"}],
    }
    return validate(ExperimentSettings, document, "compare")


def _gate(request: Request) -> Gate | None:
    allowed = request.max_unresolved
    if (slower := request.max_slower) is not None:
        name = f"each benchmark is at most {100 * slower:g}% slower"
        # As a study would write it: in floats, 1 + 0.14 is not 1.14.
        return Gate(name=name, max_high=float(1 + Decimal(repr(slower))), max_unresolved=allowed)
    if allowed is not None:
        return Gate(name=f"at most {100 * allowed:g}% is unresolved", max_unresolved=allowed)
    return None


def _judged(gate: Gate, suite: Suite, gaps: Gaps) -> GateResult:
    findings = benchmark_gates.on_limits(gate, suite)
    are_harmless = benchmark_gates.are_gaps_harmless(gate, suite)
    findings += gap_findings(gate, suite.outcome, gaps, _FLAGS, are_harmless=are_harmless)
    check = Ruling.of(incomplete_first(findings)).as_check(USER_GATES, gate.name)
    return GateResult(check.name, check.passed, check.message)


def _compare(request: Request, files: Sequence[SourceFile], formats: Sequence[str]) -> Verdict:
    opened = open_timings(files, formats)
    for timed in opened.files:
        _refuse_zero_times(timed)
    every_run = pl.concat(
        timed.runs.select(
            pl.lit(timed.file.labels[FILE]).alias(FILE),
            pl.lit(timed.file.name).alias(_SOURCE),
            *(BENCHMARK, RUN, SECONDS),
        )
        for timed in opened.files
    )
    runs, on_pairing = _paired(every_run, formats)
    settings = _settings(request)
    by_file = runs.partition_by(_SOURCE, as_dict=True, include_key=False)
    given = {str(name): rows for (name,), rows in by_file.items()}
    computed = run_in_memory(
        STEPS, settings, (tables.BENCHMARKS, tables.LEDGER), _FLAGS, given=given
    )
    facts = {**computed.facts, "how_to_repeat": opened.how_to_repeat}
    (suite,) = read_suites(computed.tables[tables.BENCHMARKS], facts, settings).values()
    gaps = missing_runs(computed.tables[tables.LEDGER], suite.planned, settings.design)
    gate = _gate(request)
    lines = [benchmark_text.benchmark_sentence(suite), benchmark_text.mean_sentence(suite)]
    if request.max_slower is None:  # else the gate says it
        lines.append(benchmark_text.single_runs_sentence(suite))
    on_files = [f"{timed.file.name}: {note}." for timed in opened.files for note in timed.notes]
    return Verdict(
        f"{request.new} (new) against {request.old} (old)",
        "\n".join(filter(None, lines)),
        [_judged(gate, suite, gaps)] if gate else [],
        notes=list(dict.fromkeys([*on_pairing, *opened.notes, *on_files])),
        table=benchmark_text.benchmark_rows(suite, _MOST_TABLE_ROWS)
        + benchmark_text.mean_rows(suite),
    )


def compare(
    request: Request, files: Sequence[SourceFile], formats: Sequence[str | None]
) -> Verdict:
    """Each file has its side as the label `file`, and its format from `timing_formats`."""
    _refuse_other_files(files, formats)
    for path in filter(Path.is_dir, (request.old, request.new)):
        _refuse_unlisted_timings(path)
    with errors_worded(_FLAGS):
        return _compare(request, files, list(filter(None, formats)))
