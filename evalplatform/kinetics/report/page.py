"""The sections of a kinetics report."""

import polars as pl

from evalplatform.claims.gates import failed_gates
from evalplatform.kinetics.analysis import advice
from evalplatform.kinetics.analysis.assay import KEY, fit_name
from evalplatform.kinetics.analysis.models import SYMBOLS
from evalplatform.kinetics.analysis.simulation import worth_simulating
from evalplatform.kinetics.report import fit_plots, html_tables, methods, plots
from evalplatform.kinetics.report.answer import (
    MOST_SERIES_IN_HEADLINE,
    advice_text,
    headline,
    headline_standings,
)
from evalplatform.kinetics.report.drawn import Drawn
from evalplatform.kinetics.report.model_comparison import rival_blocks
from evalplatform.kinetics.report.next_step import next_step
from evalplatform.kinetics.report.paper import PaperTable
from evalplatform.kinetics.report.plate import (
    plate_blocks,
    plate_methods_text,
    whole_curves_headline,
)
from evalplatform.kinetics.report.references import REFERENCES
from evalplatform.kinetics.report.remedies import finding_blocks, remedies_of, side_by_side
from evalplatform.kinetics.report.series_names import all_named, named
from evalplatform.kinetics.report.summary import Fit, Summary
from evalplatform.kinetics.report.terms import TERMS
from evalplatform.kinetics.settings import UNNAMED, KineticsSettings
from evalplatform.kinetics.steps import STEPS, stored_assays
from evalplatform.pipeline.runner import warning_sentences
from evalplatform.pipeline.steps import Results
from evalplatform.reports.blocks import Block, Bullets, Callout, Paragraph, Plot, Report, Section
from evalplatform.reports.wording import count, percent

_MOST_DETAILED = 4
_MOST_ADVISED = _MOST_IN_TERMINAL = 12
_SEARCH = "How the fits were found"
_COVERAGE = "Do the intervals hold their level?"


def _naming(text: str, fits: pl.DataFrame) -> str:
    names = all_named([fit_name(*key) for key in fits.select(KEY).rows()])
    return f"{text}." if names == UNNAMED else f"{text}: {names}."


def _cautions(summary: Summary) -> list[Block]:
    fits = summary.fit_table
    replicate = pl.col("replicate").is_not_null()
    is_in_headline = pl.col("series").is_in([fit.name for fit in summary.above_top])
    findings = (
        (
            fits.filter("km_above_top", ~replicate, ~is_in_headline),
            "Km is above the highest substrate concentration, so Km and Vmax are extrapolated",
        ),
        (
            fits.filter("split_region"),
            f"Separate ranges of {SYMBOLS[summary.half]} fit about equally well, and the intervals "
            "span them all",
        ),
        (
            fits.filter(replicate, status="too-few-levels"),
            "These replicates have too few concentrations to fit, and are not in their series' "
            "mean",
        ),
        (
            fits.filter(replicate, pl.col("status").is_in(["bound", "no-positive-rate"])),
            "These replicates gave no estimate. Leaving them out would bias their series' mean, "
            "so it has none either",
        ),
    )
    blocks: list[Block] = [Callout(_naming(text, rows)) for rows, text in findings if len(rows)]
    lacking = [f for f in summary.series if "kcat" not in f.intervals and not f.law.has_plateaus]
    if lacking and summary.units.is_specific_activity:
        blocks.append(
            Callout("For kcat from a specific activity, set enzyme.molar_mass.", "neutral")
        )
    elif lacking and summary.has_enzyme:
        needs = "an enzyme concentration. Set enzyme.value and enzyme.unit"
        if summary.needs_molar_mass:
            needs = "a molar enzyme concentration. For the map's mass, set enzyme.molar_mass"
        if summary.units.time is None:
            fix = "progress.extinction" if summary.settings.progress else "units.rate"
            needs = f"rates in concentration per time. Set {fix}"
        blocks.append(Callout(f"There is no kcat: it needs {needs}."))
    return blocks


def _estimate_plots(summary: Summary) -> list[Plot]:
    """Where there are more series than one reads off their curves."""
    if summary.is_of_doses:
        return plots.potency_plots(summary) if len(summary.series) > MOST_SERIES_IN_HEADLINE else []
    is_many = len(summary.series) > fit_plots.MOST_OVERLAID
    has_estimates = any(fit.row["km"] for fit in summary.series)
    return [plots.estimates_plot(summary)] if is_many and has_estimates else []


def _lead(summary: Summary, drawn: list[Drawn], paper: PaperTable) -> list[Block]:
    if not summary.series:
        return []
    curves, estimates = fit_plots.overview_plots(summary, drawn), _estimate_plots(summary)
    # The first stands beside the verdict, where a page of panels wouldn't fit.
    is_many = len(drawn) > fit_plots.MOST_OVERLAID
    first, *rest = [*estimates, *curves] if is_many else [*curves, *estimates]
    blocks: list[Block] = [first, *paper.grids(), *side_by_side(summary), *rest]
    if replicates := [fit for fit in summary.fits if fit.key[1] is not None]:
        blocks.append(html_tables.replicate_grid(summary, replicates))
    return blocks + _cautions(summary)


def _most_in_need(fits: list[Fit]) -> list[Fit]:
    if len(fits) <= _MOST_DETAILED:
        return fits
    rest = sorted(
        fits[1:],
        key=lambda f: (f.row["rss"] is None, not f.against, f.is_determined, not f.cautions),
    )
    return [fits[0], *rest[: _MOST_DETAILED - 1]]


def _fit_blocks(summary: Summary, detailed: list[Drawn]) -> list[Block]:
    if not detailed:
        return []
    blocks: list[Block] = []
    if len(summary.curves) > _MOST_DETAILED:
        text = f"The residuals of {len(detailed)} of the {len(summary.curves):,} fits follow"
        blocks.append(Paragraph(f"{text}: the first, and then those that most need a look."))
    in_overview = {fit.key for fit in summary.curves[: plots.MOST_NAMED]}
    for number, drawn in enumerate(detailed, start=1):
        is_shown = drawn.fit.key in in_overview
        blocks += fit_plots.detail_plots(summary, drawn, number, is_in_overview=is_shown)
    return [*blocks, html_tables.fit_grid(summary)]


def _comparison_blocks(summary: Summary) -> list[Block]:
    if summary.comparisons.is_empty():
        return []
    method = (
        "Intervals and tests are Welch's t on the replicates' ln estimates."
        if summary.settings.independent
        else "Each interval combines the two profile intervals on the logarithmic scale, at "
        "Welch's degrees of freedom, so each series keeps its own noise. It compares these two "
        "preparations only."
    )
    text = (
        f"Each parameter divided by that of {named(summary.settings.reference)}. {method} p tests "
        "a ratio of 1, and Holm's adjustment is over the series."
    )
    if not summary.is_of_doses:
        text += (
            " Ratios of Vmax and Vmax/Km include any difference in enzyme concentration; those of "
            "kcat don't."
        )
    return [Paragraph(text), plots.ratio_plot(summary), html_tables.comparison_grid(summary)]


def _advice_blocks(summary: Summary) -> list[Block]:
    # A plan assumes the fit's curve and noise, so it is no use where the rates contradict them.
    stands = ~pl.col("series").is_in([fit.key[0] for fit in summary.series if fit.against])
    needed = advice.undetermined(summary.fit_table.filter(stands)).height
    plans = summary.advice.filter(stands)
    if not needed:
        return []
    rows = plans.head(2 * _MOST_ADVISED).to_dicts()
    items = [
        advice_text(fit_name(a["series"], a["replicate"]), a, b, summary.units.substrate)
        for a, b in zip(rows[::2], rows[1::2], strict=True)
    ]
    blocks: list[Block] = []
    if items:
        text = (
            f"Each outlook is from {advice.REPLICATES} synthetic assays of the present and the "
            "new concentrations together. The data can't say what Km is, so its two values are "
            "assumptions; so is noise that stays the same share of the largest rate. Check that "
            "the substrate is soluble, and doesn't inhibit, at these concentrations."
        )
        blocks = [Bullets(items), Paragraph(text)]
    if len(items) < needed:
        text = (
            f"{count(needed, 'fit')} left Km undetermined, and the table mm_advice has a plan for "
            f"{plans.height // 2:,}. Rates that show no activity get none, and at most "
            f"coverage.max_series ({summary.settings.coverage.max_series:,}) are planned."
        )
        blocks.append(Paragraph(text))
    return blocks


def _what_was_simulated(summary: Summary) -> str:
    eligible = worth_simulating(summary.fit_table, summary.diagnostics).height
    simulated = len(summary.supported) - len(summary.declared)
    parts = [count(len(summary.declared), "declared design")] if summary.declared else []
    if simulated:
        share = f"{simulated:,} of " if simulated < eligible else ""
        parts.append(
            f"{share}the {count(eligible, 'fit')} with a profile interval, at its "
            "own concentrations, estimates and residual SD"
        )
    replicates = count(summary.settings.simulated_replicates, "synthetic replicate")
    text = f"{replicates} with Gaussian noise were fitted for each of {' and of '.join(parts)}."
    if 0 < simulated < eligible:
        text += (
            " Those fits are evenly spaced from the widest interval to the narrowest; the rest "
            "were not simulated. Raise coverage.max_series to simulate more."
        )
    return text


def _coverage_blocks(summary: Summary) -> list[Block]:
    if summary.coverage.is_empty():
        return [Paragraph("Nothing was simulated, so no interval's level has been tested.")]
    main = SYMBOLS[summary.half] if summary.is_of_doses else "each of Vmax, Km and Vmax/Km"
    rule = (
        "Coverage is the share of replicates with an estimate whose interval held the truth. An "
        "open side counts as holding it, so the level is taken to hold only if coverage is at "
        f"least {percent(summary.settings.least_coverage)} and at most a tenth of the "
        f"replicates lack an estimate or have an open side, for {main}."
    )
    blocks: list[Block] = [Paragraph(f"{_what_was_simulated(summary)} {rule}")]
    blocks += [plots.coverage_plot(summary), html_tables.coverage_grid(summary.coverage)]
    return [*blocks, html_tables.design_grid(summary)] if summary.declared else blocks


def _terminal_table(summary: Summary, paper: PaperTable) -> list[list[str]]:
    """The headline has the constants of one or two series."""
    is_short = MOST_SERIES_IN_HEADLINE < len(summary.series) <= _MOST_IN_TERMINAL
    return paper.main_cells() if is_short else []


def build_report(results: Results[KineticsSettings]) -> Report:
    summary = Summary(results)
    assays, paper = stored_assays(results), PaperTable(summary)
    homes = {key: (assay, place) for assay in assays for key, place in assay.positions().items()}
    drawn = [Drawn.of(fit, *homes[fit.key]) for fit in summary.curves[: plots.MOST_NAMED]]
    detailed = [
        Drawn.of(fit, *homes[fit.key], next(remedies_of(summary, fit), None))
        for fit in _most_in_need(summary.curves)
    ]
    paragraph = methods.methods_paragraph(
        summary, assays, plate_methods_text(results), results.facts["left_out"]
    )
    has_blanks = any(assay.plate.has_blanks for assay in assays)
    search = Paragraph(methods.search_text(summary, has_blanks=has_blanks))
    sections = (
        ("What speaks against the fits", finding_blocks(summary)),
        ("What to measure next", _advice_blocks(summary)),
        ("The plate", plate_blocks(results, summary.units.rate)),
        ("Under other models and weights", rival_blocks(results, summary)),
        ("Fits", _fit_blocks(summary, detailed)),
        ("Against the reference", _comparison_blocks(summary)),
        (_COVERAGE, _coverage_blocks(summary)),
        (_SEARCH, [search]),
    )
    # Without rates, the coverage study is the answer.
    folded = (_SEARCH, _COVERAGE) if summary.series else (_SEARCH,)
    warnings = warning_sentences(STEPS, results.checks, beside_headline=True)
    return Report(
        "\n".join(filter(None, [headline(summary), whole_curves_headline(results)])),
        [Section(title, blocks, title in folded) for title, blocks in sections if blocks],
        methods.limits(summary),
        lead=[*_lead(summary, drawn, paper), *failed_gates(results.checks)],
        attachments=paper.attachments() if summary.series else {},
        standings=headline_standings(summary),
        table=_terminal_table(summary, paper),
        next_step=next_step(summary, results.checks, has_warning=bool(warnings)),
        methods=paragraph,
        references=REFERENCES,
        terms=TERMS,
    )
