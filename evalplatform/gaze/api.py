"""The readers and the analysis as functions that return frames."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from evalplatform.errors import InputError, quote, quote_list, suggest
from evalplatform.gaze.analysis.candidates import vary_limits
from evalplatform.gaze.analysis.flags import Readiness, apply_policies
from evalplatform.gaze.analysis.metrics import tally, trial_metrics
from evalplatform.gaze.reading.loading import combine, named_sources
from evalplatform.gaze.reading.naming import rename_trials
from evalplatform.gaze.reading.samples import read_file
from evalplatform.gaze.settings import NO_POLICY, TICKS_PER_SECOND, GazeSettings, Policy
from evalplatform.inputs.sources import no_data_error, source_files
from evalplatform.inputs.studies import match_files
from evalplatform.inputs.validation import validate

_NUMBERS = ("timestamp", "x", "y")


def read_samples(*paths: str | Path, **settings: Any) -> pl.DataFrame:
    """The table `gaze_samples`, from files, folders or globs of any known format.

    `settings` are those of `study.toml`, as in `valid_eyes="all"` or `columns={"x": "gx"}`.
    """
    here, patterns = Path(), [Path(path).as_posix() for path in paths]
    for pattern in patterns:
        if not match_files(here, pattern):
            raise InputError(pattern, "no file matches it", "Check the path.")
    valid = validate(GazeSettings, {"kind": "gaze", "files": patterns, **settings}, "settings")
    if not (files := source_files(here, valid)):
        raise no_data_error(here)
    results = [read_file(*source, valid) for source in named_sources(files)]
    renames = combine([summary for _, summary in results], valid).renames
    return pl.concat(
        rename_trials(rows.lazy(), renames[index]).collect() if index in renames else rows
        for index, (rows, _) in enumerate(results)
    )


def _metrics(samples: pl.DataFrame) -> pl.DataFrame:
    for name in ("participant", "trial", *_NUMBERS):
        if name not in samples:
            cause = f"it has no column {quote(name)}; its columns are {quote_list(samples.columns)}"
            raise InputError("samples", cause, "Rename the right one.")
        kind = samples.schema[name]
        if name in _NUMBERS and not (kind.is_numeric() or kind == pl.Null):
            raise InputError("samples", f"{name} is of the type {kind}", "Cast it to numbers.")
    if samples.is_empty():
        raise InputError("samples", "it has no rows", "Pass a row per sample.")
    is_whole = samples.schema["timestamp"].is_integer()
    defaults = {
        "session": pl.lit(None, pl.String),
        "time_unit": pl.lit(None, pl.String),
        "timestamp_int": (pl.col("timestamp") if is_whole else pl.lit(None)).cast(pl.Int64),
    }
    added = {name: value for name, value in defaults.items() if name not in samples}
    added |= {n: pl.col(n).cast(pl.Float64) for n in _NUMBERS if samples.schema[n] != pl.Float64}
    tallies = tally(samples.with_columns(**added) if added else samples)
    for unit in set(tallies["time_unit"].unique()) - {None, *TICKS_PER_SECOND}:
        cause = f"there is no time unit {quote(unit)}"
        raise InputError("samples", cause, suggest(str(unit), TICKS_PER_SECOND))
    return trial_metrics(tallies)


def _policies(rules: Mapping[str, Any]) -> dict[str, Policy]:
    policy = validate(Policy, dict(rules), "policy")
    return {"main" if policy.limits else NO_POLICY: policy}


def readiness(samples: pl.DataFrame, **rules: float) -> Readiness:
    """The flags under one policy, given as in `min_rows_per_trial=100`.

    `samples` has `participant`, `trial`, `timestamp`, `x` and `y`, and may have `session`,
    `timestamp_int` and `time_unit`.
    """
    return apply_policies(_metrics(samples), _policies(rules))


def sensitivity(samples: pl.DataFrame, **rules: float) -> pl.DataFrame:
    """The table `gaze_sensitivity`, from samples and a policy as for `readiness`."""
    return vary_limits(_metrics(samples), _policies(rules))
