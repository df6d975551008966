"""What production makes of the oracle's cases, in the shape of a case's `expected`."""

import math
from collections.abc import Sequence
from typing import Any

import polars as pl

from evalplatform.kinetics.analysis.assay import Assay
from evalplatform.kinetics.analysis.fitting import analyse
from evalplatform.kinetics.analysis.solver.fit import KM_BOX, VMAX_BOX, f_quantile
from evalplatform.kinetics.oracle.recipe import KCAT_BASIS, LEVEL
from evalplatform.kinetics.reading.units import Units

Document = dict[str, Any]


def _side(row: Document, side: str) -> Document:
    if row[side] is None:
        return {"status": row[f"{side}_status"], "reason": row[f"{side}_reason"]}
    return {"status": row[f"{side}_status"], "ln": math.log(row[side]), "value": row[side]}


def _intervals(case: Document, fit: Document, rows: dict[str, Document]) -> Document:
    if fit["interval_status"] != "computed":
        return {"status": fit["interval_status"], "reason": fit["interval_reason"]}
    levels = (fit["least_substrate"], fit["top_substrate"])
    return {
        "status": fit["interval_status"],
        "level": LEVEL,
        "df": fit["n"] - 2,
        "fQuantile": float(f_quantile(LEVEL, [fit["n"]])[0]),
        "rssMin": fit["rss"],
        "threshold": fit["threshold"],
        "box": {
            "lnVmax": [math.log(edge * max(case["rate"])) for edge in VMAX_BOX],
            "lnKm": [math.log(edge * level) for edge, level in zip(KM_BOX, levels, strict=True)],
        },
        **{
            name: {"estimateLn": math.log(fit[name])}
            | {side: _side(rows[name], side) for side in ("low", "high")}
            for name in ("vmax", "km")
        },
        "kmPoorlyDetermined": fit["km_poorly_determined"],
    }


def _document(case: Document, fit: Document, rows: dict[str, Document]) -> Document:
    document = {"status": fit["status"], "intervals": _intervals(case, fit, rows)}
    if fit["status"] == "estimated":
        document |= {name: fit[name] for name in ("vmax", "km", "rss")}
    if "kcat" in rows:
        document["kcatInterval"] = {name: rows["kcat"][name] for name in ("low", "high", "unit")}
        document["kcatInterval"]["basis"] = KCAT_BASIS
    return document


def solve_case(case: Document) -> tuple[Document, float]:
    """Through the same functions as a study. Also the least RSS, even on the box."""
    substrate: Sequence[float] = case["substrate"]
    rows = pl.DataFrame(
        {"substrate": substrate, "rate": case["rate"]},
        dict.fromkeys(("substrate", "rate"), pl.Float64),
    ).with_columns(series=pl.lit("case"))
    units, enzyme = Units(case.get("substrateUnit"), case.get("rateUnit")), case.get("enzyme")
    factor = enzyme and units.kcat_per_vmax(enzyme["value"], enzyme["unit"])
    found = analyse(
        Assay.of(rows, independent=False), LEVEL, units, {"case": factor} if factor else {}
    )
    fit = found.fits.row(0, named=True)
    return _document(case, fit, {r["parameter"]: r for r in found.intervals.to_dicts()}), fit["rss"]
