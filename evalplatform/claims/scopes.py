"""What a claim is about: the very tasks that were run, or new ones like them."""

from typing import Final, Literal

NEW_TASKS: Final = "new-tasks"
THESE_TASKS: Final = "these-tasks"
Scope = Literal["new-tasks", "these-tasks"]
SCOPE_WORDS: dict[Scope, str] = {NEW_TASKS: "on similar tasks", THESE_TASKS: "on these tasks"}
