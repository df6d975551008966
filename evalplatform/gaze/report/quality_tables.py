"""The report's tables of quality, and of exclusion by condition and group."""

from collections.abc import Callable, Sequence

import polars as pl

from evalplatform.gaze import tables
from evalplatform.gaze.analysis.balance import FACTORS
from evalplatform.gaze.analysis.rules import RULE_NAMED
from evalplatform.gaze.report.screening import Screening, amount, count_with_share
from evalplatform.reports.blocks import Badge, Cell, Grid
from evalplatform.reports.numerals import numeral
from evalplatform.reports.wording import level_percent, number, percent, points, span

_MOST_PARTICIPANTS = 200
_MOST_POLICIES = 3
_MEASURES: tuple[tuple[str, str, Callable[[float | None], str]], ...] = (
    ("Loss", "loss_fraction", percent),
    ("Longest loss (ms)", "longest_loss_ms", amount),
    ("Valid rate (Hz)", "valid_rate_hz", amount),
    ("Looking", "looking_fraction", percent),
    ("Pupil loss", "pupil_loss_fraction", percent),
    ("Off screen", "off_screen_fraction", percent),
    ("RMS-S2S (px)", "rms_s2s_px", amount),
    ("RMS-S2S (°)", "rms_s2s_deg", amount),
    ("Validation error (°)", "validation_error_deg", amount),
)


def _kept(screening: Screening) -> set[str | None]:
    passing = screening.trials.filter("passes_thresholds", "participant_passes")
    return set(passing["participant"])


def _fates(screening: Screening) -> dict[str | None, list[Cell]]:
    kept = _kept(screening)
    return {
        name: [Badge("kept", "good") if name in kept else Badge("excluded", "neutral"), usable]
        for name, usable in screening.participants["participant", "usable_trials"].iter_rows()
    }


def participant_grid(screenings: Sequence[Screening]) -> Grid:
    people, kept = screenings[0].participants, _kept(screenings[0])
    people = people.with_columns(gone=pl.Series([n not in kept for n in people["participant"]]))
    people = people.sort(
        "gone", "loss_fraction", "longest_loss_ms", descending=True, maintain_order=True
    )
    judged = [screening for screening in screenings if screening.limits][:_MOST_POLICIES]
    fates = [_fates(screening) for screening in judged]
    ruled = {RULE_NAMED[name].trial_metric for each in screenings for name in each.limits}
    unused = {"looking_fraction", "pupil_loss_fraction"} - ruled
    measures = [each for each in _MEASURES if people[each[1]].count() and each[1] not in unused]
    groups = ["group"] if people["group"].count() else []
    header = ["Participant", *(name.capitalize() for name in groups)]
    for screening in judged:
        if len(judged) == 1:
            header += ["Result", "Usable trials"]
        else:
            header += [f"Under {screening.name}", f"Usable under {screening.name}"]
    rows = [
        [
            row["participant"] or "(none)",
            *(row[name] for name in groups),
            *(cell for own in fates for cell in own[row["participant"]]),
            row["trials"],
            *(write(row[name]) for _, name, write in measures),
        ]
        for row in people.head(_MOST_PARTICIPANTS).iter_rows(named=True)
    ]
    return Grid(
        [*header, "Trials", *(label for label, _, _ in measures)],
        rows,
        "Worst first: the excluded, then by loss. A row pools all of a participant's trials; of "
        "runs of loss and of validations it gives the worst.",
        most_rows=_MOST_PARTICIPANTS,
        all_rows_in=tables.PARTICIPANT_QUALITY.name,
        total_rows=people.height,
    )


def _bare_percent(share: float | None) -> str:
    """For a row whose label has the unit, since a column holds several units."""
    return numeral(percent(share).removesuffix("%"), None if share is None else 100 * share)


def trial_grid(trials: pl.DataFrame) -> Grid:
    rows: list[list[Cell]] = []
    for label, column, write in (
        *_MEASURES,
        ("Rows in the whole trial", "n_rows", lambda value: numeral(f"{value:,.0f}", value)),
        ("Rows without gaze", "coordinate_issue_fraction", percent),
        ("Rows without time", "timestamp_issue_fraction", percent),
        ("Rows whose time repeats", "duplicate_timestamp_fraction", percent),
        ("Duration (s)", "duration_s", number),
        ("Rows per second, lost ones included", "effective_rate_hz", number),
        ("Longest time without a row (s)", "longest_gap_s", number),
    ):
        if len(values := trials[column].drop_nulls()):
            spread = [values.quantile(share, "linear") for share in (0, 0.25, 0.5, 0.75, 1)]
            if write is percent:
                rows.append([f"{label} (%)", len(values), *map(_bare_percent, spread)])
            else:
                rows.append([label, len(values), *map(write, spread)])
    header = ["Per trial", "Trials", "Least", "Lower quartile", "Median", "Upper quartile", "Most"]
    return Grid(header, rows, "All trials, before any policy.", all_rows_in=tables.QUALITY.name)


def balance_grids(screening: Screening, level: float) -> list[Grid]:
    return [
        Grid(
            [
                *(factor.capitalize(), "Participants", "Trials"),
                *("Trials failing a rule", "Trials excluded"),
                *("Against the others (points)", f"{level_percent(level)} interval"),
            ],
            [
                [
                    *(row[name] for name in (factor, "participants", "trials", "failed")),
                    count_with_share(row["excluded"], row["excluded"] / row["trials"], 0),
                    points(row["difference"], 0),
                    span(row["low"], row["high"], lambda bound: points(bound, 0)),
                ]
                for row in rows.iter_rows(named=True)
            ],
            f"Exclusion by {factor}. The trials excluded include those of excluded participants. "
            "The difference is of participants' own shares, each participant weighing the same.",
            all_rows_in=tables.BALANCE.name,
        )
        for factor in FACTORS
        if (rows := screening.balance.drop_nulls(factor)).height
    ]
