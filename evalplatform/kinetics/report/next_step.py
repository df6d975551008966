"""What to do about a kinetics study's answer: the most urgent fault, and what can be reported."""

from collections.abc import Iterator, Sequence

from evalplatform.kinetics.analysis.models import SYMBOLS
from evalplatform.kinetics.report.answer import advised_levels, top_concentration, unconfirmed
from evalplatform.kinetics.report.series_names import all_named
from evalplatform.kinetics.report.summary import Fit, Summary
from evalplatform.kinetics.settings import UNNAMED
from evalplatform.pipeline.steps import Check
from evalplatform.reports.wording import listing

_MOST_NAMED = 3


def _names(fits: Sequence[Fit]) -> str:
    names = [fit.name for fit in fits]
    if len(names) > _MOST_NAMED:
        return f"{len(names):,} series"
    return "this series" if names == [UNNAMED] else all_named(names)


def _for_designs(summary: Summary) -> str:
    good = [name for name in summary.declared if summary.supported[name]]
    bad = [name for name in summary.declared if not summary.supported[name]]
    steps = []
    if good:
        names = listing(good, _MOST_NAMED, "or")
        steps.append(f"Use {names}, if you expect constants and noise like those assumed.")
    if bad:
        names = listing(bad, _MOST_NAMED)
        steps.append(f"Change the concentrations or repeats of {names}, and simulate again.")
    return " ".join(steps)


def _other_doses(fits: Sequence[Fit]) -> str:
    """An open side, or an estimate beyond the doses, says where doses are lacking."""
    bounds = [fit.intervals[fit.half] for fit in fits if not fit.is_flat]
    if all(row["low"] is not None and row["high"] is None for row in bounds):
        return "at higher doses"
    return "over a wider range of doses"


def _measure_again(summary: Summary, fits: Sequence[Fit]) -> str:
    aim = f"To determine {SYMBOLS[summary.half]}" + " and Vmax" * (not summary.is_of_doses)
    start = f"{aim}, measure {_names(fits)}"
    if summary.is_of_doses:
        return f"{start} {_other_doses(fits)}."
    plans = summary.advice.filter(summary.advice["series"].is_in([fit.name for fit in fits]))
    if plans.is_empty():
        return f"{start} again, with clear activity and substrate on both sides of Km."
    if plans["add_substrate"].n_unique() > 1 or plans["series"].n_unique() < len(fits):
        return f"{start} at further concentrations: see “What to measure next”."
    levels = advised_levels(plans.row(0, named=True), summary.units.substrate)
    return f"{start} with substrate at {levels} too."


def _measure_higher(summary: Summary, fits: Sequence[Fit]) -> str:
    symbol, top = SYMBOLS[summary.half], top_concentration(fits, summary.units.substrate)
    higher = f"concentrations above {top}" if top else "higher concentrations"
    return (
        f"Measure {_names(fits)} at {higher}, up to several times {symbol}, so that {symbol} and "
        "Vmax are no longer extrapolated."
    )


def _lacks_an_answer(fit: Fit) -> bool:
    return not fit.is_determined or fit.has_finding("extrapolated")


def _remedies(summary: Summary) -> Iterator[str]:
    """The most urgent first."""

    def having(column: str, value: str) -> list[Fit]:
        return [fit for fit in summary.series if fit.row[column] == value]

    if fits := [fit for fit in summary.series if fit.against]:
        yield (
            f"Don't rely on the constants of {_names(fits)} that the rates contradict: deal with "
            "the cause that is named below, and run the study again."
        )
    if fits := having("status", "no-positive-rate"):
        yield f"Find out why no rate is positive in {_names(fits)}."
    if fits := having("status", "too-few-levels"):
        yield f"Measure {_names(fits)} at more concentrations."
    if fits := having("interval_reason", "one-replicate"):
        yield f"For an interval, measure another independent replicate of {_names(fits)}."
    if fits := having("interval_reason", "zero-residual"):
        yield f"Check that the rates of {_names(fits)} were measured, since they have no scatter."
    measurements = []
    if fits := list(filter(_lacks_an_answer, summary.series)):
        measurements.append(_measure_again(summary, fits))
    if summary.above_top:
        measurements.append(_measure_higher(summary, summary.above_top))
    if measurements:
        yield " ".join(measurements)
    if summary.lost_wells:
        yield "Look at the wells that are named below."


def _what_to_report(summary: Summary, fits: Sequence[Fit]) -> str:
    whose = (
        f" of {_names(fits)}" if len(fits) <= _MOST_NAMED else f" of the {len(fits):,} sound fits"
    )
    if len(fits) == len(summary.series):
        whose = ""
    start = f"Report the constants{whose} with their intervals"
    if any(fit.cautions for fit in fits):
        return f"{start} and cautions."
    if not summary.settings.independent and any(unconfirmed(summary, fit) for fit in fits):
        return f"{start}, and say that simulation hasn't confirmed every one."
    return f"{start}."


def next_step(summary: Summary, checks: Sequence[Check], *, has_warning: bool) -> str:
    if not summary.series:
        return _for_designs(summary)
    remedy = next(_remedies(summary), "")
    if any(check.severity == "gate" and not check.passed for check in checks):
        return f"A gate failed, so settle that before you report any constant. {remedy}".strip()
    if has_warning:
        return f"Settle the warning below before you report any constant. {remedy}".strip()
    answered = [fit for fit in summary.series if not fit.against and not _lacks_an_answer(fit)]
    sound = [fit for fit in answered if not fit.is_above_top]
    if not sound:
        return remedy
    report = _what_to_report(summary, sound)
    if remedy or summary.settings.independent:
        return f"{remedy} {report}".strip()
    return f"{report} To speak of more than this one preparation, repeat the assay with others."
