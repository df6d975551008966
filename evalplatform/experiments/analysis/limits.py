"""The user's own gates: limits on a contrast's interval, or the verdicts that may pass."""

from collections.abc import Iterator, Sequence

from evalplatform.errors import InputError, quote, quote_list
from evalplatform.experiments.analysis.families import PlannedContrast
from evalplatform.experiments.analysis.findings import Finding
from evalplatform.experiments.settings import EVERY_OTHER, Gate
from evalplatform.pipeline.steps import AssetCheck, Check
from evalplatform.reports.wording import count, rounded_alike

OWN_GATES = AssetCheck("experiment_limits", "Each contrast is within the limits of your gates.")
_MOST_NAMED = 4


def _chosen(gate: Gate, number: int, planned: Sequence[PlannedContrast]) -> list[int]:
    def fits(wanted: str | None, found: str) -> bool:
        return wanted in (None, EVERY_OTHER) or str(wanted).strip().casefold() == found.casefold()

    keys, place = ("outcome", "a", "b", "estimand"), f"study.toml, key gates[{number}]"
    chosen = [c for c in planned if all(fits(getattr(gate, k), getattr(c, k)) for k in keys)]
    if not chosen:
        known = quote_list(dict.fromkeys(f"{c.outcome}: {c.a} against {c.b}" for c in planned))
        fix = "Add it under [[contrasts]]." + (f" The plan has {known}." if planned else "")
        raise InputError(place, f"no contrast fits the gate {quote(gate.name)}", fix)
    if gate.has_limits and len({(c.outcome, c.estimand) for c in chosen}) > 1:
        cause = "it fits contrasts in different units, which one limit can't serve"
        raise InputError(place, cause, "Give it an outcome and an estimand.")
    return [contrast.contrast for contrast in chosen]


def _beyond_limits(gate: Gate, finding: Finding) -> Iterator[str]:
    row = finding.row
    _, low, high = rounded_alike(row["estimate"], row["low"], row["high"])
    for limit, sign, side in ((gate.max_high, 1, "above"), (gate.min_low, -1, "below")):
        nearer, further = sorted(sign * row[end] for end in ("low", "high"))
        if limit is not None and nearer > sign * limit:
            yield f"its whole interval, {low} to {high}, is {side} {limit:.15g}"
        elif limit is not None and further > sign * limit:
            yield (
                f"can't tell yet, as its interval, {low} to {high}, reaches {side} {limit:.15g}; "
                "more units would narrow it"
            )


def _faults(gate: Gate, finding: Finding) -> list[str]:
    assert finding.answer
    if not finding.answer.is_usable:
        return [f"it has no usable interval. {finding.answer.reason.removesuffix('.')}"]
    faults = list(_beyond_limits(gate, finding))
    if gate.verdict and finding.row["verdict"] not in gate.verdict:
        faults.append(f"its verdict is {finding.row['verdict']}, not {' or '.join(gate.verdict)}")
    return faults


def _judged(gate: Gate, findings: Sequence[Finding]) -> Check:
    failed = [
        f"On {f.row['outcome']}, {f.row['a']} against {f.row['b']}: {' and '.join(faults)}."
        for f in findings
        if (faults := _faults(gate, f))
    ]
    said = failed[:_MOST_NAMED]
    if len(failed) > _MOST_NAMED:
        said.append(f"{len(failed) - _MOST_NAMED:,} more fail it.")
    if not failed:
        said = [f"It holds for {count(len(findings), 'contrast')}."]
    if missing := max(finding.row["missing_runs"] for finding in findings):
        said.append(f"It rests on the plan's rule for {count(missing, 'missing run')}.")
    return OWN_GATES.result(not failed, " ".join(said), severity="gate", name=gate.name)


def own_gate_checks(
    gates: Sequence[Gate], planned: Sequence[PlannedContrast], findings: Sequence[Finding]
) -> list[Check]:
    """`findings` have their answers. Without data, no gate can pass."""
    by_number, checks = {finding.row["contrast"]: finding for finding in findings}, []
    for number, gate in enumerate(gates, start=1):
        if findings:
            checks.append(_judged(gate, [by_number[n] for n in _chosen(gate, number, planned)]))
        elif planned:
            message = "Nothing has been measured."
            checks.append(OWN_GATES.result(False, message, severity="gate", name=gate.name))
    return checks
