"""The user's own gates: limits on a contrast's interval, or the verdicts that may pass."""

import math
from collections.abc import Iterator, Sequence

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote, quote_list
from evalplatform.experiments.analysis.families import PlannedContrast
from evalplatform.experiments.analysis.findings import Finding
from evalplatform.experiments.analysis.scales import RATIO, SUPERIORITY, Scale
from evalplatform.experiments.settings import EVERY_OTHER, Gate
from evalplatform.pipeline.steps import AssetCheck, Check
from evalplatform.reports.wording import count, rounded_alike

OWN_GATES = AssetCheck("experiment_limits", "Each contrast is within the limits of your gates.")
_MOST_NAMED = 4


def _chosen(gate: Gate, number: int, planned: Sequence[PlannedContrast]) -> list[int]:
    def fits(wanted: str | None, found: str) -> bool:
        return wanted in (None, EVERY_OTHER) or str(wanted).strip().casefold() == found.casefold()

    keys, place = ("outcome", "a", "b", "estimand"), Setting(f"gates[{number}]")
    chosen = [c for c in planned if all(fits(getattr(gate, k), getattr(c, k)) for k in keys)]
    if not chosen:
        known = quote_list(dict.fromkeys(f"{c.outcome}: {c.a} against {c.b}" for c in planned))
        fix = "Add it under [[contrasts]]." + (f" The plan has {known}." if planned else "")
        raise InputError(place, f"no contrast fits the gate {quote(gate.name)}", fix)
    if gate.limits and len({(c.outcome, c.estimand) for c in chosen}) > 1:
        cause = "it fits contrasts in different units, which one limit can't serve"
        raise InputError(place, cause, "Give it an outcome and an estimand.")
    return [contrast.contrast for contrast in chosen]


def _require_possible_limits(gate: Gate, number: int, scale: Scale) -> None:
    """A limit written in points or per cent would pass whatever the data."""
    if scale.estimand == RATIO:
        least, greatest, fix = 0, math.inf, "A ratio's limit is a factor: 5% less is 0.95."
    elif scale.estimand == SUPERIORITY:
        least, greatest, fix = 0, 1, "Write a share: 60% is 0.6, and no effect is 0.5."
    elif scale.outcome.type in ("binary", "ordinal"):
        least, greatest, fix = -1, 1, "Write a share: 5 points is 0.05."
    else:
        return
    for limit in gate.limits:
        if not least < limit < greatest:
            cause = f"no estimate can cross its limit, {limit:.15g}"
            raise InputError(Setting(f"gates[{number}]"), cause, fix)


def _interval(gate: Gate, finding: Finding) -> str:
    """With enough digits to show which side of a limit each end is on."""
    low, high = finding.row["low"], finding.row["high"]
    marks = (finding.row["estimate"], *gate.limits)
    nearest = min(marks, key=lambda mark: min(abs(mark - low), abs(mark - high)))
    return " to ".join(rounded_alike(nearest, low, high)[1:])


def _beyond_limits(gate: Gate, finding: Finding) -> Iterator[str]:
    row, interval = finding.row, _interval(gate, finding)
    for limit, sign, side in ((gate.max_high, 1, "above"), (gate.min_low, -1, "below")):
        nearer, further = sorted(sign * row[end] for end in ("low", "high"))
        if limit is not None and nearer > sign * limit:
            yield f"its whole interval, {interval}, is {side} {limit:.15g}"
        elif limit is not None and further > sign * limit:
            yield (
                f"can't tell yet, as its interval, {interval}, reaches {side} {limit:.15g}; "
                "more units would narrow it"
            )


def _faults(gate: Gate, finding: Finding) -> list[str]:
    assert finding.answer
    if not finding.answer.is_usable:
        return [f"it has no usable interval. {finding.answer.reason.removesuffix('.')}"]
    faults = list(_beyond_limits(gate, finding))
    if gate.verdict and finding.row["verdict"] not in gate.verdict:
        faults.append(f"its verdict is {finding.row['verdict']}, not {' or '.join(gate.verdict)}")
    if finding.row["missing_runs"] and finding.outcome.missing is None:
        faults.append(
            "it is incomplete, as some units ran under only one of them. "
            'To judge the others, set missing = "exclude" in the outcome'
        )
    return faults


def _judged(gate: Gate, findings: Sequence[Finding]) -> Check:
    failed = [
        f"On {f.row['outcome']}, {f.row['a']} against {f.row['b']}: {'. Also, '.join(faults)}."
        for f in findings
        if (faults := _faults(gate, f))
    ]
    said = failed[:_MOST_NAMED]
    if len(failed) > _MOST_NAMED:
        said.append(f"{len(failed) - _MOST_NAMED:,} more fail it.")
    if not failed:
        shown = f": its interval is {_interval(gate, findings[0])}" if len(findings) == 1 else ""
        said = [f"It holds for {count(len(findings), 'contrast')}{shown}."]
    if missing := max(f.row["missing_runs"] if f.outcome.missing else 0 for f in findings):
        said.append(f"It rests on the plan's rule for {count(missing, 'missing run')}.")
    return OWN_GATES.result(not failed, " ".join(said), severity="gate", name=gate.name)


def own_gate_checks(
    gates: Sequence[Gate], planned: Sequence[PlannedContrast], findings: Sequence[Finding]
) -> list[Check]:
    """`findings` have their answers. Without data, no gate can pass."""
    by_number, checks = {finding.row["contrast"]: finding for finding in findings}, []
    for number, gate in enumerate(gates, start=1):
        if findings:
            chosen = [by_number[n] for n in _chosen(gate, number, planned)]
            _require_possible_limits(gate, number, chosen[0].scale)
            checks.append(_judged(gate, chosen))
        elif planned:
            message = "Nothing has been measured."
            checks.append(OWN_GATES.result(False, message, severity="gate", name=gate.name))
    return checks
