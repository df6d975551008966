"""Production against SciPy for every rate law and weighting, on seeded synthetic rates."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from evalplatform.kinetics.api import fits, intervals
from evalplatform.kinetics.oracle import law_recipe
from evalplatform.kinetics.oracle.law_recipe import LAWS, Document
from evalplatform.pipeline.comparison import OracleCheck, compare_documents
from evalplatform.pipeline.schema import Tolerance

_SEED = 20
_TRUTHS = {
    "michaelis-menten": (10, 2),
    "hill": (10, 2, 1.8),
    "substrate-inhibition": (10, 2, 1 / 30),
    "competitive": (10, 2, 1 / 3),
    "uncompetitive": (10, 2, 1 / 3),
    "noncompetitive": (10, 2, 1 / 3),
    "mixed": (10, 2, 1 / 3, 1 / 8),
}
_RULES = (
    (r"\.(rss|threshold)$", Tolerance("laws' sums of squares", 1e-7)),
    (r"\.(estimate|low|high)$", Tolerance("laws' estimates and bounds", 1e-6)),
)


def _case(model: str, weights: str, truth: tuple[float, ...], rng: np.random.Generator) -> Document:
    inhibitors = [0.0] if model in list(LAWS)[:3] else [0.0, 2.0, 8.0]
    grids = np.meshgrid(np.repeat(2.0 ** np.arange(-2, 6), 2), inhibitors)
    substrate, inhibitor = (grid.ravel() for grid in grids)
    curve = truth[0] * LAWS[model][1](substrate, inhibitor, *truth[1:])
    sd = np.full(len(curve), 0.15) if weights == "none" else 0.04 * curve
    columns = {"substrate": substrate, "inhibitor": inhibitor, "rate": rng.normal(curve, sd)}
    return {"model": model, "weights": weights, "start": truth, "sd": sd} | columns


def cases() -> Iterator[tuple[str, Document]]:
    rng = np.random.default_rng(_SEED)
    for model, truth in _TRUTHS.items():
        for weights in ("none", "relative", "sd"):
            yield f"{model}, weights {weights}", _case(model, weights, truth, rng)
    # A little activation, which the law can't have, puts the best fit at no inhibition.
    for model, truth in (
        ("mixed", (10, 2, 1 / 3, -2e-3)),
        ("substrate-inhibition", (10, 2, -2e-3)),
    ):
        yield f"{model}, at infinity", _case(model, "none", truth, rng)


def _production(case: Document) -> Document:
    rates = pl.DataFrame({name: case[name] for name in ("substrate", "inhibitor", "rate", "sd")})
    law = {name: case[name] for name in ("model", "weights")}
    rows = intervals(rates, **law).select("parameter", pl.struct("estimate", "low", "high"))
    return fits(rates, **law).select("rss", "threshold").row(0, named=True) | dict(rows.rows())


def law_checks() -> list[OracleCheck]:
    slow, fast = (
        {name: solve(case) for name, case in cases()}
        for solve in (law_recipe.solve_case, _production)
    )
    return compare_documents("laws and weights: production against oracle", slow, fast, _RULES)
