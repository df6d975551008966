"""The findings of a kinetics study, in sentences."""

from collections.abc import Sequence

from evalplatform.kinetics.report.summary import SYMBOLS, Fit, Row, Summary
from evalplatform.kinetics.settings import LEAST_LEVELS, UNNAMED
from evalplatform.reports.wording import count, level_percent, listing, number, percent, span

_MOST_SERIES_IN_HEADLINE = 2
_NOT_FITTED = {
    "too-few-levels": f"it has fewer than {LEAST_LEVELS} distinct positive substrate levels",
    "no-positive-rate": "it has no positive rate",
}


def rounded(value: float | None, digits: int = 4) -> str:
    """As `number`, but a large value doesn't show more digits than a small one."""
    return number(value and float(f"{value:.{digits}g}"), digits)


def with_unit(value: float, unit: str | None) -> str:
    return f"{rounded(value)} {unit}" if unit else rounded(value)


def bounds_text(row: Row, factor: float = 1.0, digits: int = 4) -> str:
    """An interval. An open side is said to be open, never given a number."""
    if row["interval_status"] != "computed":
        return "no interval"
    low, high = (row[side] and row[side] * factor for side in ("low", "high"))
    if low is None and high is None:
        return "open on both sides"
    if high is None:
        return f"{rounded(low, digits)} to open"
    if low is None:
        return f"open to {rounded(high, digits)}"
    return span(low, high, lambda value: rounded(value, digits))


def _stated(fit: Fit, parameter: str) -> str:
    row = fit.intervals[parameter]
    bounds = f" ({bounds_text(row)})" if row["interval_status"] == "computed" else ""
    return f"{SYMBOLS[parameter]} {with_unit(row['estimate'], row['unit'])}{bounds}"


def _undetermined(fit: Fit) -> str:
    lacking = [SYMBOLS[name] for name in ("km", "vmax") if not fit.is_closed(name)]
    text = f"the assay can't determine {' or '.join(lacking)}"
    km = fit.intervals["km"]
    if km["low"] is not None and km["high"] is None:
        text += f", only that Km is above {with_unit(km['low'], km['unit'])}"
    elif km["high"] is not None and km["low"] is None:
        text += f", only that Km is below {with_unit(km['high'], km['unit'])}"
    elif fit.is_mean:
        text += ", since a replicate gave no estimate"
    known = [
        _stated(fit, name)
        for name, row in fit.intervals.items()
        if row["estimate"] is not None
        and (fit.is_closed(name) or row["interval_reason"] == "zero-residual")
    ]
    return f"{text}. It does give {listing(known)}" if known else text


def _finding(fit: Fit) -> str:
    status, reason = fit.row["status"], fit.row["interval_reason"]
    if status in _NOT_FITTED:
        cause = _NOT_FITTED[status]
        if fit.is_mean and status == "no-positive-rate":
            return "no estimate, since a replicate has no positive rate"
        return f"the series was not fitted, since {cause}"
    if not fit.is_determined and reason in (None, "no-estimate"):
        return _undetermined(fit)
    text = listing([_stated(fit, name) for name in ("km", "vmax", "kcat") if name in fit.intervals])
    if reason == "one-replicate":
        return f"{text}, with no interval from one replicate"
    return f"{text}, with no interval, since there is no scatter" if reason else text


def _sentence(fit: Fit) -> str:
    text = _finding(fit)
    if fit.against:
        text = f"the rates contradict the model, so no interval is claimed. {fit.against[:-1]}"
    if fit.name != UNNAMED:
        return f"For {fit.name}: {text}."
    return f"{text[0].upper()}{text[1:]}."


def _standing(summary: Summary, fits: Sequence[Fit]) -> str:
    """What the intervals of these series may be called."""
    level = level_percent(summary.settings.level)
    shown = [fit for fit in fits if any(answer.is_usable for answer in fit.answers.values())]
    if not shown:
        return ""
    if summary.settings.independent:
        return f"Intervals are {level} t intervals over independent replicates."
    earned = [fit for fit in shown if fit.is_supported]
    if len(earned) == len(shown):
        return f"Simulation supports these as approximate {level} intervals."
    if not earned:
        return f"Intervals are nominally {level}; simulation has not confirmed that."
    return (
        f"Simulation supports approximate {level} intervals for {len(earned):,} series; "
        "for the others the level is nominal."
    )


def _plate_sentence(summary: Summary) -> str:
    fits = summary.series
    against = [fit.name for fit in fits if fit.against]
    km = [fit.row["km"] for fit in fits if fit.is_determined and not fit.against]
    text = f"Km and Vmax are determined for {len(km):,} of {len(fits):,} series"
    if len(km) > 1:
        text += (
            f", with Km from {rounded(min(km))} to {with_unit(max(km), summary.units.substrate)}"
        )
    unfitted = [fit.name for fit in fits if fit.row["status"] in _NOT_FITTED]
    lacking = [f.name for f in fits if not f.is_determined and f.row["status"] not in _NOT_FITTED]
    if against:
        text += f". The rates contradict the model for {listing(against, 3)}"
    if lacking:
        text += f". The assay can't bound both for {listing(lacking, 3)}"
    return f"{text}. Not fitted: {listing(unfitted, 3)}." if unfitted else f"{text}."


def _comparison_sentence(summary: Summary) -> str:
    rows = summary.comparisons.drop_nulls("p")
    if rows.is_empty():
        return ""
    parameters = ("km", "kcat" if "kcat" in rows["parameter"] else "vmax")
    start = f"Against {summary.settings.reference}"
    if len(summary.series) == 2:
        ratios = [
            f"{SYMBOLS[row['parameter']]} is {rounded(row['ratio'], 3)}-fold "
            f"({bounds_text(row, digits=3)})"
            for row in rows.iter_rows(named=True)
            if row["parameter"] in parameters
        ]
        return f"{start}, {listing(ratios)}." if ratios else ""
    alpha = round(1 - summary.settings.level, 12)
    counts = [
        f"{SYMBOLS[name]} in {(p < alpha).sum():,} of {len(p):,}"
        for name in parameters
        if len(p := rows.filter(parameter=name)["p_holm"])
    ]
    shown = f"{start}, a change is shown for {' and for '.join(counts)} series tested"
    return f"{shown} (Holm p < {alpha:g})." if counts else ""


def _designs_sentence(summary: Summary) -> str:
    level = level_percent(summary.settings.level)
    good = [name for name in summary.declared if summary.supported[name]]
    bad = [name for name in summary.declared if not summary.supported[name]]
    parts = [f"supports approximate {level} intervals for {listing(good, 4)}"] if good else []
    if bad:
        parts.append(f"does not support the stated level for {listing(bad, 4)}")
    replicates = count(summary.settings.coverage.replicates, "synthetic replicate")
    return f"A simulation of {replicates} per design {', but '.join(parts)}."


def headline(summary: Summary) -> str:
    if not summary.series:
        return _designs_sentence(summary)
    few = len(summary.series) <= _MOST_SERIES_IN_HEADLINE
    sentences = [_sentence(fit) for fit in summary.series] if few else [_plate_sentence(summary)]
    sentences += [_standing(summary, summary.series), _comparison_sentence(summary)]
    return " ".join(filter(None, sentences))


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
