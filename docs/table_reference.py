"""Writes tables.md from the declared schemas: `uv run python docs/table_reference.py`."""

from pathlib import Path

from evalplatform.pipeline.kinds import all_kinds
from evalplatform.pipeline.schema import View
from evalplatform.warehouse.tables import PLATFORM_TABLES

PAGE = Path(__file__).with_name("tables.md")
MARK = "<!-- From here on, table_reference.py writes this page. -->"


def describe(table):
    form = " A view." if isinstance(table, View) or table.bulk else ""
    lines = [f"### {table.name}", "", table.description + form, ""]
    lines += ["| Column | Type | Meaning |", "|---|---|---|"]
    for column in table.columns:
        tolerance = f" (drift class: {column.tolerance.name})" if column.tolerance.limit else ""
        meaning = column.description.replace("|", r"\|") + tolerance
        lines.append(f"| `{column.name}` | {column.type} | {meaning} |")
    return "\n".join(lines)


def current_text():
    parts = [PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK]
    groups = {"Platform": PLATFORM_TABLES}
    for kind in all_kinds():
        groups[kind.name.capitalize()] = (*(t for t in kind.tables if not t.shared), *kind.views)
    for title, tables in groups.items():
        parts += [f"## {title}", *map(describe, tables)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(current_text(), encoding="utf-8")
