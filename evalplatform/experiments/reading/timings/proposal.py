"""The plan that `evalplatform add` drafts for benchmark tools' timings."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import polars as pl

from evalplatform.errors import quote_list
from evalplatform.experiments.reading.timings.contents import SECONDS
from evalplatform.experiments.reading.timings.opening import (
    BENCHMARK,
    FILE,
    RUN,
    file_stem,
    open_timings,
)
from evalplatform.experiments.trend_plan import TIME_OUTCOME
from evalplatform.harnesses.timing_formats import timing_formats
from evalplatform.inputs.sources import SourceFile, telling_names
from evalplatform.pipeline.proposal import Choice, Match, Proposal
from evalplatform.reports.wording import count
from evalplatform.trends.proposal import RunsInPaths, are_whole_runs, runs_in_paths


def _sources(files: Sequence[SourceFile]) -> dict[str, str]:
    """Each path with its label for the column `file`. Empty where the files' own names will do."""
    given = list(dict.fromkeys(file.source.path for file in files))
    if 1 < len(given) < len(files):  # folders, each with the runs of one version
        names = [PurePosixPath(path).name for path in given]
        return dict(zip(given, names if len(set(names)) == len(names) else given, strict=True))
    names_repeat = len({file_stem(file.path) for file in files}) < len(files)
    labels = telling_names([file.path for file in files]) if names_repeat else []
    return {file.name: label for file, label in zip(files, labels, strict=False)}


def _design(rows: pl.DataFrame) -> dict[str, Any]:
    files = rows[FILE].n_unique()
    benchmarks = rows[BENCHMARK].n_unique()
    cells = rows.n_unique([FILE, BENCHMARK])
    if files == 1 or cells == benchmarks > files:
        return {"unit": [BENCHMARK, RUN], "condition": BENCHMARK, "paired": False}
    if cells == files:
        return {"unit": [FILE, RUN], "condition": FILE, "paired": False}
    return {"unit": BENCHMARK, "condition": FILE, "repetition": RUN, "paired": True}


def _outcome(rows: pl.DataFrame, paired: bool) -> dict[str, Any]:
    outcome = TIME_OUTCOME | ({"summary": "median"} if paired else {})
    in_every_file = rows[FILE].n_unique() * rows[BENCHMARK].n_unique()
    if rows[SECONDS].has_nulls():
        return outcome | {"missing": Choice('some runs failed; "exclude" leaves them out')}
    if paired and rows.n_unique([FILE, BENCHMARK]) < in_every_file:
        question = 'some benchmarks are not in every file; "exclude" skips them'
        return outcome | {"missing": Choice(question)}
    return outcome


def _rows(files: Sequence[SourceFile], formats: Sequence[str]) -> pl.DataFrame:
    return pl.concat(
        timed.runs.select(BENCHMARK, SECONDS).with_columns(
            pl.lit(timed.file.labels.get(FILE, file_stem(timed.file.path))).alias(FILE)
        )
        for timed in open_timings(files, formats).files
    )


def _ids(benchmarks: pl.Series) -> dict[str, str]:
    """Names may differ only by letter case, as size=1kB and size=1kb do."""
    return {"ids": "exact"} if benchmarks.str.to_lowercase().n_unique() < len(benchmarks) else {}


def _trend(runs: RunsInPaths, formats: Sequence[str]) -> Proposal | None:
    rows = pl.concat(
        timed.runs.select(BENCHMARK, run=pl.lit(timed.file.labels[runs.column]))
        for timed in open_timings(runs.files, formats).files
    )
    if not are_whole_runs(rows):
        return None
    names = rows[BENCHMARK].unique()
    understood = [f"format: {', '.join(dict.fromkeys(formats))}", count(len(names), "benchmark")]
    return Proposal(_ids(names) | runs.settings, [*understood, *runs.understood], Match.OWN_FORMAT)


def propose_for_timings(files: Sequence[SourceFile]) -> Proposal | None:
    """None unless every file holds timings."""
    formats = list(filter(None, timing_formats(files)))
    if len(formats) < len(files):
        return None
    for runs in runs_in_paths(files):
        if runs.are_named_alike and (trend := _trend(runs, formats)):
            return trend
    settings: dict[str, Any] = {"files": [file.name for file in files]}
    if labels := _sources(files):
        sources = [{"path": path, "labels": {FILE: label}} for path, label in labels.items()]
        settings = {"sources": sources}
        files = [
            replace(file, labels={FILE: labels.get(file.name) or labels[file.source.path]})
            for file in files
        ]
    rows = _rows(files, formats)
    names = rows[BENCHMARK].unique()
    settings |= _ids(names)
    design = _design(rows)
    conditions = rows[design["condition"]].unique(maintain_order=True).to_list()
    outcome = _outcome(rows, design["paired"])
    settings |= {"quality_gates": "advisory", "design": design, "outcomes": [outcome]}
    if len(conditions) > 1:
        baseline = Choice(
            f"the one that the others are compared with, one of {quote_list(conditions)}"
        )
        settings["contrasts"] = [{"outcome": SECONDS, "a": "*", "b": baseline, "estimand": "ratio"}]
    understood = [
        f"format: {', '.join(dict.fromkeys(formats))}",
        f"{count(rows.height, 'run')} of {count(len(names), 'benchmark')}",
        f"compared: {quote_list(conditions)}",
    ]
    if design["paired"]:
        understood.append("a gate judges each benchmark by itself")
    else:
        understood.append("each run is a unit, so a machine that drifted would look like an effect")
    return Proposal(settings, understood, Match.OWN_FORMAT)
