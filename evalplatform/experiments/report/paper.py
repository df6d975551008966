"""An experiment's methods, for a paper: its own design, and only the methods that it used."""

from collections.abc import Iterator, Sequence

import polars as pl

from evalplatform.experiments import tables
from evalplatform.experiments.analysis.benchmarks import Suite
from evalplatform.experiments.analysis.effect_scales import RATIO, SHIFT, SUPERIORITY, TRIMMED
from evalplatform.experiments.analysis.effects import GUARDED
from evalplatform.experiments.analysis.planning import Assumptions
from evalplatform.experiments.analysis.readings import ContrastReading
from evalplatform.experiments.analysis.reduction import DOMINANCE
from evalplatform.experiments.plan_sections import Outcome
from evalplatform.experiments.report.headline import Study
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.reports.wording import count, level_percent, listing, number, percent

Readings = Sequence[ContrastReading]
_PSEUDO_OBSERVATIONS = (
    "a t interval with a pseudo-observation at each end of the range, in the manner of Agresti "
    "and Caffo (2000)"
)
_PAIRED_T = "the paired t test (Student, 1908)"
_WELCH = "the t test for unequal variances (Welch, 1947)"
_KAPLAN_MEIER = (
    "the difference in restricted mean times (Kaplan and Meier, 1958), jackknifed over units"
)
_PAIRED = {
    RATIO: f"the geometric mean of the units' ratios, with {_PAIRED_T} on the logarithms",
    SHIFT: "the shift of Hodges and Lehmann (1963), with the signed-rank test and its inversion, "
    "which took the differences to be symmetric",
    SUPERIORITY: "the share of units won, with the sign test and an interval in the manner of "
    "Clopper and Pearson (1934)",
    TRIMMED: "the difference in interquartile means, with a paired test in the manner of Yuen "
    "(1974)",
    DOMINANCE: "the chance of a better rating less that of a worse one, within each unit, with "
    f"{_PAIRED_T}",
    "kaplan_meier": _KAPLAN_MEIER,
}
_UNPAIRED = {
    RATIO: f"the ratio of geometric means, with {_WELCH} on the logarithms",
    SHIFT: "the shift of Hodges and Lehmann (1963), with the rank-sum test and its inversion, "
    "which took both distributions to have one shape",
    SUPERIORITY: "the share of pairs of units won, with the test of Brunner and Munzel (2000)",
    TRIMMED: "the difference in interquartile means, with the test of Yuen (1974)",
    DOMINANCE: "the chance of a better rating less that of a worse one, over all pairs of units, "
    "with a jackknifed t interval in the manner of Welch (1947)",
    "kaplan_meier": _KAPLAN_MEIER,
}
_OTHER_INTERVALS = {
    "percentile": "a percentile bootstrap interval",
    "bca": "a BCa bootstrap interval (Efron, 1987)",
    GUARDED: _PSEUDO_OBSERVATIONS,
}
_OWN_INTERVALS = {
    "t": "a t interval over units (Student, 1908)",
    "jackknife": "a jackknife interval for the restricted mean (Kaplan and Meier, 1958)",
    "clopper_pearson": "the exact interval of Clopper and Pearson (1934)",
    GUARDED: _PSEUDO_OBSERVATIONS,
}
_ADJUSTMENTS = {
    "holm": "the method of Holm (1979)",
    "bonferroni": "Bonferroni's method (Dunn, 1961)",
    "bh": "the method of Benjamini and Hochberg (1995)",
    "by": "the method of Benjamini and Yekutieli (2001)",
}


def _design(settings: ExperimentSettings, summaries: pl.DataFrame) -> Iterator[str]:
    design = settings.design
    units = dict(summaries.group_by("condition", maintain_order=True).agg(pl.max("units")).rows())
    if not units:
        return
    fewest = min(units.values())
    most = max(units.values())
    amount = count(most, "unit") if fewest == most else f"{fewest:,} to {most:,} units"
    if len(units) > 1:
        layout = "paired" if design.paired else "unpaired"
        conditions = f"{len(units):,} conditions ({listing(list(units), 6)})"
        yield f"The study had {conditions} in {'a' if design.paired else 'an'} {layout} design."
        yield f"Each was measured on {amount}."
    else:
        yield f"The study had {amount}."
    taken_as = "grouped in independent clusters" if design.cluster else "taken as independent"
    yield f"Units were identified by {listing(design.unit or ['row'])}, and {taken_as}."
    if (design.repetitions or 1) > 1:
        yield f"The plan had {design.repetitions:,} runs for each unit and condition."


def _outcome(outcome: Outcome, ledger: pl.DataFrame) -> Iterator[str]:
    name = outcome.name
    if outcome.quantile is not None:
        yield f"For {name}, a unit's value was the {outcome.summary} of its runs."
    if outcome.horizon:
        fate = {"censored": "censored", "never": "counted at that time"}
        rule = (
            f", and runs without the event were {fate[outcome.non_event]}"
            if outcome.non_event
            else ""
        )
        horizon = f"{outcome.horizon:,.10g} {outcome.measured_in or ''}".strip()
        yield f"The outcome {name} was capped at {horizon}{rule}."
    counts = ledger.filter(outcome=name).select(pl.sum("blank", "absent", "excluded"))
    blank, absent, excluded = counts.row(0)
    missing_runs = "counted as the worst value" if outcome.missing == "failure" else "left out"
    for runs, treated in ((blank + absent, f"missing, and {missing_runs}"), (excluded, "excluded")):
        if runs:
            yield f"For {name}, {count(runs, 'run was', 'runs were')} {treated}."


def _estimator(reading: ContrastReading, paired: bool) -> str:
    means = f"the difference in means, with {_PAIRED_T if paired else _WELCH}"
    text = (_PAIRED if paired else _UNPAIRED).get(reading.row["estimand"], means)
    if other := _OTHER_INTERVALS.get(reading.row["method"]):
        text += f" and {other}"
    return text


def _families(readings: Readings) -> Iterator[str]:
    families = {(each.row["role"], each.row["family"]): each.row for each in readings}
    for (role, family), row in families.items():
        named = "" if family == role else f" of the family {family}"
        if row["family_size"] == 1:
            yield f"One contrast{named} was {role}, and its p value was not adjusted."
        else:
            yield (
                f"The p values of the {row['family_size']:,} {role} contrasts{named} were adjusted "
                f"by {_ADJUSTMENTS[row['adjustment']]}, and their intervals were not."
            )


def _checks(readings: Readings, settings: ExperimentSettings) -> Iterator[str]:
    whole = "whole clusters" if settings.design.cluster else "whole units"
    draws = f"{settings.analysis.resamples:,}"
    if kinds := {reading.row["randomisation"] for reading in readings} - {None}:
        ways = ["exact"] if kinds - {"monte_carlo"} else []
        ways += [f"from up to {draws} draws"] if "monte_carlo" in kinds else []
        yield f"Randomisation tests ({' or '.join(ways)}) served as a check."
    if any(reading.alternatives.get("bca", {}).get("low") is not None for reading in readings):
        yield (
            "Percentile and BCa bootstrap intervals (Efron, 1987) were computed from up to "
            f"{draws} resamples of {whole}."
        )
    has_limits = settings.gates or any(each.row["margin_low"] is not None for each in readings)
    if has_limits and any(reading.safe_bound for reading in readings):
        yield (
            "Where an outcome had a known range, margins and limits were judged by "
            f"{_PSEUDO_OBSERVATIONS}."
        )


def _contrasts(readings: Readings, settings: ExperimentSettings) -> Iterator[str]:
    measured = [reading for reading in readings if reading.row["estimate"] is not None]
    if not measured:
        return
    if settings.design.repetition:
        yield "A unit's runs were reduced to one number, so they added no degrees of freedom."
    outcomes: dict[str, dict[str, None]] = {}
    for reading in measured:
        estimator = _estimator(reading, bool(settings.design.paired))
        outcomes.setdefault(estimator, {})[reading.outcome.name] = None
    for estimator, names in outcomes.items():
        yield f"For {listing(list(names))}, conditions were compared by {estimator}."
    if settings.design.cluster:
        yield (
            "Standard errors allowed for the clusters by the jackknife (CR3), with Satterthwaite's "
            "degrees of freedom, in the manner of Bell and McCaffrey (2002)."
        )
    yield from _families(readings)
    yield from _checks(measured, settings)


def _benchmarks(suites: Sequence[Suite]) -> Iterator[str]:
    if suites:
        of_ratios = any(suite.scale.estimand == RATIO for suite in suites)
        yield (
            f"Each benchmark's own runs were compared by {_WELCH}"
            f"{', on the logarithms for a ratio' if of_ratios else ''}. Its verdict allowed for "
            "the number of benchmarks by Bonferroni's method (Dunn, 1961)."
        )


def _descriptions(results: Study, summaries: pl.DataFrame) -> Iterator[str]:
    used = summaries["method"].drop_nulls().unique(maintain_order=True)
    if len(used):
        intervals = ", or ".join(_OWN_INTERVALS[method] for method in used)
        yield f"Each condition's own mean had {intervals}."
    if rated := results.read(tables.AGREEMENT)["outcome"].unique(maintain_order=True).to_list():
        yield (
            f"Agreement between raters on {listing(rated)} was measured by Krippendorff's alpha "
            "(Hayes and Krippendorff, 2007), with an interval jackknifed over units."
        )


def _power(results: Study) -> Iterator[str]:
    if not (planning := results.settings.planning):
        return
    assumed = Assumptions(**results.facts["assumptions"])
    origin = "estimated from this study's runs" if assumed.pilot_units else "assumed"
    scale = " on the natural logarithms" if assumed.as_logs else ""
    between = "units' differences" if assumed.paired else "units"
    yield (
        f"The sample size for {percent(planning.power, 0)} power was computed from the noncentral "
        f"t distribution, for a two-sided t test (Student, 1908) at {assumed.alpha:.3g} and an "
        f"effect of {assumed.effect:,.6g}{scale}. The SD was {origin} to be "
        f"{number(assumed.sd, 3)} between {between}, and {number(assumed.run_sd, 3)} between runs."
    )


def methods(results: Study, readings: Readings, suites: Sequence[Suite]) -> str:
    settings = results.settings
    if not results.facts["has_data"]:
        return " ".join([*_power(results), "No data had been collected."])
    summaries = results.read(tables.SUMMARIES).filter(pl.col("stratum").is_null())
    ledger = results.read(tables.LEDGER)
    design = [
        *_design(settings, summaries),
        *(sentence for outcome in settings.outcomes for sentence in _outcome(outcome, ledger)),
        *_power(results),
    ]
    analysis = [
        f"Intervals were two-sided, at {level_percent(settings.level)}.",
        *_contrasts(readings, settings),
        *_benchmarks(suites),
        *_descriptions(results, summaries),
    ]
    return f"{' '.join(design)}\n{' '.join(analysis)}"
