"""The user's release gates."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import polars as pl

from evalplatform.errors import InputError, quote, quote_list, suggest
from evalplatform.pipeline.steps import AssetCheck, Check
from evalplatform.rates.analysis.methods import COMPUTED
from evalplatform.rates.settings import TASK_WEIGHTED, TASK_WEIGHTED_COMPLETE, UNGROUPED, Gate
from evalplatform.reports.wording import number, percent

RELEASE_GATES = AssetCheck("release_gates", "The limits that the study's [[gates]] set.")


def _named(value: str | None, known: Sequence[str], place: str, what: str) -> str:
    if value is None and len(known) == 1:
        return known[0]
    if value is None:
        raise InputError(place, f"it doesn't say which {what}", f"Name one of {quote_list(known)}.")
    if value not in known:
        raise InputError(place, f"there is no {what} {quote(value)}", suggest(value, known))
    return value


def resolve_gates(gates: Sequence[Gate], arms: pl.DataFrame) -> list[Gate]:
    """The gates with their measure and arm filled in. A name that the data lacks is an error."""
    resolved = []
    for position, gate in enumerate(gates, start=1):
        place = f"study.toml, key gates[{position}]"
        measure = _named(gate.measure, arms["measure"].unique().sort().to_list(), place, "measure")
        own = arms.filter(measure=measure)
        names = own["arm"].unique().sort().to_list()
        if gate.baseline is not None:
            names.remove(_named(gate.baseline, names, place, "arm"))
        if gate.group is not None:
            _named(gate.group, own["group_name"].unique().sort().to_list(), place, "group")
        arm = _named(gate.arm, names, place, "arm")
        resolved.append(gate.model_copy(update={"measure": measure, "arm": arm}))
    return resolved


def _interval_findings(gate: Gate, intervals: pl.DataFrame) -> Iterator[tuple[bool, str]]:
    estimand: str = gate.estimand
    if estimand == TASK_WEIGHTED_COMPLETE and estimand not in intervals["estimand"]:
        estimand = TASK_WEIGHTED  # every task is complete, or none is
    found = intervals.filter(
        pl.col("baseline").eq_missing(gate.baseline),
        arm=gate.arm,
        estimand=estimand,
        method=gate.deciding_method,
    )
    row: dict[str, Any] = found.row(0, named=True) if found.height else {"status": "missing"}
    if row["status"] != COMPUTED:
        yield False, f"the {gate.deciding_method} interval is {row['status']}, which fails the gate"
        return
    for side, limit, word in (("high", gate.max_high, "upper"), ("low", gate.min_low, "lower")):
        if limit is not None:
            bound = Fraction(row[f"{side}_exact"] or repr(row[side]))
            excess = bound - Fraction(repr(limit))
            holds = excess <= 0 if side == "high" else excess >= 0
            verb = "is within" if holds else "is beyond"
            text = f"the {gate.deciding_method} {word} bound, {number(row[side])}, {verb} {limit:g}"
            yield holds, text


def _unresolved_findings(
    gate: Gate, limit: float, arms: pl.DataFrame
) -> Iterator[tuple[bool, str]]:
    for arm in filter(None, (gate.arm, gate.baseline)):
        unresolved, total = (int(arms.filter(arm=arm)[n].sum()) for n in ("unresolved", "total"))
        if not total:
            yield False, f"{arm} has no episode"
            continue
        holds = Fraction(unresolved, total) <= Fraction(repr(limit))
        verb = "within" if holds else "beyond"
        yield (
            holds,
            f"{percent(unresolved / total)} of {arm} is unresolved, {verb} {percent(limit)}",
        )


def check_gate(gate: Gate, arms: pl.DataFrame, intervals: pl.DataFrame) -> Check:
    """A resolved gate must hold in its group, or without one in every group."""
    arms, intervals = arms.filter(measure=gate.measure), intervals.filter(measure=gate.measure)
    findings = []
    for group in [gate.group] if gate.group else arms["group_name"].unique().sort():
        own: list[tuple[bool, str]] = []
        if gate.max_high is not None or gate.min_low is not None:
            own += _interval_findings(gate, intervals.filter(group_name=group))
        if gate.max_unresolved is not None:
            own += _unresolved_findings(gate, gate.max_unresolved, arms.filter(group_name=group))
        findings += [
            (ok, text if group == UNGROUPED else f"in {group}, {text}") for ok, text in own
        ]
    passed = all(ok for ok, _ in findings)
    message = "; ".join(text for ok, text in findings if ok == passed) + "."
    return RELEASE_GATES.result(passed, message, severity="gate", name=gate.name)
