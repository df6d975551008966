"""Taking the author's home folder and user name out of the paths in a text."""

import getpass
import re
from contextlib import suppress
from pathlib import Path

STARTS_PATH = r"(?:(?<![\w./~<-])|(?<=file://))"  # and `</code>` is no path


def user_names() -> set[str]:
    names = {Path.home().name}
    with suppress(OSError, KeyError):  # a container's user may have no name
        names.add(getpass.getuser())
    return names - {""}


def without_user(text: str) -> str:
    """A path through a folder of the user's name starts with `~`, wherever that folder lies."""
    if "/" not in text and "__" not in text:
        return text
    spellings = {each for name in user_names() for each in (name, name.replace("'", "&#39;"))}
    for name in (re.escape(name) for name in sorted(spellings) if name in text):
        text = re.sub(rf"{STARTS_PATH}(?:/[^/\s<>\"]+)*?/{name}(?=/)", "~", text)
        # lm-eval names a folder after its model's path, with two underscores for each slash.
        text = re.sub(rf"(?<!\w)__(?:[^/\s<>\"]*?__)?{name}(?=__)", "~", text)
    return text
