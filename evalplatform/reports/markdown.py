"""Verdicts as Markdown, for a CI job's summary or a pull request's comment."""

import re
from collections.abc import Iterator, Sequence

from evalplatform.reports.escaping import for_markdown
from evalplatform.reports.verdicts import Verdict

_RESULTS = {True: "passed", False: "**failed**"}


def _text(text: str) -> str:
    """Also where a name would start a list, become a link, or notify someone on GitHub."""
    escaped = re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", for_markdown(text))
    return re.sub(r"(@|:(?=//)|(?<=www)\.)", r"\1<!-- -->", escaped)


def _status(verdict: Verdict) -> str:
    if verdict.error is not None:
        return "error"
    if not verdict.gates:
        return "no limit set"
    return "passed" if verdict.gates_pass else "failed"


def _blocks(verdict: Verdict) -> Iterator[str]:
    yield f"### {_text(verdict.name)}: {_status(verdict)}"
    if verdict.evidence:
        yield f"Evidence: {_text(verdict.evidence)}."
    yield from map(_text, (verdict.error or verdict.headline).splitlines())
    if verdict.table:
        header, *rows = (f"| {' | '.join(map(_text, row))} |" for row in verdict.table)
        yield "\n".join([header, "|---" * len(verdict.table[0]) + "|", *rows])
    if verdict.gates:
        rows = [
            f"| {_text(gate.name)} | {_RESULTS[gate.passed]} | {_text(gate.message)} |"
            for gate in verdict.gates
        ]
        yield "\n".join(["| Gate | Result | Why |", "|---|---|---|", *rows])
    if remarks := [*(f"Warning: {sentence}" for sentence in verdict.warnings), *verdict.notes]:
        yield "\n".join(f"- {_text(remark)}" for remark in remarks)


def markdown(verdicts: Sequence[Verdict]) -> str:
    return "\n\n".join(block for verdict in verdicts for block in _blocks(verdict)) + "\n"
