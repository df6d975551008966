"""The table `[trend]` of a study's settings."""

from pydantic import Field

from evalplatform.advice import Setting
from evalplatform.inputs.settings import Section

BY = Setting("trend.by")
NEWEST = "newest"
"""In a gate, the name of whichever run is the last."""
LEVEL_BEFORE = "the level before it"


class Trend(Section):
    by: str = Field(pattern=r"\S")
