"""From episodes' scores to each task's score: their mean, pass@k or pass^k."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from evalplatform.rates.analysis.counts import CELL_KEY, task_grid
from evalplatform.rates.analysis.scales import MeasureScale
from evalplatform.rates.settings import CountedAs, Reduce
from evalplatform.rates.tables import RATE_TASK_SCORES
from evalplatform.stats.means import Floats


def pass_estimate(reduce: Reduce, k: int, passes: Floats, episodes: Floats) -> Floats:
    """The share of a task's sets of k episodes in which any, or all, pass. NaN under k episodes.

    It is unbiased: Chen and others (2021), equation 1, and Yao and others (2024) for pass^k.
    """
    alike = passes if reduce == "pass^k" else episodes - passes
    all_alike = np.ones(np.shape(alike))
    for drawn in range(min(k, int(episodes.max(initial=0)))):
        all_alike *= np.maximum(alike - drawn, 0) / np.maximum(episodes - drawn, 1)
    return np.where(episodes < k, np.nan, all_alike if reduce == "pass^k" else 1 - all_alike)


def pass_variance(reduce: Reduce, k: int, passes: Floats, episodes: Floats) -> Floats:
    """By the jackknife over episodes, which errs upwards. NaN without more than k episodes."""
    without_pass, without_fail = (
        pass_estimate(reduce, k, left, episodes - 1) for left in (passes - 1, passes)
    )
    spread = passes * (episodes - passes) * (episodes - 1) / np.maximum(episodes, 1) ** 2
    return np.asarray(spread * (without_pass - without_fail) ** 2)


def _sums(episodes: pl.DataFrame) -> pl.DataFrame:
    """In NumPy on sorted rows, so that neither their order nor Polars' threads move a digit."""
    rows = episodes.sort(*CELL_KEY, "score")
    cells = rows.group_by(CELL_KEY, maintain_order=True).agg(
        total=pl.len(),
        unresolved=pl.col("score").null_count(),
        lowest=pl.col("score").min(),
        highest=pl.col("score").max(),
    )
    index = np.repeat(np.arange(cells.height), cells["total"].to_numpy())
    resolved = (cells["total"] - cells["unresolved"]).to_numpy().clip(min=1)
    scores = rows["score"].to_numpy()
    sums = np.bincount(index, np.nan_to_num(scores), cells.height)
    # Measured from the task's least score, equal scores have a spread of exactly zero.
    above = scores - cells["lowest"].to_numpy()[index]
    centres = np.bincount(index, np.nan_to_num(above), cells.height) / resolved
    squares = np.bincount(index, np.nan_to_num(above - centres[index]) ** 2, cells.height)
    return cells.with_columns(sum=sums.astype(float), squares=squares.astype(float))


def _scored(cells: pl.DataFrame, scale: MeasureScale, absent: CountedAs) -> pl.DataFrame:
    total, planned, unresolved, sums, squares = (
        cells[name].fill_null(0).to_numpy().astype(float)
        for name in ("total", "planned", "unresolved", "sum", "squares")
    )
    resolved = total - unresolved
    with np.errstate(invalid="ignore", divide="ignore"):
        if absent == "failure":
            added = planned - total
            apart = np.nan_to_num(sums / resolved - scale.worst)
            squares += np.nan_to_num(apart**2 * resolved * added / (resolved + added))
            sums, resolved = sums + added * scale.worst, resolved + added
            failed = pl.when(pl.Series(added > 0)).then(scale.worst)
            cells = cells.with_columns(
                lowest=pl.min_horizontal("lowest", failed),
                highest=pl.max_horizontal("highest", failed),
            )
        lacking = planned - resolved
        if scale.reduce:
            score = pass_estimate(scale.reduce, scale.k, sums, resolved)
            variance = pass_variance(scale.reduce, scale.k, sums, resolved)
            enough = np.maximum(planned, scale.k)
            low, high = (
                pass_estimate(scale.reduce, scale.k, passes, enough)
                for passes in (sums, sums + enough - resolved)
            )
        else:
            score = sums / resolved
            variance = np.where(resolved > 1, squares / (resolved * (resolved - 1)), np.nan)
            low, high = ((sums + lacking * end) / planned for end in (scale.least, scale.greatest))
    found = {"score": score, "variance": variance, "worst_case_low": low, "worst_case_high": high}
    return cells.with_columns(resolved=resolved.astype(np.int64), **found).fill_nan(None)


def score_by_task(
    episodes: pl.LazyFrame,
    scales: Mapping[str, MeasureScale],
    declared: Sequence[Mapping[str, str]] = (),
    missing: pl.LazyFrame | None = None,
    absent: CountedAs = "unresolved",
) -> pl.DataFrame:
    """`rate_task_scores`, from `rate_episode_scores`. The rest is as for `count_by_task`."""
    grid = task_grid(_sums(episodes.select(*CELL_KEY, "score").collect()), declared, missing)
    parts = [
        _scored(cells, scales[cells["measure"][0]], absent).select(*RATE_TASK_SCORES.polars_schema)
        for cells in grid.partition_by("measure")
    ]
    return pl.concat([RATE_TASK_SCORES.frame([]), *parts]).sort(CELL_KEY)
