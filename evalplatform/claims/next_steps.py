"""What a reader should do about answers and gates that are already decided."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from evalplatform.claims.gates import Reason
from evalplatform.pipeline.steps import Check
from evalplatform.reports.wording import capitalised, shorten

Verdict = Literal["better", "worse", "equivalent", "unclear", "unusable"]
_LONGEST_NAME = 48
_GRAVEST_FIRST = (Reason.WORSE, Reason.MISSED, Reason.INCOMPLETE, Reason.UNDECIDED, Reason.GO_ON)
_FAILED_GATES = {
    Reason.WORSE: "Hold back, and find the cause: the result is worse than {gates} allows.",
    Reason.MISSED: "Hold back, and find the cause: the result misses what {gates} requires.",
    Reason.INCOMPLETE: "Supply what is missing, and run again: until then {gates} can't pass.",
    Reason.UNDECIDED: "Hold off until there is more data: {gates} can't tell yet.",
    Reason.GO_ON: "Run more tasks, and look again when you like: {gates} can't tell yet.",
}


@dataclass(frozen=True)
class Advice:
    """What follows from a study's answers, before its gates and warnings are weighed."""

    action: str
    """One sentence that starts with a verb."""
    further: str = ""
    """A second sentence, which gives way to a warning."""
    loss: str = ""
    """What is shown to be worse, as it follows "look at". A gate that passes must not hide it."""
    is_unusable: bool = False
    """An answer has no usable interval, and more of the same data may not mend that."""
    to_mend: str = ""
    """What has to be mended before publishing, whatever the verdict."""


@dataclass(frozen=True)
class Compared:
    arm: str
    baseline: str
    verdict: Verdict


MEND_FIRST = Advice(
    "Draw no conclusion yet: first mend the cause that this page gives, and run again.",
    is_unusable=True,
)


def short_name(name: str) -> str:
    """The advice has to fit on a phone's first screen."""
    return shorten(name, _LONGEST_NAME)


def _how_to_report(only: str) -> str:
    return f"but only {only}" if only else "and give the interval with the estimate"


def _on_one(compared: Compared, units: str, only: str) -> Advice:
    arm = short_name(compared.arm)
    baseline = short_name(compared.baseline)
    why = f"why {arm} is worse than {baseline}"
    return {
        "worse": Advice(
            f"Find out {why} before you accept the loss.",
            f"Report it only {only}." if only else "A gate can say how large a loss you accept.",
            loss=why,
        ),
        "better": Advice(f"Report that {arm} is better, {_how_to_report(only)}."),
        "equivalent": Advice(f"Treat {arm} and {baseline} as alike, within your margin."),
        "unclear": Advice(
            f"Run more {units} to settle it, and until then don't call it a tie.",
            "If you only need to rule out a large loss, set a gate.",
        ),
        "unusable": MEND_FIRST,
    }[compared.verdict]


def on_comparisons(compared: Sequence[Compared], units: str, only: str = "") -> Advice:
    """`units` is what there could be more of. A difference may be reported `only` in some way."""
    if len(compared) == 1:
        return _on_one(compared[0], units, only)
    verdicts = Counter(each.verdict for each in compared)
    if verdicts["unusable"] == len(compared):
        return MEND_FIRST

    def some(verdict: Verdict) -> str:
        if verdicts[verdict] == len(compared):
            return "both comparisons" if len(compared) == 2 else "every comparison"
        return f"{verdicts[verdict]:,} of the {len(compared):,} comparisons"

    steps: dict[Verdict, str] = {
        "worse": f"Find the cause of the loss in {some('worse')} before you accept it.",
        "unusable": f"Draw no conclusion from {some('unusable')}, for lack of a usable interval.",
        "better": f"Report the gain in {some('better')}, {_how_to_report(only)}.",
        "unclear": f"Run more {units} to settle {some('unclear')}; until then, claim no tie.",
        "equivalent": f"Treat the two sides as alike, within your margin, in {some('equivalent')}.",
    }
    action, *further = (step for verdict, step in steps.items() if verdicts[verdict])
    return Advice(
        action,
        further[0] if further else "",
        loss=f"the loss in {some('worse')}" if verdicts["worse"] else "",
        is_unusable=bool(verdicts["unusable"]),
    )


def _reason(gate: Check) -> Reason:
    """The gravest of its findings, each of which starts a sentence with its reason."""
    message = f". {gate.message.lower()}"
    return next((each for each in _GRAVEST_FIRST if f". {each}: " in message), Reason.MISSED)


def _on_failed_gates(failed: Sequence[Check], advice: Advice) -> str:
    gravest = min(failed, key=lambda gate: _GRAVEST_FIRST.index(_reason(gate)))
    reason = _reason(gravest)
    if advice.is_unusable and reason in (Reason.UNDECIDED, Reason.GO_ON):
        action = "Hold off: a gate can't pass on an answer that has no usable interval."
    else:
        action = _FAILED_GATES[reason].format(gates=f"the gate “{short_name(gravest.name)}”")
    if len(failed) > 1:
        return f"{action} In all, {len(failed):,} gates failed, each for the reason given below."
    return f"{action} The gate's message below has the details."


def _on_passed_gates(gates: Sequence[Check], advice: Advice, warning: str) -> str:
    passed = f"the gate “{short_name(gates[0].name)}” passed"
    if len(gates) > 1:
        passed = "every gate passed"
    unusable = "the answers without a usable interval" if advice.is_unusable else ""
    unseen = list(filter(None, [advice.loss, unusable, warning, advice.to_mend]))
    if unseen:
        return f"{capitalised(passed)}. Before you go ahead, look at {', and at '.join(unseen)}."
    return f"Go ahead, as far as your own limits are concerned: {passed}."


def next_step(advice: Advice, gates: Sequence[Check], warnings: Sequence[str]) -> str:
    """At most two sentences. The user's own gates outrank `advice`, and a warning qualifies it."""
    warning = "the warning below" if len(warnings) == 1 else "the warnings below"
    if failed := [gate for gate in gates if not gate.passed]:
        return _on_failed_gates(failed, advice)
    if gates:
        return _on_passed_gates(gates, advice, warning if warnings else "")
    if warnings and not advice.is_unusable:
        return f"{advice.action} First read {warning}, which could change the verdict."
    further = f"Before you publish, mend {advice.to_mend}." if advice.to_mend else advice.further
    return f"{advice.action} {further}".strip()
