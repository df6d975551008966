"""Drafting a `study.toml` for a user's files."""

import textwrap
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import tomlkit

from evalplatform.errors import InputError, quote_list
from evalplatform.harnesses.aborted import aborted_logs
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import open_table
from evalplatform.inputs.validation import UNDECIDED
from evalplatform.pipeline.kinds import all_kinds, kind_names, load_kind
from evalplatform.pipeline.proposal import Choice, Match, Proposal
from evalplatform.reports.escaping import for_terminal

_EVIDENCE = Choice('whether the data is "observed" or "synthetic"; reports show it', "observed")


def _table_faults(files: Sequence[SourceFile]) -> set[str]:
    for file in files:
        try:
            open_table(file).read()
        except InputError as error:
            return {error.cause}
    return set()


def _with_first_claim(proposals: Mapping[str, Proposal]) -> dict[str, Proposal]:
    """Without those that give way, if there is another. The others then mention them."""
    hints = [
        f"could also be added with --kind {name}, as {proposal.understood[0]}"
        for name, proposal in proposals.items()
        if proposal.gives_way
    ]
    claiming = {
        name: replace(proposal, understood=[*proposal.understood, *hints])
        for name, proposal in proposals.items()
        if not proposal.gives_way
    }
    return claiming or dict(proposals)


def recognise(files: Sequence[SourceFile], kind: str | None) -> tuple[str, Proposal]:
    """The one kind that fits the files best. A tie is the user's to break."""
    proposals: dict[str, Proposal] = {}
    errors: list[InputError] = []
    for each in [load_kind(kind)] if kind else all_kinds():
        name = each.name
        try:
            # A plug-in that recognises nothing gets the files alone, under --kind.
            bare = Proposal(
                {"files": [file.name for file in files]}, ["format: not looked at"], Match.NONE
            )
            proposal = each.propose(files) if each.propose else bare
        except InputError as error:
            errors.append(error)
        else:
            if proposal and (kind or proposal.match):
                proposals[name] = proposal
    proposals = _with_first_claim(proposals)
    best = max((proposal.match for proposal in proposals.values()), default=Match.NONE)
    fitting = [name for name, proposal in proposals.items() if proposal.match == best]
    if errors and best < Match.USUAL:
        # A kind that doesn't know a format reads it as a table. One that fails otherwise knows it.
        as_tables = _table_faults(files)
        raise min(errors, key=lambda error: error.cause in as_tables)
    if len(fitting) == 1:
        return fitting[0], proposals[fitting[0]]
    place = files[0].name if len(files) == 1 else f"{files[0].name} and {len(files) - 1:,} more"
    if kind:
        raise InputError(place, f"this is no input of a {kind} study", f"See docs/{kind}.md.")
    cause = "its columns are not those of any kind of study"
    if fitting:
        cause = f"it could be a study of any of the kinds {quote_list(fitting)}"
    raise InputError(place, cause, f"Say which with --kind: {', '.join(fitting or kind_names())}.")


def recognise_without_aborted(
    files: Sequence[SourceFile], kind: str | None, in_folders: Collection[str]
) -> tuple[str, Proposal]:
    """A log that can't be read is named and left out, if the user only gave its folder."""
    try:
        return recognise(files, kind)
    except InputError:
        aborted = list(aborted_logs([file for file in files if file.name in in_folders]))
        left_out = {file.name for log in aborted for file in log.files}
        if len(left_out) in (0, len(files)):
            raise
    recognised, proposal = recognise([file for file in files if file.name not in left_out], kind)
    told = [f"left out {log.error.place}, as {log.error.cause}" for log in aborted]
    return recognised, replace(proposal, understood=[*proposal.understood, *told])


def _key(name: str) -> str:
    return tomlkit.key(name).as_string()


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_key(k)} = {_value(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list | tuple):
        items = [_value(item) for item in value]
        if len(line := f"[{', '.join(items)}]") <= 80:
            return line
        return "[\n" + "".join(f"    {item},\n" for item in items) + "]"
    if isinstance(value, str):
        # tomlkit writes ESC as TOML 1.1's \e, which Python 3.11 can't read.
        escaped = (c if c.isprintable() and c not in '"\\' else _escape(c) for c in value)
        return f'"{"".join(escaped)}"'
    return str(tomlkit.item(value).as_string())


def _escape(character: str) -> str:
    return "\\" + character if character in '"\\' else f"\\U{ord(character):08X}"


def _comment(text: str) -> list[str]:
    return textwrap.wrap(for_terminal(text), 96, initial_indent="# ", subsequent_indent="# ")


def _holds_choice(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(map(_holds_choice, value.values()))
    return isinstance(value, Choice)


@dataclass
class Draft:
    lines: list[str] = field(default_factory=list)
    choices: list[tuple[int, str, Choice]] = field(default_factory=list)
    """The line number and key of each marked line."""

    def _add(self, *texts: str) -> None:
        self.lines += [line for text in texts for line in text.split("\n")]

    def _entry(self, path: tuple[str, ...], key: str, value: Any) -> None:
        if not isinstance(value, Choice):
            self._add(f"{_key(key)} = {_value(value)}")
            return
        optional = value.example is not None
        mark = f"{UNDECIDED} (optional)" if optional else UNDECIDED
        self._add(*_comment(f"{mark}: {value.question}."))
        self.choices.append((len(self.lines) + 1, ".".join((*path, key)), value))
        line = f"{_key(key)} = {_value(value.example if optional else UNDECIDED)}"
        self._add(textwrap.indent(line, "# ") if optional else line)

    def _table(self, table: Mapping[str, Any], path: tuple[str, ...], *, in_array: bool) -> None:
        def is_table(value: Any) -> bool:
            if isinstance(value, Mapping):
                return not in_array or _holds_choice(value)
            return isinstance(value, list) and bool(value) and isinstance(value[0], Mapping)

        entries = {key: value for key, value in table.items() if not is_table(value)}
        if path and (entries or not table or in_array):
            name = ".".join(map(_key, path))
            self._add("", f"[[{name}]]" if in_array else f"[{name}]")
        for key, value in entries.items():
            self._entry(path, key, value)
        for key, value in table.items():
            if key not in entries and (value or path):
                for inner in value if isinstance(value, list) else [value]:
                    self._table(inner, (*path, key), in_array=isinstance(value, list))

    @classmethod
    def of(cls, kind: str, proposal: Proposal) -> "Draft":
        draft = cls()
        draft._add(*_understood(proposal))
        draft._table({"kind": kind, "evidence": _EVIDENCE, **proposal.settings}, (), in_array=False)
        return draft

    @property
    def text(self) -> str:
        return "\n".join(self.lines) + "\n"


def _understood(proposal: Proposal) -> Iterator[str]:
    yield from _comment("When this study was added: " + "; ".join(proposal.understood) + ".")
