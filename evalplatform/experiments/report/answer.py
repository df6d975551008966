"""The answer in plain sentences, and what stands against it."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from evalplatform.claims.answers import Answer
from evalplatform.errors import quote
from evalplatform.experiments.analysis.averages import LEAVE_ONE_OUT
from evalplatform.experiments.analysis.claims import shape_reason
from evalplatform.experiments.analysis.findings import Finding
from evalplatform.experiments.analysis.inference import (
    COMPUTED,
    DEGENERATE,
    NOT_MEASURED,
)
from evalplatform.experiments.analysis.reliability import ALPHA
from evalplatform.experiments.analysis.scales import RATIO, SUPERIORITY
from evalplatform.experiments.report import phrases
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.reports.wording import (
    count,
    listing,
    number,
    p_value,
    percent,
    span,
)

_MOST_SENTENCES = 4
_RELATIONS = {
    "better": "{a} is better than {b}",
    "worse": "{a} is worse than {b}",
    "equivalent": "{a} and {b} are equivalent within the margin",
    "inconclusive": "{a} against {b} is inconclusive",
}


def _gaps(finding: Finding) -> str:
    """What the count of units doesn't show."""
    units, runs = finding.row["units_left_out"], finding.row["missing_runs"]
    said = [f"{units:,} more left out"] if units else []
    if runs > units:
        said.append(f"{count(runs, 'run')} missing")
    return f", with {listing(said)}" if said else ""


def sentence(finding: Finding, settings: ExperimentSettings) -> str:
    row, name, answer = finding.row, finding.outcome.name, finding.answer
    assert answer
    if row["status"] == NOT_MEASURED:
        return f"On {name}, {row['a']} against {row['b']} was not measured."
    estimate = phrases.estimate_in_words(finding, bool(settings.design.paired))
    size = count(row["units"], "paired unit" if settings.design.paired else "unit")
    size += f" in {count(row['clusters'], 'cluster')}" if row["clusters"] else ""
    size += _gaps(finding)
    observed = f"On {name}, {phrases.pair(finding)} is {estimate} in {size}"
    if row["estimand"] in (RATIO, SUPERIORITY):
        observed = f"On {name}, {row['a']} against {row['b']}: {estimate}, in {size}"
    if finding.is_contradicted:
        return f"{observed}, but the design's checks failed, so no difference is claimed."
    if not answer.is_usable:
        return f"{observed}: {answer.reason[0].lower()}{answer.reason[1:]}"
    relation = _RELATIONS[row["verdict"]].format(a=row["a"], b=row["b"])
    adjusted = "adjusted " if row["family_size"] > 1 else ""
    test = f"{adjusted}p = {phrases.p(row['p_adjusted'], finding.alpha)}"
    bounds = f"{answer.level_words} interval {phrases.interval(vars(answer), finding.scale)}"
    return f"On {name}, {relation}: {estimate} ({bounds}; {test}; {size})."


def _units_for(alpha: float) -> str:
    needed = math.ceil(1 - math.log2(alpha))
    return "six" if needed == 6 else str(needed)


def cautions(finding: Finding, settings: ExperimentSettings) -> Iterator[str]:
    """What a reader needs to know before relying on the verdict."""
    row, scale = finding.row, finding.scale
    write = phrases.writer(scale)
    if finding.answer and finding.is_contradicted:
        yield finding.answer.reason
    if row["status"] == NOT_MEASURED or finding.is_contradicted:
        return
    if not finding.randomisation_can_reject:
        needs = "more units"
        if settings.design.paired:
            needs = f"{_units_for(settings.alpha)} non-zero differences"
        yield (
            f"The randomisation test needs {needs} to reach {settings.alpha:g}, and here can't go "
            f"below {p_value(row['p_randomisation_floor'])}. Any verdict rests on the model "
            "alone: read it as descriptive."
        )
    if reason := shape_reason(finding):
        yield reason
    if row["status"] == DEGENERATE:
        yield "An interval of no width reflects too little variation, not certainty."
    if finding.dissenters:
        others = [
            f"the randomisation test gives p = {phrases.p(row['p_randomisation'], finding.alpha)}"
            if name == "randomisation"
            else f"{name} gives {phrases.interval(finding.alternatives[name], scale)}"
            for name in finding.dissenters
        ]
        yield f"Methods disagree on whether there is an effect: {listing(others)}."
    if finding.dissents(LEAVE_ONE_OUT):
        without = phrases.interval(finding.alternatives[LEAVE_ONE_OUT], scale)
        unit = quote(row["influential_unit"])
        yield f"One unit changes the reading: without {unit}, t gives {without}."
    if (
        row["verdict"] == "inconclusive"
        and row["status"] == COMPUTED
        and scale.side(row["low"], row["high"])
    ):
        yield "The pointwise interval shows an effect, but the adjusted test does not reject."
    if row["units_left_out"]:
        yield f"Left out for lack of a value or a partner: {count(row['units_left_out'], 'unit')}."
    if finding.missing_could_reverse:
        missing = count(row["missing_runs"], "missing run")
        if row["worst_case_low"] is None:
            yield f"The outcome has no range, so the {missing} could move the estimate anywhere."
        elif row["verdict"] in ("better", "worse"):
            bounds = span(row["worst_case_low"], row["worst_case_high"], write)
            yield f"The {missing} could reverse the sign: the worst cases are {bounds}."


def practical_reading(finding: Finding) -> str | None:
    row, scale = finding.row, finding.scale
    if row["margin_low"] is None or row["status"] != COMPUTED or row["verdict"] == "equivalent":
        return None
    size = phrases.writer(scale)(row["margin_high"]).removeprefix("+")
    size = f"{size} {phrases.unit_of(scale)}".strip()
    if row["low"] > row["margin_high"] or row["high"] < row["margin_low"]:
        return f"The whole interval lies beyond the smallest effect of interest, {size}."
    if row["verdict"] == "inconclusive":
        return f"This is not evidence of no difference: an effect of {size} is not ruled out."
    return f"The difference may still be below the smallest effect of interest, {size}."


def _direction_is_assumed(finding: Finding) -> bool:
    """For a time or a measurement, the default could turn the verdict round."""
    outcome = finding.outcome
    stated = "better" in outcome.model_fields_set or outcome.type not in ("time", "continuous")
    return not stated and finding.row["verdict"] in ("better", "worse")


def _named(findings: Sequence[Finding]) -> str:
    """What follows "Better": the contrasts, with what they all share said once."""
    rows = [finding.row for finding in findings]
    baselines, outcomes = ({row[key] for row in rows} for key in ("b", "outcome"))
    names = [
        row["a"]
        + (f" than {row['b']}" if len(baselines) > 1 else "")
        + (f" on {row['outcome']}" if len(outcomes) > 1 else "")
        for row in rows
    ]
    shared = f" than {rows[0]['b']}" if len(baselines) == 1 else ""
    shared += f" on {rows[0]['outcome']}" if len(outcomes) == 1 else ""
    return f"{shared}: {listing(names, 5)}"


def _contrast_lines(findings: Sequence[Finding], settings: ExperimentSettings) -> Iterator[str]:
    confirmatory = [finding for finding in findings if finding.row["role"] == "confirmatory"]
    leading = confirmatory or findings
    if len(leading) <= _MOST_SENTENCES:
        lines = [sentence(finding, settings) for finding in leading]
    else:
        verdicts = Counter(phrases.spaced(finding.row["verdict"]) for finding in leading)
        tally = listing([f"{amount:,} {name}" for name, amount in verdicts.most_common()])
        lines = [
            f"Of {len(leading):,} {leading[0].row['role']} contrasts, the verdicts are {tally}."
        ]
        for verdict in ("better", "worse"):
            if own := [f for f in leading if f.row["verdict"] == verdict]:
                lines.append(f"{verdict.capitalize()}{_named(own)}.")
        if incomplete := sum(bool(_gaps(finding)) for finding in leading):
            lines.append(f"Runs or units are missing from {incomplete:,} of these contrasts.")
    against = dict.fromkeys(f.answer.reason for f in leading if f.answer and f.is_contradicted)
    yield from list(against)[:_MOST_SENTENCES]
    yield from lines
    yield from list(dict.fromkeys(filter(None, map(shape_reason, leading))))[:2]
    if assumed := dict.fromkeys(f.outcome.name for f in leading if _direction_is_assumed(f)):
        yield f"Higher is taken as better for {listing(list(assumed))}, as the plan doesn't say."
    if not confirmatory:
        yield "No contrast is confirmatory: these results are exploratory."
    if any(f.row["status"] == COMPUTED and not f.randomisation_can_reject for f in leading):
        yield "Too few units differ for a randomisation test to confirm it: read it as descriptive."
    if others := list(dict.fromkeys(name for f in leading for name in f.dissenters)):
        yield f"Not every method agrees on whether there is an effect ({listing(others)})."
    if any(f.dissents(LEAVE_ONE_OUT) for f in leading):
        yield "Leaving out one unit changes whether there is an effect."
    if any(f.missing_could_reverse and f.row["verdict"] in ("better", "worse") for f in leading):
        yield "At their worst, the missing runs could reverse a result."


def _agreement_lines(answers: Sequence[Answer], agreement: pl.DataFrame) -> Iterator[str]:
    rows = agreement.filter(statistic=ALPHA).head(_MOST_SENTENCES).iter_rows(named=True)
    for row, answer in zip(rows, answers, strict=False):
        start = f"Agreement on {row['outcome']}"
        if row["estimate"] is None:
            yield f"{start} is {row['status']}."
            continue
        bounds = row["status"]
        if answer.is_usable:
            ends = span(answer.low, answer.high, phrases.two_digits)
            bounds = f"{answer.level_words} interval {ends}"
        yield (
            f"{start}: Krippendorff's alpha is {number(row['estimate'], 2)} ({bounds}), from "
            f"{count(row['raters'], 'rater')} and {count(row['items'], 'item')}."
        )


def planning_line(planning: pl.DataFrame, settings: ExperimentSettings) -> str:
    """For the design's own repetitions and the stated SD, or the nearest in the table."""
    assert settings.planning
    row = planning.sort(
        (pl.col("sd_factor") - 1).abs(),
        (pl.col("repetitions") - (settings.design.repetitions or 1)).abs(),
        maintain_order=True,
    ).row(0, named=True)
    needed = "more than a billion" if row["units_needed"] is None else f"{row['units_needed']:,}"
    paired = (
        settings.design.paired if settings.planning.paired is None else settings.planning.paired
    )
    return (
        f"To detect an effect of {row['effect']:,.6g} with {percent(settings.planning.power, 0)} "
        f"power takes {needed} {'paired units' if paired else 'units per condition'} of "
        f"{count(row['repetitions'], 'run')} each, if the SD per unit is {number(row['sd'], 3)}."
    )


def headline(
    findings: Sequence[Finding],
    agreement_answers: Sequence[Answer],
    agreement: pl.DataFrame,
    planning: pl.DataFrame,
    settings: ExperimentSettings,
    *,
    has_data: bool,
    faults: Sequence[str],
) -> str:
    if not has_data:
        return f"{planning_line(planning, settings)} This is a plan: nothing has been measured."
    if findings:
        lines = list(_contrast_lines(findings, settings))
    else:
        lines = list(_agreement_lines(agreement_answers, agreement))
    lines = lines or ["The plan has no contrast, so this is descriptive."]
    unsaid = [fault for fault in faults if fault.removesuffix(".") not in " ".join(lines)]
    return "\n".join([*lines, *unsaid])
