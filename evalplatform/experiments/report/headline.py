"""What the terminal prints: the verdict, what limits it most, and what to do."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from evalplatform.claims.answers import ANSWERS, answers_in
from evalplatform.experiments import phrases, tables
from evalplatform.experiments.analysis.benchmarks import Suite
from evalplatform.experiments.analysis.caveats import CAVEATS
from evalplatform.experiments.analysis.inference import DEGENERATE, DESCRIPTIVE, NOT_MEASURED
from evalplatform.experiments.analysis.readings import ContrastReading
from evalplatform.experiments.analysis.registration import PLAN_UNCHANGED
from evalplatform.experiments.analysis.reliability import ALPHA
from evalplatform.experiments.report.benchmark_text import benchmark_sentence, single_runs_sentence
from evalplatform.experiments.report.sentences import Levels, gaps_in_words, verdict_sentence
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.pipeline.steps import Results
from evalplatform.reports.wording import count, level_percent, listing, number, percent, span

Study = Results[ExperimentSettings]
Readings = Sequence[ContrastReading]
_MOST_SENTENCES = 4


def leading_readings(readings: Readings) -> Readings:
    return [reading for reading in readings if reading.row["role"] == "confirmatory"] or readings


def _named(readings: Readings) -> str:
    """What follows "Better": the contrasts, with what they all share said once."""
    rows = [reading.row for reading in readings]
    shares_baseline = len({row["b"] for row in rows}) == 1
    shares_outcome = len({row["outcome"] for row in rows}) == 1
    names = [
        row["a"]
        + ("" if shares_baseline else f" than {row['b']}")
        + ("" if shares_outcome else f" on {row['outcome']}")
        for row in rows
    ]
    shared = f" than {rows[0]['b']}" if shares_baseline else ""
    shared += f" on {rows[0]['outcome']}" if shares_outcome else ""
    return f"{shared}: {listing(names, 3)}"


def _tally(readings: Readings) -> str:
    verdicts = Counter(phrases.spaced(reading.row["verdict"]) for reading in readings)
    tally = listing([f"{amount:,} {name}" for name, amount in verdicts.most_common()])
    said = [f"Of {len(readings):,} {readings[0].row['role']} contrasts, the verdicts are {tally}."]
    for verdict in ("better", "worse"):
        with_verdict = [reading for reading in readings if reading.row["verdict"] == verdict]
        if with_verdict:
            said.append(f"{verdict.capitalize()}{_named(with_verdict)}.")
    return " ".join(said)


def _limits(results: Study, leading: Readings) -> Iterator[str]:
    """The gravest first. A warning keeps its own words, so that `run` doesn't print it again."""
    warnings = {check.asset_check: check.message for check in results.checks if not check.passed}
    yield from results.facts["design_faults"].values()
    for reading in leading:
        if (
            reading.answer
            and not reading.answer.is_usable
            and reading.row["status"] != NOT_MEASURED
        ):
            yield reading.answer.reason
    if results.facts["plan"]["unamended"]:
        yield warnings[PLAN_UNCHANGED.name]
    for caveat in CAVEATS:
        if any(map(caveat.applies_to, leading)):
            yield warnings[caveat.family.name]
    if len(leading) > _MOST_SENTENCES:
        incomplete = sum(bool(gaps_in_words(reading)) for reading in leading)
        if incomplete:
            yield f"Runs or units are missing from {incomplete:,} of these contrasts."
    elif any(
        reading.claims_difference and reading.row["role"] == "exploratory" for reading in leading
    ):
        yield "This is exploratory, so it takes a fresh study to confirm it."


def _next_step(leading: Readings) -> str | None:
    """Where more data is the remedy. A limit that has another one names it itself."""
    if not all(reading.row["verdict"] == "inconclusive" for reading in leading):
        return None
    if any(reading.row["status"] == DEGENERATE for reading in leading):
        return None
    return "To settle it, add units."


def _agreement_lines(results: Study) -> Iterator[str]:
    answers = [answer for answer in answers_in(results.read(ANSWERS)) if answer.versus is None]
    alphas = results.read(tables.AGREEMENT).filter(statistic=ALPHA).head(_MOST_SENTENCES)
    for row, answer in zip(alphas.iter_rows(named=True), answers, strict=False):
        start = f"Agreement on {row['outcome']}"
        if row["estimate"] is None:
            yield f"{start} is {row['status']}."
            continue
        bounds = "no interval"
        if answer.is_usable:
            ends = span(answer.low, answer.high, phrases.two_digits)
            bounds = f"{level_percent(answer.level)} interval {ends}"
        yield (
            f"{start}: Krippendorff's alpha is {number(row['estimate'], 2)} ({bounds}), where 1 is "
            f"perfect and 0 is chance, from {count(row['raters'], 'rater')} and "
            f"{count(row['items'], 'item')}."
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


def _verdict_lines(
    results: Study, leading: Readings, levels: Mapping[int, Levels], suites: Sequence[Suite]
) -> list[str]:
    if not leading:
        lines = list(_agreement_lines(results))
        return lines or ["The plan has no contrast, so this is descriptive."]
    if len(leading) > _MOST_SENTENCES:
        regressed = [suite for suite in suites if suite.with_verdict("worse")]
        lines = [benchmark_sentence(suite) for suite in regressed[:_MOST_SENTENCES]]
        if (unsaid := len(regressed) - _MOST_SENTENCES) > 0:
            lines.append(f"Benchmarks are worse in {count(unsaid, 'further contrast')} too.")
        return [*lines, _tally(leading)]
    paired = bool(results.settings.design.paired)
    by_contrast = {suite.planned.contrast: suite for suite in suites}
    lines = []
    for reading in leading:
        sentence = verdict_sentence(reading, levels.get(reading.row["contrast"]), paired)
        if suite := by_contrast.get(reading.row["contrast"]):
            lines += [benchmark_sentence(suite), f"Over the whole suite: {sentence}"]
        else:
            lines.append(sentence)
    return lines


def headline(
    results: Study, readings: Readings, levels: Mapping[int, Levels], suites: Sequence[Suite]
) -> str:
    if not results.facts["has_data"]:
        plan = planning_line(results.read(tables.PLANNING), results.settings)
        return f"{plan} This is a plan: nothing has been measured."
    leading = leading_readings(readings)
    lines = _verdict_lines(results, leading, levels, suites)
    # Too few benchmarks to average is no limit on what is said of each.
    judged_singly = {suite.planned.contrast for suite in suites}
    limited = [
        reading
        for reading in leading
        if reading.row["status"] != DESCRIPTIVE or reading.row["contrast"] not in judged_singly
    ]
    gravest_limit = next(_limits(results, limited), None)
    # A gate says itself what would settle it.
    next_step = None
    if leading and not results.settings.gates:
        next_step = single_runs_sentence(suites[0]) if suites else _next_step(leading)
    return "\n".join([*lines, *filter(None, [gravest_limit, next_step])])
