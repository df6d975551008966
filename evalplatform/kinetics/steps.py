"""The steps of a kinetics study, and their checks."""

from dataclasses import asdict

import polars as pl

from evalplatform.errors import InputError, quote, quote_list
from evalplatform.kinetics import tables
from evalplatform.kinetics.analysis import claims
from evalplatform.kinetics.analysis.advice import advise
from evalplatform.kinetics.analysis.assay import KEY, Assay, fit_name
from evalplatform.kinetics.analysis.findings import misfits, single_fits
from evalplatform.kinetics.analysis.fitting import analyse
from evalplatform.kinetics.analysis.ratios import compare
from evalplatform.kinetics.analysis.simulation import (
    MOST_UNDECIDED_SHARE,
    Experiment,
    fitted_experiments,
    simulate_coverage,
)
from evalplatform.kinetics.reading.loading import load_rates
from evalplatform.kinetics.reading.units import Units
from evalplatform.kinetics.settings import KineticsSettings
from evalplatform.pipeline.answers import ANSWERS, answers_frame
from evalplatform.pipeline.steps import (
    INPUT_UNAMBIGUOUS,
    SUMMARY_ROWS_CORRECTION,
    AssetCheck,
    Check,
    Results,
    Step,
    StepContext,
    StepOutput,
)
from evalplatform.reports.wording import count, percent

Context = StepContext[KineticsSettings]
SERIES_FITTED = AssetCheck("series_fitted", "Every series has enough levels and a positive rate.")
KM_DETERMINED = AssetCheck("km_determined", "Every fit gives Km with both bounds.")
CURVE_FITS = AssetCheck("curve_fits", "No fit misses its level means by more than repeats differ.")
COVERAGE_GATE = AssetCheck(
    "coverage_gate", "Km's and Vmax's intervals held the truth often enough in simulation."
)
COVERAGE_RESOLVED = AssetCheck(
    "coverage_resolved", "At most a tenth of a design's replicates lack an estimate or a bound."
)


def assay_of(results: Results[KineticsSettings]) -> Assay:
    rows = results.scan(tables.MM_OBSERVATIONS).select(*KEY, "substrate", "rate").collect()
    return Assay.of(rows, independent=results.settings.independent)


def _none_of(check: AssetCheck, faulty: pl.DataFrame, total: int, fault: str) -> Check:
    names = [fit_name(*key) for key in faulty.select(KEY).rows()]
    message = f"Of {count(total, 'fit')}, {len(names) or 'none'} {fault}"
    return check.result(
        not names, f"{message}: {quote_list(names, 6)}." if names else f"{message}."
    )


def _fit_checks(fits: pl.DataFrame) -> list[Check]:
    own = single_fits(fits)
    fitted, tested = own.drop_nulls("rss"), own.drop_nulls("lack_of_fit_p")
    lacking = fitted.filter(pl.col("km_poorly_determined").fill_null(True))
    checks = (
        (
            SERIES_FITTED,
            own.filter(pl.col("rss").is_null()),
            own.height,
            "lacked levels or a positive rate",
        ),
        (KM_DETERMINED, lacking, fitted.height, "left Km without an estimate or a bound"),
        (CURVE_FITS, misfits(fits), tested.height, "with repeated levels showed lack of fit"),
    )
    return [_none_of(check, rows, total, fault) for check, rows, total, fault in checks if total]


def _kcat_per_vmax(series: pl.Series, units: Units, settings: KineticsSettings) -> dict[str, float]:
    return {
        name: factor
        for name in series
        if (enzyme := settings.enzyme_of(name))
        and (factor := units.kcat_per_vmax(enzyme.value, enzyme.unit))
    }


def _fit(context: Context) -> StepOutput:
    settings = context.settings
    loaded = load_rates(context.folder, settings)
    assay = Assay.of(loaded.rows, independent=settings.independent)
    factors = _kcat_per_vmax(assay.keys["series"], loaded.units, settings)
    found = analyse(assay, settings.level, loaded.units, factors, context.map_blocks)
    return StepOutput(
        {
            tables.MM_FITS: found.fits,
            tables.MM_INTERVALS: found.intervals,
            tables.MM_OBSERVATIONS: found.observations,
        },
        _fit_checks(found.fits),
        loaded.exclusions,
        loaded.rows_read,
        loaded.notes,
        {"units": asdict(loaded.units)},
    )


def _compare(context: Context) -> StepOutput:
    reference, rows = context.settings.reference, tables.MM_COMPARISONS.frame([])
    if reference is not None:
        fitted = context.read(tables.MM_FITS), context.read(tables.MM_INTERVALS)
        level = context.settings.level
        rows = compare(assay_of(context), *fitted, reference, level, context.map_blocks)
    return StepOutput({tables.MM_COMPARISONS: rows})


def _coverage_checks(coverage: pl.DataFrame, settings: KineticsSettings) -> list[Check]:
    rows = coverage.filter(pl.col("parameter") != "vmax_over_km")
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


def _simulate(context: Context) -> StepOutput:
    settings, plan = context.settings, context.settings.coverage
    assay, fits = assay_of(context), context.read(tables.MM_FITS)
    intervals = context.read(tables.MM_INTERVALS)
    declared = [Experiment.declared(each, i, settings.seed) for i, each in enumerate(plan.designs)]
    fitted = fitted_experiments(assay, fits, intervals, plan.max_series, settings.seed)
    for name in sorted({each.name for each in declared} & {each.name for each in fitted}):
        cause = f"a design and a series are both named {quote(name)}"
        raise InputError("study.toml, key coverage.designs", cause, "Rename the design.")
    coverage = simulate_coverage(
        declared + fitted,
        plan.replicates,
        settings.level,
        settings.least_coverage,
        context.map_blocks,
    )
    advice = advise(assay, fits, settings.level, settings.seed, plan.max_series, context.map_blocks)
    return StepOutput(
        {tables.MM_COVERAGE: coverage, tables.MM_ADVICE: advice},
        _coverage_checks(coverage, settings),
    )


def _answer(context: Context) -> StepOutput:
    found = claims.answers(
        context.read(tables.MM_INTERVALS),
        context.read(tables.MM_COMPARISONS),
        context.read(tables.MM_COVERAGE),
        claims.curve_assumptions(context.read(tables.MM_FITS)),
        context.settings.level,
    )
    return StepOutput({ANSWERS: answers_frame(found)})


_FITTED = (tables.MM_FITS, tables.MM_INTERVALS, tables.MM_OBSERVATIONS)
STEPS: tuple[Step[KineticsSettings], ...] = (
    Step(
        "fit",
        _fit,
        _FITTED,
        checks=(SERIES_FITTED, KM_DETERMINED, CURVE_FITS, INPUT_UNAMBIGUOUS),
        corrections=(SUMMARY_ROWS_CORRECTION,),
    ),
    Step("compare", _compare, (tables.MM_COMPARISONS,), reads=_FITTED, ignores=("coverage",)),
    Step(
        "simulate",
        _simulate,
        (tables.MM_COVERAGE, tables.MM_ADVICE),
        reads=_FITTED,
        checks=(COVERAGE_GATE, COVERAGE_RESOLVED),
        ignores=("reference",),
    ),
    Step(
        "answer", _answer, (ANSWERS,), reads=(*_FITTED, tables.MM_COMPARISONS, tables.MM_COVERAGE)
    ),
)
