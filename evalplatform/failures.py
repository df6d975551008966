"""What the user is told when something fails: a cause and a fix, never a traceback."""

import errno

from evalplatform.errors import InputError

INTERRUPTED = "The run was interrupted. Run the study again."
TRACEBACK_VARIABLE = "EVALPLATFORM_TRACEBACK"


def explain_failure(error: BaseException) -> str:
    name, first_line = type(error).__name__, str(error).partition("\n")[0]
    if isinstance(error, InputError):
        return str(error)
    if not isinstance(error, Exception) and "Panic" not in name:
        return INTERRUPTED
    if getattr(error, "errno", None) == errno.ENOSPC or "No space left" in first_line:
        return "The disk is full. Free some space and try again."
    if "sqlite3." in first_line or type(error).__module__ == "sqlite3":
        return (
            f"The run history in .dagster can't be written: {first_line}. Check that the disk has "
            "room. If that folder is damaged, delete it: it holds no results."
        )
    if isinstance(error, OSError):
        return f"A file could not be read or written: {error}. Mend that and try again."
    if isinstance(error, MemoryError):
        return "The machine ran out of memory. Split the input into several files or studies."
    return (
        f"evalplatform itself failed ({name}: {first_line}). Please report it with its traceback, "
        f"from the run's log in the UI or from the command with {TRACEBACK_VARIABLE}=1."
    )
