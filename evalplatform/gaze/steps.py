"""The steps of a gaze study."""

from evalplatform.gaze import checks, tables
from evalplatform.gaze.analysis.balance import balance
from evalplatform.gaze.analysis.candidates import vary_limits
from evalplatform.gaze.analysis.flags import apply_policies
from evalplatform.gaze.analysis.parts import Measured, Plan, measure_parts, runs_by_file
from evalplatform.gaze.analysis.windows import plan_trials
from evalplatform.gaze.reading.eyelink import WHOLE_MILLISECONDS
from evalplatform.gaze.reading.loading import load_samples
from evalplatform.gaze.settings import GazeSettings
from evalplatform.pipeline.steps import (
    INPUT_UNAMBIGUOUS,
    SUMMARY_ROWS_CORRECTION,
    Step,
    StepContext,
    StepOutput,
)

Context = StepContext[GazeSettings]
_MEASURES = (tables.METRICS, tables.QUALITY, tables.PARTICIPANT_QUALITY)


def _load(context: Context) -> StepOutput:
    parts, loaded = load_samples(context)
    rows_read = int(loaded.files["sample_rows"].sum())
    return StepOutput(
        {
            tables.SAMPLES: parts,
            tables.FILES: loaded.files,
            tables.RECORDED: loaded.recorded,
            tables.EVENTS: loaded.events,
        },
        [
            checks.loss_declared(*loaded.zeros, rows_read),
            checks.unless(checks.READ_AS_MEANT, loaded.doubts),
        ],
        exclusions=loaded.exclusions,
        rows_read=rows_read,
        notes=loaded.notes,
        facts={
            "coarse_clock_files": len(loaded.files_by_note.get(WHOLE_MILLISECONDS, ())),
            "set_aside": loaded.set_aside,
        },
    )


def _measure(context: Context) -> StepOutput:
    settings = context.settings
    recorded = context.read(tables.RECORDED)
    runs = runs_by_file(recorded, context.read(tables.FILES)["source_file"])
    planned = plan_trials(recorded, context.scan(tables.EVENTS), settings)
    plan = Plan(planned, settings.window_column is not None)
    found = measure_parts(context.parts(tables.SAMPLES), plan, context.map_blocks, runs)
    return StepOutput(
        dict(zip(_MEASURES, (found.metrics, found.quality, found.people), strict=True)),
        [checks.gaze_recorded(found.metrics), checks.design_found(found, planned, settings)],
    )


def _measured(context: Context) -> Measured:
    return Measured(*map(context.read, _MEASURES))


def _flag(context: Context) -> StepOutput:
    measured, settings = _measured(context), context.settings
    found = apply_policies(measured, settings.all_policies)
    compared = balance(found, measured.quality, settings.level)
    return StepOutput(
        {
            tables.COHORT: found.cohort,
            tables.TRIALS: found.trials,
            tables.PARTICIPANTS: found.participants,
            tables.BALANCE: compared,
        },
        [
            *map(checks.policy_verdict, found.cohort.filter(scope="both").iter_rows(named=True)),
            checks.loss_visible(measured.quality, context.read(tables.FILES), settings),
            checks.rules_attainable(measured.quality, settings),
            *checks.exclusion_balanced(compared),
        ],
    )


def _sensitivity(context: Context) -> StepOutput:
    varied = vary_limits(_measured(context), context.settings.all_policies)
    return StepOutput({tables.SENSITIVITY: varied})


_NOT_FOR_MEASURING = ("policies", "seed", "level")
_TRIALS_CORRECTION = (
    "A gaze trial now ends at its end message, starts where a message's offset puts it, and is "
    "split where its stimulus is shown again. Samples between trials no longer count as a trial, "
    "trials without a sample do, and a tracker's files of fixations are no longer participants."
)
STEPS: tuple[Step[GazeSettings], ...] = (
    Step(
        "load",
        _load,
        (tables.SAMPLES, tables.FILES, tables.RECORDED, tables.EVENTS),
        checks=(checks.LOSS_DECLARED, checks.READ_AS_MEANT, INPUT_UNAMBIGUOUS),
        corrections=(SUMMARY_ROWS_CORRECTION, _TRIALS_CORRECTION),
        ignores=(
            *(*_NOT_FOR_MEASURING, "screen", "sampling_rate_hz", "conditions"),
            *("window.after", "window.until", "window.from_ms", "window.to_ms"),
        ),
    ),
    Step(
        "measure",
        _measure,
        _MEASURES,
        reads=(tables.SAMPLES, tables.FILES, tables.RECORDED, tables.EVENTS),
        checks=(checks.GAZE_RECORDED, checks.DESIGN_FOUND),
        corrections=(_TRIALS_CORRECTION,),
        ignores=_NOT_FOR_MEASURING,
    ),
    Step(
        "flag",
        _flag,
        (tables.COHORT, tables.TRIALS, tables.PARTICIPANTS, tables.BALANCE),
        reads=(*_MEASURES, tables.FILES),
        checks=(
            checks.POLICY_VERDICT,
            checks.LOSS_VISIBLE,
            checks.RULES_ATTAINABLE,
            checks.EXCLUSION_BALANCED,
        ),
    ),
    Step("sensitivity", _sensitivity, (tables.SENSITIVITY,), reads=_MEASURES),
)
