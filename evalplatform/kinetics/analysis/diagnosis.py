"""Testing every fit's assumptions: the tables of models, sensitivity and what was found."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl
from scipy import special

from evalplatform.kinetics import tables
from evalplatform.kinetics.analysis.assay import (
    CURVE_ERROR,
    CURVE_SHIFT,
    KEY,
    REPEATS,
    SD,
    WELL,
    Assay,
)
from evalplatform.kinetics.analysis.fit_diagnostics import OTHER_P, FitDiagnostics, Objection, Part
from evalplatform.kinetics.analysis.reasons import CHECK_OF_CAUSE, REPLICATE_COLUMN, reason
from evalplatform.kinetics.analysis.solver.batch import Indices
from evalplatform.kinetics.reading.units import Units
from evalplatform.pipeline.schema import Table
from evalplatform.stats.blocks import BlockMap, serial_map

MOST_ENZYME_SHARE = 0.1
"""Of Km. The fitted Km is too high by about half the enzyme concentration."""
_ENZYME_BENDS_CURVE = 0.5
_NEGATIVE_T = -3.0
_SD_POWER = 0.5
"""Of the rate. Above it, proportional noise is nearer the truth than constant noise."""


@dataclass(frozen=True)
class Circumstances:
    """What the tests use besides the rates."""

    level: float
    units: Units = field(default_factory=Units)
    sign: int = 1
    enzyme: Mapping[str, float] = field(default_factory=dict)
    """Of each series, in the substrate's unit."""
    unused: Mapping[str, str] = field(default_factory=dict)
    """For each header that the fit doesn't use, its column among the rows."""
    without_initial_part: Mapping[str, str] = field(default_factory=dict)
    """For a series with wells that have no initial part, the sentence that names them."""
    window_is_given: bool = False


def _examine(level: float, part: Part) -> tuple[pl.DataFrame, pl.DataFrame, list[Objection]]:
    diagnostics = FitDiagnostics(part)
    rivals = diagnostics.rivals
    return (
        pl.concat(rivals.model_rows()),
        pl.concat(rivals.sensitivity_rows(level)),
        diagnostics.every(),
    )


def _parts(assay: Assay, unused: Mapping[str, str]) -> Iterator[tuple[Indices, Part]]:
    independent = assay.keys["replicate"].null_count() < assay.keys.height
    groupings = dict(unused) if independent else {**unused, REPLICATE_COLUMN: "replicate"}
    codes = {
        header: assay.rows[name].rank("dense").fill_null(0).to_numpy().astype(np.intp)
        for header, name in groupings.items()
        if assay.rows[name].n_unique() > 1
    }
    tests = assay.keys.select(pl.len().over("series")).to_series().to_numpy().astype(np.float64)
    are_means = assay.plate.sizes > np.bincount(assay.fit_of_row, minlength=len(tests))
    shift, error = (assay.of_readings(n, 0) for n in (CURVE_SHIFT, CURVE_ERROR))
    for series, plate in assay.plate.parts(assay.fittable):
        readings = assay.plate.readings_of(series)
        own = {header: values[assay.row_of_reading[readings]] for header, values in codes.items()}
        yield (
            series,
            Part(
                assay.model,
                assay.weights,
                plate,
                tests[series],
                independent,
                are_means[series],
                own,
                shift[readings],
                error[readings],
            ),
        )


def _from_the_design(assay: Assay, fits: pl.DataFrame, known: Circumstances) -> Iterator[Objection]:
    """What needs no residuals; and lack of fit, which the fit has tested."""
    plate = assay.plate.only(assay.plate.substrate > 0)
    owner, n = plate.series_of_reading, plate.sizes.clip(min=2)
    mean = np.bincount(owner, plate.rate, len(n)) / n
    error = np.sqrt(np.bincount(owner, np.square(plate.rate - mean[owner]), len(n)) / n / (n - 1))
    falling = (plate.count(plate.rate < 0) > 0.75 * n) & (mean < _NEGATIVE_T * error)
    for place in np.flatnonzero(falling).tolist():
        yield Objection(place, "sign", False, np.inf, None, {"sign": -known.sign})
    own = assay.keys.join(fits, KEY, nulls_equal=True, maintain_order="left")
    rows = own.select("series", "km", "lack_of_fit_p", pl.len().over("series")).iter_rows()
    for place, (series, km, p, tests) in enumerate(rows):
        if km and (share := known.enzyme.get(series, 0) / km) > MOST_ENZYME_SHARE:
            gain = np.inf if share > _ENZYME_BENDS_CURVE else -np.inf
            yield Objection(place, "enzyme", False, gain, None, {"share": share})
        if p is not None and p * tests < OTHER_P:
            yield Objection(place, "misfit", False, -np.inf, p)
        if series in known.without_initial_part:
            holds, gain = (None, 0) if known.window_is_given else (False, np.inf)
            yield Objection(
                place, "wells", holds, gain, None, {"reason": known.without_initial_part[series]}
            )


def _from_given_sds(assay: Assay) -> Iterator[Objection]:
    """SDs without their n are not in the residuals, but still say how the noise grows."""
    rows = assay.rows.with_columns(place=assay.fit_of_row)
    if SD not in rows or assay.weights == "relative":
        return
    for name in (REPEATS, WELL):
        rows = rows.filter(pl.col(name).is_null()) if name in rows else rows
    x, y = pl.col("rate").log(), pl.col(SD).log()
    trends = rows.filter(pl.col("rate") > 0, pl.col(SD) > 0).group_by("place", maintain_order=True)
    found = trends.agg(power=pl.cov(x, y) / x.var(), r=pl.corr(x, y), n=pl.len().cast(pl.Int64))
    for place, power, r, n in found.iter_rows():
        if assay.weights == "sd":
            yield Objection(place, "exact-sds", None, 0)
        elif n > 3 and power > _SD_POWER:
            p = float(special.stdtr(n - 2, -r * np.sqrt((n - 2) / max(1 - r * r, 1e-12))))
            if p < OTHER_P:
                yield Objection(place, "growing-sds", False, 0, p)


def _told(objections: Sequence[Objection]) -> list[Objection]:
    """One fault sets off several tests. Only the best explanation is told, as the one to mend."""
    best = max((each.gain for each in objections if each.holds is False), default=-np.inf)
    told = [each for each in objections if each.gain >= best or each.cause in ("enzyme", "misfit")]
    told.sort(key=lambda each: (each.holds is False, each.gain))
    of_check = {CHECK_OF_CAUSE[each.cause]: each for each in told}
    return sorted(of_check.values(), key=lambda each: list(CHECK_OF_CAUSE).index(each.cause))


def _keyed(frames: Sequence[pl.DataFrame], keys: pl.DataFrame, table: Table) -> pl.DataFrame:
    if not frames:
        return table.frame([])
    rows = pl.concat(frames).sort("place", maintain_order=True)
    return keys[rows["place"]].hstack(rows).select(table.polars_schema.names())


def diagnose(
    assay: Assay, fits: pl.DataFrame, known: Circumstances, map_blocks: BlockMap = serial_map
) -> dict[Table, pl.DataFrame]:
    """`mm_models`, `mm_sensitivity` and `mm_diagnostics`. No series affects another's rows."""
    by_fit: dict[int, list[Objection]] = {}
    for objection in (*_from_the_design(assay, fits, known), *_from_given_sds(assay)):
        by_fit.setdefault(objection.place, []).append(objection)
    parts = list(_parts(assay, known.unused))
    found = map_blocks(partial(_examine, known.level), [p for _, p in parts], label="testing fits")
    several_files = "source_file" in assay.rows and assay.rows["source_file"].n_unique() > 1
    models: list[pl.DataFrame] = []
    sensitivity: list[pl.DataFrame] = []
    for (series, _), (*frames, objections) in zip(parts, found, strict=True):
        for into, frame in zip((models, sensitivity), frames, strict=True):
            into.append(frame.with_columns(place=pl.Series(series).gather(frame["place"])))
        rows = assay.row_of_reading[assay.plate.readings_of(series)]
        for objection in objections:
            facts = dict(objection.facts)
            if "reading" in facts:
                row = assay.rows.row(int(rows[facts["reading"]]), named=True)
                facts |= {"row": row, "several_files": several_files}
            by_fit.setdefault(int(series[objection.place]), []).append(
                replace(objection, facts=facts)
            )
    keys = assay.keys.to_dicts()
    findings = [
        keys[place]
        | {"check": CHECK_OF_CAUSE[each.cause], "holds": each.holds, "p": each.p}
        | {"reason": reason(each, assay.model, known.units)}
        for place, objections in sorted(by_fit.items())
        for each in _told(objections)
    ]
    return {
        tables.MM_MODELS: _keyed(models, assay.keys, tables.MM_MODELS),
        tables.MM_SENSITIVITY: _keyed(sensitivity, assay.keys, tables.MM_SENSITIVITY),
        tables.MM_DIAGNOSTICS: tables.MM_DIAGNOSTICS.frame(findings),
    }
