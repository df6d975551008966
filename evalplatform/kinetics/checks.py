"""The checks of a kinetics study."""

from functools import partial

import polars as pl

from evalplatform.claims.gates import Reason, Ruling, requirement
from evalplatform.errors import quote_list
from evalplatform.kinetics.analysis.assay import KEY, fit_name
from evalplatform.kinetics.analysis.findings import single_fits
from evalplatform.kinetics.analysis.models import HALF_WAY_LEVELS
from evalplatform.kinetics.analysis.simulation import MOST_UNDECIDED_SHARE
from evalplatform.kinetics.settings import UNNAMED, KineticsSettings
from evalplatform.pipeline.steps import AssetCheck, Check
from evalplatform.reports.wording import capitalised, count, percent

# The headline says of each series what it lacks, or what contradicts it and what to do.
_told = partial(AssetCheck, is_in_headline=True)

SERIES_FITTED = _told("series_fitted", "Every series has enough levels and a positive rate.")
KM_DETERMINED = _told("km_determined", "Every fit gives Km, or IC50, with both bounds.")
CURVE_FITS = _told("curve_fits", "No fit misses its level means by more than repeats differ.")
WELLS_READ = AssetCheck(
    "wells_read",
    "Every well that reacts is mapped, has no jump, and gives a rate less a sound blank.",
)
COVERAGE_GATE = _told(
    "coverage_gate",
    "The intervals of Km and Vmax, or of IC50, held the truth often enough in simulation.",
    is_of_gates=True,
)
COVERAGE_RESOLVED = _told(
    "coverage_resolved", "At most a tenth of a design's replicates lack an estimate or a bound."
)
_FAULTS = {
    _told(name, description): fault
    for name, description, fault in (
        (
            "shape_fits",
            "No other rate law fits clearly better.",
            "the curve has another shape than the rate law's",
        ),
        (
            "noise_fits",
            "The noise is as the weights assume.",
            "the noise is not as the weights assume",
        ),
        ("no_stray_rate", "No rate is far from the others.", "one rate is far from the others"),
        ("blank_is_zero", "The rate without substrate is zero.", "the blank's rate isn't zero"),
        (
            "signal_rises",
            "The rates are positive, and run the way that the law has them.",
            "the rates are negative or run the wrong way",
        ),
        (
            "enzyme_below_ki",
            "The enzyme is well below Ki or IC50.",
            "the enzyme is near or above Ki or IC50",
        ),
        (
            "signal_in_range",
            "No fitted well is beyond the detector's range.",
            "wells are beyond the detector's range",
        ),
        (
            "plateaus_reached",
            "The doses show where half way is.",
            "the doses don't span the curve",
        ),
        ("enzyme_below_km", "The enzyme is below a tenth of Km.", "the enzyme is near or above Km"),
        (
            "columns_unrelated",
            "No unused column explains the residuals.",
            "unlike curves were pooled",
        ),
        (
            "rates_initial",
            "The curves' slopes are initial rates.",
            "the slopes aren't initial rates",
        ),
        (
            "dead_time_known",
            "An ordinary dead time would move no constant out of its interval.",
            "a dead time would matter",
        ),
        (
            "standards_precise",
            "The error of the standards' slope is small beside the intervals.",
            "the error of the standards' slope matters",
        ),
    )
}
OF_FITS = (SERIES_FITTED, KM_DETERMINED, CURVE_FITS, *_FAULTS, WELLS_READ)


def _none_of(check: AssetCheck, faulty: pl.DataFrame, total: int, fault: str) -> list[Check]:
    """Nothing if there is no fit to test."""
    if not total:
        return []
    names = [fit_name(*key) for key in faulty.select(KEY).unique(maintain_order=True).rows()]
    if not names:
        return [check.result(True, check.description)]
    if names == [UNNAMED]:
        return [check.result(False, f"{capitalised(fault)}.")]
    message = f"In {len(names):,} of {count(total, 'fit')}, {fault}: {quote_list(names, 6)}."
    return [check.result(False, message)]


def estimate_checks(fits: pl.DataFrame, half: str) -> list[Check]:
    """`half` is the symbol of the laws' half-way level."""
    curves = single_fits(fits)
    unfitted = curves.filter(pl.col("rss").is_null())
    fitted = curves.drop_nulls("rss")
    unbounded = fitted.filter(pl.col("km_poorly_determined").fill_null(True))
    too_little = "there are too few levels to fit, or no positive rate"
    return [
        *_none_of(SERIES_FITTED, unfitted, curves.height, too_little),
        *_none_of(
            KM_DETERMINED,
            unbounded,
            fitted.height,
            f"the rates leave {half} without an estimate or a bound",
        ),
    ]


def assumption_checks(
    fits: pl.DataFrame, diagnostics: pl.DataFrame, applicable: dict[str, bool]
) -> list[Check]:
    """A check that `applicable` rules out had nothing to test, and so doesn't pass."""
    curves = single_fits(fits)
    results = _none_of(
        CURVE_FITS,
        diagnostics.filter(check=CURVE_FITS.name),
        curves["lack_of_fit_p"].count(),
        "the curve misses the level means by more than repeats differ",
    )
    for check, fault in _FAULTS.items():
        faulty = diagnostics.filter(check=check.name)
        if faulty.height or (curves["rss"].count() and applicable.get(check.name, True)):
            is_caution = faulty["holds"].null_count() == faulty.height
            fault = f"there are signs that {fault}" if is_caution else fault
            results += _none_of(check, faulty, curves.height, fault)
    return results


def _among_designs(rows: pl.DataFrame, has_failed: pl.Expr, fault: str) -> tuple[bool, str]:
    """Whether some designs were simulated and none failed, and a clause that says which did."""
    if rows.is_empty():
        return False, "no design was simulated"
    designs = count(rows["design"].n_unique(), "simulated design")
    names = rows.filter(has_failed)["design"].unique(maintain_order=True)
    if names.is_empty():
        return True, f"of {designs}, none {fault}"
    return False, f"of {designs}, {len(names):,} {fault}: {quote_list(names, 6)}"


def _coverage_gate(rows: pl.DataFrame, settings: KineticsSettings) -> Check:
    covered = "IC50" if "ic50" in rows["parameter"] else "Km or Vmax"
    covered = "Ki,app" if "ki_apparent" in rows["parameter"] else covered
    fault = f"covered {covered} less than {percent(settings.least_coverage)} of the time"
    passed, text = _among_designs(rows, ~pl.col("gate_passed"), fault)
    if settings.coverage.gate is None:
        return COVERAGE_GATE.result(passed, f"{capitalised(text)}.")
    reason = Reason.INCOMPLETE if rows.is_empty() else Reason.MISSED
    return Ruling.of([requirement(passed, text, reason)]).as_check(COVERAGE_GATE)


def _coverage_resolved(rows: pl.DataFrame) -> Check:
    undecided = pl.col("replicates") - pl.col("with_estimate") + pl.col("unresolved")
    is_often_undecided = undecided / pl.col("replicates") > MOST_UNDECIDED_SHARE
    fault = "gave no estimate or an open side in over a tenth of the replicates"
    passed, text = _among_designs(rows, is_often_undecided, fault)
    return COVERAGE_RESOLVED.result(passed, f"{capitalised(text)}.")


def coverage_checks(coverage: pl.DataFrame, settings: KineticsSettings) -> list[Check]:
    rows = coverage.filter(pl.col("parameter").is_in(["vmax", *HALF_WAY_LEVELS]))
    if rows.is_empty() and settings.coverage.gate is None:
        return []
    return [_coverage_gate(rows, settings), _coverage_resolved(rows)]
