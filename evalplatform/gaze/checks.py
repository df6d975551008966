"""What may undermine a gaze study's verdict, in the sentences that its answer gives."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from evalplatform.claims.answers import Answer
from evalplatform.claims.gates import Ruling, requirement
from evalplatform.errors import quote
from evalplatform.gaze.analysis.claims import DIFFERENCE
from evalplatform.gaze.analysis.cohort import Limits
from evalplatform.gaze.analysis.flags import READY, UNASSESSED
from evalplatform.gaze.analysis.parts import Measured
from evalplatform.gaze.analysis.rules import RULE_NAMED
from evalplatform.gaze.analysis.uncertain_loss import (
    ENOUGH_FOR_A_CLOCK,
    OtherReading,
    longest_absence_ms,
    short_trials,
    slow_recordings,
    unmarked_pauses,
)
from evalplatform.gaze.reading.eyelink import FORMAT as EYELINK
from evalplatform.gaze.reading.webgazer import FORMAT as WEBGAZER
from evalplatform.gaze.settings import GazeSettings, Window
from evalplatform.pipeline.steps import AssetCheck, Check
from evalplatform.reports.wording import count, listing, number, percent

LOSS_DECLARED = AssetCheck(
    "loss_declared", "Under 1% of samples lie at exactly 0, 0 in plain tables, unmarked as lost."
)
READ_AS_MEANT = AssetCheck("read_as_meant", "Nothing in the files casts doubt on trials or loss.")
GAZE_RECORDED = AssetCheck("gaze_recorded", "Every participant has some gaze position.")
DESIGN_FOUND = AssetCheck(
    "design_found", "The window, areas, conditions, groups and rate are as the study says."
)
LOSS_VISIBLE = AssetCheck("loss_visible", "Each policy's rules can see the loss that there is.")
RULES_ATTAINABLE = AssetCheck("rules_attainable", "Each rule could be both passed and failed.")
EXCLUSION_BALANCED = AssetCheck(
    "exclusion_balanced",
    "Exclusion is not shown to differ between conditions or groups.",
    is_in_headline=True,
)
POLICY_VERDICT = AssetCheck(
    "policy_verdict", "Every trial and participant meets each policy.", could_change_verdict=False
)
_SUSPICIOUS_SHARE_OF_ZEROS = 0.01
_NOTABLE_HIDDEN_SHARE = 0.01
_LIKE_RATES = (0.8, 1.3)
_LONG_GAP_MS = 10_000
_LIKE_NO_AREA = (
    r"(?i)^(out(side)?|off(.?screen)?|away|other|elsewhere|background|no.?aoi|false|0|-1)$"
)
_BY_SHARE = {
    *("max_trial_loss_fraction", "max_participant_loss_fraction"),
    *("min_looking_fraction", "max_pupil_loss_fraction"),
}
_BY_TIME = {"max_loss_run_ms", "min_valid_rate_hz"}
_CONTRACTS = "max_coordinate_issue_fraction"


def unless(check: AssetCheck, doubts: Sequence[str]) -> Check:
    return check.result(not doubts, " ".join(doubts) or check.description)


def loss_declared(as_gaze: int, as_loss: int, rows: int) -> Check:
    message = "No sample of a plain table lies at exactly 0, 0."
    if as_gaze:
        message = (
            f"{count(as_gaze, 'sample')} at exactly 0, 0 counted as gaze. If the tracker writes "
            "loss that way, set loss_values = [[0, 0]]."
        )
    elif as_loss:
        message = f"{count(as_loss, 'sample')} at exactly 0, 0 counted as lost, as declared."
    return LOSS_DECLARED.result(as_gaze < _SUSPICIOUS_SHARE_OF_ZEROS * rows, message)


def gaze_recorded(metrics: pl.DataFrame) -> Check:
    people = metrics.group_by(pl.col("participant").fill_null("(none)"), maintain_order=True).agg(
        pl.col("n_rows", "coordinate_issue_rows").sum()
    )
    blind = people.filter(pl.col("coordinate_issue_rows") == pl.col("n_rows"))
    doubts = [
        f"{what} for {listing(names)}."
        for what, has_rows in (("Every sample is lost", True), ("There is no sample", False))
        if (names := blind.filter((pl.col("n_rows") > 0) == has_rows)["participant"].to_list())
    ]
    return unless(GAZE_RECORDED, doubts)


def _of(some: pl.DataFrame, every: pl.DataFrame, noun: str = "trial") -> str:
    return f"{some.height:,} of {count(every.height, noun)}"


def _place(row: Mapping[str, Any]) -> str:
    return f"trial {quote(row['trial'] or '(none)')} of {quote(row['participant'] or '(none)')}"


def partly_recorded(quality: pl.DataFrame, window: Window, files: pl.DataFrame) -> list[str]:
    """A sentence if some trials end before their window does, or start after it."""
    cut = quality.filter(pl.col("unrecorded_ms") > 0)
    if cut.is_empty():
        return []
    length = pl.col("recorded_ms") + pl.col("unrecorded_ms")
    least = cut.select((pl.col("recorded_ms") / length).min()).item()
    extent = "" if least is None else f", as little as {percent(least, 0)}"
    rest = (
        "the rest counts as loss" if window.unrecorded == "loss" else "loss is a share of that part"
    )
    left = " and not set aside" if files["excluded_rows"].sum() else ""
    return [f"In {_of(cut, quality)} only a part of the window was recorded{left}{extent}; {rest}."]


def _window_doubts(
    quality: pl.DataFrame, planned: pl.DataFrame, settings: GazeSettings
) -> list[str]:
    window, doubts = settings.window, []
    if (lacking := planned.filter(~pl.col("has_window"), ~pl.col("between_trials"))).height:
        names = " or ".join(map(quote, (window.after or []) + (window.until or [])))
        doubts.append(f"The message {names} is missing in {_of(lacking, quality)}.")
    if (repeated := planned.filter(pl.col("onsets") > 1)).height:
        doubts.append(f"In {_of(repeated, quality)} the onset occurs again; the first counts.")
    return doubts


def _area_doubts(looking: pl.DataFrame, settings: GazeSettings) -> list[str]:
    totals = looking.group_by("area", maintain_order=True).agg(pl.col("samples").sum())
    if settings.areas:
        unseen = [quote(name) for name in totals.filter(samples=0)["area"]]
        advice = "Check its coordinates against the files' x and y, or its labels."
        return [f"No sample lies in the area {listing(unseen, 3)}. {advice}"] if unseen else []
    outside = totals.filter(pl.col("area").str.contains(_LIKE_NO_AREA))["area"]
    return [
        f"The label {quote(label)} counts as an area. If it is none, list the areas, as in "
        '[areas.target] with label = "target".'
        for label in outside[:1]
    ]


def design_found(
    measured: Measured,
    looking: pl.DataFrame,
    planned: pl.DataFrame,
    files: pl.DataFrame,
    settings: GazeSettings,
) -> Check:
    quality = measured.quality
    doubts = _window_doubts(quality, planned, settings) + _area_doubts(looking, settings)
    if not settings.window.unrecorded:
        doubts += partly_recorded(quality, settings.window, files)
    for name, units, noun in (
        ("condition", quality, "trial"),
        ("group", measured.people, "participant"),
    ):
        if 0 < (lacking := units.filter(pl.col(name).is_null())).height < units.height:
            doubts.append(f"There is no {name} for {_of(lacking, units, noun)}.")
    ratio = pl.col("usual_rate_hz") / pl.col("sampling_rate_hz")
    odd = quality.filter(~ratio.is_between(*_LIKE_RATES), pl.col("samples") >= ENOUGH_FOR_A_CLOCK)
    if odd.height:
        doubts.append(
            f"In {_of(odd, quality)} samples come at {number(odd['usual_rate_hz'][0], 3)} Hz, yet "
            f"absent ones were counted at {number(odd['sampling_rate_hz'][0], 3)} Hz. Check "
            "sampling_rate_hz and time_unit."
        )
    is_long = longest_absence_ms(measured) > _LONG_GAP_MS
    if (paused := quality.filter(is_long)).height:
        doubts.append(
            f"In {_of(paused, quality)} no row was written for over {_LONG_GAP_MS // 1000} s, "
            "which counts as loss. If recording was paused there, mark the trials or set a window."
        )
    return unless(DESIGN_FOUND, doubts)


def _hidden_loss(quality: pl.DataFrame) -> list[str]:
    """Loss that is not a row without a position."""
    found, due = [], pl.col("samples") + pl.col("absent").fill_null(0)
    total = quality.select(due.sum()).item()
    for name, what in (
        ("absent", "absent, with no row"),
        ("blinks_with_position", "in blinks, through which the tracker keeps a position"),
    ):
        notable = quality.with_columns(due=due, share=pl.col(name) / due)
        notable = notable.filter(pl.col(name) > 0, pl.col("share") >= _NOTABLE_HIDDEN_SHARE)
        if notable.height:
            worst = notable.sort("share", descending=True, maintain_order=True).row(0, named=True)
            text = f"{quality[name].sum():,} of {count(total, 'sample')} are {what}"
            if quality.height > 1:
                text += f" (at worst {worst[name]:,} of {worst['due']:,}, in {_place(worst)})"
            found.append(text + ".")
    return found


def _could_matter(other: OtherReading, measured: Measured, limits: Limits) -> bool:
    """Limits that see no loss leave it to the reader, who must then know of it."""
    if limits.keys() & (_BY_SHARE | _BY_TIME):
        return other.changed_exclusions(measured, limits) > 0
    return other.keeps_a_doubted_trial(limits)


def _uncounted_loss(
    measured: Measured, recorded: pl.DataFrame, files: pl.DataFrame, settings: GazeSettings
) -> list[str]:
    """Rows that may be absent, though no gap between rows shows it."""
    quality, doubts = measured.quality, []
    policies = [policy.limits for policy in settings.all_policies.values()]
    # EyeLink writes a row for every sample, so a short trial there is short.
    complete = files.filter(format=EYELINK)["source_file"].to_list()
    recorded = recorded.with_columns(writes_lost_rows=pl.col("source_file").is_in(complete))
    short = short_trials(measured, recorded, settings.window)
    if short and any(_could_matter(short, measured, limits) for limits in policies):
        worst = short.doubted.sort("length_ms", maintain_order=True).row(0, named=True)
        doubts.append(
            f"Most trials last {worst['usual_ms']:,.0f} ms, but in {_of(short.doubted, quality)} "
            f"the rows span less ({worst['length_ms']:,.0f} ms in {_place(worst)}), and the rest "
            "was not counted as loss. If rows are absent there, set min_rows_per_trial; if such "
            'trials were shorter, set window.unrecorded = "ignore".'
        )
    slow = slow_recordings(measured, recorded, settings.window)
    blind_to_rate = [limits for limits in policies if "min_valid_rate_hz" not in limits]
    if slow and any(_could_matter(slow, measured, limits) for limits in blind_to_rate):
        worst = slow.doubted.sort("sampling_rate_hz", maintain_order=True).row(0, named=True)
        doubts.append(
            f"In {_of(slow.doubted, quality)} samples come more slowly than the usual "
            f"{number(worst['common_hz'], 3)} Hz ({number(worst['sampling_rate_hz'], 3)} Hz in "
            f"{_place(worst)}), which was not counted as loss. If the tracker had one rate, set "
            "sampling_rate_hz; if not, set min_valid_rate_hz."
        )
    return doubts


def _deciding_gaps(measured: Measured, settings: GazeSettings) -> list[str]:
    """Those that may be pauses. `design_found` tells of the longest, whatever they decide."""
    pauses = unmarked_pauses(measured, settings.window)
    if pauses is None or (pauses.doubted["gap_ms"] > _LONG_GAP_MS).all():
        return []
    worst = pauses.doubted.sort("gap_ms", maintain_order=True).row(-1, named=True)
    for name, policy in settings.all_policies.items():
        if changed := pauses.changed_exclusions(measured, policy.limits):
            return [
                f"Gaps without a row (up to {worst['gap_ms']:,.0f} ms, in {_place(worst)}) count "
                f"as loss, and that decides whether {quote(name)} excludes "
                f"{count(changed, 'trial')}. If recording was paused there, or a label was shown "
                "twice, mark the trials or set a window."
            ]
    return []


def loss_visible(
    measured: Measured, recorded: pl.DataFrame, files: pl.DataFrame, settings: GazeSettings
) -> Check:
    quality = measured.quality
    limits = {name: set(policy.limits) for name, policy in settings.all_policies.items()}
    blind = [quote(name) for name, own in limits.items() if not own & (_BY_SHARE | _BY_TIME)]
    doubts = _hidden_loss(quality) if blind else []
    if doubts and any(limits.values()):
        doubts.append(
            f"No rule of {listing(blind, 3)} sees that loss; max_trial_loss_fraction would."
        )
    unwindowed = [name for name, own in limits.items() if _CONTRACTS in own and not own & _BY_SHARE]
    if settings.window.is_set and unwindowed:
        doubts.append(
            f"{_CONTRACTS} judges the whole trial; for the window, use max_trial_loss_fraction."
        )
    uncounted = quality.filter(pl.col("absent").is_null(), pl.col("samples") > 0)
    remedy = "only max_loss_run_ms and min_valid_rate_hz can see"
    if WEBGAZER in files["format"] and uncounted.height:
        doubts.append(f"WebGazer writes no lost samples, so {remedy} its loss.")
    elif any(own & _BY_SHARE or not own & _BY_TIME for own in limits.values()):
        uncounted = uncounted.filter(pl.col("samples") >= ENOUGH_FOR_A_CLOCK)
        if uncounted.height:
            doubts.append(
                f"In {_of(uncounted, quality)} the clock is not regular enough to show absent "
                "samples, so loss is a share of the rows that are present. If the tracker has a "
                "fixed rate, set sampling_rate_hz."
            )
    doubts += _uncounted_loss(measured, recorded, files, settings)
    doubts += _deciding_gaps(measured, settings)
    return unless(LOSS_VISIBLE, doubts)


def rules_attainable(quality: pl.DataFrame, settings: GazeSettings) -> Check:
    shown = quality.drop_nulls("condition").group_by("participant", "condition").len()
    most = shown.group_by("condition").agg(pl.col("len").max()).sort("condition")
    doubts = []
    for name, policy in settings.all_policies.items():
        own, least = policy.limits, policy.min_usable_trials_per_condition or 0
        if "max_flagged_trial_fraction" in own and not any(RULE_NAMED[r].trial_metric for r in own):
            doubts.append(
                f"The policy {quote(name)} limits the share of failed trials, but has no rule "
                "that a trial could fail."
            )
        if rare := most.filter(pl.col("len") < least)["condition"].to_list():
            doubts.append(
                f"Nobody has the {least:,} trials of {listing([*map(quote, rare)], 3)} that "
                f"{quote(name)} asks for. If they are no part of the design, use [[exclude]]."
            )
    return unless(RULES_ATTAINABLE, doubts)


def exclusion_balanced(answers: Sequence[Answer]) -> Check:
    doubts = [
        f"Under {quote(answer.measure)}, exclusion differs between {answer.part}s."
        for answer in answers
        if answer.quantity == DIFFERENCE and answer.excludes(0)
    ]
    return unless(EXCLUSION_BALANCED, list(dict.fromkeys(doubts)))


def policy_verdict(both: Mapping[str, Any]) -> Check:
    """From the policy's row of `gaze_cohort` at the scope `both`."""
    name = f"policy {both['policy']}"
    if both["status"] == UNASSESSED:
        message = f"The policy {quote(both['policy'])} has no rule, so the data is unassessed."
        return POLICY_VERDICT.result(False, message, name=name)
    cost = (
        f"it excludes {both['excluded_trial_units']:,} of "
        f"{count(both['baseline_trial_units'], 'trial')} and "
        f"{both['excluded_participant_units']:,} of "
        f"{count(both['baseline_participant_units'], 'participant')}"
    )
    ruling = Ruling.of([requirement(both["status"] == READY, cost)])
    return ruling.as_check(POLICY_VERDICT, name)
