"""The manual's own examples, so that tests run the very text that users copy."""

import re

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_blocks(page, language):
    text = page.read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def example_file(name):
    blocks = code_blocks(ROOT / "docs/extending.md", "python")
    (text,) = (block for block in blocks if block.startswith(f"# {name}\n"))
    return text
