"""What a reader should do about an experiment's verdicts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalplatform.claims import next_steps
from evalplatform.claims.next_steps import MEND_FIRST, Advice, Compared, Verdict
from evalplatform.experiments import tables
from evalplatform.experiments.analysis.benchmarks import Suite
from evalplatform.experiments.analysis.checklist import FAIL
from evalplatform.experiments.analysis.gates import USER_GATES
from evalplatform.experiments.analysis.inference import DESCRIPTIVE
from evalplatform.experiments.analysis.readings import ContrastReading
from evalplatform.experiments.report.benchmark_text import words_for
from evalplatform.experiments.report.headline import Study, leading_readings
from evalplatform.experiments.steps import STEPS
from evalplatform.pipeline.runner import warning_sentences
from evalplatform.reports.wording import count

_DECIDED: dict[str, Verdict] = {"better": "better", "worse": "worse", "equivalent": "equivalent"}
_FURTHER_LOSS = "the loss among the exploratory results"
_EXPLORATORY = "as exploratory, until a fresh study confirms it"


def _compared(readings: Sequence[ContrastReading]) -> Iterator[Compared]:
    for reading in readings:
        row = reading.row
        needs_units = row["status"] == DESCRIPTIVE or (reading.answer and reading.answer.is_usable)
        undecided: Verdict = "unclear" if needs_units else "unusable"
        yield Compared(row["a"], row["b"], _DECIDED.get(row["verdict"], undecided))


def _on_suites(suites: Sequence[Suite]) -> Advice:
    worse_word, _ = words_for(suites[0])
    if len({words_for(suite) for suite in suites}) > 1:
        worse_word = "worse"
    if worse := {each.name for suite in suites for each in suite.with_verdict("worse")}:
        which = "benchmark" if len(worse) == 1 else f"{len(worse):,} benchmarks"
        loss = f"the {which} that got {worse_word}"
        return Advice(
            f"Look into {loss}.",
            "To rule out a busy machine, run both sides again in turns.",
            loss=loss,
        )
    compared = [each for suite in suites for each in suite.compared]
    if not compared:
        return MEND_FIRST
    if any(each.has_one_run for each in compared):
        return Advice("Repeat the runs: one run on a side can't show a change.")
    if all(each.verdict in ("better", "equivalent") for each in compared):
        return Advice(
            "Go ahead: each benchmark that was compared is better, or within your margin."
        )
    return Advice(
        f"Set a gate if you need to rule out that a benchmark got {worse_word}: “no change shown” "
        "doesn't do that."
    )


def _on_contrasts(readings: Sequence[ContrastReading], suites: Sequence[Suite]) -> Advice:
    leading = leading_readings(readings)
    is_exploratory = leading[0].row["role"] == "exploratory"
    only = _EXPLORATORY if is_exploratory else ""
    whole = next_steps.on_comparisons(list(_compared(leading)), "units", only)
    judged_singly = {suite.planned.contrast for suite in suites}
    is_all_suites = all(reading.row["contrast"] in judged_singly for reading in leading)
    advice = whole
    if suites:
        singly = _on_suites(suites)
        advice = singly if singly.loss or (is_all_suites and not whole.loss) else whole
    if advice.loss or not any(reading.row["verdict"] == "worse" for reading in readings):
        return advice
    return replace(advice, further=f"Also look at {_FURTHER_LOSS}.", loss=_FURTHER_LOSS)


def on_results(
    results: Study, readings: Sequence[ContrastReading], suites: Sequence[Suite]
) -> Advice:
    if not results.facts["has_data"]:
        return Advice(
            "Decide on the plan and its number of units before you collect any data.",
            "If the SD is a guess, see in the figure what a larger one would take.",
        )
    if readings:
        return _on_contrasts(readings, suites)
    if results.read(tables.AGREEMENT).height:
        return Advice(
            "Decide whether the whole interval of the agreement is high enough for your purpose.",
            "If not, see where the raters disagree, and revise their instructions.",
        )
    return Advice(
        "Quote these as descriptions.", "To compare conditions, add a contrast to the plan."
    )


def next_step(results: Study, advice: Advice) -> str:
    gates = [check for check in results.checks if check.asset_check == USER_GATES.name]
    if not results.facts["has_data"]:
        return next_steps.next_step(advice, [], [])
    has_checklist = results.settings.quality_gates == "required" and not results.settings.trend
    if has_checklist and (failed := results.read(tables.GATES).filter(status=FAIL).height):
        advice = replace(advice, to_mend=f"the {count(failed, 'quality gate')} that failed")
    return next_steps.next_step(advice, gates, warning_sentences(STEPS, results.checks))
