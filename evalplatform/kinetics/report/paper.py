"""The table for a paper: series by constants, with intervals, units and fold changes."""

from dataclasses import dataclass

import polars as pl

from evalplatform.claims.answers import Answer
from evalplatform.kinetics.analysis.claims import UNBOUNDED
from evalplatform.kinetics.analysis.models import SYMBOLS
from evalplatform.kinetics.reading.units import MOLAR, SECONDS
from evalplatform.kinetics.report.html_tables import MOST_ROWS, MOST_UNFOLDED_ROWS, standing
from evalplatform.kinetics.report.numbers import as_answered, interval_text
from evalplatform.kinetics.report.summary import Fit, Summary
from evalplatform.reports.blocks import Badge, Cell, Grid
from evalplatform.reports.escaping import for_latex, for_markdown, for_spreadsheet
from evalplatform.reports.wording import UNDEFINED, level_percent

_WEIGHTS = {"none": "unweighted", "relative": "with weights 1/fitted²", "sd": "with weights 1/SD²"}
_TYPESET = {
    "⁻¹": "$^{-1}$",
    "²": "$^2$",
    "½": "$_{1/2}$",
    "µ": r"$\mu$",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
}
_MARKS = {"conditional": "†", "contradicted": "‡"}


@dataclass(frozen=True)
class _Constant:
    name: str
    unit: str | None
    factor: float = 1.0

    @property
    def heading(self) -> str:
        return f"{SYMBOLS[self.name]} ({self.unit})" if self.unit else SYMBOLS[self.name]


def _text(answer: Answer, factor: float) -> str:
    """A best fit that the rates don't bound would be quoted as a result, so it is left out."""
    if answer.reason == UNBOUNDED:
        return "not determined"
    row = as_answered(answer)
    if (row["low"] is None) != (row["high"] is None):
        row["estimate"] = None
    return interval_text(row, factor)


class PaperTable:
    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self.constants = self._constants()

    def _constants(self) -> list[_Constant]:
        """kcat in the s⁻¹ and M⁻¹ s⁻¹ that journals ask for; Vmax unless every series has kcat."""
        units, law = self.summary.units, self.summary.settings.law
        turnover = ["kcat" in fit.answers for fit in self.summary.series]
        names = [*law.constants, *(() if all(turnover) else ("vmax", "vmax_over_km"))]
        found = [_Constant(name, units.of(name)) for name in names if name in law.reported]
        if any(turnover):
            per_second, molar = 1 / SECONDS[units.time or "s"], MOLAR.get(units.substrate or "")
            found.append(_Constant("kcat", "s⁻¹", per_second))
            if "km" in law.constants:
                unit = "M⁻¹ s⁻¹" if molar else f"{units.substrate or 'substrate unit'}⁻¹ s⁻¹"
                found.append(_Constant("kcat_over_km", unit, per_second / (molar or 1)))
        return found

    def _answers(self, fit: Fit, *, folds: bool) -> list[tuple[Answer | None, float]]:
        if folds:
            ratios = self.summary.ratios(fit)
            return [(ratios.get(constant.name), 1.0) for constant in self.constants]
        return [(fit.answers.get(constant.name), constant.factor) for constant in self.constants]

    def _texts(self, fit: Fit, *, folds: bool = False) -> list[str]:
        return [
            UNDEFINED
            if answer is None
            or (folds and (answer.standing == "contradicted" or answer.reason == UNBOUNDED))
            else _text(answer, factor) + ("" if folds else _MARKS.get(answer.standing, ""))
            for answer, factor in self._answers(fit, folds=folds)
        ]

    def _cells(self, fits: list[Fit]) -> list[list[str]]:
        rows = [["Series", *(constant.heading for constant in self.constants)]]
        rows += [[fit.name, *self._texts(fit)] for fit in fits]
        if self.summary.comparisons.height:
            rows[0] += [f"{SYMBOLS[constant.name]}, fold" for constant in self.constants]
            for row, fit in zip(rows[1:], fits, strict=True):
                is_reference = fit.name == self.summary.settings.reference
                row += ["1"] * len(self.constants) if is_reference else self._texts(fit, folds=True)
        return rows

    @property
    def note(self) -> str:
        """The table travels without the report, so it says itself what it is."""
        settings = self.summary.settings
        method = (
            "t intervals over independent replicates"
            if settings.independent
            else "profile intervals"
        )
        standings = {a.standing for fit in self.summary.series for a in fit.answers.values()}
        parts = [f"Fits of v = {settings.law.formula}, {_WEIGHTS[settings.weights]}."]
        if standings & {"supported", "conditional"}:
            parts.append(f"In brackets: {level_percent(settings.level)} {method}.")
        if "conditional" in standings:
            parts.append("† The interval's level is not confirmed.")
        if "contradicted" in standings:
            parts.append(
                "‡ The rates contradict the fit, so it has no interval and no fold change."
            )
        if self.summary.comparisons.height:
            parts.append(f"Fold changes are ratios to {settings.reference}, at a nominal level.")
        return " ".join([*parts, f"Evidence: {settings.evidence}."])

    def grid(self) -> Grid:
        fits = self.summary.series
        header, *body = self._cells(fits[:MOST_ROWS])
        size = len(self.constants) + 1
        rows: list[list[Cell]] = []
        for row, fit in zip(body, fits, strict=False):
            rows.append([*row[:size], standing(fit, self.summary)])
            if set(row[size:]) - {"1", UNDEFINED}:
                rows.append([f"{fit.name}, fold change", *row[size:], Badge("nominal", "neutral")])
        folded = len(fits) > MOST_UNFOLDED_ROWS
        caption = self.note
        if len(fits) > MOST_ROWS:
            caption = f"The first {MOST_ROWS} of {len(fits):,} series. {caption}"
        return Grid([*header[:size], "Interval"], rows, caption, len(rows), folded=folded)

    def _markdown(self, cells: list[list[str]]) -> str:
        header, *body = ([for_markdown(cell) for cell in row] for row in cells)
        rule = [":---", *["---:"] * (len(header) - 1)]
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *body)]
        return "\n".join([*lines, "", for_markdown(self.note), ""])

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
                rf"\caption{{{typeset(self.note)}}}",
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
        stands, key = pl.col("standing") != "contradicted", ["subject", "quantity"]
        answers = self.summary.answers.with_columns(
            pl.when(stands).then(pl.col("low", "high")),
            pl.when(pl.col("reason").ne_missing(UNBOUNDED)).then("estimate"),
        )
        folds = answers.filter(pl.col("versus").is_not_null(), stands).select(
            *key, fold="estimate", fold_low="low", fold_high="high"
        )
        return (
            series.join(constants, how="cross", maintain_order="left_right")
            .join(answers.filter(pl.col("versus").is_null()), key, maintain_order="left")
            .join(folds, key, "left", maintain_order="left")
            .select(
                *("series", "constant", "unit"),
                pl.col("estimate", "low", "high") * pl.col("factor"),
                *("standing", "fold", "fold_low", "fold_high"),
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
