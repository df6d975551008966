"""Writes glossary.md from the reports' own terms: `uv run python docs/glossary_reference.py`."""

from importlib import import_module
from pathlib import Path

from evalplatform.pipeline.kinds import KIND_NAMES
from evalplatform.reports.terms import SHARED_TERMS

PAGE = Path(__file__).with_name("glossary.md")
MARK = "<!-- From here on, glossary_reference.py writes this page. -->"
OWN_TERMS = {
    **{f"In {kind}": f"evalplatform.{kind}.report.terms" for kind in KIND_NAMES},
    "In trends": "evalplatform.trends.terms",
}


def current_text():
    groups = {"In every report": SHARED_TERMS}
    groups |= {title: import_module(module).TERMS for title, module in OWN_TERMS.items()}
    parts = [PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK]
    for title, terms in groups.items():
        ordered = sorted(terms, key=lambda term: term.name.casefold())
        parts += [f"## {title}", "\n".join(f"- **{t.name}**: {t.meaning}" for t in ordered)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(current_text(), encoding="utf-8")
