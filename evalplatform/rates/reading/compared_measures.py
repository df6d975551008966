"""The measures that `compare` finds in two runs, and the questions that it has about them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from evalplatform.errors import InputError, quote, quote_list, suggest
from evalplatform.harnesses.log import Log
from evalplatform.inputs.directions import Better, doubts_the_default
from evalplatform.inputs.headers import fold
from evalplatform.inputs.truth import truth_of
from evalplatform.pipeline.proposal import Choice, fitting_headers
from evalplatform.rates.reading import guesses
from evalplatform.rates.reading.measures import as_number
from evalplatform.rates.reading.proposal import measure_settings, read_for_guessing, scored_values
from evalplatform.rates.reading.reducers import reduced_measures
from evalplatform.rates.reading.two_runs import NEW, OLD, logs_of
from evalplatform.rates.settings import Reduce

Lone = dict[str, str]
"""The side that has each measure which the other lacks."""
_OR_OTHERS = " Or choose other measures with --measure."


@dataclass(frozen=True, kw_only=True)
class MeasureFlags:
    names: Sequence[str] = ()
    range: Sequence[float] | None = None
    better: Better | None = None
    """For the measures that need one."""
    better_by_name: Mapping[str, Better] = field(default_factory=dict)
    reduce: Reduce | None = None
    k: int | None = None
    audit: str | None = None


def _offered(logs: Sequence[Log], flags: MeasureFlags) -> list[str]:
    names: list[str] = []
    for log in logs:
        header = log.table.header
        named = [name for name in flags.names if fitting_headers(header, [name])]
        named += guesses.judge_columns(header) if flags.audit else []
        names += log.measures or [*named, *guesses.outcome_columns(header)]
    return [name for name in names if fold(name) != fold(flags.audit or "")]


def _refuse_unread(name: str, logs: Sequence[Log]) -> None:
    for log in logs:
        if any(fold(name) in (fold(own), fold(own.rpartition("/")[2])) for own in log.unread):
            cause = f"{quote(name)} is a figure on the whole run, which no task has a value of"
            fix = "Check it by other means."
            if log.format == "lm-eval":
                fix = "To compare it by its standard error, give the two results files alone."
            raise InputError("--measure", cause, fix)


def _measure_names(logs: Sequence[Log], flags: MeasureFlags) -> tuple[list[str], Lone]:
    """Those to compare, and those that only one side has."""
    wanted = flags.names
    old, new = (_offered(logs_of(side, logs), flags) for side in (OLD, NEW))
    in_both = {*map(fold, old)} & {*map(fold, new)}
    shared = list({fold(name): name for name in old if fold(name) in in_both}.values())
    if unknown := [name for name in wanted if fold(name) not in in_both]:
        _refuse_unread(unknown[0], logs)
        cause = f"the runs don't both have {quote(unknown[0])}"
        known = shared or logs[0].table.header
        raise InputError("--measure", cause, suggest(unknown[0], known))
    if not old and not new:
        cause = (
            f"it isn't clear which column holds the outcome: {quote_list(logs[0].table.header, 30)}"
        )
        raise InputError(logs[0].table.file.name, cause, "Name it with --measure.")
    if not shared:
        cause = f"the runs have no measure in common: {quote_list(old)} against {quote_list(new)}"
        raise InputError("compare", cause, "Name a column that both have with --measure.")
    if wanted:
        return [name for name in shared if fold(name) in map(fold, wanted)], {}
    sides = ((OLD, old), (NEW, new))
    return shared, {name: side for side, own in sides for name in own if fold(name) not in in_both}


def _takers(
    flag: str, names: Collection[str], lacking: Sequence[str], flags: MeasureFlags
) -> list[str]:
    """A range or direction is for the measures that lack one; if none does, for those named."""
    if not lacking and not flags.names and len(names) > 1:
        cause = f"it isn't clear which measure it is for: {quote_list(names)}"
        raise InputError(flag, cause, "Name it with --measure.")
    return list(lacking or names)


def _are_mixed(names: Sequence[str]) -> bool:
    return len({doubts_the_default(name) for name in names}) > 1


def given_directions(
    names: Collection[str], undirected: Collection[str], flags: MeasureFlags
) -> dict[str, Better]:
    """Those that the flags give, which must include each `undirected` measure's."""
    by_folded = {fold(name): name for name in names}
    if unknown := [name for name in flags.better_by_name if fold(name) not in by_folded]:
        cause = f"no measure {quote(unknown[0])} is compared"
        raise InputError("--better", cause, suggest(unknown[0], names))
    given = {by_folded[fold(name)]: better for name, better in flags.better_by_name.items()}
    rest = [name for name in names if name not in given]
    lacking = [name for name in rest if name in undirected]
    one_each = "Give each its own, as in --better NAME=lower."
    if flags.better == "higher" and not lacking and not flags.names and len(rest) > 1:
        return given  # a job's flags stay the same where only some runs leave a direction open
    if flags.better:
        takers = _takers("--better", rest, lacking, flags)
        if _are_mixed(takers):
            cause = f"one direction is unlikely to suit all of {quote_list(takers)}"
            raise InputError("--better", cause, one_each)
        return given | dict.fromkeys(takers, flags.better)
    if lacking:
        fix = "Give --better higher or --better lower."
        if len(lacking) > 1:
            fix = one_each if _are_mixed(lacking) else f"{fix} If they differ, g{one_each[1:]}"
        raise InputError(
            f"the measure{'s' * (len(lacking) > 1)} {quote_list(lacking)}",
            "nothing says whether more is better or worse",
            fix + _OR_OTHERS * (len(names) > 1),
        )
    return given


def _refuse_unknown_values(name: str, values: Sequence[str], fix: str) -> None:
    odd = [v for v in values if as_number(v, {}) is None and truth_of(v, of_attempt=True) is None]
    cause = f"it isn't known what these values mean: {quote_list(odd or values, 6)}"
    raise InputError(f"the measure {quote(name)}", cause, fix)


def measures_of(
    logs: Sequence[Log], columns: Mapping[str, Any], flags: MeasureFlags
) -> tuple[dict[str, Any], Lone]:
    """`[measures]`, and those that only one side has.

    One that both sides have is never left out: a gate must not pass without it.
    """
    names, lone = _measure_names(logs, flags)
    if flags.audit and len(names) > 1:
        cause = f"it isn't clear which measure is the judge's: {quote_list(names)}"
        raise InputError("--audit", cause, "Name it with --measure.")
    rows = pl.concat(read_for_guessing(logs, columns, names), how="diagonal")
    measures = measure_settings(rows, names, logs)
    others = _OR_OTHERS * (len(names) > 1)
    unbounded = [name for name in names if isinstance(measures[name].get("range"), Choice)]
    for name in _takers("--range", names, unbounded, flags) if flags.range else ():
        measures[name] |= {"type": "score", "range": flags.range}
    for name, setting in measures.items():
        if "failure" in setting:
            fix = "Correct them, or map them in a study: make one with `evalplatform add`."
            _refuse_unknown_values(name, scored_values(rows, name), fix + others)
        if isinstance(setting.get("range"), Choice):
            fix = "Give the least and greatest score that it could have, as in --range 0 10."
            _refuse_unknown_values(name, scored_values(rows, name), fix + others)
        if "type" in setting:
            setting["type"] = "score"  # partial credit counts as the harness gives it
        if flags.audit:
            setting["audit"] = flags.audit
        if flags.reduce:
            setting |= {"reduce": flags.reduce, "k": flags.k}
    undirected = [name for name in names if isinstance(measures[name].get("better"), Choice)]
    for name, better in given_directions(names, undirected, flags).items():
        measures[name]["better"] = better
    return measures | ({} if flags.audit else reduced_measures(logs, measures)), lone
