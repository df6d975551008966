"""The contrast table as Markdown and as LaTeX, to paste into a paper."""

from collections.abc import Sequence

from evalplatform.experiments.findings import Finding
from evalplatform.experiments.inference import COMPUTED, NOT_MEASURED
from evalplatform.experiments.report import phrases
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.reports.escaping import for_latex, for_markdown
from evalplatform.reports.wording import level_percent

_ALIGNMENT = "llllrrrrrrl"


def _cells(findings: Sequence[Finding], settings: ExperimentSettings) -> list[list[str]]:
    header = ["Role", "Family", "Outcome", "a − b", "Units", "Estimate"]
    header += [f"{level_percent(settings.level)} interval", "p", "Adj. p", "Rand. p", "Verdict"]
    rows = [header]
    for finding in findings:
        row = finding.row
        status = "" if row["status"] in (COMPUTED, NOT_MEASURED) else f" ({row['status']})"
        rows.append(
            [
                row["role"],
                row["family"],
                row["outcome"],
                phrases.pair(finding),
                phrases.units(finding, bool(settings.design.paired)),
                phrases.estimate(finding),
                phrases.interval(row, finding.outcome),
                *(
                    phrases.p(row[name], finding.alpha)
                    for name in ("p", "p_adjusted", "p_randomisation")
                ),
                phrases.spaced(row["verdict"]) + status,
            ]
        )
    return rows


def _note(findings: Sequence[Finding], settings: ExperimentSettings) -> str:
    """The table travels without the report, so it says itself what it is."""
    families = dict.fromkeys(
        f"{f.row['family']}: {phrases.ADJUSTMENTS[f.row['adjustment']]}" for f in findings
    )
    estimands = dict.fromkeys(f"{f.outcome.name}: {phrases.estimand(f.outcome)}" for f in findings)
    methods = ", ".join(dict.fromkeys(finding.row["method"] for finding in findings))
    return (
        f"Evidence: {settings.evidence}. Estimates ({'; '.join(estimands)}) have pointwise "
        f"intervals ({methods}). p is adjusted within each family ({'; '.join(families)})."
    )


def markdown_table(findings: Sequence[Finding], settings: ExperimentSettings) -> str:
    header, *body = ([for_markdown(cell) for cell in row] for row in _cells(findings, settings))
    rule = ["---:" if side == "r" else ":---" for side in _ALIGNMENT]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *body)]
    return "\n".join([*lines, "", for_markdown(_note(findings, settings)), ""])


def latex_table(findings: Sequence[Finding], settings: ExperimentSettings) -> str:
    """It needs no package."""
    header, *body = (" & ".join(map(for_latex, row)) + r" \\" for row in _cells(findings, settings))
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering\scriptsize\setlength{\tabcolsep}{3pt}",
            rf"\caption{{{for_latex(_note(findings, settings))}}}",
            rf"\begin{{tabular}}{{{_ALIGNMENT}}}",
            *(r"\hline", header, r"\hline", *body, r"\hline"),
            r"\end{tabular}",
            r"\end{table}",
            "",
        ]
    )
