"""One policy's results, as the parts of the report share them."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from evalplatform.claims.answers import ANSWERS, Answer, answers_in
from evalplatform.gaze import tables
from evalplatform.gaze.analysis.claims import DIFFERENCE
from evalplatform.gaze.analysis.rules import RULE_NAMED, Rule
from evalplatform.gaze.settings import GazeSettings
from evalplatform.pipeline.steps import Results
from evalplatform.reports.numerals import Numeral, Part, numeral
from evalplatform.reports.wording import number, percent

RECORDED, SCREENED = "Recorded", "Screened"
AFTER_TRIAL_RULES, AFTER_ALL_RULES = "After trial rules", "After participant rules"


@dataclass(frozen=True)
class Screening:
    name: str
    limits: dict[str, float]
    trials: pl.DataFrame
    """With their quality and `participant_passes`, and without what lies between trials."""
    participants: pl.DataFrame
    """With their quality."""
    scopes: dict[str, dict[str, Any]]
    """The rows of `gaze_cohort`."""
    balance: pl.DataFrame
    mean_share: Answer
    """Of a participant's trials that it excludes; without a rule, of their lost samples."""
    differences: list[Answer]
    set_aside: dict[str, int]
    """What `[[exclude]]` took before it, by the keys of `AMOUNTS`."""
    unrecorded_is_loss: bool

    @property
    def flow(self) -> dict[str, dict[str, int]]:
        """What is left at each stage, for the figure, its table and the methods alike."""

        def amounts(scope: str, state: str) -> dict[str, int]:
            return {name: self.scopes[scope][f"{state}_{name}s"] for name in tables.AMOUNTS}

        screened = amounts("both", "baseline")
        return {
            RECORDED: {name: screened[name] + self.set_aside[name] for name in screened},
            SCREENED: screened,
            AFTER_TRIAL_RULES: amounts("trial", "retained"),
            AFTER_ALL_RULES: amounts("both", "retained"),
        }

    @property
    def both(self) -> dict[str, Any]:
        return self.scopes["both"]

    def differences_between(self, factor: str) -> list[Answer]:
        return [answer for answer in self.differences if answer.part == factor]


def _joined(left: pl.DataFrame, right: pl.DataFrame, key: tuple[str, ...]) -> pl.DataFrame:
    return left.join(right, key, nulls_equal=True, maintain_order="left")


def gather_screenings(results: Results[GazeSettings]) -> list[Screening]:
    cohort = results.read(tables.COHORT)
    balance = results.read(tables.BALANCE)
    answers = answers_in(results.read(ANSWERS))
    differences = [answer for answer in answers if answer.quantity == DIFFERENCE]
    mean_shares = {answer.subject: answer for answer in answers if answer.quantity != DIFFERENCE}
    pooled = results.read(tables.PARTICIPANT_QUALITY)
    participants = _joined(results.read(tables.PARTICIPANTS), pooled, ("participant",))
    verdicts = participants.select("policy", "participant", participant_passes="passes_thresholds")
    trials = _joined(results.read(tables.TRIALS), results.read(tables.QUALITY), tables.UNIT)
    trials = _joined(trials, verdicts, ("policy", "participant"))
    set_aside = {
        amount: sum(rule[noun.lower()] for rule in results.facts["set_aside"])
        for amount, noun in tables.AMOUNTS.items()
    }
    return [
        Screening(
            name,
            policy.limits,
            trials.filter(policy=name),
            participants.filter(policy=name),
            {row["scope"]: row for row in cohort.filter(policy=name).iter_rows(named=True)},
            balance.filter(policy=name),
            mean_shares[name],
            [answer for answer in differences if answer.measure == name],
            set_aside,
            results.settings.window.unrecorded == "loss",
        )
        for name, policy in results.settings.all_policies.items()
    ]


def limit_text(name: str, limit: float) -> str:
    """As the user wrote it, never rounded to a rounder number."""
    rule = RULE_NAMED[name]
    if rule.form == "switch":
        return "required"
    return f"{100 * limit:.10g}%" if rule.form == "share" else f"{limit:,.12g}{rule.unit}"


def amount(value: float | None) -> str:
    """Milliseconds, hertz or degrees, to the digits that matter for each."""
    if value is None:
        return number(value)
    if value >= 100 or value == 0 or (value >= 10 and value == int(value)):
        return numeral(f"{value:,.0f}", value)
    return number(value, 3 if value >= 1 else 2)


def value_text(rule: Rule, value: float) -> str:
    if rule.form in ("share", "switch"):
        return percent(value) if rule.form == "share" else ""
    return f"{value:,}" if rule.form == "count" else amount(value) + rule.unit


def count_with_share(number_of: int, share: float | None, decimals: int = 1) -> str:
    """`3 (25.0%)`. A saved table has both under one heading, the second with `(%)`."""
    values = {Part(): number_of, Part(unit="%"): None if share is None else 100 * share}
    return Numeral(f"{number_of:,} ({percent(share, decimals)})", values)


def fails(rule: str) -> pl.Expr:
    return pl.col("failed_rules").str.split("|").list.contains(rule)


def breaks_limit(rule: str, level: str) -> pl.Expr:
    """An unknown measure fails a rule too, but is not known to be beyond its limit."""
    metric = getattr(RULE_NAMED[rule], f"{level}_metric")
    return fails(rule) & pl.col(metric).is_not_null()
