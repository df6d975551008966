"""A study's checks, hazards and measures: the catalogue's, or else those that the columns name."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote, suggest
from evalplatform.harnesses.formats import TABLE
from evalplatform.harnesses.log import Log
from evalplatform.hazards.reading.catalogue import Catalogue
from evalplatform.hazards.settings import HazardsSettings
from evalplatform.hazards.tables import JOINER, USUAL_CHECK
from evalplatform.inputs.headers import fold, without_unit
from evalplatform.inputs.validation import validate

SUCCESS_HEADER = "success"
"""Without a catalogue, it is the check where no other is named."""
CAMPAIGN_LISTS = {
    "check": ("passed_checks", "failed_checks"),
    "hazard": ("hazards_seen", "hazards_absent"),
}
"""The columns of `hazard_campaign` with the names that were true, and false."""


@dataclass(frozen=True)
class Vocabulary:
    catalogue: Catalogue
    """The study's own, with the hazards of its `[limits]`; or one that the columns imply."""
    measures: Sequence[str]

    @property
    def observed(self) -> dict[str, list[str]]:
        """The names of what is true or false of an episode, by the start of their headers."""
        return {"check": list(self.catalogue.checks), "hazard": self.catalogue.hazard_ids}


def _distinct(names: Iterable[str]) -> list[str]:
    """Headers match whatever their case, so the first spelling stands for all."""
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(fold(name), name)
    return list(spellings.values())


def _in_files(group: str, logs: Sequence[Log], settings: HazardsSettings) -> list[str]:
    columns = settings.columns
    used = {*columns.keep, *columns.check.values(), *columns.hazard.values()}
    taken = set(map(fold, used | {*columns.measure.values()}))
    headers = (header for log in logs for header in log.table.header if fold(header) not in taken)
    names = [h.partition(".")[2] for h in headers if fold(h).startswith(f"{group}.")]
    bare = map(without_unit, names) if group == "measure" else names
    return [*getattr(columns, group), *map(fold, bare)]


def in_campaign(group: str, recorded: pl.DataFrame) -> list[str]:
    if group == "measure":
        return sorted(
            {name for text in recorded["measures"].drop_nulls() for name in json.loads(text)}
        )
    lists = pl.concat(recorded[column] for column in CAMPAIGN_LISTS[group]).drop_nulls().unique()
    return sorted({name for names in lists for name in names.split(JOINER)})


def _refuse_other_checks(catalogue: Catalogue, recorded: pl.DataFrame) -> None:
    """Leaving out a check would turn its failures into passes."""
    for check in in_campaign("check", recorded):
        if check not in catalogue.checks:
            cause = f"it lacks the check {quote(check)}, which the adapter reports"
            raise InputError("the catalogue", cause, 'Add it under "checks".')


def _limited_measures(
    measures: Sequence[str], logs: Sequence[Log], settings: HazardsSettings
) -> list[str]:
    """A limit may name a column by its own header."""
    headers = [without_unit(header) for log in logs for header in log.table.header]
    known = set(map(fold, [*measures, *headers]))
    for hazard, limit in settings.limits.items():
        if fold(limit.measure) not in known:
            cause = f"no episode has the measure {quote(limit.measure)}"
            fix = "Record the episodes again, with monitors that report it."
            if measures or headers:
                fix = suggest(limit.measure, measures or headers)
            raise InputError(Setting(f"limits.{hazard}.measure"), cause, fix)
    return [limit.measure for limit in settings.limits.values()]


def vocabulary_of(
    catalogue: Catalogue, logs: Sequence[Log], recorded: pl.DataFrame, settings: HazardsSettings
) -> Vocabulary:
    """`recorded` is `hazard_campaign`."""

    def named(group: str) -> list[str]:
        return [*in_campaign(group, recorded), *_in_files(group, logs, settings)]

    parts = catalogue.model_dump()
    hazards = [*catalogue.hazard_ids, *settings.limits]
    if settings.catalogue:
        _refuse_other_checks(catalogue, recorded)
    else:
        has_log = any(log.format != TABLE for log in logs) and not settings.columns.check
        checks = _distinct([*named("check"), *[USUAL_CHECK] * has_log]) or [USUAL_CHECK]
        parts["checks"] = {check: [] for check in checks}
        hazards += named("hazard")
    further = _distinct(hazards)[len(catalogue.hazards) :]
    parts["hazards"] += [{"id": hazard, "gate": "warn"} for hazard in further]
    measures = named("measure")
    return Vocabulary(
        validate(Catalogue, parts, "the names of the checks and hazards"),
        _distinct([*measures, *_limited_measures(measures, logs, settings)]),
    )
