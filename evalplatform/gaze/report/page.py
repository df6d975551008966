"""The sections of a gaze report."""

from collections.abc import Sequence

from evalplatform.errors import quote
from evalplatform.gaze import checks, tables
from evalplatform.gaze.analysis.balance import FACTORS
from evalplatform.gaze.reading.eyelink import WHOLE_MILLISECONDS
from evalplatform.gaze.report import grids, plots, quality_grids
from evalplatform.gaze.report.answer import balance_sentence, headline
from evalplatform.gaze.report.heat_map import heat_map
from evalplatform.gaze.report.methods import methods_paragraph, window_text
from evalplatform.gaze.report.outcome import Outcome, gather_outcomes
from evalplatform.gaze.settings import GazeSettings
from evalplatform.pipeline.steps import INPUT_UNAMBIGUOUS, Results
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


def _suffix(index: int, outcome: Outcome) -> str:
    return f"{index + 1}-{for_file_name(outcome.name)}"


def _lead(results: Results[GazeSettings], outcomes: Sequence[Outcome]) -> list[Block]:
    beside = (checks.GAZE_RECORDED.name, INPUT_UNAMBIGUOUS.name)
    texts = [c.message for c in results.checks if not c.passed and c.asset_check in beside]
    if coarse := results.facts["coarse_clock_files"]:
        texts.append(f"Time repeats in {count(coarse, 'EyeLink file')}: {WHOLE_MILLISECONDS}.")
    blocks: list[Block] = [*map(Callout, texts)]
    if not any(outcome.limits for outcome in outcomes):
        blocks += [
            Paragraph("To get a verdict, write your own limits into study.toml, in this form:"),
            Verbatim("[policies.main]\nmax_trial_loss_fraction = …\nmin_usable_trials = …"),
        ]
    elif len(outcomes) > 1:
        blocks.append(grids.policy_grid(outcomes))
    return [*blocks, heat_map(f"trials-{_suffix(0, outcomes[0])}", outcomes[0])]


def _policy_section(index: int, outcome: Outcome, level: float, methods: str) -> Section:
    suffix, drawn = _suffix(index, outcome), index < _MOST_POLICIES_WITH_FIGURES
    blocks: list[Block] = [heat_map(f"trials-{suffix}", outcome)] if drawn and index else []
    if outcome.limits:
        if drawn:
            blocks.append(plots.flow_plot(f"flow-{suffix}", outcome))
        blocks += [grids.failure_grid(outcome), *grids.failing_grids(outcome)]
        sentences = (balance_sentence(outcome.balance, factor, level) for factor in FACTORS)
        blocks += map(Paragraph, filter(None, sentences))
        blocks += quality_grids.balance_grids(outcome, level)
    blocks += [Paragraph("For a methods section:"), Callout(methods, "neutral")]
    title = f"Policy {quote(outcome.name)}" if outcome.limits else "Without a rule"
    return Section(title, blocks)


def _other_limits(results: Results[GazeSettings], outcomes: Sequence[Outcome]) -> Section:
    varied = results.read(tables.SENSITIVITY)
    blocks: list[Block] = []
    for index, outcome in enumerate(outcomes[:_MOST_POLICIES_WITH_FIGURES]):
        if len(outcomes) > 1:
            blocks.append(Paragraph(f"Policy {quote(outcome.name)}:"))
        own = varied.filter(policy=outcome.name)
        blocks.append(plots.sensitivity_plot(f"limits-{_suffix(index, outcome)}", own))
    return Section("With other limits", blocks, folded=True)


def _next_step(study: str, policy: str) -> Section:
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
    outcomes, settings = gather_outcomes(results), results.settings
    files = results.read(tables.FILES)
    methods = [methods_paragraph(outcome, results) for outcome in outcomes]
    measured = Paragraph(f"Measured {window_text(settings.window)}.")
    recordings: list[Block] = [quality_grids.trial_grid(outcomes[0].trials), grids.file_grid(files)]
    if files["time_unit"].has_nulls():
        unknown = "Where the unit of time is unknown, so are durations. Set time_unit for them."
        recordings.append(Paragraph(unknown))
    how_judged = Paragraph(
        "A value exactly at its limit passes, and an unknown one fails. A limit on an issue's "
        "share of rows is applied twice: to each trial, and to each participant's rows pooled "
        "over all their trials, failed ones included."
    )
    sections = [
        Section("Quality by participant", [measured, quality_grids.participant_grid(outcomes)]),
        *(_policy_section(n, o, settings.level, methods[n]) for n, o in enumerate(outcomes)),
        _next_step(results.study, outcomes[0].name),
        _other_limits(results, outcomes),
        Section("The recordings", recordings, folded=True),
        Section("What the rules mean", [how_judged, grids.rule_grid(outcomes)], folded=True),
    ]
    attachments = {
        _EXCLUDED_TRIALS: grids.excluded_trials_csv(outcomes),
        "methods.txt": "\n".join(
            f"Policy {quote(outcome.name)}\n\n{paragraph}\n"
            for outcome, paragraph in zip(outcomes, methods, strict=True)
        ),
    }
    answer = headline(outcomes, results.checks, settings.level)
    return Report(answer, sections, _LIMITS, _lead(results, outcomes), attachments)
