"""The sections of a gaze report."""

from collections.abc import Sequence

from evalplatform.errors import quote
from evalplatform.gaze import tables
from evalplatform.gaze.analysis.balance import FACTORS
from evalplatform.gaze.reading.eyelink import WHOLE_MILLISECONDS
from evalplatform.gaze.report import html_tables, plots, quality_tables
from evalplatform.gaze.report.answer import balance_sentence, headline, outlook_sentence
from evalplatform.gaze.report.heat_map import fate_map, loss_map
from evalplatform.gaze.report.methods import methods_text, window_text
from evalplatform.gaze.report.next_step import next_step
from evalplatform.gaze.report.outcomes import outcome_sections, reversals
from evalplatform.gaze.report.references import REFERENCES
from evalplatform.gaze.report.screening import Screening, gather_screenings
from evalplatform.gaze.report.terms import TERMS
from evalplatform.gaze.settings import GazeSettings
from evalplatform.gaze.steps import STEPS
from evalplatform.pipeline.runner import warning_sentences
from evalplatform.pipeline.steps import Results
from evalplatform.reports.blocks import Block, Callout, Paragraph, Report, Section, Verbatim
from evalplatform.reports.escaping import for_file_name
from evalplatform.reports.wording import count

_MOST_POLICIES_WITH_FIGURES = 4
_EXCLUDED_TRIALS = "excluded-trials.csv"
_LIMITS = (
    "The rules look at the quality of the recording, not at whether the participant did the task.",
    "Ready means only that no declared limit was crossed. The limits are the study's own, and "
    "none is recommended here.",
    "A limit chosen after seeing what it retains is no longer a preregistered one.",
    "Where exclusion is not shown to differ between conditions or groups, it still may: the "
    "interval says by how much.",
    "A trial or participant of which the files hold no trace is not in these counts.",
)


def _suffix(index: int, screening: Screening) -> str:
    return f"{index + 1}-{for_file_name(screening.name)}"


def _lead(results: Results[GazeSettings], screenings: Sequence[Screening]) -> list[Block]:
    blocks: list[Block] = []
    if coarse := results.facts["coarse_clock_files"]:
        files = count(coarse, "EyeLink file")
        blocks.append(Callout(f"Time repeats in {files}: {WHOLE_MILLISECONDS}."))
    judged = [screening for screening in screenings if screening.limits]
    if not judged:
        return [
            *blocks,
            loss_map(screenings[0]),
            Paragraph("To get a verdict, write your own limits into study.toml, in this form:"),
            Verbatim("[policies.main]\nmax_trial_loss_fraction = …\nmin_usable_trials = …"),
        ]
    blocks.append(plots.flow_plot(judged[0]))
    return [*blocks, html_tables.policy_grid(screenings)] if len(screenings) > 1 else blocks


def _trial_section(screenings: Sequence[Screening]) -> Section:
    """The maps stand side by side, so that a trial's loss can be set against its fate."""
    drawn = enumerate(screenings[:_MOST_POLICIES_WITH_FIGURES])
    fates = [fate_map(f"trials-{_suffix(n, each)}", each) for n, each in drawn if each.limits]
    has_rules = any(screening.limits for screening in screenings)
    return Section("Trial by trial", [loss_map(screenings[0]), *fates] if has_rules else [])


def _policy_section(screening: Screening, level: float) -> Section:
    sentences = [outlook_sentence(screening)]
    sentences += [balance_sentence(screening, factor) for factor in FACTORS]
    blocks: list[Block] = [
        html_tables.flow_grid(screening),
        html_tables.failure_grid(screening),
        *html_tables.failing_grids(screening),
        *map(Paragraph, filter(None, sentences)),
        *quality_tables.balance_grids(screening, level),
    ]
    return Section(f"Policy {quote(screening.name)}", blocks)


def _other_limits(results: Results[GazeSettings], screenings: Sequence[Screening]) -> Section:
    varied = results.read(tables.SENSITIVITY)
    blocks: list[Block] = []
    for index, screening in enumerate(screenings[:_MOST_POLICIES_WITH_FIGURES]):
        own = varied.filter(policy=screening.name)
        blocks.append(plots.sensitivity_plot(f"limits-{_suffix(index, screening)}", own))
    return Section("With other limits", blocks, folded=True)


def _samples_section(study: str, policy: str) -> Section:
    study, policy = (name.replace("'", "''") for name in (study, policy))
    query = (
        'SELECT participant, session, trial, condition, "group", time_ms, x, y, pupil_size\n'
        f"FROM gaze_kept_samples\nWHERE study = '{study}' AND policy = '{policy}' AND in_window\n"
        "ORDER BY source_file, source_row"
    )
    text = (
        f"The file {_EXCLUDED_TRIALS} lists what each policy removes. For what it leaves, give "
        "this query to evalplatform sql:"
    )
    return Section("The samples to analyse", [Paragraph(text), Verbatim(query)])


def build_report(results: Results[GazeSettings]) -> Report:
    screenings, settings = gather_screenings(results), results.settings
    files, outcomes = results.read(tables.FILES), results.read(tables.OUTCOMES)
    areas = results.read(tables.LOOKING)["area"].unique(maintain_order=True).to_list()
    measured = Paragraph(f"Measured {window_text(settings.window)}.")
    recordings: list[Block] = [
        quality_tables.trial_grid(screenings[0].trials),
        html_tables.file_grid(files),
    ]
    if files["time_unit"].has_nulls():
        unknown = "Where the unit of time is unknown, so are durations. Set time_unit for them."
        recordings.append(Paragraph(unknown))
    how_judged = Paragraph(
        "A value exactly at its limit passes, and an unknown one fails. A limit on an issue's "
        "share of rows is applied twice: to each trial, and to each participant's rows pooled "
        "over all their trials, failed ones included."
    )
    sections = [
        _trial_section(screenings),
        Section("Quality by participant", [measured, quality_tables.participant_grid(screenings)]),
        *(_policy_section(each, settings.level) for each in screenings if each.limits),
        *outcome_sections(outcomes, settings.level),
        _samples_section(results.study, screenings[0].name),
        _other_limits(results, screenings),
        Section("The recordings", recordings, folded=True),
        Section(
            "What the rules mean", [how_judged, html_tables.rule_grid(screenings)], folded=True
        ),
    ]
    changes = list(reversals(outcomes))
    warnings = warning_sentences(STEPS, results.checks, beside_headline=True)
    return Report(
        headline(screenings, results.checks, changes),
        sections,
        _LIMITS,
        lead=_lead(results, screenings),
        attachments={_EXCLUDED_TRIALS: html_tables.excluded_trials_csv(screenings, results.origin)},
        next_step=next_step(
            screenings, settings.window, has_warning=bool(warnings), has_reversal=bool(changes)
        ),
        methods=methods_text(screenings, results, areas),
        references=REFERENCES,
        terms=TERMS,
    )
