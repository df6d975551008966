"""A study's settings as others may see them: without the author's folders, hosts or secrets."""

import re
import tomllib
from typing import Any

import tomlkit

from evalplatform.engine.study import StudyPlan
from evalplatform.inputs.studies import read_settings_text
from evalplatform.warehouse.privacy import Redaction

_HIDDEN = "hidden"


def redacted_values(value: Any, redact: Redaction) -> Any:
    """Of settings or facts: every key and text in them, however deep."""
    if isinstance(value, dict):
        return {redact(key): redacted_values(inner, redact) for key, inner in value.items()}
    if isinstance(value, list):
        return [redacted_values(inner, redact) for inner in value]
    return redact(value) if isinstance(value, str) else value


def _public_document(plan: StudyPlan, redact: Redaction) -> dict[str, Any]:
    document: dict[str, Any] = redacted_values(plan.document, redact)
    for *tables, key in plan.settings.private_keys():
        table = document
        for name in tables:
            table = table[name]
        table[key] = _HIDDEN
    return document


def without_comments(plan: StudyPlan, redact: Redaction) -> str:
    """For a page. Comments are the author's own notes, and editing one writes no new report."""
    # tomlkit writes ESC as TOML 1.1's \e, which Python 3.11 can't read.
    text = tomlkit.dumps(_public_document(plan, redact))
    return re.sub(r"\\(.)", lambda escape: r"\u001B" if escape[1] == "e" else escape[0], text)


def as_written(plan: StudyPlan, redact: Redaction) -> str:
    """The file with its comments, unless editing its text would leave anything private in it."""
    text = redact(read_settings_text(plan.folder))
    is_public = tomllib.loads(text) == _public_document(plan, redact)
    return text if is_public else without_comments(plan, redact)
