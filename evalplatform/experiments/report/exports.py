"""The files beside the report: the contrast table as Markdown and LaTeX, and the plan."""

import json
from collections.abc import Sequence
from itertools import groupby

from evalplatform.experiments import phrases
from evalplatform.experiments.analysis.inference import COMPUTED, NOT_MEASURED
from evalplatform.experiments.analysis.readings import CONTRADICTED, ContrastReading
from evalplatform.experiments.analysis.registration import plan_document
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.reports.escaping import for_latex, for_markdown
from evalplatform.reports.saved_tables import Origin

_ALIGNMENT = "llllrrrrrrl"
_NAME_COLUMNS = 4


def _cells(readings: Sequence[ContrastReading], settings: ExperimentSettings) -> list[list[str]]:
    header = ["Role", "Family", "Outcome", "Contrast", "Units", "Estimate"]
    header += phrases.result_headings(settings.level)
    rows = [header]
    for reading in readings:
        row = reading.row
        status = (
            "" if row["status"] in (COMPUTED, NOT_MEASURED, CONTRADICTED) else f" ({row['status']})"
        )
        rows.append(
            [
                row["role"],
                row["family"],
                row["outcome"],
                *phrases.result_cells(reading, bool(settings.design.paired)),
                phrases.spaced(row["verdict"]) + status,
            ]
        )
    return rows


def _note(readings: Sequence[ContrastReading], origin: Origin) -> str:
    """The table travels without the report, so it says itself what it is."""
    families = dict.fromkeys(
        f"{f.row['family']}: {phrases.ADJUSTMENTS[f.row['adjustment']]}" for f in readings
    )
    estimands = dict.fromkeys(f"{f.outcome.name}: {phrases.estimand(f.scale)}" for f in readings)
    methods = ", ".join(dict.fromkeys(reading.row["method"] for reading in readings))
    against = dict.fromkeys(f.answer.reason for f in readings if f.answer and f.is_contradicted)
    note = (
        f"Study: {origin.study}. Evidence: {origin.evidence}. "
        f"Estimates ({'; '.join(estimands)}) have pointwise "
        f"intervals ({methods}). p is adjusted within each family ({'; '.join(families)})."
    )
    return " ".join([note, *against])


def markdown_table(
    readings: Sequence[ContrastReading], settings: ExperimentSettings, origin: Origin
) -> str:
    header, *body = ([for_markdown(cell) for cell in row] for row in _cells(readings, settings))
    rule = ["---:" if side == "r" else ":---" for side in _ALIGNMENT]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *body)]
    return "\n".join([*lines, "", for_markdown(_note(readings, origin)), ""])


def latex_table(
    readings: Sequence[ContrastReading], settings: ExperimentSettings, origin: Origin
) -> str:
    """It needs no package. Names have lines of their own, so that it fits an article's width."""
    header, *body = ([for_latex(cell) for cell in row] for row in _cells(readings, settings))
    columns = _ALIGNMENT[_NAME_COLUMNS:]

    def across(text: str) -> str:
        """Of no width itself, or the last column would take up all the spare room."""
        box = rf"\rlap{{\parbox[t]{{\linewidth}}{{\raggedright {text}\strut}}}}"
        return rf"\multicolumn{{{len(columns)}}}{{@{{}}l}}{{{box}}} \\"

    lines = [" & ".join(header[_NAME_COLUMNS:]) + r" \\"]
    for (role, family), rows in groupby(body, key=lambda row: row[:2]):
        title = role.capitalize() + ("" if family == role else f", family {family}")
        lines += [r"\hline", across(rf"\textbf{{{title}}}")]
        for _, _, outcome, pair, *numbers in rows:
            lines += [across(f"{outcome}: {pair}"), " & ".join(numbers) + r" \\[3pt]"]
    return "\n".join(
        [
            r"\begin{table}",
            rf"\caption{{{for_latex(_note(readings, origin))}}}",
            r"\smallskip\scriptsize\setlength{\tabcolsep}{2pt}\renewcommand{\arraystretch}{1.2}",
            rf"\begin{{tabular*}}{{\linewidth}}{{@{{\extracolsep{{\fill}}}}{columns}@{{}}}}",
            *(r"\hline", *lines, r"\hline"),
            r"\end{tabular*}",
            r"\end{table}",
            "",
        ]
    )


def plan_file(settings: ExperimentSettings, origin: Origin) -> str:
    document = plan_document(settings) | {"study": origin.study, "evidence": origin.evidence}
    return json.dumps(document, indent=2) + "\n"
