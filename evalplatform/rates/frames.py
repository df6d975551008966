"""Running a rates study's steps on a frame of episodes, for the Python functions."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

import polars as pl

from evalplatform.advice import AsArguments
from evalplatform.errors import InputError, quote, suggest
from evalplatform.harnesses.formats import TABLE
from evalplatform.harnesses.log import Log
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import frame_table
from evalplatform.inputs.validation import validate
from evalplatform.pipeline.runner import errors_worded, run_for_python
from evalplatform.pipeline.schema import Table
from evalplatform.rates.reading.loading import Opened
from evalplatform.rates.settings import DEFAULT_MEASURE, CountedAs, RatesSettings, Reduce
from evalplatform.rates.steps import STEPS

_ARGUMENTS = AsArguments(
    {
        "arms.baseline": "baseline",
        "columns.cluster": "cluster",
        "columns.slices*": "slices",
        "coverage.replicates": "replicates",
        "leaderboard.method": "method",
        "resampling.mode": "mode",
        "resampling.replicates": "replicates",
        **{f"missing.{name}": name for name in ("errors", "absent")},
        **{f"measures.*.{name}": name for name in ("range", "better", "reduce", "k", "audit")},
        "gates.sequential": "sequential",
        "measures.outcome": "arguments",
        "measures.score": "arguments",
        **{name: name for name in ("level", "scope", "seed")},
    }
)


class Options(TypedDict, total=False):
    """A study's settings of the same names, from `[missing]`, `[columns]` and a measure."""

    errors: CountedAs
    absent: CountedAs
    cluster: str
    slices: Sequence[str]
    range: Sequence[float]
    better: Literal["higher", "lower"]
    reduce: Reduce
    k: int
    audit: str


def _chosen(options: Mapping[str, Any], *names: str) -> dict[str, Any]:
    given = {name: options[name] for name in names if options.get(name) is not None}
    return {name: list(v) if isinstance(v, tuple) else v for name, v in given.items()}


def _measure(header: Sequence[str], options: Mapping[str, Any]) -> dict[str, Any]:
    measure = _chosen(options, "range", "better", "reduce", "k")
    is_score = "reduce" not in measure and bool(measure or DEFAULT_MEASURE not in header)
    wanted = ("score", DEFAULT_MEASURE) if is_score else (DEFAULT_MEASURE, "score")
    column = next((name for name in wanted if name in header), None)
    if column is None:
        raise InputError("episodes", "it has no column outcome or score", "Add one of them.")
    return (
        measure
        | _chosen(options, "audit")
        | {"column": column, "type": "score" if is_score else "binary"}
    )


def _settings(
    header: Sequence[str], name: str | None, options: Mapping[str, Any], more: Mapping[str, Any]
) -> RatesSettings:
    if unknown := [option for option in options if option not in Options.__annotations__]:
        cause = f"there is no option {quote(unknown[0])}"
        raise InputError("arguments", cause, suggest(unknown[0], Options.__annotations__))
    measure = _measure(header, options)
    groups = {"group": "group_name"} if "group_name" in header else {}
    document = {
        "kind": "rates",
        "columns": _chosen(options, "cluster", "slices") | groups,
        "missing": _chosen(options, "errors", "absent"),
        "measures": {name or measure["column"]: measure},
        **more,
    }
    with errors_worded(_ARGUMENTS):
        return validate(RatesSettings, document, "arguments")


def _by_measure(episodes: pl.DataFrame) -> dict[str | None, pl.DataFrame]:
    if episodes.is_empty():
        raise InputError("episodes", "it has no rows", "Give a row per episode.")
    if "measure" not in episodes:
        return {None: episodes}
    if episodes["measure"].has_nulls():
        raise InputError("episodes", "a row has no measure", "Give every row one.")
    parts = {str(rows["measure"][0]): rows for rows in episodes.partition_by("measure")}
    return {name: parts[name] for name in sorted(parts)}


def _has_arm(episodes: pl.DataFrame, arm: str | None) -> bool:
    return "arm" in episodes and arm is not None and arm in episodes["arm"].cast(pl.String)


def tables_of(
    episodes: pl.DataFrame,
    wanted: Sequence[Table],
    options: Mapping[str, Any] | None = None,
    *,
    baseline: str | None = None,
    **settings: object,
) -> list[pl.DataFrame]:
    """`settings` are further keys of `study.toml`."""
    computed = []
    for measure, rows in _by_measure(episodes).items():
        # As in a study, a measure that the baseline lacks has only its arms' own values.
        is_unmeasured = _has_arm(episodes, baseline) and not _has_arm(rows, baseline)
        arms = {} if baseline is None or is_unmeasured else {"baseline": baseline}
        valid = _settings(episodes.columns, measure, options or {}, {"arms": arms, **settings})
        opened = Opened([Log(TABLE, frame_table(SourceFile.at("episodes"), rows.lazy()))])
        computed.append(run_for_python(STEPS, valid, wanted, _ARGUMENTS, given=opened))
    frames = [pl.concat(each.tables[table] for each in computed) for table in wanted]
    return [f.sort("group_name", maintain_order=True) if "group_name" in f else f for f in frames]
