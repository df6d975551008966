"""The report page of the last rebuild."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl

from evalplatform.engine.report_endings import environment_rows
from evalplatform.pipeline.atomic import write_whole
from evalplatform.reports.blocks import (
    Badge,
    Block,
    Bullets,
    Cell,
    Grid,
    Plot,
    Report,
    Section,
)
from evalplatform.reports.figures import RED
from evalplatform.reports.log_ticks import few_log_ticks
from evalplatform.reports.page import render_report
from evalplatform.reports.wording import count, number
from evalplatform.warehouse.privacy import Redaction
from evalplatform.warehouse.records import last_attempt
from evalplatform.warehouse.site import ORACLE_FOLDER
from evalplatform.warehouse.store import StudyStore
from evalplatform.warehouse.upkeep import rebuild_files
from evalplatform.workspace import Workspace

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BADGES = {
    True: Badge("agrees", "good"),
    False: Badge("differs", "bad"),
    None: Badge("not run", "warning"),
}
_PLOTTED_RANGE = (1e-9, 1e3)
_LIMITS = (
    "That a method suits a study. Agreement shows that it was computed as specified.",
    "That a study's input is right. A fault in the files is reproduced like anything else.",
    "Anything about a check that was not run.",
)


def tolerance_used(checks: pl.DataFrame) -> pl.DataFrame:
    """Per rebuild and kind (or `studies`), the largest difference as a share of its tolerance."""
    share = (pl.col("difference") / pl.col("tolerance")).fill_nan(0.0).clip(0, _PLOTTED_RANGE[1])
    subject = pl.when(pl.col("study").is_null()).then("kind").otherwise(pl.lit("studies"))
    used = checks.group_by("finished_at", subject=subject).agg(share=share.max())
    return used.drop_nulls().sort("subject", "finished_at")


def summary(checks: pl.DataFrame) -> str:
    failed, not_run = checks.filter(~pl.col("passed")), checks["passed"].null_count()
    studies = checks.drop_nulls(["study", "passed"])["study"].n_unique()
    scope = f"the oracles and {count(studies, 'recomputed study', 'recomputed studies')}"
    ran = checks.height - not_run
    sentence = f"All {ran:,} comparisons passed, over {scope}."
    if failed.height:
        sentence = f"{failed.height:,} of {ran:,} comparisons failed, over {scope}."
    return f"{sentence} {not_run:,} could not be run." if not_run else sentence


def _draw_history(used: pl.DataFrame, figure: "Figure") -> None:
    axes = figure.subplots()
    rebuilds = used["finished_at"].unique().sort()
    for (subject,), rows in used.group_by("subject", maintain_order=True):
        positions = rebuilds.search_sorted(rows["finished_at"])
        axes.plot(positions, rows["share"].clip(_PLOTTED_RANGE[0]), "o-", ms=4, label=subject)
    axes.axhline(1, color=RED, lw=1, ls="--", label="tolerance")
    axes.set(
        yscale="log", ylabel="Largest difference / tolerance", xlim=(-0.5, len(rebuilds) - 0.5)
    )
    few_log_ticks(axes.yaxis, 6)
    ticks = range(0, len(rebuilds), -(-len(rebuilds) // 5))
    axes.set_xticks(ticks, [f"{rebuilds[tick]:%Y-%m-%d\n%H:%M}" for tick in ticks])
    figure.legend(loc="outside right upper")


def _grid(checks: pl.DataFrame, caption: str, *, folded: bool) -> Grid:
    def cells(row: dict[str, Any]) -> list[Cell]:
        name = f"{row['study'] or row['kind']}: {row['name']}"
        sizes = (number(row["difference"], 2), number(row["tolerance"], 1))
        where = ". ".join(filter(None, (row["location"], row["message"])))
        return [_BADGES[row["passed"]], name, row["tolerance_class"], *sizes, where]

    header = ["Result", "Comparison", "Class", "Largest difference", "Tolerance", "Where"]
    rows = list(map(cells, checks.iter_rows(named=True)))
    return Grid(header, rows, caption, 400, "oracle_checks", folded=folded)


def _by_class(checks: pl.DataFrame) -> Grid:
    measured = checks.filter(pl.col("study").is_null()).drop_nulls("difference")
    ordered = measured.sort("difference", descending=True, maintain_order=True)
    worst = ordered.unique(["kind", "tolerance_class", "tolerance"], keep="first")
    rows = [
        [
            r["kind"],
            r["tolerance_class"],
            number(r["difference"], 2),
            number(r["tolerance"], 1),
            r["location"] and f"{r['name']}: {r['location']}",
        ]
        for r in worst.sort("kind", "tolerance", "tolerance_class").iter_rows(named=True)
    ]
    caption = "A scaled difference is |new − old| over the larger of |old| and the class's scale."
    return Grid(["Kind", "Class", "Largest difference", "Tolerance", "Where"], rows, caption)


def _differences(workspace: Workspace, studies: pl.Series) -> list[Block]:
    blocks: list[Block] = []
    for store in (StudyStore(workspace, study) for study in studies.drop_nulls().unique().sort()):
        attempt = last_attempt(store.ledger())
        if attempt and (file := attempt["differences"]):
            rows = pl.read_parquet((store.files / file["name"]).read_bytes())
            caption = f"{store.study}. What else changed: {rows['cause'][0]}."
            listed = rows.select("table_name", "field", "location", "old", "new").rows()
            header = ["Table", "Field", "Row", "Old", "New"]
            blocks.append(Grid(header, listed, caption, 25, "oracle_drift"))
    return blocks


def write_oracle_page(
    workspace: Workspace, checks: pl.DataFrame, attachments: Mapping[str, str]
) -> None:
    earlier = [
        pl.read_parquet(path.read_bytes()) for path in rebuild_files(workspace, thorough=True)
    ]
    used = tolerance_used(pl.concat([*earlier, checks], how="diagonal"))
    caption = f"Each rebuild's largest difference. Zero is drawn at {_PLOTTED_RANGE[0]:g}."
    history = Plot("differences", caption, partial(_draw_history, used))
    redact = Redaction.of_workspace(workspace)
    messages = [message and redact.message(message) for message in checks["message"]]
    checks = checks.with_columns(message=pl.Series(messages, dtype=pl.String))
    attention = checks.filter(pl.col("passed").ne_missing(True))
    own = checks.filter(pl.col("study").is_null()).partition_by("kind", as_dict=True)
    details = [
        _grid(rows, f"{kind}: {count(rows.height, 'comparison')}", folded=True)
        for (kind,), rows in own.items()
    ]
    studies = checks.drop_nulls("study")
    if studies.height:
        details.append(_grid(studies, "The workspace's studies", folded=True))
    last = checks.row(0, named=True)
    run = ["Run", f"{last['run_id']}, {last['finished_at']:%Y-%m-%d %H:%M:%S} UTC"]
    sections = [
        Section("Differences in studies", _differences(workspace, checks["study"])),
        Section("Largest differences", [_by_class(checks), history] if used.height else []),
        Section("Every comparison", details),
        Section("What this result does not show", [Bullets(_LIMITS)]),
        Section(
            "Provenance", [Grid(["What", "Value"], [run, *environment_rows(last)])], folded=True
        ),
    ]
    lead: list[Block] = [_grid(attention, "", folded=False)] if attention.height else []
    report = Report(summary(checks), sections, _LIMITS, lead, attachments)
    title = "Rebuild against independent oracles"
    for name, content in render_report(report, title, [], None, redact).items():
        write_whole(workspace.reports / ORACLE_FOLDER / name, content)
