"""A study's settings as others may see them: without the author's folders, hosts or secrets."""

import re
import tomllib
from typing import Any

import tomlkit

from evalplatform.engine.study import StudyPlan
from evalplatform.inputs.studies import read_settings_text
from evalplatform.reports.page import Redact

_HIDDEN = "hidden"


def _redacted(value: Any, redact: Redact) -> Any:
    if isinstance(value, dict):
        return {redact(key): _redacted(inner, redact) for key, inner in value.items()}
    if isinstance(value, list):
        return [_redacted(inner, redact) for inner in value]
    return redact(value) if isinstance(value, str) else value


def _public_document(plan: StudyPlan, redact: Redact) -> dict[str, Any]:
    document: dict[str, Any] = _redacted(plan.document, redact)
    for *tables, key in plan.settings.private_keys():
        table = document
        for name in tables:
            table = table[name]
        table[key] = _HIDDEN
    return document


def _as_toml(document: dict[str, Any]) -> str:
    # tomlkit writes ESC as TOML 1.1's \e, which Python 3.11 can't read.
    text = tomlkit.dumps(document)
    return re.sub(r"\\(.)", lambda escape: r"\u001B" if escape[1] == "e" else escape[0], text)


def without_comments(plan: StudyPlan, redact: Redact) -> str:
    """For a page. Comments are the author's own notes, and editing one writes no new report."""
    return _as_toml(_public_document(plan, redact))


def as_written(plan: StudyPlan, redact: Redact) -> str:
    """The file's own text, unless editing that would leave anything private in it."""
    text, document = redact(read_settings_text(plan.folder)), _public_document(plan, redact)
    return text if tomllib.loads(text) == document else _as_toml(document)


def runnable(plan: StudyPlan, redact: Redact) -> str:
    """For a bundle: without comments, in which `add` lists participants who may since have left.

    A path that is a name in the data, such as an arm's, stays, since it must still match.
    """
    settings = plan.settings
    places = {*settings.input_patterns(), *(source.path_pattern for source in settings.sources)}
    prose = {settings.title, settings.credit}
    document = _public_document(plan, lambda text: redact(text) if text in places | prose else text)
    text = read_settings_text(plan.folder)
    return text if "#" not in text and document == plan.document else _as_toml(document)
