"""The manual's own examples, so that tests run the very text that users copy."""

import re

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
USER_PAGES = [page for page in PAGES if page.stem not in ("architecture", "benchmarks")]
LANGUAGES = ("toml", "sql", "python", "sh")


def code_blocks(page, language):
    text = page.read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)$", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def manual_examples():
    """By language, each block's text under its page and number."""
    return {
        language: {
            f"{page.stem}-{number}": text
            for page in PAGES
            for number, text in enumerate(code_blocks(page, language))
        }
        for language in LANGUAGES
    }


def example_file(name):
    blocks = code_blocks(ROOT / "docs/extending.md", "python")
    (text,) = (block for block in blocks if block.startswith(f"# {name}\n"))
    return text
