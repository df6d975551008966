"""The table for a paper: series by constants, with intervals, units and fold changes."""

from dataclasses import dataclass
from itertools import compress

import polars as pl

from evalplatform.kinetics.analysis.claims import UNBOUNDED
from evalplatform.kinetics.analysis.models import KCAT_FROM, PLATEAUS, SYMBOLS
from evalplatform.kinetics.numbers import bound_text, interval_text, marked
from evalplatform.kinetics.reading.units import MOLAR, SECONDS
from evalplatform.kinetics.report.html_tables import MOST_ROWS, MOST_UNFOLDED_ROWS, standing
from evalplatform.kinetics.report.series_names import all_named, named
from evalplatform.kinetics.report.summary import Fit, Summary
from evalplatform.reports.blocks import Cell, Grid
from evalplatform.reports.escaping import for_latex, for_markdown, for_spreadsheet
from evalplatform.reports.numerals import UNDEFINED
from evalplatform.reports.saved_tables import evidence_text
from evalplatform.reports.wording import level_percent

_WEIGHTS = {"none": "unweighted", "relative": "with weights 1/fitted²", "sd": "with weights 1/SD²"}
_TYPESET = {
    "⁻¹": "$^{-1}$",
    "²": "$^2$",
    "½": "$_{1/2}$",
    "√": r"$\surd$",
    "×": r"$\times$",
    "−": "$-$",
    "µ": r"$\mu$",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "§": r"\S{}",
}
_MARKS = {"conditional": "†", "contradicted": "‡"}
_FLAT = "no inhibition seen"


@dataclass(frozen=True)
class _Constant:
    name: str
    unit: str | None
    factor: float = 1.0

    @property
    def heading(self) -> str:
        return f"{SYMBOLS[self.name]} ({self.unit})" if self.unit else SYMBOLS[self.name]


class PaperTable:
    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self.constants = self._constants()
        self.compared = [each for each in self.constants if each.name not in PLATEAUS]

    def _constants(self) -> list[_Constant]:
        """kcat in the s⁻¹ and M⁻¹ s⁻¹ that journals ask for; Vmax unless every series has kcat."""
        units, laws = self.summary.units, self.summary.laws
        turnover = ["kcat" in fit.answers for fit in self.summary.series]
        scales = () if all(turnover) else ("vmax", "vmax_over_km")
        has_ki = self.summary.is_of_doses and self.summary.settings.dose_response.km
        found = [
            _Constant(name, units.of(name, law.name))
            for name in dict.fromkeys(
                [*(n for n in SYMBOLS if n not in KCAT_FROM.values()), *scales]
            )
            for law in laws
            if name in (*law.fitted, *law.reported[len(law.parameters) :])
            or (name == "ki" and has_ki)
        ]
        if any(turnover):
            per_second, molar = 1 / SECONDS[units.time or "s"], MOLAR.get(units.substrate or "")
            found.append(_Constant("kcat", "s⁻¹", per_second))
            if any("km" in law.constants for law in laws):
                unit = "M⁻¹ s⁻¹" if molar else f"{units.substrate or 'substrate unit'}⁻¹ s⁻¹"
                found.append(_Constant("kcat_over_km", unit, per_second / (molar or 1)))
        return list(dict.fromkeys(found))

    def _is_of(self, fit: Fit, constant: _Constant) -> bool:
        """The Ki of a substrate and that of an inhibitor may each have a column."""
        return constant.name != "ki" or constant.unit == self.summary.units.of("ki", fit.law.name)

    def _value(self, fit: Fit, constant: _Constant) -> str:
        name = constant.name
        if name not in fit.answers or not self._is_of(fit, constant):
            return UNDEFINED
        if fit.is_flat and name != "top":
            return _FLAT if name == fit.half else UNDEFINED
        answer, row = fit.answers[name], fit.intervals[name]
        text = interval_text if row["interval_reason"] else bound_text
        is_extrapolated = fit.law.profiled_as(name) == fit.half and fit.has_finding("extrapolated")
        is_extrapolated |= fit.is_above_top and name in (fit.half, "vmax", "kcat")
        marks = _MARKS.get(answer.standing, "") + "§" * is_extrapolated
        return marked(text(row, factor=constant.factor), marks)

    def _texts(self, fit: Fit) -> list[str]:
        return [self._value(fit, constant) for constant in self.constants]

    def _folds(self, fit: Fit) -> list[str]:
        """Only a contradicted one is marked: the note says that none was simulated."""
        ratios, texts = self.summary.ratios(fit), []
        for constant in self.compared:
            ratio = ratios.get(constant.name) if self._is_of(fit, constant) else None
            if ratio is None or ratio.reason == UNBOUNDED or fit.is_flat:
                texts.append(UNDEFINED)
                continue
            row = {"estimate": ratio.estimate, "low": ratio.low, "high": ratio.high}
            text = interval_text if (ratio.low, ratio.high) == (None, None) else bound_text
            texts.append(marked(text(row), "‡" * (ratio.standing == "contradicted")))
        return texts

    def main_cells(self) -> list[list[str]]:
        """For the terminal: a header, and each series with its standing."""
        shown = [c.name not in (*PLATEAUS, "vmax_over_km", "kcat_over_km") for c in self.constants]
        rows = [["Series", *compress((c.heading for c in self.constants), shown), ""]]
        for fit in self.summary.series:
            cells = compress(self._texts(fit), shown)
            texts = (text.replace("†", "").replace("§", ", extrapolated") for text in cells)
            rows.append([fit.name, *texts, standing(fit, self.summary).text])
        return rows

    def _cells(self, fits: list[Fit]) -> list[list[str]]:
        rows = [["Series", *(constant.heading for constant in self.constants)]]
        rows += [[fit.name, *self._texts(fit)] for fit in fits]
        if self.summary.comparisons.height:
            rows[0] += [f"{SYMBOLS[constant.name]}, fold" for constant in self.compared]
            for row, fit in zip(rows[1:], fits, strict=True):
                is_reference = fit.name == self.summary.settings.reference
                row += ["1"] * len(self.compared) if is_reference else self._folds(fit)
        return rows

    def _fits_note(self) -> list[str]:
        """The commonest law and weights, and then which series have others."""
        groups = sorted(self.summary.by_choice.items(), key=lambda group: -len(group[1]))
        parts: list[str] = []
        for (law, weights), fits in groups:
            start = (
                f"For {all_named([fit.name for fit in fits], MOST_ROWS)}:" if parts else "Fits of"
            )
            fixed = "".join(f", with the {name} at {value:g}" for name, value in law.fixed)
            parts.append(f"{start} v = {law.formula}{fixed}, {_WEIGHTS[weights]}.")
        return parts

    @property
    def note(self) -> str:
        settings = self.summary.settings
        method = (
            "t intervals over independent replicates"
            if settings.independent
            else "profile intervals"
        )
        standings = {a.standing for fit in self.summary.series for a in fit.answers.values()}
        parts = self._fits_note()
        if standings - {"undefined"}:
            parts.append(f"In brackets: {level_percent(settings.level)} {method}.")
        if "conditional" in standings:
            parts.append("† A caution applies, or simulation has not confirmed the level.")
        if "contradicted" in standings:
            parts.append("‡ The rates contradict the fit, so the interval can't be relied on.")
        if any(fit.has_finding("extrapolated") for fit in self.summary.series):
            parts.append("§ Extrapolated: it lies outside the doses that were measured.")
        if self.summary.above_top:
            symbol = SYMBOLS[self.summary.half]
            parts.append(f"§ Extrapolated: {symbol} lies above the highest concentration measured.")
        return " ".join(parts)

    @property
    def _folds_note(self) -> str:
        reference = named(self.summary.settings.reference)
        return f"Fold changes are ratios to {reference}; their intervals were not simulated."

    @property
    def _saved_note(self) -> str:
        """A file travels without the report, so it names its study and evidence too."""
        origin = self.summary.origin
        note = f"{self.note} {self._folds_note}" if self.summary.comparisons.height else self.note
        return f"{note} Study {origin.study}, {evidence_text(origin.evidence)}."

    def grids(self) -> list[Grid]:
        """The constants, and then their fold changes, which have no unit."""
        fits = self.summary.series
        header, *body = self._cells(fits[:MOST_ROWS])
        size = len(self.constants) + 1
        constants: list[list[Cell]] = []
        folds: list[list[Cell]] = []
        for row, fit in zip(body, fits, strict=False):
            constants.append([*row[:size], standing(fit, self.summary)])
            if set(row[size:]) - {"1", UNDEFINED}:
                folds.append([fit.name, *row[size:]])
        folded = len(fits) > MOST_UNFOLDED_ROWS
        first = f"The first {MOST_ROWS} of {len(fits):,} series. " * (len(fits) > MOST_ROWS)
        headings = [*header[:size], "Assessment"]
        grids = [Grid(headings, constants, first + self.note, len(constants), folded=folded)]
        if folds:
            headings = ["Series", *(f"{SYMBOLS[each.name]} fold change" for each in self.compared)]
            caption = f"{first}{self._folds_note}"
            grids.append(Grid(headings, folds, caption, len(folds), folded=folded))
        return grids

    def _markdown(self, cells: list[list[str]]) -> str:
        header, *body = ([for_markdown(cell) for cell in row] for row in cells)
        rule = [":---", *["---:"] * (len(header) - 1)]
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *body)]
        return "\n".join([*lines, "", for_markdown(self._saved_note), ""])

    def _latex(self, cells: list[list[str]]) -> str:
        """It needs no package. Fold changes have a line of their own, to fit an article's width."""

        def typeset(text: str) -> str:
            text = for_latex(text)
            for symbol, command in _TYPESET.items():
                text = text.replace(symbol, command)
            return text

        def line(row: list[str]) -> str:
            return (
                " & ".join(rf"\raggedright {typeset(cell)}" for cell in row) + r" \tabularnewline"
            )

        size = len(self.constants) + 1
        lines = [r"\hline", line(cells[0][:size]), r"\hline"]
        for row in cells[1:]:
            lines.append(line(row[:size]))
            if set(row[size:]) - {"1", UNDEFINED}:
                lines.append(line(["fold change", *row[size:]]))
        column = rf"p{{\dimexpr\linewidth/{size}-5pt\relax}}"
        return "\n".join(
            [
                r"\begin{table}",
                rf"\caption{{{typeset(self._saved_note)}}}",
                r"\smallskip\scriptsize\setlength{\tabcolsep}{2pt}\renewcommand{\arraystretch}{1.3}",
                rf"\begin{{tabular}}{{{column * size}}}",
                *lines,
                *(r"\hline", r"\end{tabular}", r"\end{table}", ""),
            ]
        )

    def _csv(self) -> str:
        """Unrounded, with a row for each series and constant."""
        constants = pl.DataFrame(
            [
                (c.name, SYMBOLS[c.name], c.unit and for_spreadsheet(c.unit), c.factor)
                for c in self.constants
            ],
            {"quantity": pl.String, "constant": pl.String, "unit": pl.String, "factor": pl.Float64},
            orient="row",
        )
        names = [fit.name for fit in self.summary.series]
        series = pl.DataFrame({"subject": names, "series": list(map(for_spreadsheet, names))})
        key = ["subject", "quantity"]
        is_unbounded = pl.col("reason").eq_missing(UNBOUNDED)
        if not self.summary.settings.independent:  # one replicate gives an estimate alone
            has_no_bound = pl.col("low").is_null() & pl.col("high").is_null()
            is_unbounded |= has_no_bound & (pl.col("standing") == "contradicted")
        answers = self.summary.answers.with_columns(pl.when(~is_unbounded).then("estimate"))
        folds = answers.filter(pl.col("versus").is_not_null()).select(
            *key, fold="estimate", fold_low="low", fold_high="high", fold_standing="standing"
        )
        is_own = [self._is_of(fit, c) for fit in self.summary.series for c in self.constants]
        return (
            series.join(constants, how="cross", maintain_order="left_right")
            .filter(pl.Series(is_own))
            .join(answers.filter(pl.col("versus").is_null()), key, maintain_order="left")
            .join(folds, key, "left", maintain_order="left")
            .select(
                *("series", "constant", "unit"),
                pl.col("estimate", "low", "high") * pl.col("factor"),
                *("standing", "fold", "fold_low", "fold_high", "fold_standing"),
                study=pl.lit(for_spreadsheet(self.summary.origin.study)),
                evidence=pl.lit(self.summary.origin.evidence),
            )
            .write_csv()
        )

    def attachments(self) -> dict[str, str]:
        """No paper prints more series than the page shows; the CSV has all."""
        files = {"constants.csv": self._csv()}
        if len(self.summary.series) <= MOST_ROWS:
            cells = self._cells(self.summary.series)
            files |= {"constants.md": self._markdown(cells), "constants.tex": self._latex(cells)}
        return files
