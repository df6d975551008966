"""A setting as data, so that the same advice can be worded for a study, a command or a function."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import groupby
from typing import Any, ClassVar

_TAKES_A_STUDY = "That takes a study: make one with `evalplatform add`."


@dataclass(frozen=True)
class Setting:
    """A key of `study.toml`, such as `missing.errors`, and perhaps a value to give it."""

    key: str
    value: object = None
    file: str = "study.toml"


def _literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


class Spelling:
    """How the user gives a setting. This one is for `study.toml`."""

    def place(self, setting: Setting) -> str:
        return f"{setting.file}, key {setting.key}"

    def mention(self, *settings: Setting) -> str | None:
        """One setting, or several of one table. None where the user has no way to give one."""
        first = settings[0]
        if first.value is None:
            return " and ".join(setting.key for setting in settings)
        table = first.key.rpartition(".")[0]
        lines = [f"{each.key.rpartition('.')[2]} = {_literal(each.value)}" for each in settings]
        where = f"under [{table}]" if table else f"in {first.file}"
        return f"{' and '.join(lines)} {'in the gate' if table == 'gates' else where}"


IN_STUDY = Spelling()


@dataclass(frozen=True)
class AsArguments(Spelling):
    """For a Python function."""

    names: Mapping[str, str] | None = None
    """Each argument, by a pattern of its key. None if the arguments are the keys themselves."""
    _joiner: ClassVar[str] = ", "

    def _name(self, setting: Setting) -> str | None:
        if self.names is None:
            return setting.key
        fitting = (name for key, name in self.names.items() if fnmatchcase(setting.key, key))
        return next(fitting, None)

    def _with_value(self, name: str, value: object) -> str:
        return f"{name}={value if isinstance(value, bool) else _literal(value)}"

    def place(self, setting: Setting) -> str:
        return self._name(setting) or setting.key

    def mention(self, *settings: Setting) -> str | None:
        mentions = []
        for setting in settings:
            if (name := self._name(setting)) is None:
                return None
            mentions.append(
                name if setting.value is None else self._with_value(name, setting.value)
            )
        return self._joiner.join(mentions)


class AsFlags(AsArguments):
    """For a command."""

    _joiner = " "

    def _with_value(self, name: str, value: object) -> str:
        if value is True:
            return name
        values = map(str, value if isinstance(value, list) else [value])
        # Quoted where a shell might make something of it, as of pass^k.
        words = [word if word.replace("-", "").isalnum() else f"'{word}'" for word in values]
        return " ".join([name, *words])


class Advice:
    """What to do, as text with settings in it. Settings that follow each other go together."""

    def __init__(
        self, *parts: str | Setting, about: Setting | None = None, otherwise: str = _TAKES_A_STUDY
    ) -> None:
        """`about` is a setting that the text takes for granted. `otherwise` is said in place of
        it all to a user who has no way to give one of the settings."""
        self.parts = parts
        self.settings = [part for part in (*parts, about) if isinstance(part, Setting)]
        self.otherwise = otherwise

    def worded(self, spelling: Spelling) -> str:
        if any(spelling.mention(setting) is None for setting in self.settings):
            return self.otherwise
        words = []
        for is_text, run in groupby(self.parts, lambda part: isinstance(part, str)):
            parts: list[Any] = list(run)
            words.append("".join(parts) if is_text else str(spelling.mention(*parts)))
        return "".join(words)
