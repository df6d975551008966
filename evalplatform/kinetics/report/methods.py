"""A paragraph for a paper's methods section, and what the fits assume."""

from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from evalplatform.kinetics.analysis.assay import CONTROL, ENZYME, INHIBITOR, REPEATS, Assay, detail
from evalplatform.kinetics.analysis.models import PLATEAUS, SYMBOLS
from evalplatform.kinetics.numbers import with_unit
from evalplatform.kinetics.report.answer import extrapolation_sentence
from evalplatform.kinetics.report.series_names import all_named, named
from evalplatform.kinetics.report.summary import Summary
from evalplatform.reports.wording import count, level_percent, listing, percent

_FITTED_BY = {
    "none": "unweighted least squares",
    "relative": "least squares with weights 1/fitted², iterated and then held fixed",
    "sd": "least squares with weights n/SD²",
}
_NOISE = {
    "none": "of the same size at every concentration",
    "relative": "in proportion to the rate",
    "sd": "in proportion to the given SDs",
}
_CITED = {"tight-binding": " (Morrison, 1969)"}
_TESTED = {
    "curve_fits": "lack of fit",
    "shape_fits": "the curve's shape against other rate laws",
    "noise_fits": "the noise against the weights",
    "no_stray_rate": "outlying rates",
    "blank_is_zero": "the rate without substrate",
    "signal_rises": "the rates' sign and direction",
    "enzyme_below_ki": "the enzyme's concentration against Ki or IC50",
    "signal_in_range": "the detector's range",
    "plateaus_reached": "the range of the doses",
    "enzyme_below_km": "the enzyme's concentration against Km",
    "columns_unrelated": "the residuals against the table's other columns",
    "rates_initial": "whether the slopes were initial rates",
    "dead_time_known": "the effect of a dead time",
    "standards_precise": "the standard curve's precision",
}
"""By check. Each completes "the test of"."""
_RATIO_OF_PROFILES = (
    "A ratio's interval combined the two profile intervals on the logarithmic scale (Zou and "
    "Donner, 2008): its lower margin was the root sum of squares of the series' lower and the "
    "reference's upper margin, and conversely for its upper margin. For this, both profile "
    "intervals were computed again with t² in place of F, where t was Student's quantile at "
    "Welch's degrees of freedom (Welch, 1947). Those came from each fit's residual degrees of "
    "freedom and its standard error, taken as the shorter logarithmic margin at t = 1. The p value "
    "was that at which the interval just reached a ratio of 1."
)


def _detail(assays: Sequence[Assay], name: str) -> pl.DataFrame:
    """The rates that have this detail, by series."""
    parts = [a.rows.select("series", value=name).drop_nulls() for a in assays if name in a.rows]
    return pl.concat(parts) if parts else pl.DataFrame(schema=["series", "value"])


def _fitting(summary: Summary, assays: Sequence[Assay]) -> Iterator[str]:
    groups, controls = summary.by_choice, Counter(_detail(assays, CONTROL)["series"])
    for (law, weights), fits in groups.items():
        rates = count(sum(fit.row["n"] - controls[fit.name] for fit in fits), "rate")
        series = "one series" if len(fits) == 1 else f"{len(fits):,} series"
        if len(groups) > 1 and len(fits) <= 8:
            series = all_named([fit.name for fit in fits])
        yield (
            f"The {rates} of {series} were fitted to {law.title}{_CITED.get(law.name, '')}, "
            f"v = {law.formula}, by {_FITTED_BY[weights]}."
        )


def _doses(summary: Summary) -> Iterator[str]:
    doses = summary.settings.dose_response
    if doses.response == "inhibition":
        yield "Percent inhibition was first turned into percent activity."
    for name in PLATEAUS:
        if name in doses.fixed:
            yield f"The {name} was fixed at {with_unit(doses.fixed[name], summary.units.rate)}."
        elif name in doses.controls:
            yield f"The controls ({doses.controls[name]}) entered each fit as rates at the {name}."
    if doses.km:
        substrate = f"S/Km = {doses.substrate / doses.km:.4g}" if doses.substrate else ""
        known = substrate or f"Km = {with_unit(doses.km, summary.units.substrate)}"
        yield (
            f"Ki was taken as {SYMBOLS[summary.half]} / (1 + S/Km), with {known} "
            "assumed exact and the inhibition competitive (Cheng and Prusoff, 1973)."
        )


def _has_replicates(assay: Assay) -> bool:
    """Some series has several rates under the same conditions."""
    conditions = ("series", "substrate", INHIBITOR, ENZYME, CONTROL)
    measured_at = assay.rows.select(name for name in conditions if name in assay.rows)
    has_means = bool((detail(assay.rows, REPEATS, 1) > 1).any())
    return has_means or measured_at.is_duplicated().any()


def _intervals(summary: Summary, assays: Sequence[Assay]) -> Iterator[str]:
    settings, level = summary.settings, level_percent(summary.settings.level)
    if settings.independent:
        yield (
            "Each independent replicate was fitted alone. Constants were their geometric means, "
            f"with {level} t intervals (Student, 1908) on the logarithmic scale."
        )
    else:
        has_replicates = any(map(_has_replicates, assays))
        start = "Replicates were pooled, and" if has_replicates else "The"
        yield (
            f"{start} {level} confidence intervals were from the profile likelihood with an F "
            "threshold (Bates and Watts, 1988)."
        )


def _ratios(summary: Summary) -> Iterator[str]:
    if summary.comparisons.is_empty():
        return
    reference = named(summary.settings.reference)
    if summary.settings.independent:
        yield (
            f"Series were compared with {reference} by a t test with unequal variances (Welch, "
            "1947) on the replicates' logarithms."
        )
    else:
        yield f"Each constant was divided by that of {reference}. {_RATIO_OF_PROFILES}"
    yield "The p values were adjusted over the series by the method of Holm (1979)."
    without_ratio = summary.comparisons.filter(pl.col("ratio").is_null())
    if without_ratio["low"].count() or without_ratio["high"].count():
        yield (
            "Where a constant had only one bound, its ratio was bounded by that and the far end of "
            "the other series' interval."
        )


def _enzyme(summary: Summary, assays: Sequence[Assay]) -> Iterator[str]:
    if any("kcat" in fit.intervals for fit in summary.series):
        yield "For kcat, the amount of enzyme was taken as exact, and all of it as active."
    if any(law.needs_enzyme for law in summary.laws):
        levels = _detail(assays, ENZYME)["value"].unique().sort()
        amounts = listing([f"{level:.4g}" for level in levels])
        yield f"The active enzyme E was fixed at {amounts} {summary.units.inhibitor}."


def _designs(summary: Summary) -> str:
    """For a study without rates."""
    laws = listing([f"{law.title}{_CITED.get(law.name, '')}" for law in summary.laws])
    return (
        f"Assays were simulated from {laws} under {count(len(summary.declared), 'design')} "
        f"({listing(summary.declared)}), and each was fitted by least squares. Confidence "
        "intervals were from the profile likelihood with an F threshold (Bates and Watts, 1988)."
    )


def _simulation(summary: Summary) -> Iterator[str]:
    covered = summary.coverage["coverage"].drop_nulls().to_list()
    if covered:
        designs = count(len(summary.supported), "design")
        assays = count(summary.settings.simulated_replicates, "synthetic assay")
        shares = " to ".join(dict.fromkeys([percent(min(covered)), percent(max(covered))]))
        yield (
            f"In {assays} with Gaussian noise for "
            f"{'each of ' * (len(summary.supported) > 1)}{designs}, "
            f"{level_percent(summary.settings.level)} profile intervals held the true value "
            f"{shares} of the time, among the assays that gave an estimate."
        )
    if failing := sum(not held for held in summary.supported.values()):
        yield (
            f"For {count(failing, 'design')}, the intervals too often missed the true value or "
            "lacked a bound."
        )


def _tests_that_spoke(summary: Summary) -> Iterator[str]:
    for holds, verb in ((False, "contradicted"), (None, "gave a caution for")):
        series_by_check: dict[str, list[str]] = {}
        for fit in summary.series:
            checks = (row["check"] for row in fit.findings if row["holds"] is holds)
            for check in dict.fromkeys(checks):
                series_by_check.setdefault(check, []).append(fit.name)
        for check, names in series_by_check.items():
            whom = "it" if len(summary.series) == 1 else all_named(names)
            yield f"The test of {_TESTED[check]} {verb} {whom}."


def _findings(summary: Summary) -> Iterator[str]:
    found = Counter(bool(fit.against) for fit in summary.series if fit.findings)
    told = [f"contradicted {found[True]:,}"] if found[True] else []
    told += [f"gave a caution for {found[False]:,}"] if found[False] else []
    outcome = f"{' and '.join(told) or 'spoke against none'} of the {len(summary.series):,} series"
    if len(summary.series) == 1:
        verb = "contradicted" if found[True] else "gave a caution for" if told else "did not fault"
        outcome = f"{verb} the fit"
    yield f"Tests of the model's assumptions {outcome}."
    yield from _tests_that_spoke(summary)


def _left_out(reasons: Sequence[tuple[str, int]], unit: str) -> str:
    """Blanks and standards were used, though not as rates."""
    parts = [
        f"{count(rows, unit)} ({reason.removeprefix('it is ')})"
        for reason, rows in reasons
        if reason not in ("it is a blank", "it is a standard")
    ]
    return f"The analysis left out {listing(parts)}." if parts else "No rate was left out."


def methods_paragraph(
    summary: Summary,
    assays: Sequence[Assay],
    of_plates: str | None,
    left_out: Sequence[tuple[str, int]],
) -> str:
    settings, sentences = summary.settings, [of_plates]
    if summary.series:
        if settings.subtract_blank and not of_plates:
            sentences.append("Each series' mean rate without substrate was subtracted from it.")
        sentences += [*_fitting(summary, assays), *_doses(summary), *_enzyme(summary, assays)]
        sentences += [*_intervals(summary, assays), extrapolation_sentence(summary, in_past=True)]
        sentences += [*_ratios(summary), *_findings(summary)]
        sentences.append(_left_out(left_out, "well" if of_plates else "rate"))
    else:
        sentences.append(_designs(summary))
    sentences += _simulation(summary)
    return " ".join(filter(None, sentences))


def search_text(summary: Summary, *, has_blanks: bool) -> str:
    text = (
        "The search is global. A profile interval holds every value whose least residual sum of "
        f"squares (RSS) is within RSSmin (1 + F({summary.settings.level:g}; 1, n − p) / (n − p)) "
        "for p fitted parameters. "
    )
    if summary.is_of_doses:
        text += (
            f"{SYMBOLS[summary.half]} is searched from 10⁻³ times the least dose to 10³ times the "
            "greatest, and each plateau to ten times the largest mean rate on either side of zero."
        )
    else:
        text += (
            "Vmax is searched from 10⁻⁶ to 10³ times the largest rate, and Km from 10⁻³ times the "
            "least concentration to 10³ times the greatest. For Vmax/Km, Km has no limit."
        )
    text += " A side that only these limits would close is open."
    if has_blanks and summary.weightings != ["relative"]:
        text += (
            " The error of a subtracted blank is shared by its rates, and the fit allows for it."
        )
    return text


def limits(summary: Summary) -> list[str]:
    laws = " or ".join(law.title for law in summary.laws)
    noise = " or ".join(_NOISE[weights] for weights in summary.weightings)
    found = [
        f"The fit assumes initial rates that follow {laws}, exact concentrations, and independent "
        f"noise {noise}. The tests of that miss mild departures.",
        "The simulation makes the same assumptions, so it checks the interval, not the model.",
    ]
    if summary.series and not summary.settings.independent:
        found.insert(
            0,
            "A series' rates were taken to be of one preparation, so its interval holds for this "
            "preparation only. It leaves out variation between preparations; to include that, "
            'measure several and set replicates = "independent".',
        )
    if not summary.comparisons.is_empty():
        found.append("The ratios' intervals were not tested by simulation.")
    if any("kcat" in fit.intervals for fit in summary.series):
        found.append("kcat takes the amount of enzyme as exact, and all of it as active.")
    if summary.is_of_doses:
        found.append(
            f"{SYMBOLS[summary.half]} holds at this assay's concentrations of substrate and "
            "enzyme. A Ki from it holds only for a competitive, reversible inhibitor."
        )
    return found
