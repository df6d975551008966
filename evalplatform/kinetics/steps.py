"""The steps of a kinetics study."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import polars as pl

from evalplatform.advice import Setting
from evalplatform.claims.answers import ANSWERS, answers_frame
from evalplatform.errors import InputError, quote
from evalplatform.kinetics import checks, plate_tables, tables
from evalplatform.kinetics.analysis import claims
from evalplatform.kinetics.analysis.advice import advise
from evalplatform.kinetics.analysis.amounts import Enzymes, ki_per_ic50
from evalplatform.kinetics.analysis.assay import (
    DETAIL,
    ENZYME,
    KEY,
    Assay,
    assays_of,
    in_series_order,
)
from evalplatform.kinetics.analysis.calibration_error import calibration_cautions
from evalplatform.kinetics.analysis.diagnosis import Circumstances, diagnose
from evalplatform.kinetics.analysis.findings import laws_by_series
from evalplatform.kinetics.analysis.fitting import analyse
from evalplatform.kinetics.analysis.models import SYMBOLS
from evalplatform.kinetics.analysis.ratios import compare
from evalplatform.kinetics.analysis.simulation import (
    declared_experiment,
    fitted_experiments,
    simulate_coverage,
    worth_simulating,
)
from evalplatform.kinetics.analysis.unknown_dead_time import RATE_SHIFT, dead_time_cautions
from evalplatform.kinetics.reading.loaded import Loaded
from evalplatform.kinetics.reading.loading import load_given, load_rates
from evalplatform.kinetics.settings import KineticsSettings
from evalplatform.pipeline.schema import Table
from evalplatform.pipeline.steps import (
    INPUT_UNAMBIGUOUS,
    READING_SETTINGS,
    SUMMARY_ROWS_CORRECTION,
    Results,
    Step,
    StepContext,
    StepOutput,
)

Context = StepContext[KineticsSettings]
_SHARED_COLUMNS = (*KEY, "source_file", "source_row")


def stored_assays(results: Results[KineticsSettings]) -> list[Assay]:
    rows = results.scan(tables.MM_OBSERVATIONS).select(*KEY, "substrate", "rate").collect()
    if (details := results.read(tables.MM_READINGS)).height:
        rows = rows.hstack(details.drop(_SHARED_COLUMNS).select(pl.all().name.prefix(DETAIL)))
    return assays_of(rows, results.settings)


def _details(rows: pl.DataFrame) -> pl.DataFrame:
    """The table `mm_readings`."""
    schema = tables.MM_READINGS.polars_schema
    known = {name: pl.col(DETAIL + name) for name in schema if DETAIL + name in rows}
    if not known:
        return tables.MM_READINGS.frame([])
    known |= {name: pl.col(name) for name in _SHARED_COLUMNS}
    return rows.select(known.get(n, pl.lit(None)).cast(t).alias(n) for n, t in schema.items())


def _enzymes(loaded: Loaded, settings: KineticsSettings) -> Enzymes:
    names = loaded.rows["series"].unique()
    found = {name: loaded.enzymes.get(name) or settings.enzyme_of(name) for name in names}
    return Enzymes.of(found, loaded.units)


def _with_enzyme(rows: pl.DataFrame, enzymes: Enzymes, settings: KineticsSettings) -> pl.DataFrame:
    """In the inhibitor's unit. A Python function's frame brings its own."""
    if ENZYME in rows or not settings.uses_inhibitor:
        return rows
    known = enzymes.in_inhibitor_unit
    for name in rows["series"].unique().sort() if "tight-binding" in settings.model_names else ():
        if name not in known and settings.law_of(name).needs_enzyme:
            raise InputError(
                Setting("enzyme"),
                "tight-binding needs the concentration of active enzyme in the inhibitor's unit",
                "Set value and unit under [enzyme]; and units.inhibitor, if no header gives it.",
            )
    amount = pl.col("series").replace_strict(known, default=None, return_dtype=pl.Float64)
    return rows.with_columns(amount.alias(ENZYME)) if known else rows


def _applicable(assays: Sequence[Assay], loaded: Loaded, known: Circumstances) -> dict[str, bool]:
    rows, is_of_doses = loaded.rows, assays[0].model.has_plateaus
    is_pooled = assays[0].keys["replicate"].null_count() > 0
    has_rival_weights = any(assay.weights != "sd" for assay in assays)
    return {
        "noise_fits": has_rival_weights and is_pooled and not is_of_doses,
        "blank_is_zero": bool((rows["substrate"] == 0).any()) and not is_of_doses,
        "enzyme_below_km": bool(known.enzyme) and not is_of_doses,
        "enzyme_below_ki": any(a.plate.enzyme.any() and not a.model.needs_enzyme for a in assays),
        "plateaus_reached": is_of_doses,
        "columns_unrelated": bool(known.unused) or rows["replicate"].n_unique() > 1,
        "rates_initial": loaded.wells.height > 0,
        "signal_in_range": loaded.wells.height > 0,
        "dead_time_known": RATE_SHIFT in rows,
        "standards_precise": bool(loaded.slope_errors) and not is_of_doses,
    }


def _analysed(
    assay: Assay,
    factors: Mapping[str, float],
    known: Circumstances,
    loaded: Loaded,
    context: Context,
) -> dict[Table, pl.DataFrame]:
    analysis = analyse(assay, known.level, known.units, factors, context.map_blocks)
    diagnosed = diagnose(assay, analysis.fits, known, context.map_blocks)
    findings = diagnosed[tables.MM_DIAGNOSTICS]
    cautions = [
        *dead_time_cautions(assay, analysis.intervals, findings, known, context.map_blocks),
        *calibration_cautions(analysis.intervals, loaded.slope_errors, known.level),
    ]
    diagnosed[tables.MM_DIAGNOSTICS] = in_series_order(
        [findings, tables.MM_DIAGNOSTICS.frame(cautions)]
    )
    return {
        tables.MM_FITS: analysis.fits,
        tables.MM_INTERVALS: analysis.intervals,
        tables.MM_OBSERVATIONS: analysis.observations,
        tables.MM_READINGS: _details(assay.rows),
        **diagnosed,
    }


def _fit(context: Context) -> StepOutput:
    settings = context.settings
    if context.given:
        loaded = load_given(context.given, settings)
    else:
        loaded = load_rates(context.folder, settings)
    enzymes = _enzymes(loaded, settings)
    assays = assays_of(_with_enzyme(loaded.rows, enzymes, settings), settings)
    law = assays[0].model
    factors = enzymes.kcat_per_vmax
    if law.has_plateaus:
        factors = ki_per_ic50(loaded.rows, settings.dose_response)
    known = Circumstances(
        level=settings.level,
        units=loaded.units,
        sign=settings.sign,
        enzyme=enzymes.in_substrate_unit,
        unused=loaded.unused,
        doubted_wells=loaded.doubted_wells,
        has_several_series=loaded.rows["series"].n_unique() > 1,
        has_ki_from_ic50=law.has_plateaus and bool(factors),
        is_percent_inhibition=settings.dose_response.response == "inhibition",
    )
    parts = [_analysed(assay, factors, known, loaded, context) for assay in assays]
    written = {table: in_series_order(part[table] for part in parts) for table in parts[0]}
    fits, applicable = written[tables.MM_FITS], _applicable(assays, loaded, known)
    results = checks.estimate_checks(fits, SYMBOLS[law.half] if law.has_plateaus else "Km")
    results += checks.assumption_checks(fits, written[tables.MM_DIAGNOSTICS], applicable)
    if loaded.wells.height:
        message = " ".join(loaded.lost_wells) or "Every well that reacts gave a rate."
        results.append(checks.WELLS_READ.result(not loaded.lost_wells, message))
    written |= {
        plate_tables.MM_WELLS: loaded.wells,
        plate_tables.MM_PROGRESS: loaded.progress,
        plate_tables.MM_CURVE_FITS: loaded.curve_fits,
    }
    facts: dict[str, object] = {"units": asdict(loaded.units), "lost_wells": loaded.lost_wells}
    facts["left_out"] = [(each.reason, each.rows) for each in loaded.exclusions if each.rows]
    return StepOutput(written, results, loaded.exclusions, loaded.rows_read, loaded.notes, facts)


def _compare(context: Context) -> StepOutput:
    settings = context.settings
    if settings.reference is None:
        return StepOutput({tables.MM_COMPARISONS: tables.MM_COMPARISONS.frame([])})
    rows = compare(
        stored_assays(context),
        context.read(tables.MM_FITS),
        context.read(tables.MM_INTERVALS),
        settings.reference,
        settings.level,
        context.map_blocks,
    )
    return StepOutput({tables.MM_COMPARISONS: rows})


def _simulate(context: Context) -> StepOutput:
    settings, plan = context.settings, context.settings.coverage
    assays, fits = stored_assays(context), context.read(tables.MM_FITS)
    intervals = context.read(tables.MM_INTERVALS)
    declared = [
        declared_experiment(
            design, index, settings.law_for(design), settings.weights, settings.seed
        )
        for index, design in enumerate(plan.designs)
    ]
    simulable = worth_simulating(fits, context.read(tables.MM_DIAGNOSTICS))
    fitted = fitted_experiments(assays, simulable, intervals, plan.max_series, settings.seed)
    for name in sorted({each.name for each in declared} & {each.name for each in fitted}):
        cause = f"a design and a series are both named {quote(name)}"
        raise InputError(Setting("coverage.designs"), cause, "Rename the design.")
    coverage = simulate_coverage(
        [*declared, *fitted],
        settings.simulated_replicates,
        settings.level,
        settings.least_coverage,
        context.map_blocks,
    )
    advice = advise(
        assays, fits, settings.level, settings.seed, plan.max_series, context.map_blocks
    )
    return StepOutput(
        {tables.MM_COVERAGE: coverage, tables.MM_ADVICE: advice},
        checks.coverage_checks(coverage, settings),
    )


def _answer(context: Context) -> StepOutput:
    intervals = context.read(tables.MM_INTERVALS)
    answers = claims.answers(
        intervals,
        context.read(tables.MM_COMPARISONS),
        context.read(tables.MM_COVERAGE),
        context.read(tables.MM_DIAGNOSTICS),
        context.read(plate_tables.MM_WELLS),
        laws_by_series(intervals, context.settings),
        context.settings.level,
    )
    return StepOutput({ANSWERS: answers_frame(answers)})


_FITTED = (tables.MM_FITS, tables.MM_INTERVALS, tables.MM_OBSERVATIONS, tables.MM_READINGS)
_DIAGNOSED = (tables.MM_MODELS, tables.MM_SENSITIVITY, tables.MM_DIAGNOSTICS, tables.MM_REMEDIES)
_LAW_SETTINGS = ("model", "series", "dose_response")
_FIT_SETTINGS = (*_LAW_SETTINGS, "weights", "replicates", "level")
_OF_PLATES = (plate_tables.MM_WELLS, plate_tables.MM_PROGRESS, plate_tables.MM_CURVE_FITS)
STEPS: tuple[Step[KineticsSettings], ...] = (
    Step(
        "fit",
        _fit,
        (*_FITTED, *_DIAGNOSED, *_OF_PLATES),
        checks=(*checks.OF_FITS, INPUT_UNAMBIGUOUS),
        corrections=(
            SUMMARY_ROWS_CORRECTION,
            "A wide table's columns of SDs and counts are no longer fitted as series, and lack "
            "of fit is judged for each series alone, not adjusted for the others.",
            "A fit is contradicted only if the remedy moves a constant, the test of a stray rate "
            "refits without it, and Vmax keeps its lower bound where Km has none. A plate's rates "
            "allow for the dead time, a passing hump, and the map's enzyme and standards.",
            "Vmax and kcat are now conditional where the error of a plate's standard curve would "
            "widen their intervals by over a fifth.",
            "Where a plate's clock shows no dead time and none is declared, a constant is now "
            "conditional if one of 30 s would move it out of its interval.",
        ),
        settings=(
            *READING_SETTINGS,
            *_FIT_SETTINGS,
            "layout",
            "units",
            "enzyme",
            "sign",
            "subtract_blank",
            "progress",
            "reference",  # it must be among the series
            "coverage.designs",  # with them, a study needs no file
        ),
    ),
    Step(
        "compare",
        _compare,
        (tables.MM_COMPARISONS,),
        reads=_FITTED,
        settings=(*_FIT_SETTINGS, "reference"),
    ),
    Step(
        "simulate",
        _simulate,
        (tables.MM_COVERAGE, tables.MM_ADVICE),
        reads=(*_FITTED, tables.MM_DIAGNOSTICS),
        checks=(checks.COVERAGE_GATE, checks.COVERAGE_RESOLVED),
        settings=(*_FIT_SETTINGS, "coverage", "seed"),
        lineage={tables.MM_ADVICE: (tables.MM_FITS, tables.MM_OBSERVATIONS, tables.MM_READINGS)},
    ),
    Step(
        "answer",
        _answer,
        (ANSWERS,),
        reads=(
            tables.MM_INTERVALS,
            tables.MM_DIAGNOSTICS,
            tables.MM_COMPARISONS,
            tables.MM_COVERAGE,
            plate_tables.MM_WELLS,
        ),
        settings=(*_LAW_SETTINGS, "level"),
    ),
)
