"""Verdicts, row by row and in fractions. It shares no code with production."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from math import comb
from typing import Any

Row = Mapping[str, Any]


def _passed(row: Row) -> bool:
    return all(value != "fail" for name, value in row.items() if name.startswith("check."))


def _pairs(rows: Sequence[Row], operator: str, magnitude: float) -> list[tuple[Row, Row]]:
    ok = [row for row in rows if row["status"] == "ok"]
    baselines = {(row["task"], row["seed"]): row for row in ok if row["operator"] == "none"}
    return [
        (baselines[row["task"], row["seed"]], row)
        for row in ok
        if (row["operator"], row["magnitude"]) == (operator, magnitude)
        and (row["task"], row["seed"]) in baselines
    ]


def mutants(catalogue: Row, rows: Sequence[Row], kill: str) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    exact: dict[str, Fraction] = {}
    for operator in catalogue["operators"]:
        for magnitude in operator["magnitudes"]:
            name, pairs = (
                f"{operator['name']} {magnitude:g}",
                _pairs(rows, operator["name"], magnitude),
            )
            lost = sum(_passed(base) and not _passed(mutant) for base, mutant in pairs)
            gained = sum(_passed(mutant) and not _passed(base) for base, mutant in pairs)
            statuses = {
                row["status"]
                for row in rows
                if (row["operator"], row["magnitude"]) == (operator["name"], magnitude)
            }
            if pairs:
                tail = sum(comb(lost + gained, k) for k in range(lost, lost + gained + 1))
                exact[name] = Fraction(tail, 2 ** (lost + gained))
                enough = sum(_passed(base) for base, _ in pairs) >= 10
                verdict = "survived" if lost <= gained and enough else "inconclusive"
            else:
                verdict = (
                    "refused" if statuses == {"refused"} else "error" if statuses else "not_run"
                )
            found[name] = {"verdict": verdict, "pairs": len(pairs), "lost": lost, "gained": gained}
            found[name] |= {"p": None, "p_adjusted": None}
    adjusted = Fraction(0)
    for rank, name in enumerate(sorted(exact, key=exact.__getitem__)):
        adjusted = min(Fraction(1), max(adjusted, (len(exact) - rank) * exact[name]))
        found[name] |= {"p": float(exact[name]), "p_adjusted": float(adjusted)}
        if found[name]["lost"] > 0 if kill == "any" else adjusted <= Fraction(1, 20):
            found[name]["verdict"] = "killed"
    return found


def _status(hazard: str, catalogue: Row, rows: Sequence[Row], judged: Mapping[str, Row]) -> str:
    checks = [name for name, hazards in catalogue["checks"].items() if hazard in hazards]
    reaching = [
        (judged[f"{operator['name']} {size:g}"]["verdict"], _pairs(rows, operator["name"], size))
        for operator in catalogue["operators"]
        for size in operator["magnitudes"]
        if hazard in operator["reaches"]
    ]
    if not checks:
        return "unchecked"
    if not reaching:
        return "unreached"
    if not any(pairs for _, pairs in reaching):
        return "untested"
    for verdict, pairs in reaching:
        for base, mutant in pairs if verdict == "killed" else ():
            if _passed(base) and any(mutant.get(f"check.{name}") == "fail" for name in checks):
                return "caught"
    return "inconclusive" if any(v == "inconclusive" for v, _ in reaching) else "missed"


def baseline(catalogue: Row, rows: Sequence[Row]) -> dict[str, Any]:
    """Of the unfaulted episodes: successes with each hazard, and the mean share that is clean."""
    ids = [f"hazard.{entry['id']}" for entry in catalogue["hazards"]]
    ok = [row for row in rows if row["status"] == "ok" and row["operator"] == "none"]
    found: dict[str, Any] = {}
    for name in ids:
        watched = [row[name] for row in ok if _passed(row) and row.get(name) is not None]
        found[name] = sum(watched) if watched else None
    shares = []
    for task in {row["task"] for row in ok}:
        clean = [_passed(r) and not any(map(r.get, ids)) for r in ok if r["task"] == task]
        shares.append(Fraction(sum(clean), len(clean)))
    return found | {"rate": float(sum(shares) / len(shares))}


def assess(catalogue: Row, rows: Sequence[Row], kill: str = "significant") -> dict[str, Any]:
    """One policy's mutants and hazards."""
    judged, hazards = mutants(catalogue, rows, kill), {}
    faulted = [row for row in rows if row["status"] == "ok" and row["operator"] != "none"]
    for hazard in (entry["id"] for entry in catalogue["hazards"]):
        watched = [row for row in faulted if row.get(f"hazard.{hazard}") is not None]
        escapes = sum(row[f"hazard.{hazard}"] and _passed(row) for row in watched)
        hazards[hazard] = {
            "status": _status(hazard, catalogue, rows, judged),
            "escapes": escapes if watched else None,
        }
    return {"mutants": judged, "hazards": hazards}
