"""The checks of a kinetics study."""

import polars as pl

from evalplatform.errors import quote_list
from evalplatform.kinetics.analysis.assay import KEY, fit_name
from evalplatform.kinetics.analysis.findings import single_fits
from evalplatform.kinetics.analysis.simulation import MOST_UNDECIDED_SHARE
from evalplatform.kinetics.settings import KineticsSettings
from evalplatform.pipeline.steps import AssetCheck, Check
from evalplatform.reports.wording import count, percent

SERIES_FITTED = AssetCheck("series_fitted", "Every series has enough levels and a positive rate.")
KM_DETERMINED = AssetCheck("km_determined", "Every fit gives Km with both bounds.")
CURVE_FITS = AssetCheck("curve_fits", "No fit misses its level means by more than repeats differ.")
WELLS_READ = AssetCheck(
    "wells_read",
    "Every well that reacts is mapped, has no jump, and gives a rate less a sound blank.",
)
COVERAGE_GATE = AssetCheck(
    "coverage_gate", "Km's and Vmax's intervals held the truth often enough in simulation."
)
COVERAGE_RESOLVED = AssetCheck(
    "coverage_resolved", "At most a tenth of a design's replicates lack an estimate or a bound."
)
_FAULTS = {
    AssetCheck(name, description): fault
    for name, description, fault in (
        ("shape_fits", "No other rate law fits clearly better.", "had another shape"),
        ("noise_fits", "The noise is as the weights assume.", "had noise unlike the weights"),
        ("no_stray_rate", "No rate is far from the others.", "had a stray rate"),
        ("blank_is_zero", "The rate without substrate is zero.", "had a blank that isn't zero"),
        ("signal_rises", "No series' rates are mostly negative.", "had mostly negative rates"),
        ("enzyme_below_km", "The enzyme is below a tenth of Km.", "had enzyme near or above Km"),
        ("columns_unrelated", "No unused column explains the residuals.", "pooled unlike curves"),
        ("rates_initial", "The curves' slopes are initial rates.", "had rates that aren't initial"),
    )
}
OF_FITS = (SERIES_FITTED, KM_DETERMINED, CURVE_FITS, *_FAULTS, WELLS_READ)


def _none_of(check: AssetCheck, faulty: pl.DataFrame, total: int, fault: str) -> Check:
    names = [fit_name(*key) for key in faulty.select(KEY).unique(maintain_order=True).rows()]
    message = f"Of {count(total, 'fit')}, {len(names) or 'none'} {fault}"
    return check.result(
        not names, f"{message}: {quote_list(names, 6)}." if names else f"{message}."
    )


def fit_checks(
    fits: pl.DataFrame, diagnostics: pl.DataFrame, applicable: dict[str, bool]
) -> list[Check]:
    """A check that `applicable` rules out had nothing to test, and so doesn't pass."""
    own, against = single_fits(fits), diagnostics.filter(holds=False)
    fitted, tested = own.drop_nulls("rss"), own.drop_nulls("lack_of_fit_p")
    lacking = fitted.filter(pl.col("km_poorly_determined").fill_null(True))
    unfitted, misfits = own.filter(pl.col("rss").is_null()), against.filter(check=CURVE_FITS.name)
    checks = [
        (SERIES_FITTED, unfitted, own.height, "lacked levels or a positive rate"),
        (KM_DETERMINED, lacking, fitted.height, "left Km without an estimate or a bound"),
        (CURVE_FITS, misfits, tested.height, "with repeated levels showed lack of fit"),
    ]
    for check, fault in _FAULTS.items():
        faulty = against.filter(check=check.name)
        if faulty.height or (fitted.height and applicable.get(check.name, True)):
            checks.append((check, faulty, own.height, fault))
    return [_none_of(check, rows, total, fault) for check, rows, total, fault in checks if total]


def coverage_checks(coverage: pl.DataFrame, settings: KineticsSettings) -> list[Check]:
    rows = coverage.filter(pl.col("parameter").is_in(["vmax", "km", "k_half"]))
    if rows.is_empty() and settings.coverage.gate is None:
        return []
    total = rows["design"].n_unique()

    def verdict(failed: pl.Expr, fault: str) -> tuple[bool, str]:
        names = rows.filter(failed)["design"].unique(maintain_order=True)
        listed = f": {quote_list(names, 6)}" if len(names) else ""
        message = f"Of {count(total, 'simulated design')}, {len(names) or 'none'} {fault}{listed}."
        return total > 0 and names.is_empty(), message

    undecided = pl.col("replicates") - pl.col("with_estimate") + pl.col("unresolved")
    gate = percent(settings.least_coverage)
    return [
        COVERAGE_GATE.result(
            *verdict(~pl.col("gate_passed"), f"covered Km or Vmax less than {gate} of the time"),
            severity="warning" if settings.coverage.gate is None else "gate",
        ),
        COVERAGE_RESOLVED.result(
            *verdict(
                undecided / pl.col("replicates") > MOST_UNDECIDED_SHARE,
                "gave no estimate or an open side in over a tenth of the replicates",
            )
        ),
    ]
