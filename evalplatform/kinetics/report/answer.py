"""The findings of a kinetics study, in sentences."""

import polars as pl

from evalplatform.claims.answers import Answer
from evalplatform.kinetics.analysis.models import MICHAELIS_MENTEN, SYMBOLS, Model
from evalplatform.kinetics.report.numbers import as_answered, interval_text, rounded, with_unit
from evalplatform.kinetics.report.summary import Fit, Row, Summary
from evalplatform.kinetics.settings import UNNAMED
from evalplatform.reports.wording import count, level_percent, listing, number, percent

_MOST_SERIES_IN_HEADLINE, _MOST_REMEDIES = 2, 3
_NOT_FITTED = ("too-few-levels", "no-positive-rate")
_FALSE_ALARMS = "chance does that to about one clean series in fifteen"


def _stated(fit: Fit, parameter: str) -> str:
    unit = fit.intervals[parameter]["unit"]
    return f"{SYMBOLS[parameter]} {interval_text(as_answered(fit.answers[parameter]), unit=unit)}"


def _undetermined(fit: Fit) -> str:
    lacking = [SYMBOLS[name] for name in (fit.half, "vmax") if not fit.is_closed(name)]
    text = f"the assay can't determine {' or '.join(lacking)}"
    km, symbol = fit.intervals[fit.half], SYMBOLS[fit.half]
    if km["low"] is not None and km["high"] is None:
        text += f", only that {symbol} is above {with_unit(km['low'], km['unit'])}"
    elif km["high"] is not None and km["low"] is None:
        text += f", only that {symbol} is below {with_unit(km['high'], km['unit'])}"
    elif fit.is_mean:
        text += ", since a replicate gave no estimate"
    known = [
        _stated(fit, name)
        for name, row in fit.intervals.items()
        if row["estimate"] is not None
        and (fit.is_closed(name) or row["interval_reason"] == "zero-residual")
    ]
    return f"{text}. It does give {listing(known)}" if known else text


def _why_not_fitted(fit: Fit, law: Model) -> str:
    if fit.row["status"] == "no-positive-rate":
        if fit.is_mean:
            return "no estimate, since a replicate has no positive rate"
        return "the series was not fitted, since it has no positive rate"
    cause = f"fewer than {law.least_levels} distinct positive substrate levels"
    if fit.row["levels"] >= law.least_levels:
        cause = "too few levels of inhibitor"
    return f"the series was not fitted, since it has {cause}"


def _finding(fit: Fit, law: Model) -> str:
    if fit.against:
        return f"the rates contradict the fit, so no interval is claimed. {fit.against[:-1]}"
    reason = fit.row["interval_reason"]
    if fit.row["status"] in _NOT_FITTED:
        return _why_not_fitted(fit, law)
    if not fit.is_determined and reason in (None, "no-estimate"):
        return _undetermined(fit)
    names = [name for name in (*law.constants, "vmax", "kcat") if name in fit.intervals]
    text = listing([_stated(fit, name) for name in names])
    if reason == "one-replicate":
        return f"{text}, with no interval from one replicate"
    return f"{text}, with no interval, since there is no scatter" if reason else text


def _sentence(fit: Fit, law: Model) -> str:
    text = _finding(fit, law)
    if fit.name != UNNAMED:
        return f"For {fit.name}: {text}."
    return f"{text[0].upper()}{text[1:]}."


def _bounded_answers(fit: Fit) -> list[Answer]:
    """The lower bound of an infinite constant is shown too, and was not simulated."""
    return [answer for answer in fit.answers.values() if answer.low or answer.high]


def _unconfirmed(fit: Fit) -> list[Answer]:
    return [answer for answer in _bounded_answers(fit) if answer.standing != "supported"]


def _doubts(summary: Summary) -> list[str]:
    doubts = summary.diagnostics.filter(pl.col("holds").is_null())
    by_reason = doubts.group_by("reason", maintain_order=True).agg("series")
    return [f"For {listing(names, 3)}: {reason}" for reason, names in by_reason.rows()]


def _standing(summary: Summary) -> str:
    """The level of the intervals, and what is known of whether they hold it."""
    level = level_percent(summary.settings.level)
    fits = summary.series
    shown = [fit for fit in fits if any(answer.is_usable for answer in fit.answers.values())]
    if not shown:
        return ""
    if summary.settings.independent:
        return f"The {level} intervals are over independent replicates."
    held = f"The {level} intervals held in simulation"
    confirmed = sum(not _unconfirmed(fit) for fit in shown)
    if confirmed == len(shown):
        is_of_some = len(shown) < len(fits) and len(fits) > _MOST_SERIES_IN_HEADLINE
        return f"{held} for {confirmed:,} series." if is_of_some else f"{held}."
    if len(shown) == 1:
        unconfirmed = _unconfirmed(shown[0])
        if shown[0].answers["vmax"].standing != "supported":
            return f"These are {level} intervals. {unconfirmed[0].reason}"
        symbols = listing([SYMBOLS[answer.quantity] for answer in unconfirmed])
        return f"{held}, but that is not confirmed for {symbols}."
    doubts = _doubts(summary)
    if confirmed:
        start = f"{held} for {confirmed:,} series; for the others that is not confirmed."
        return " ".join([start, *doubts])
    reasons = doubts or ["Simulation has not confirmed the level."]
    return " ".join([f"These are {level} intervals.", *reasons])


def _contradicted_sentence(summary: Summary) -> str:
    against = [fit for fit in summary.series if fit.against]
    if not against:
        return ""
    names = listing([fit.name for fit in against], 3)
    text = f"The rates contradict the fit of {names}, so no interval or difference is claimed there"
    if len(summary.series) >= 10:
        text += f" ({len(against):,} of {len(summary.series):,}; {_FALSE_ALARMS})"
    if len(against) == 1:
        return f"{text}. {against[0].against}"
    told = against if len(against) <= _MOST_REMEDIES else against[:1]
    return " ".join([f"{text}.", *(f"For {fit.name}: {fit.against}" for fit in told)])


def _plate_sentence(summary: Summary) -> str:
    fits = summary.series
    symbol = SYMBOLS[fits[0].half]
    km = [fit.row["km"] for fit in fits if fit.is_determined and not fit.against]
    text = f"{symbol} and Vmax are determined for {len(km):,} of {len(fits):,} series"
    if len(km) > 1:
        top = with_unit(max(km), summary.units.substrate, 3)
        text += f", with {symbol} from {rounded(min(km), 3)} to {top}"
    for name in summary.settings.law.constants[1:]:
        own = [f.intervals[name] for f in fits if f.is_closed(name) and not f.against]
        text += f". {SYMBOLS[name]} is determined for {len(own):,}"
        if len(values := [row["estimate"] for row in own]) > 1:
            text += (
                f", from {rounded(min(values), 3)} to {with_unit(max(values), own[0]['unit'], 3)}"
            )
    unfitted = [fit.name for fit in fits if fit.row["status"] in _NOT_FITTED]
    lacking = [f.name for f in fits if not f.is_determined and f.row["status"] not in _NOT_FITTED]
    if lacking:
        text += f". The assay can't bound both {symbol} and Vmax for {listing(lacking, 3)}"
    return f"{text}. Not fitted: {listing(unfitted, 3)}." if unfitted else f"{text}."


def _comparison_sentence(summary: Summary) -> str:
    rows = summary.comparisons.drop_nulls("p")
    if rows.is_empty():
        return ""
    parameters = (
        *summary.settings.law.constants,
        "kcat" if "kcat" in rows["parameter"] else "vmax",
    )
    start = f"Against {summary.settings.reference}"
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


def _designs_sentence(summary: Summary) -> str:
    level = level_percent(summary.settings.level)
    good = [name for name in summary.declared if summary.supported[name]]
    bad = [name for name in summary.declared if not summary.supported[name]]
    parts = [f"supports the {level} intervals for {listing(good, 4)}"] if good else []
    if bad:
        parts.append(f"does not support {level} intervals for {listing(bad, 4)}")
    replicates = count(summary.settings.coverage.replicates, "synthetic replicate")
    return f"A simulation of {replicates} per design {', but '.join(parts)}."


def headline(summary: Summary) -> str:
    if not summary.series:
        return _designs_sentence(summary)
    few = len(summary.series) <= _MOST_SERIES_IN_HEADLINE
    if few:
        first = sorted(summary.series, key=lambda fit: not fit.against)
        sentences = [_sentence(fit, summary.settings.law) for fit in first]
    else:
        sentences = [_contradicted_sentence(summary), _plate_sentence(summary)]
    if (law := summary.settings.law) is not MICHAELIS_MENTEN:
        sentences.append(f"The fitted model is {law.title}.")
    sentences += [_standing(summary), _comparison_sentence(summary)]
    sentences += summary.lost_wells
    if summary.lacks_blanks and any(fit.against for fit in summary.series):
        sentences.append("No well is marked as a blank, so a background rate may be the cause.")
    return " ".join(filter(None, sentences))


def headline_standings(summary: Summary) -> list[str]:
    """Those of the constants and the ratios that it states or counts."""
    stated = (*summary.settings.law.fitted, "kcat")
    return summary.answers.filter(pl.col("quantity").is_in(stated))["standing"].to_list()


def _outlook(row: Row) -> str:
    if row["median_km_fold"] is None:
        return f"Km would still get both bounds in only {percent(row['closed_share'], 0)} of assays"
    return (
        f"Km would get both bounds in {percent(row['closed_share'], 0)} of assays, typically "
        f"{number(row['median_km_fold'], 3)}-fold apart"
    )


def advice_text(name: str, planned: Row, further: Row, unit: str | None) -> str:
    levels = listing(planned["add_substrate"].split(", ")) + (f" {unit}" if unit else "")
    start = "Add" if name == UNNAMED else f"{name}: add"
    text = f"{start} substrate at {levels}, with {count(planned['repeats'], 'rate')} at each."
    if not planned["replicates"]:
        return f"{text} These rates have no scatter, so no width can be simulated."
    return (
        f"{text} If Km is {with_unit(planned['assumed_km'], unit)}, then {_outlook(planned)}; the "
        f"present design gets both in {percent(planned['closed_share_now'], 0)}. If it is "
        f"{with_unit(further['assumed_km'], unit)}, {_outlook(further)}."
    )
