"""The parts of the report that state the plan: method, threats, reproduction and amendments."""

from collections.abc import Iterator, Mapping

from evalplatform.errors import quote_list
from evalplatform.experiments import phrases, tables
from evalplatform.experiments.analysis.effect_scales import (
    EffectScale,
)
from evalplatform.experiments.analysis.planning import Assumptions
from evalplatform.experiments.analysis.registration import unamended_message
from evalplatform.experiments.plan_sections import DIFFERENCE, Outcome
from evalplatform.experiments.report import html_tables, plots
from evalplatform.experiments.report.headline import Study, planning_line
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.reports.blocks import Block, Bullets, Callout, Cell, Grid, Paragraph
from evalplatform.reports.numerals import numeral
from evalplatform.reports.wording import capitalised, count, listing, number

NOT_STATED = "Not stated by the author."
_MISSING = {None: None, "exclude": "left out", "failure": "count as the worst value"}


def _statements(texts: Mapping[str, str | None]) -> list[Block]:
    """The author's words, and the names of those that are lacking."""
    given = [f"{name}: {text}" for name, text in texts.items() if text]
    if lacking := [name.lower() for name, text in texts.items() if not text]:
        given.append(f"Not stated: {listing(lacking, 12)}.")
    return [Bullets(given)] if given else []


def _design(settings: ExperimentSettings) -> str:
    design = settings.design
    text = f"The unit of analysis is {quote_list(design.unit or ())}"
    text += f", with {design.units:,} planned." if design.units else "."
    if design.condition:
        text += f" The conditions are the values of {quote_list(design.condition)}."
        if design.paired:
            text += " Units are shared across conditions, and paired by their id."
        else:
            text += " Each condition has its own units."
    if design.repetitions:
        text += f" The plan has {count(design.repetitions, 'run')} per unit and condition."
    if design.cluster:
        text += f" Units that share {quote_list(design.cluster)} form a cluster."
    return text


def _outcome_row(outcome: Outcome, settings: ExperimentSettings) -> list[Cell]:
    kind = f"{outcome.type}, rated" if outcome.ratings else outcome.type
    rule = {
        "censored": "Runs without the event are censored.",
        "never": "Runs without the event count as the horizon.",
    }
    definition = " ".join(filter(None, [outcome.definition, rule.get(outcome.non_event or "")]))
    smallest = outcome.smallest_effect
    compared = outcome.type != "nominal"
    used = dict.fromkeys(c.estimand for c in settings.contrasts if c.outcome == outcome.name)
    estimands = "; ".join(
        phrases.estimand(EffectScale(outcome, own)) for own in used or [DIFFERENCE]
    )
    return [
        outcome.name,
        kind,
        outcome.better if compared else None,
        estimands if compared else None,
        None if smallest is None else numeral(f"{smallest:,.6g}", smallest),
        _MISSING[outcome.missing],
        definition or None,
    ]


def _sample_size(results: Study) -> Iterator[Block]:
    settings = results.settings
    planning = results.read(tables.PLANNING)
    if settings.planning is None:
        return
    assumed = Assumptions(**results.facts["assumptions"])
    origin = "as stated in the plan"
    if assumed.pilot_units:
        origin = f"estimated from {count(assumed.pilot_units, 'unit')} of this study as a pilot"
    clusters = ""
    if assumed.cluster_size > 1:
        size = number(assumed.cluster_size, 3)
        icc = number(assumed.icc, 2)
        clusters = f" Clusters are taken to have {size} units each, which correlate by {icc}."
    if assumed.as_logs:
        origin += ", on the natural logarithms"
    yield Paragraph(
        f"Sample size. {planning_line(planning, settings)} That assumes an SD of "
        f"{number(assumed.sd, 3)} between units{'’ differences' if assumed.paired else ''} and "
        f"{number(assumed.run_sd, 3)} between runs, {origin}, and a two-sided t test at "
        f"{assumed.alpha:.3g}.{clusters}"
    )
    yield plots.power_plot(planning, settings.planning.power)
    yield html_tables.planning_grid(planning, folded=results.facts["has_data"])


def method(results: Study) -> list[Block]:
    settings = results.settings
    protocol = results.settings.protocol
    blocks: list[Block] = []
    if settings.outcomes:
        header = ["Outcome", "Type", "Better", "A contrast estimates", "Smallest effect"]
        rows = [_outcome_row(outcome, settings) for outcome in settings.outcomes]
        blocks += [
            Paragraph(_design(settings)),
            Grid([*header, "Missing values", "Definition"], rows),
        ]
    texts: dict[str, str | None] = {}
    if settings.outcomes:
        texts = {
            "Systems": protocol.systems,
            "Scenarios": protocol.scenarios,
            "Procedure": protocol.procedure,
            "Independence of units": protocol.independence,
            "Budget": protocol.budget,
        }
    if protocol.sample_size or not settings.planning:
        texts["Reason for the sample size"] = protocol.sample_size
    texts |= {f"Baseline {name}": text for name, text in settings.baselines.items()}
    if any(outcome.ratings for outcome in settings.outcomes):
        texts |= {f"Raters’ {name}": text for name, text in settings.raters.model_dump().items()}
    return [*blocks, *_statements(texts), *_sample_size(results)]


_CHECKS_BY_THREAT = {
    "internal": (
        *("controls_balanced", "pairing_fits", "runs_complete", "missing_runs_harmless"),
        "plan_unchanged",
    ),
    "construct": ("direction_stated",),
    "statistical": (
        *("unit_uncertainty", "effect_uncertainty", "enough_units_differ", "methods_agree"),
        *("no_decisive_unit", "mean_speaks_for_units"),
    ),
}


def threats(results: Study) -> list[Block]:
    failed = {
        check.asset_check: capitalised(check.message)
        for check in results.checks
        if not check.passed
    }
    detected = {
        kind: " ".join(failed[name] for name in names if name in failed)
        for kind, names in _CHECKS_BY_THREAT.items()
    }
    rows: list[list[Cell]] = [
        [kind.capitalize(), text or NOT_STATED, detected.get(kind) or None]
        for kind, text in results.settings.threats.model_dump(by_alias=True).items()
    ]
    return [Grid(["Validity", "The author’s account", "Found by the checks"], rows)]


def reproduction(results: Study) -> list[Block]:
    own = results.settings.reproduction
    return _statements({"Code": own.code, "Data": own.data})


def amendments(results: Study) -> list[Block]:
    settings = results.settings
    protocol = results.settings.protocol
    record = results.facts["plan"]
    oracle = settings.oracle
    blocks = _statements(
        {
            "Outcome oracle": oracle.description if oracle else None,
            "Its owner": oracle.owner if oracle else None,
            "Randomisation": protocol.randomisation,
            "Retry policy": protocol.retries,
            "Registration date": protocol.registered.isoformat() if protocol.registered else None,
        }
    )
    if reasons := listing(results.facts["excluded_for"]):
        blocks.append(Paragraph(f"Runs were excluded for these reasons: {reasons}."))
    if record["unamended"]:
        blocks.append(Callout(unamended_message(record["unamended"]), "bad"))
    elif record["changed"]:
        blocks.append(
            Paragraph(f"Changed since the first run with data: {listing(record['changed'], 9)}.")
        )
    elif record["versions"]:
        blocks.append(
            Paragraph("The plan is as it was at its first run with data in this workspace.")
        )
    rows = sorted([a.date.isoformat(), a.change, a.reason] for a in settings.amendments)
    if not rows:
        return [*blocks, Paragraph("No amendment is declared.")]
    return [*blocks, Grid(["Date", "Amendment", "Reason"], rows, most_rows=len(rows))]
