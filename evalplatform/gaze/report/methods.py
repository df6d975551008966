"""The methods for a paper, with the counts at each stage."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from evalplatform.errors import quote
from evalplatform.gaze import tables
from evalplatform.gaze.analysis.balance import FACTORS
from evalplatform.gaze.analysis.pooling import SCREEN
from evalplatform.gaze.analysis.rules import RULE_NAMED
from evalplatform.gaze.checks import partly_recorded
from evalplatform.gaze.reading.recognition import FORMATS
from evalplatform.gaze.report.answer import balance_sentence, lost_share, size, unknown_causes
from evalplatform.gaze.report.outcomes import outcome_name
from evalplatform.gaze.report.screening import (
    AFTER_ALL_RULES,
    AFTER_TRIAL_RULES,
    SCREENED,
    Screening,
    amount,
    breaks_limit,
    limit_text,
)
from evalplatform.gaze.settings import GazeSettings, Window
from evalplatform.pipeline.steps import Results
from evalplatform.reports.wording import count, level_percent, listing, percent

_IN_THE_WINDOW = (
    *("max_trial_loss_fraction", "max_loss_run_ms", "min_valid_rate_hz"),
    *("max_off_screen_fraction", "max_rms_s2s_deg", "max_participant_loss_fraction"),
    *("min_looking_fraction", "max_pupil_loss_fraction"),
)
_EYES = {
    "any": "any recorded eye was valid",
    "all": "every recorded eye was valid",
    "left": "the left eye was valid",
    "right": "the right eye was valid",
}
_PUPILS = {
    "any": "the mean of both eyes; a lone eye's was corrected by the difference between the eyes "
    "before and after (Kret and Sjak-Shie, 2019)",
    "all": "the mean of both eyes, and missing where either was",
    "left": "the left eye's",
    "right": "the right eye's",
}


def _message(patterns: Sequence[str]) -> str:
    names = " or ".join(map(quote, patterns))
    return f"the message {names}" if len(patterns) == 1 else f"the first of the messages {names}"


def window_text(window: Window) -> str:
    """Completes "measured ..."."""
    if not window.is_set:
        return "over the whole trial"
    onset = "the trial's start"
    if window.after:
        onset = _message(window.after)
    elif window.column:
        onset = f"the zero of the column {quote(window.column)}"
    start, end = f"{window.from_ms or 0:,.12g}", _message(window.until or ())
    if window.to_ms is None:
        return f"from {start} ms after {onset} to " + (end if window.until else "the trial's end")
    text = f"from {start} to {window.to_ms:,.12g} ms after {onset}"
    return f"{text}, or to {end} if that came first" if window.until else text


def _set_aside(results: Results[GazeSettings]) -> list[str]:
    """Only the exclusions that took something, each with what it took."""
    by_reason: dict[str, Counter[str]] = {}
    for rule, amounts in zip(results.settings.exclude, results.facts["set_aside"], strict=True):
        by_reason.setdefault(rule.reason, Counter()).update(amounts)
    parts = []
    for reason, amounts in by_reason.items():
        nouns = [noun for noun in ("participant", "trial", "sample") if amounts[f"{noun}s"]]
        if nouns:
            first, *rest = (count(amounts[f"{noun}s"], noun) for noun in nouns)
            parts.append(f"{first}{' with ' * bool(rest)}{' and '.join(rest)} ({reason})")
    return [f"We first set aside {'; '.join(parts)}."] if parts else []


def _sampling_rate(trials: pl.DataFrame) -> list[str]:
    recorded = trials.filter(pl.col("n_rows") > 0)
    rates = recorded["sampling_rate_hz"].fill_null(recorded["usual_rate_hz"]).drop_nulls()
    if rates.is_empty():
        return []
    least, most = (amount(rates.quantile(share)) for share in (0, 1))
    extent = f"was {least} Hz" if least == most else f"ranged from {least} to {most} Hz"
    # A clock that isn't regular has no rate, only a usual step.
    usual = "usual " * (recorded["sampling_rate_hz"].count() < len(rates))
    start = "The" if len(rates) == recorded.height else "Where it was known, the"
    return [f"{start} {usual}sampling rate {extent}."]


def _what_was_screened(
    screening: Screening, results: Results[GazeSettings], files: pl.DataFrame
) -> list[str]:
    trials = screening.trials
    formats = listing([FORMATS[name] for name in dict.fromkeys(files["format"])], len(FORMATS))
    sentences = [f"Gaze data were read from {count(files.height, 'file')} ({formats})."]
    sentences += _sampling_rate(trials)
    sentences += _set_aside(results)
    excluded = int(files["excluded_rows"].sum())
    if between := int(files["sample_rows"].sum()) - excluded - screening.both["baseline_rows"]:
        sentences.append(f"We did not use {count(between, 'sample')} recorded between trials.")
    sentences.append(f"Screening covered {size(screening.both, 'baseline')}.")
    if empty := int((trials["n_rows"] == 0).sum()):
        sentences.append(f"Of these trials, {empty:,} had no sample at all.")
    if idle := int((screening.participants["n_trials"] == 0).sum()):
        sentences.append(f"Of these participants, {idle:,} had no trial at all.")
    if unnamed := int(trials["identifier_issue_rows"].sum()):
        groups = int((trials["identifier_issue_rows"] > 0).sum())
        nobody = " and one participant" if screening.participants["participant"].has_nulls() else ""
        sentences.append(
            f"These counts include {count(unnamed, 'sample')} without a participant or trial id, "
            f"screened as {count(groups, 'trial')}{nobody}."
        )
    return sentences


def _loss(trials: pl.DataFrame, files: pl.DataFrame, results: Results[GazeSettings]) -> list[str]:
    settings = results.settings
    has_positions = trials["sample_pairs"].sum() == 0 or trials["rms_s2s_px"].count() > 0
    is_of_pupils = settings.columns.pupil and not (has_positions or settings.columns.loss)
    marks = [f"its {'pupil size' if is_of_pupils else 'position'} was missing"]
    if (files["format"] != "table").any() or settings.columns.loss:
        marks.append("the tracker marked it as lost")
    if trials["blinks_with_position"].sum():
        marks.append("it lay in a blink")
    marks += [
        f"its position was {values[0]:g}, {values[1]:g}"
        if len(values) == 2
        else f"a coordinate was {values[0]:g}"
        for values in settings.loss_values
    ]
    if settings.valid_values:
        marks.append(f"its validity was not {' or '.join(settings.valid_values)}")
    if settings.min_confidence is not None:
        marks.append(f"its confidence was below {settings.min_confidence:g}")
    sentences = [f"A sample counted as lost if {', or '.join(marks)}."]
    columns = settings.columns
    if files["format"].str.contains("eyelink|tobii|pygaze|smi").any() or columns.left_x:
        sentences.append(
            f"Where eyes were recorded apart, it was kept if {_EYES[settings.valid_eyes]}."
        )
    minds_pupils = any(p.max_pupil_loss_fraction is not None for p in settings.policies.values())
    if (minds_pupils or columns.pupil) and results.facts["has_two_pupils"]:
        sentences.append(f"Pupil size was {_PUPILS[settings.valid_eyes]}.")
    if absent := int(trials["absent"].sum()):
        sentences.append(
            f"The tracker's clock skipped {count(absent, 'sample')}, which also counted as loss."
        )
    if unknown := trials.filter(pl.col("absent").is_null(), pl.col("samples") > 0).height:
        sentences.append(
            f"In {count(unknown, 'trial')} the clock could not show whether samples were absent, "
            "so loss was a share of the rows that were written."
        )
    if (files["format"] == "webgazer").any():
        sentences.append("WebGazer writes no lost samples, so shares of loss understate it.")
    return sentences


def _quality(screening: Screening, window: Window) -> str:
    found = [f"loss was {lost_share(screening)}"]
    for label, name, unit in (
        ("RMS-S2S precision", "rms_s2s_deg", "°"),
        ("RMS-S2S precision", "rms_s2s_px", " px"),
        ("validation error", "validation_error_deg", "°"),
    ):
        values = screening.trials[name].drop_nulls()
        if len(values) and not any(label in text for text in found):
            least, median, most = (amount(values.quantile(q, "linear")) for q in (0, 0.5, 1))
            found.append(f"the median trial's {label} was {median}{unit} (range {least} to {most})")
    return (
        "Data quality was described in the manner of Holmqvist et al. (2012). "
        f"Measured {window_text(window)} and before exclusion, {listing(found)}."
    )


def _windows(trials: pl.DataFrame, window: Window, files: pl.DataFrame) -> list[str]:
    """The trials without a window, and those of the rest whose window was cut short."""
    lacking = trials.filter(pl.col("samples").is_null())
    sentences = []
    if lacking.height:
        has_no_onset = window.after and not lacking["onset_time"].count()
        cause = "the onset message was missing" if has_no_onset else "no window could be placed"
        sentences.append(
            f"In {lacking.height:,} of {count(trials.height, 'trial')} {cause}, so their loss was "
            f"unknown; {count(trials.height - lacking.height, 'trial')} had a window."
        )
    return [*sentences, *partly_recorded(trials.drop_nulls("samples"), window, files)]


def _removed(screening: Screening, level: str) -> str:
    """What one stage of the flow figure takes away."""
    stages = (
        (SCREENED, AFTER_TRIAL_RULES) if level == "trial" else (AFTER_TRIAL_RULES, AFTER_ALL_RULES)
    )
    before, after = (screening.flow[stage] for stage in stages)
    trials, people = (before[name] - after[name] for name in ("trial_unit", "participant_unit"))
    if level == "trial":
        emptied = f" For {count(people, 'participant')}, no trial remained." if people else ""
        return f"This removed {count(trials, 'trial')} and left {after['trial_unit']:,}.{emptied}"
    with_them = f", and with them {count(trials, 'further trial')}" if trials else ""
    failed = int((~screening.participants["passes_thresholds"]).sum())
    if not failed:
        return "No participant failed."
    if not people:
        return f"The {count(failed, 'participant')} who failed had no trial left already."
    if failed == people:
        return f"This removed {count(people, 'participant')}{with_them}."
    return (
        f"Of the {count(failed, 'participant')} who failed, {failed - people:,} had no trial left "
        f"already, so this removed {count(people, 'further participant')}{with_them}."
    )


def _stage(screening: Screening, level: str, window: Window, areas: Sequence[str]) -> list[str]:
    units = screening.trials if level == "trial" else screening.participants
    rules = [name for name in screening.limits if getattr(RULE_NAMED[name], f"{level}_metric")]
    if not rules:
        return []
    places = f"in an area of interest ({listing(areas, 6)})"
    if list(areas) == [SCREEN]:
        places = "on the screen"
    unknown = units["unknown_because"].count()
    clauses = []
    for name in rules:
        limit = limit_text(name, screening.limits[name])
        clause = RULE_NAMED[name].fails_if.format(limit, places=places)
        if name.endswith(("issue_fraction", "timestamp_fraction")):
            whole = "the whole trial" if level == "trial" else "all their trials"
            clause += f", over {whole}" if window.is_set or level != "trial" else ""
        elif window.is_set and name in _IN_THE_WINDOW:
            clause += " in that window"
        beyond = count(units.filter(breaks_limit(name, level)).height, level)
        clauses.append(f"{clause} ({beyond})" if len(rules) > 1 or unknown else clause)
    conditions = "; or ".join(filter(None, ["; ".join(clauses[:-1]), clauses[-1]]))
    sentences = [f"A {level} was excluded if {conditions}."]
    if unknown:
        sentences.append(
            f"A {level} was also excluded if a measure that a rule needed was unknown, as it was "
            f"for {count(unknown, level)}: {unknown_causes(units)}."
        )
    return [*sentences, _removed(screening, level)]


def _exclusions(screening: Screening, window: Window, areas: Sequence[str]) -> list[str]:
    if not screening.limits:
        return ["No exclusion rule was applied."]
    both = screening.both
    sentences = [
        *_stage(screening, "trial", window, areas),
        *_stage(screening, "participant", window, areas),
        f"That left {size(both, 'retained')} ({percent(both['retained_row_fraction'])} of the "
        "samples screened).",
    ]
    left = screening.trials.filter("passes_thresholds", "participant_passes")["participant"]
    each = left.unique_counts().to_numpy()
    if len(each) > 1 and each.min() == each.max():
        sentences.append(f"Each kept {count(int(each[0]), 'trial')}.")
    elif len(each) > 1:
        sentences.append(
            f"They kept {each.mean():.1f} trials on average (range {each.min()} to {each.max()})."
        )
    balance = (balance_sentence(screening, factor, in_past=True) for factor in FACTORS)
    return [*sentences, *filter(None, balance)]


def _intervals(screenings: Sequence[Screening], results: Results[GazeSettings]) -> list[str]:
    if not any(screening.mean_share.interval for screening in screenings):
        return []
    level = level_percent(results.settings.level)
    sentences = [
        f"Participants were the units of the {level} confidence intervals for shares of lost or "
        "excluded data. These were t intervals (Student, 1908) after two extreme "
        "pseudo-participants had been added, in the manner of Agresti and Caffo (2000)."
    ]
    if any(len(each.differences_between(f)) > 2 for each in screenings for f in FACTORS):
        sentences.append(
            "Among more than two conditions or groups, each was compared with the rest, with "
            "Bonferroni's adjustment (Dunn, 1961)."
        )
    compared = results.read(tables.OUTCOMES).drop_nulls("low")
    if outcomes := list(dict.fromkeys(map(outcome_name, compared.iter_rows(named=True)))):
        sentences.append(
            f"As a sensitivity check, conditions were compared on {listing(outcomes)}, with and "
            "without the exclusions, by unadjusted t intervals on the participants' means."
        )
    return sentences


def methods_text(
    screenings: Sequence[Screening], results: Results[GazeSettings], areas: Sequence[str]
) -> str:
    """A paragraph on the recordings, one for each policy, and one on the intervals."""
    files, window, first = results.read(tables.FILES), results.settings.window, screenings[0]
    recordings = [
        *_what_was_screened(first, results, files),
        *_loss(first.trials, files, results),
        "No sample was interpolated.",
        _quality(first, window),
        *_windows(first.trials, window, files),
    ]
    paragraphs = [recordings]
    for screening in screenings:
        named = [f"Policy {quote(screening.name)}:"] if len(screenings) > 1 else []
        paragraphs.append([*named, *_exclusions(screening, window, areas)])
    paragraphs.append(_intervals(screenings, results))
    return "\n".join(" ".join(sentences) for sentences in paragraphs if sentences)
