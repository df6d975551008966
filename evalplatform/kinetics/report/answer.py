"""The findings of a kinetics study, in sentences."""

from collections.abc import Iterator, Sequence

import polars as pl

from evalplatform.kinetics.analysis import calibration_error, unknown_dead_time
from evalplatform.kinetics.analysis.findings import reason_of
from evalplatform.kinetics.analysis.models import MICHAELIS_MENTEN, SYMBOLS
from evalplatform.kinetics.numbers import as_typed, bound_text, interval_text, rounded, with_unit
from evalplatform.kinetics.report.series_names import all_named, named
from evalplatform.kinetics.report.summary import Fit, Row, Summary
from evalplatform.kinetics.settings import UNNAMED
from evalplatform.reports.wording import capitalised, count, level_percent, listing, number, percent

MOST_SERIES_IN_HEADLINE, _MOST_REMEDIES = 2, 3
_OF_THE_PLATE = (unknown_dead_time.CAUSE, calibration_error.CAUSE)
"""The causes of cautions that are told however many series have them."""


def _stated(fit: Fit, parameter: str) -> str:
    row = fit.intervals[parameter]
    text = interval_text if row["interval_reason"] else bound_text
    return f"{SYMBOLS[parameter]} {text(row, unit=row['unit'])}"


def _undetermined(fit: Fit) -> str:
    lacking = [SYMBOLS[name] for name in fit.main if not fit.is_closed(name)]
    text = f"the assay can't determine {' or '.join(lacking)}"
    half, symbol = fit.intervals[fit.half], SYMBOLS[fit.half]
    if (half["low"] is None) != (half["high"] is None):
        text += f", only that {symbol} is {bound_text(half, half['unit'])}"
    elif fit.is_mean:
        text += ", since a replicate gave no estimate"
    known = [
        _stated(fit, name)
        for name, row in fit.intervals.items()
        if row["estimate"] is not None
        and (fit.is_closed(name) or row["interval_reason"] == "zero-residual")
    ]
    return f"{text}. It does give {listing(known)}" if known and not fit.law.has_plateaus else text


def _why_not_fitted(fit: Fit) -> str:
    if fit.row["status"] == "no-positive-rate":
        if fit.is_mean:
            return "no estimate, since a replicate has no positive rate"
        return "the series was not fitted, since it has no positive rate"
    levels = "doses" if fit.law.has_plateaus else "substrate concentrations"
    cause = f"fewer than {fit.law.least_levels} distinct positive {levels}"
    if fit.row["levels"] >= fit.law.least_levels:
        cause = "too few concentrations of inhibitor"
    return f"the series was not fitted, since it has {cause}"


def _stated_parameters(fit: Fit) -> list[str]:
    others = ("ki",) if fit.law.has_plateaus else ("vmax", "kcat")
    return [name for name in (*fit.law.constants, *others) if name in fit.intervals]


def _finding(fit: Fit) -> str:
    reason = fit.row["interval_reason"]
    if not fit.is_fitted:
        return _why_not_fitted(fit)
    if fit.is_flat:
        return f"no inhibition is seen, so there is no {SYMBOLS[fit.half]}"
    if not fit.is_determined and reason in (None, "no-estimate"):
        return _undetermined(fit)
    text = listing([_stated(fit, name) for name in _stated_parameters(fit)])
    if reason == "one-replicate":
        return f"{text}, with no interval from one replicate"
    return f"{text}, with no interval, since there is no scatter" if reason else text


def _what_is_contradicted(fit: Fit) -> str:
    stated = _stated_parameters(fit)
    names = [name for name in stated if fit.answers[name].standing == "contradicted"]
    is_of_some = 0 < len(names) < len(stated) and fit.is_determined
    return f"this {listing([SYMBOLS[name] for name in names])}" if is_of_some else "this fit"


def _verdict(fit: Fit) -> str:
    text = _finding(fit)
    text = capitalised(text) if fit.name == UNNAMED else f"For {named(fit.name)}: {text}"
    if fit.against:
        return f"{text}. The rates contradict {_what_is_contradicted(fit)}."
    return f"{text}."


def _lines_of_few(series: Sequence[Fit]) -> list[str]:
    """The verdicts share the first line. What speaks against each fit follows."""
    fits = sorted(series, key=lambda fit: not fit.against)
    doubts = [
        f"For {named(fit.name)}: {text}" if len(fits) > 1 else text
        for fit in fits
        for text in filter(None, [fit.against, *fit.cautions])
    ]
    return [" ".join(map(_verdict, fits)), *doubts]


def unconfirmed(summary: Summary, fit: Fit) -> list[str]:
    """The lower bound of an infinite constant is shown too, and was not simulated."""
    bounded = [n for n, answer in fit.answers.items() if (answer.low, answer.high) != (None, None)]
    return [name for name in bounded if not summary.has_held(fit, name)]


def _standing(summary: Summary) -> str:
    """The level of the intervals, and what is known of whether they hold it."""
    level = level_percent(summary.settings.level)
    shown = [
        fit
        for fit in summary.series
        if not fit.against and any(answer.is_usable for answer in fit.answers.values())
    ]
    if not shown:
        return ""
    if summary.settings.independent:
        return f"The {level} intervals are over independent replicates."
    held, plain = f"The {level} intervals held in simulation", f"These are {level} intervals."
    clear = [fit for fit in shown if not fit.cautions]
    confirmed = [fit for fit in clear if not unconfirmed(summary, fit)]
    if len(confirmed) == len(summary.series):
        return f"{held}."
    if confirmed:
        is_few = len(summary.series) <= MOST_SERIES_IN_HEADLINE
        which = named(confirmed[0].name) if is_few else f"{len(confirmed):,} series"
        which += " without a caution" * (len(clear) < len(shown) and not is_few)
        rest = "; for the others that is not confirmed" if len(confirmed) < len(clear) else ""
        return f"{held} for {which}{rest}."
    if not clear:
        return plain
    if len(clear) == 1 and summary.has_held(clear[0], clear[0].half):
        symbols = listing([SYMBOLS[name] for name in unconfirmed(summary, clear[0])])
        return f"{held}, but that is not confirmed for {symbols}."
    if any(fit.name in summary.supported for fit in clear):
        return f"{plain} Simulation has not confirmed the level."
    if any(fit.name in summary.supported for fit in summary.series):
        return plain
    return f"{plain} The level was not tested by simulation."


def _contradictions(against: Sequence[Fit]) -> Iterator[str]:
    """Each series' own, if they are few; else one example of each of the commonest causes."""
    groups: dict[str, list[Fit]] = {}
    for fit in against:
        cause = next(row["cause"] for row in fit.findings if row["holds"] is False)
        groups.setdefault(cause if len(against) > _MOST_REMEDIES else fit.name, []).append(fit)
    for first, *alike in sorted(groups.values(), key=len, reverse=True)[:_MOST_REMEDIES]:
        others = f" ({len(alike):,} more fail this test)" if alike else ""
        yield f"For {named(first.name)}{others}: {first.against}"


def _cautions_of_the_plate(series: Sequence[Fit]) -> Iterator[str]:
    """One example of each."""
    for cause in _OF_THE_PLATE:
        if rows := [row for fit in series for row in fit.findings if row["cause"] == cause]:
            first, *alike = rows
            others = f" (and likewise {len(alike):,} more)" if alike else ""
            yield f"For {named(first['series'])}{others}: {first['reason']}"


def _own_cautions(fit: Fit) -> list[str]:
    own = (row for row in fit.findings if row["cause"] not in _OF_THE_PLATE)
    return [reason_of(row) for row in own if row["holds"] is None]


def _findings_of_many(summary: Summary) -> list[str]:
    against = [fit for fit in summary.series if fit.against]
    cautioned = [fit for fit in summary.series if _own_cautions(fit) and not fit.against]
    sentences = []
    if against:
        names = all_named([fit.name for fit in against], 4)
        sentences.append(f"The rates contradict the fit of {names}.")
        sentences += _contradictions(against)
    if len(cautioned) == 1:
        sentences += [
            f"For {named(cautioned[0].name)}: {text}" for text in _own_cautions(cautioned[0])
        ]
    elif cautioned:
        names = all_named([fit.name for fit in cautioned], 3)
        sentences.append(f"The report has a caution for {names}.")
    return [*sentences, *_cautions_of_the_plate(summary.series)]


def _range_of(rows: Sequence[Row]) -> str:
    values = [row["estimate"] for row in rows]
    if len(values) < 2 or len({row["unit"] for row in rows}) > 1:
        return ""
    return f"from {rounded(min(values), 3)} to {with_unit(max(values), rows[0]['unit'], 3)}"


def _beyond_the_doses(symbol: str, lacking: Sequence[Fit], outside: Sequence[Fit]) -> Iterator[str]:
    rows = [(fit.name, fit.intervals[fit.half]) for fit in lacking if not fit.is_flat]
    if bounds := [f"{bound_text(row, row['unit'])} for {named(name)}" for name, row in rows]:
        yield f"{symbol} is {listing(bounds, 3)}."
    if outside:
        names = all_named([fit.name for fit in outside], 3)
        yield f"{symbol} is extrapolated beyond the doses for {names}."
    if flat := [fit.name for fit in lacking if fit.is_flat]:
        yield f"No inhibition is seen for {all_named(flat, 3)}."


def _plate_sentences(summary: Summary) -> list[str]:
    fits, symbol = summary.series, SYMBOLS[summary.half]
    closed = [fit for fit in fits if fit.is_determined and fit.stands]
    determined = [fit for fit in closed if not fit.has_finding("extrapolated")]
    both = f"{symbol} is" if summary.is_of_doses else f"{symbol} and Vmax are"
    text = f"{both} determined for {len(determined):,} of {len(fits):,} series"
    if span := _range_of([fit.intervals[fit.half] for fit in determined]):
        text += f", {span}" if summary.is_of_doses else f", with {symbol} {span}"
    if span and summary.is_of_doses:
        least = min(determined, key=lambda fit: fit.intervals[fit.half]["estimate"])
        text += f"; the least is that of {named(least.name)}"
    sentences = [f"{text}."]
    further = dict.fromkeys(name for law in summary.laws for name in law.constants[1:])
    for name in () if summary.is_of_doses else further:
        own = [fit.intervals[name] for fit in fits if name in fit.intervals and fit.is_closed(name)]
        span = _range_of(own)
        sentences.append(f"{SYMBOLS[name]} is determined for {len(own):,}{span and f', {span}'}.")
    unfitted = [fit.name for fit in fits if not fit.is_fitted]
    lacking = [f for f in fits if f.stands and not f.is_determined and f.is_fitted]
    if summary.is_of_doses:
        outside = [fit for fit in closed if fit.has_finding("extrapolated")]
        sentences += _beyond_the_doses(symbol, lacking, outside)
    elif lacking:
        names = all_named([fit.name for fit in lacking], 3)
        sentences.append(f"The assay can't bound both {symbol} and Vmax for {names}.")
    return [*sentences, f"Not fitted: {all_named(unfitted, 3)}."] if unfitted else sentences


def top_concentration(fits: Sequence[Fit], unit: str | None) -> str | None:
    """None unless the fits share it."""
    tops = {fit.row["top_substrate"] for fit in fits}
    return f"{as_typed(tops.pop())} {unit or ''}".strip() if len(tops) == 1 else None


def extrapolation_sentence(summary: Summary, *, in_past: bool = False) -> str:
    fits, symbol = summary.above_top, SYMBOLS[summary.half]
    if not fits:
        return ""
    whose = "" if len(summary.series) == 1 else f"For {all_named([f.name for f in fits], 4)}, "
    top = top_concentration(fits, summary.units.substrate)
    highest = (
        f"the highest concentration measured ({top})" if top else "every concentration measured"
    )
    lies, are = ("lay", "were") if in_past else ("lies", "are")
    return f"{whose}{symbol} {lies} above {highest}, so {symbol} and Vmax {are} extrapolated."


def _comparison_sentence(summary: Summary) -> str:
    rows = summary.comparisons.drop_nulls("p")
    if rows.is_empty():
        return ""
    constants = dict.fromkeys(name for law in summary.laws for name in law.constants)
    parameters = (*constants, "kcat" if "kcat" in rows["parameter"] else "vmax")
    start = f"Against {named(summary.settings.reference)}"
    if len(summary.series) == 2:
        ratios = [
            f"{SYMBOLS[row['parameter']]} is "
            + interval_text(row | {"estimate": row["ratio"]}).replace(" (", "-fold (")
            for row in rows.iter_rows(named=True)
            if row["parameter"] in parameters and (row["low"] or row["high"])
        ]
        return f"{start}, {listing(ratios)}." if ratios else ""
    alpha = round(1 - summary.settings.level, 12)
    counts = [
        f"for {SYMBOLS[name]} in {(p < alpha).sum():,} of {len(p):,}"
        for name in parameters
        if len(p := rows.filter(parameter=name)["p_holm"])
    ]
    shown = f"{start}, a change is shown {listing(counts)} series tested"
    return f"{shown} (Holm p < {alpha:g})." if counts else ""


def _laws_sentence(summary: Summary) -> str:
    if summary.laws == [MICHAELIS_MENTEN]:
        return ""
    if len(summary.laws) == 1:
        return f"The fitted model is {summary.laws[0].title}."
    return f"The fitted models are {listing([law.title for law in summary.laws])}."


def _designs_sentence(summary: Summary) -> str:
    level = level_percent(summary.settings.level)
    good = [name for name in summary.declared if summary.supported[name]]
    bad = [name for name in summary.declared if not summary.supported[name]]
    parts = [f"supports the {level} intervals for {listing(good, 4)}"] if good else []
    if bad:
        parts.append(f"does not support {level} intervals for {listing(bad, 4)}")
    replicates = count(summary.settings.simulated_replicates, "synthetic replicate")
    return f"A simulation of {replicates} per design {', but '.join(parts)}."


def headline(summary: Summary) -> str:
    if not summary.series:
        return _designs_sentence(summary)
    if len(summary.series) <= MOST_SERIES_IN_HEADLINE:
        lines = _lines_of_few(summary.series)
    else:
        lines = [*_plate_sentences(summary), *_findings_of_many(summary)]
    lines.append(extrapolation_sentence(summary))
    lines.append(f"{_laws_sentence(summary)} {_standing(summary)}".strip())
    lines += [_comparison_sentence(summary), *summary.lost_wells]
    misshapen = summary.diagnostics.filter(holds=False, cause="shape")
    if summary.lacks_blanks and misshapen.height:
        lines.append("No well is marked as a blank, so a background rate may be the cause.")
    return "\n".join(filter(None, lines))


def headline_standings(summary: Summary) -> list[str]:
    """Those of the constants and the ratios that it states or counts."""
    stated = list({name for fit in summary.series for name in _stated_parameters(fit)})
    return summary.answers.filter(pl.col("quantity").is_in(stated))["standing"].to_list()


def _outlook(row: Row) -> str:
    if row["median_km_fold"] is None:
        return f"Km would still get both bounds in only {percent(row['closed_share'], 0)} of assays"
    return (
        f"Km would get both bounds in {percent(row['closed_share'], 0)} of assays, typically "
        f"{number(row['median_km_fold'], 3)}-fold apart"
    )


def advised_levels(planned: Row, unit: str | None) -> str:
    return listing(planned["add_substrate"].split(", ")) + (f" {unit}" if unit else "")


def advice_text(name: str, planned: Row, further: Row, unit: str | None) -> str:
    levels = advised_levels(planned, unit)
    start = "Add" if name == UNNAMED else f"{named(name, starts_sentence=True)}: add"
    text = f"{start} substrate at {levels}, with {count(planned['repeats'], 'rate')} at each."
    if not planned["replicates"]:
        return f"{text} These rates have no scatter, so no width can be simulated."
    return (
        f"{text} If Km is {with_unit(planned['assumed_km'], unit)}, then {_outlook(planned)}; the "
        f"present design gets both in {percent(planned['closed_share_now'], 0)}. If it is "
        f"{with_unit(further['assumed_km'], unit)}, {_outlook(further)}."
    )
