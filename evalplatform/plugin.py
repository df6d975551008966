"""What another package needs to declare a kind of study. See docs/extending.md."""

from evalplatform.claims.answers import (
    ANSWERS,
    Assumption,
    Claim,
    answers_frame,
    answers_in,
    decide,
)
from evalplatform.inputs.settings import StudySettings
from evalplatform.pipeline.kinds import Kind
from evalplatform.pipeline.schema import Column, Table, Tolerance
from evalplatform.pipeline.steps import AssetCheck, Step, StepOutput
from evalplatform.reports.blocks import Grid, Report, Section

__all__ = [
    "ANSWERS",
    "AssetCheck",
    "Assumption",
    "Claim",
    "Column",
    "Grid",
    "Kind",
    "Report",
    "Section",
    "Step",
    "StepOutput",
    "StudySettings",
    "Table",
    "Tolerance",
    "answers_frame",
    "answers_in",
    "decide",
]
