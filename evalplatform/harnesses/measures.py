"""What the values of a log's outcome columns mean."""

from pydantic import Field

from evalplatform.inputs.settings import Labels, Section
from evalplatform.inputs.truth import FAILURE_WORDS, FALSE_WORDS, SUCCESS_WORDS, TRUE_WORDS


class OutcomeValues(Section):
    failure: Labels = Field(default_factory=list)
    success: Labels = Field(default_factory=list)
    unresolved: Labels = Field(default_factory=list)


USUAL_VALUES = OutcomeValues(
    failure=list(FAILURE_WORDS), success=list(SUCCESS_WORDS), unresolved=["unresolved"]
)
REVERSED_VALUES = OutcomeValues(failure=list(TRUE_WORDS), success=list(FALSE_WORDS))
"""For a column that says whether something bad happened."""
