"""What the values of a log's outcome columns mean."""

from pydantic import Field

from evalplatform.inputs.settings import Labels, Section


class OutcomeValues(Section):
    failure: Labels = Field(default_factory=list)
    success: Labels = Field(default_factory=list)
    unresolved: Labels = Field(default_factory=list)


USUAL_VALUES = OutcomeValues(
    failure=["failure", "false", "fail", "failed", "0"],
    success=["success", "true", "pass", "passed", "1"],
    unresolved=["unresolved"],
)
