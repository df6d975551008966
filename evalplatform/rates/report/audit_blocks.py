"""A judge beside the people who checked it, on the page."""

import polars as pl

from evalplatform.claims.scopes import THESE_TASKS
from evalplatform.rates.analysis.formatting import plain
from evalplatform.rates.report.panels import Panel
from evalplatform.rates.tables import RATE_AUDITS
from evalplatform.reports.blocks import Block, Cell, Grid, Paragraph
from evalplatform.reports.wording import percent

_MOST_ROWS = 120
_TWO_WEIGHTS = (
    "The judge is given the weight that makes each figure most precise. So the two levels beside a "
    "difference may lie a little apart from each arm's own level here."
)


def blocks(panel: Panel) -> list[Block]:
    scale = panel.scale
    if not scale.is_audited:
        return []

    def told(value: float | None) -> str | None:
        if value is None:
            return None
        return plain(scale.told(value, contrast=False), scale, contrast=False)

    audits = panel.rows(RATE_AUDITS).collect()
    rows: list[list[Cell]] = []
    for result in panel.own_values:
        (arm,) = result.basis.arms
        own = audits.filter(arm=arm.name)
        gap = pl.col("judged") - pl.col("labelled")
        flattery = gap if scale.higher_is_better else -gap
        shares = own.select(kinder=(flattery > 0).mean(), harsher=(flattery < 0).mean()).row(0)
        corrected = result.answers[THESE_TASKS].estimate
        rows.append(
            [
                arm.name,
                told(arm.judged),
                told(corrected),
                own.height,
                *map(percent, shares),
                result.basis.labels_worth,
            ]
        )
    header = ["Arm", "The judge alone", "Corrected", "Labels"]
    header += ["Judge kinder", "Judge harsher", "Judge's worth in labels"]
    caption = (
        f"The {scale.told_noun} by the judge and by people's standard, and how often the judge was "
        "kinder or harsher than the people who labelled the same episode"
    )
    grid = Grid(header, rows, caption, _MOST_ROWS, RATE_AUDITS.name)
    return [grid, Paragraph(_TWO_WEIGHTS)] if panel.contrasts else [grid]
