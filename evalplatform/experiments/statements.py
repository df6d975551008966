"""The tables of the plan that hold the author's word. None of them can move a number."""

import datetime
from typing import Annotated

from pydantic import BeforeValidator, Field

from evalplatform.inputs.settings import Section


def _as_date(value: object) -> object:
    if isinstance(value, datetime.datetime):
        return value.date()
    try:
        return datetime.date.fromisoformat(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError("that is no date. Write it as in 2026-03-31") from None


Text = Annotated[str, Field(pattern=r"\S")]
Date = Annotated[datetime.date, BeforeValidator(_as_date)]


class Protocol(Section):
    systems: Text | None = None
    scenarios: Text | None = None
    procedure: Text | None = None
    randomisation: Text | None = None
    independence: Text | None = None
    sample_size: Text | None = None
    budget: Text | None = None
    retries: Text | None = None
    registered: Date | None = None


class Oracle(Section):
    description: Text
    owner: Text


class Raters(Section):
    expertise: Text | None = None
    blinding: Text | None = None
    adjudication: Text | None = None
    rubric: Text | None = None


class Threats(Section):
    internal: Text | None = None
    external: Text | None = None
    construct_validity: Text | None = Field(default=None, alias="construct")
    statistical: Text | None = None


class Reproduction(Section):
    code: Text | None = None
    data: Text | None = None


class Amendment(Section):
    date: Date
    change: Text
    reason: Text
