"""A setting as data, so that the same advice can be worded for a study, a command or a function."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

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

    def mention(self, setting: Setting) -> str | None:
        """None where the user has no way to give it."""
        if setting.value is None:
            return setting.key
        table, _, key = setting.key.rpartition(".")
        where = f"under [{table}]" if table else f"in {setting.file}"
        return f"{key} = {_literal(setting.value)} {where}"


IN_STUDY = Spelling()


@dataclass(frozen=True)
class AsArguments(Spelling):
    """For a Python function."""

    names: Mapping[str, str] | None = None
    """Each argument, by a pattern of its key. None if the arguments are the keys themselves."""

    def _name(self, setting: Setting) -> str | None:
        if self.names is None:
            return setting.key
        fitting = (name for key, name in self.names.items() if fnmatchcase(setting.key, key))
        return next(fitting, None)

    def _with_value(self, name: str, value: object) -> str:
        return f"{name}={_literal(value)}"

    def place(self, setting: Setting) -> str:
        return self._name(setting) or setting.key

    def mention(self, setting: Setting) -> str | None:
        name = self._name(setting)
        if name is None or setting.value is None:
            return name
        return self._with_value(name, setting.value)


class AsFlags(AsArguments):
    """For a command."""

    def _with_value(self, name: str, value: object) -> str:
        values = map(str, value if isinstance(value, list) else [value])
        # Quoted where a shell might make something of it, as of pass^k.
        words = [word if word.replace("-", "").isalnum() else f"'{word}'" for word in values]
        return " ".join([name, *words])


class Advice:
    """What to do, as text with settings in it."""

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
        return "".join(
            part if isinstance(part, str) else str(spelling.mention(part)) for part in self.parts
        )
