"""What holds for a study's files together: final ids, groups, notes, and faults of the whole."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote, suggest
from evalplatform.gaze.messages import no_message_error, own_messages
from evalplatform.gaze.reading.exclusion import tally
from evalplatform.gaze.reading.naming import reconcile, rename_events
from evalplatform.gaze.reading.people import People
from evalplatform.gaze.reading.recording import OWNER
from evalplatform.gaze.reading.register import refuse_two_values
from evalplatform.gaze.reading.samples import FileSummary
from evalplatform.gaze.settings import GazeSettings
from evalplatform.gaze.tables import FILES, RECORDED, UNIT
from evalplatform.inputs.exclusions import Exclusion
from evalplatform.inputs.headers import fold
from evalplatform.inputs.identifiers import settle_ids
from evalplatform.reports.wording import count, listing

_MESSAGES_OF_ONE_TRIAL = 5


@dataclass(frozen=True)
class Loaded:
    files: pl.DataFrame
    recorded: pl.DataFrame
    events: pl.DataFrame
    renames: dict[int, pl.DataFrame]
    """For `rename_trials`, by the index of each file in which some id changes."""
    exclusions: list[Exclusion]
    set_aside: list[dict[str, int]]
    """By each exclusion: its `samples`, and the `trials` and `participants` that went whole."""
    notes: list[str]
    doubts: list[str]
    """Sentences on what may make trials or loss other than the experimenter meant."""
    files_by_note: dict[str, list[str]]
    zeros: tuple[int, int]
    has_two_pupils: bool


def _refuse_unknown_names(
    summaries: Sequence[FileSummary], people: People, settings: GazeSettings
) -> None:
    events = pl.concat(summary.events for summary in summaries)
    variables = events["variable"].drop_nulls().unique(maintain_order=True).to_list()
    columns = [name for summary in summaries for name in summary.columns]
    known = {fold(name): name for name in (*columns, *variables, *people.header)}
    for number, rule in enumerate(settings.exclude, start=1):
        for name in (name for name in rule.where if fold(name) not in known):
            raise InputError(
                Setting(f"exclude[{number}].where"),
                f"the data has no column {quote(name)}",
                suggest(name, known.values()),
            )
    found = {name for summary in summaries for name in summary.found}
    for setting in ("trial_message", "trial_end_message"):
        pattern = getattr(settings, setting)
        if pattern and setting not in found and events.height:
            if setting == "trial_end_message" and "trial_message" not in found:
                cause = "no message starts a trial, so none can end one"
                raise InputError(Setting(setting), cause, "Set trial_message too.")
            raise no_message_error(setting, pattern, events["message"])


def _refuse_lacking_factors(
    recorded: pl.DataFrame, events: pl.DataFrame, settings: GazeSettings
) -> None:
    variables = events["variable"].drop_nulls().unique(maintain_order=True).to_list()
    for name in ("condition", "group"):
        if (headers := getattr(settings.columns, name)) and not recorded[name].count():
            cause = f"no trial has a value in a column or variable {quote('/'.join(headers))}"
            fix = suggest(headers[0], variables) if variables else "Check the files' header."
            raise InputError(Setting(f"columns.{name}"), cause, fix)


def _with_groups(recorded: pl.DataFrame, people: People, settings: GazeSettings) -> pl.DataFrame:
    """Each row with its participant's group, from any of their rows or from `participants_file`."""
    if settings.participants_file and settings.columns.group:
        return recorded.with_columns(group=people.group_of(pl.col("participant")))
    if not recorded["group"].count():
        return recorded
    refuse_two_values(recorded, "group", ("participant",))
    return recorded.with_columns(pl.col("group").drop_nulls().first().over("participant"))


def _once_each(recorded: pl.DataFrame) -> pl.DataFrame:
    """A row per file and trial. Runs that touch are one, now that their ids are spelt alike."""
    key, size = ["source_file", *UNIT], pl.col("run_samples")
    if not recorded.select(key).is_duplicated().any():
        return recorded
    is_apart = (pl.col("run_start") != (pl.col("run_start") + size).shift()).fill_null(True)
    joined = pl.when(size.is_not_null()).then(size.filter(is_apart.cum_sum() == 1).sum())
    merged = recorded.with_columns(run_samples=joined.over(key))
    return merged.unique(key, keep="first", maintain_order=True)


def _doubts(
    summaries: Sequence[FileSummary], recorded: pl.DataFrame, files: pl.DataFrame
) -> list[str]:
    by_doubt: dict[str, list[str]] = {}
    for name, summary in zip(files["source_file"], summaries, strict=True):
        for doubt in summary.doubts:
            by_doubt.setdefault(doubt, []).append(name)
    doubts = [f"In {listing(names, 3)}, {doubt}." for doubt, names in by_doubt.items()]
    idle = recorded.filter(pl.col("between_trials").all().over(OWNER))
    if names := idle["source_file"].unique(maintain_order=True).to_list():
        whose = listing(idle["participant"].drop_nulls().unique(maintain_order=True).to_list(), 3)
        doubts.append(f"For {whose}, a recording in {listing(names, 3)} has no trial to screen.")
    if unsplit := [
        str(each.row["source_file"])
        for each in summaries
        if each.trials["trial"].count() == 1
        and not each.trials["start_time"].count()
        and own_messages(each.events).height > _MESSAGES_OF_ONE_TRIAL
    ]:
        doubts.append(
            f"{listing(unsplit, 3)}: the whole file counts as one trial, though it has many "
            "messages. If one starts each trial, set trial_message."
        )
    of_eyes = files.filter(format="bids")["source_file"]
    pairs = Counter(re.sub(r"_recording-[^_]+", "", name) for name in of_eyes)
    if any(amount > 1 for amount in pairs.values()):
        doubts.append(
            "BIDS has a file for each eye, and each counts as a session, so trials count twice. "
            'Name one eye\'s files, as in files = ["**/*eye1_physio.tsv.gz"].'
        )
    return doubts


def _notes(
    summaries: Sequence[FileSummary], files: pl.DataFrame
) -> tuple[list[str], dict[str, list[str]]]:
    files_by_note: dict[str, list[str]] = {}
    for name, summary in zip(files["source_file"], summaries, strict=True):
        for note in dict.fromkeys(summary.notes):
            files_by_note.setdefault(note, []).append(name)
    notes = []
    if others := int(files["other_rows"].sum()):
        notes.append(
            f"Besides the samples, the files hold {count(others, 'other line')}, such as messages "
            "and events. The table gaze_files counts them by file."
        )
    if between := sum(summary.between_rows for summary in summaries):
        notes.append(
            f"Between trials, the trackers recorded {count(between, 'sample')}. They stay under a "
            "null trial, and count neither as a trial nor against their participant."
        )
    notes += [f"{listing(names, 3)}: {note}." for note, names in files_by_note.items()]
    return notes, files_by_note


def combine(summaries: Sequence[FileSummary], settings: GazeSettings, people: People) -> Loaded:
    files = FILES.frame([summary.row for summary in summaries])
    _refuse_unknown_names(summaries, people, settings)
    if not files["sample_rows"].sum():
        cause = "it has no sample lines" if files.height == 1 else "no file has a gaze sample"
        raise InputError(files["source_file"][0], cause, "Export it again with the samples.")
    if files["sample_rows"].sum() == files["excluded_rows"].sum():
        raise InputError(Setting("exclude"), "no sample is left after exclusion", "Exclude fewer.")
    trials = pl.concat(s.trials.with_columns(index=index) for index, s in enumerate(summaries))
    set_aside: list[dict[str, int]] = []
    gone: list[str | None] = []
    if settings.exclude:
        set_aside, gone = tally(pl.concat(each.fits for each in summaries), settings.exclude)
    # Someone may be excluded for withdrawing their consent, so their messages go too.
    stays = ~pl.col("participant").is_in(gone, nulls_equal=True)
    trials = trials.filter(stays)
    if trials["between_trials"].all():
        cause = "no trial is left: every sample lies between trials"
        raise InputError(Setting("trial_message"), cause, "Check it, and the exclusions.")
    final, id_notes = reconcile(trials, settings.ids)
    pairs = trials.select("index", *UNIT).hstack([final[n].alias(f"({n})") for n in UNIT])
    differs = pl.any_horizontal(pl.col(name).ne_missing(pl.col(f"({name})")) for name in UNIT)
    changed = pairs.filter(differs.any().over("index")).unique().partition_by("index")
    renames = {rows["index"][0]: rows.drop("index") for rows in changed}
    events = pl.concat(
        rename_events(own, renames[index]) if index in renames else own
        for index, own in enumerate(summary.events.filter(stays) for summary in summaries)
    )
    recorded, factor_notes = settle_ids(final, ("condition", "group"), settings.ids)
    recorded = _with_groups(recorded.select(RECORDED.polars_schema.names()), people, settings)
    refuse_two_values(recorded, "condition", UNIT)
    _refuse_lacking_factors(recorded, events, settings)
    if recorded["condition"].count():
        recorded = recorded.with_columns(pl.col("condition").drop_nulls().first().over(UNIT))
    recorded = _once_each(recorded)
    notes, files_by_note = _notes(summaries, files)
    return Loaded(
        files,
        recorded,
        events,
        renames,
        [
            Exclusion(rule.reason, amounts["samples"])
            for rule, amounts in zip(settings.exclude, set_aside, strict=True)
        ],
        set_aside,
        notes + id_notes + factor_notes,
        _doubts(summaries, recorded, files)
        + people.doubts(recorded["participant"], settings.exclude),
        files_by_note,
        (sum(each.zeros[0] for each in summaries), sum(each.zeros[1] for each in summaries)),
        any(each.has_two_pupils for each in summaries),
    )
