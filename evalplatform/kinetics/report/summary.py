"""A study's tables, arranged for the report."""

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from evalplatform.claims.answers import ANSWERS, Answer, answers_in
from evalplatform.kinetics import plate_tables, tables
from evalplatform.kinetics.analysis.assay import fit_name
from evalplatform.kinetics.analysis.findings import (
    laws_by_series,
    reason_of,
    supported,
    supported_parameters,
)
from evalplatform.kinetics.analysis.models import INHIBITION_CONSTANTS, SYMBOLS, Model
from evalplatform.kinetics.reading.units import Units
from evalplatform.kinetics.settings import KineticsSettings
from evalplatform.pipeline.steps import Results
from evalplatform.reports.wording import natural_order

Row = dict[str, Any]


def estimates_of(law: Model, intervals: Mapping[str, Row]) -> dict[str, float] | None:
    """Of the law's parameters, where they give a curve. No inhibition is an infinite Ki."""
    found = {}
    for name in law.parameters:
        row = intervals[name]
        is_infinite = name in INHIBITION_CONSTANTS and row["high"] is None
        if row["estimate"] is None and not is_infinite:
            return None
        found[name] = math.inf if row["estimate"] is None else row["estimate"]
    return found


@dataclass(frozen=True)
class Fit:
    """A row of `mm_fits`, with its rows of `mm_intervals` by parameter."""

    row: Row
    intervals: dict[str, Row]
    answers: dict[str, Answer]
    """Those of its series."""
    law: Model
    findings: Sequence[Row]
    """Its series' rows of `mm_diagnostics`."""

    def _reasons(self, holds: bool | None) -> list[str]:
        return [reason_of(row) for row in self.findings if row["holds"] is holds]

    @property
    def against(self) -> str | None:
        """What contradicts its series' fit."""
        return " ".join(self._reasons(False)) or None

    @property
    def cautions(self) -> list[str]:
        return self._reasons(None)

    def has_finding(self, cause: str) -> bool:
        return any(row["cause"] == cause for row in self.findings)

    @property
    def is_above_top(self) -> bool:
        """It has a Km to quote, and that lies above every concentration that was measured."""
        is_estimate_alone = self.row["interval_reason"] in ("zero-residual", "one-replicate")
        return bool(self.row["km_above_top"]) and (self.is_closed(self.half) or is_estimate_alone)

    @property
    def is_fitted(self) -> bool:
        return self.row["status"] not in ("too-few-levels", "no-positive-rate")

    @property
    def is_flat(self) -> bool:
        """Its rates don't change with the dose, so a bound on the half-way dose says nothing."""
        flat = {row["replicate"] for row in self.findings if row["cause"] == "flat"}
        return len(flat) >= (self.row["preparations"] or 1) and not self.against

    @property
    def half(self) -> str:
        return self.law.half

    @property
    def estimates(self) -> dict[str, float] | None:
        return estimates_of(self.law, self.intervals)

    @property
    def key(self) -> tuple[str, str | None]:
        return self.row["series"], self.row["replicate"]

    @property
    def name(self) -> str:
        return fit_name(*self.key)

    @property
    def is_mean(self) -> bool:
        """It stands for several independent replicates, not for one curve."""
        return bool(self.intervals[self.half]["method"] == "t")

    def is_closed(self, parameter: str) -> bool:
        interval = self.intervals[parameter]
        return interval["low"] is not None and interval["high"] is not None

    @property
    def main(self) -> tuple[str, ...]:
        """The parameters without which the series has no answer."""
        return (self.half,) if self.law.has_plateaus else (self.half, "vmax")

    @property
    def stands(self) -> bool:
        """Nothing contradicts its Km, or what stands for that."""
        return self.answers[self.half].standing != "contradicted"

    @property
    def is_determined(self) -> bool:
        return all(map(self.is_closed, self.main))


@dataclass(frozen=True)
class Scales:
    """What a figure needs of the whole study. Its cache key pickles all that it is given."""

    units: Units
    axis: str | None

    def heading(self, parameter: str) -> str:
        unit = self.units.of(parameter)
        return f"{SYMBOLS[parameter]} ({unit})" if unit else SYMBOLS[parameter]


def _rows(table: pl.DataFrame) -> Iterator[Row]:
    """Equal texts are one object: in a large study they would take most of the memory."""
    for row in table.iter_rows(named=True):
        yield {name: sys.intern(v) if isinstance(v, str) else v for name, v in row.items()}


def _as_answered(comparisons: pl.DataFrame, answers: pl.DataFrame) -> pl.DataFrame:
    """The ratios as they may be told: a contradicted one keeps its interval, but has no test."""
    stands = pl.lit(answers.drop_nulls("versus")["standing"] != "contradicted")
    return comparisons.with_columns(
        *(pl.when(stands).then(name).alias(name) for name in ("p", "p_holm")),
        is_contradicted=~stands,
    )


class Summary:
    def __init__(self, results: Results[KineticsSettings]) -> None:
        self.settings = results.settings
        self.origin = results.origin
        self.units = Units(**results.facts["units"])
        self.scales = Scales(self.units, self.settings.axis)
        self.fit_table = results.read(tables.MM_FITS)
        self.coverage = results.read(tables.MM_COVERAGE)
        self.advice = results.read(tables.MM_ADVICE)
        self.answers = results.read(ANSWERS)
        answers: dict[str, dict[str, Answer]] = {}
        for row in _rows(self.answers.filter(pl.col("versus").is_null())):
            answers.setdefault(row["subject"], {})[row["quantity"]] = Answer(**row)
        findings: dict[str, list[Row]] = {}
        self.diagnostics = results.read(tables.MM_DIAGNOSTICS)
        for row in _rows(self.diagnostics):
            findings.setdefault(row["series"], []).append(row)
        self.remedies = results.read(tables.MM_REMEDIES)
        self.lost_wells: list[str] = results.facts["lost_wells"]
        flags, enzyme = results.scan(plate_tables.MM_WELLS).select("flag", "enzyme").collect()
        declared = [self.settings.enzyme, *(own.enzyme for own in self.settings.series.values())]
        self.has_enzyme = any(declared) or enzyme.count() > 0
        self.needs_molar_mass = not any(declared) and enzyme.count() > 0
        self.lacks_blanks = len(flags) > 0 and not flags.str.contains("blank").any()
        self.comparisons = _as_answered(results.read(tables.MM_COMPARISONS), self.answers)
        self.supported = supported(self.coverage)
        intervals: dict[tuple[str, str | None], dict[str, Row]] = {}
        self.simulated = supported_parameters(self.coverage)
        interval_table = results.read(tables.MM_INTERVALS)
        laws = laws_by_series(interval_table, self.settings)
        for row in _rows(interval_table):
            intervals.setdefault((row["series"], row["replicate"]), {})[row["parameter"]] = row
        self.fits = sorted(
            (
                Fit(
                    row,
                    intervals[row["series"], row["replicate"]],
                    answers[row["series"]],
                    laws[row["series"]],
                    findings.get(row["series"], ()),
                )
                for row in _rows(self.fit_table)
            ),
            key=lambda fit: (
                fit.key[0] != self.settings.reference,
                natural_order(fit.key[0]),
                fit.key[0],
                natural_order(fit.key[1] or ""),
            ),
        )
        self.series = [fit for fit in self.fits if fit.key[1] is None]
        self.curves = [fit for fit in self.fits if not fit.is_mean and fit.row["n"]]

    @cached_property
    def laws(self) -> list[Model]:
        """Those of the series, in their order; without any, those of the declared designs."""
        declared = map(self.settings.law_for, self.settings.coverage.designs)
        return list(dict.fromkeys([fit.law for fit in self.series] or declared))

    @cached_property
    def by_choice(self) -> dict[tuple[Model, str], list[Fit]]:
        """The series of each law and weighting."""
        groups: dict[tuple[Model, str], list[Fit]] = {}
        for fit in self.series:
            groups.setdefault((fit.law, fit.row["weights"]), []).append(fit)
        return groups

    @cached_property
    def weightings(self) -> list[str]:
        return list(dict.fromkeys(weights for _, weights in self.by_choice)) or [
            self.settings.weights
        ]

    @cached_property
    def above_top(self) -> list[Fit]:
        """The series whose Km and Vmax are extrapolated."""
        return [fit for fit in self.series if fit.is_above_top]

    @property
    def is_of_doses(self) -> bool:
        return self.laws[0].has_plateaus

    @cached_property
    def half(self) -> str:
        """The laws' half-way level. Among other laws, Km stands for Hill's K."""
        halves = {law.half for law in self.laws}
        return halves.pop() if len(halves) == 1 else "km"

    def has_held(self, fit: Fit, parameter: str) -> bool:
        """Whether this parameter's interval held its level in simulation."""
        return self.simulated.get((fit.name, fit.law.profiled_as(parameter)), False)

    @cached_property
    def declared(self) -> list[str]:
        return (
            self.coverage.filter(origin="declared")["design"].unique(maintain_order=True).to_list()
        )

    @cached_property
    def ordered_comparisons(self) -> pl.DataFrame:
        order = {fit.name: index for index, fit in enumerate(self.series)}
        rank = pl.col("series").replace_strict(order, return_dtype=pl.Int64)
        return self.comparisons.sort(rank, maintain_order=True)

    def ratios(self, fit: Fit) -> dict[str, Answer]:
        rows = self.answers.filter(pl.col("versus").is_not_null(), subject=fit.name)
        return {answer.quantity: answer for answer in answers_in(rows)}

    def heading(self, parameter: str) -> str:
        return self.scales.heading(parameter)
