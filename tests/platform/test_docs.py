"""The manual's commands, queries, Python and settings are run, and its links followed."""

import importlib
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from evalplatform.inputs.validation import validate
from evalplatform.pipeline.kinds import KIND_NAMES, load_kind
from tests.platform.manual import PAGES, anchors, code_blocks, manual_examples
from tests.support import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("shared_work")]


def blocks(language):
    """Today's examples, and those of each release's manual that have changed since."""
    today = manual_examples()[language]
    named = dict(today)
    for pinned in sorted(ROOT.glob("tests/releases/*/manual.json")):
        released = json.loads(pinned.read_text("utf-8"))[language]
        changed = {name: text for name, text in released.items() if text not in today.values()}
        named |= {f"{pinned.parent.name}-{name}": text for name, text in changed.items()}
    return [pytest.param(text, id=name) for name, text in named.items()]


@pytest.fixture(scope="module")
def examples(examples_run):
    lab, _ = examples_run
    return lab


@pytest.mark.parametrize("text", blocks("toml"))
def test_settings_are_valid(text):
    document = tomllib.loads(text)
    if "project" not in document:  # the pyproject.toml of an adapter
        assert validate(load_kind(document["kind"]).settings, document, "the manual").kind


@pytest.mark.parametrize("query", blocks("sql"))
def test_queries_run(examples, query):
    is_for_faults = "is_drift" in query or "'failed'" in query
    assert examples.sql(query).is_empty() == is_for_faults


@pytest.mark.parametrize("code", blocks("python"))
def test_python_runs(examples, code, monkeypatch, capsys):
    monkeypatch.chdir(examples.root)
    exec(code, {"__name__": "manual"})
    assert capsys.readouterr().out or "print(" not in code


def in_shell(lab, script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": lab.root, "env": os.environ | {"PATH": path}, "text": True}
    return subprocess.run(["bash", "-euc", script], capture_output=True, **options)


@pytest.mark.parametrize("script", blocks("sh"))
def test_commands_run(examples, script):
    done = in_shell(examples, script)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "session",
    [
        pytest.param(text, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, text in enumerate(code_blocks(page, "console"))
    ],
)
def test_the_output_shown_is_the_real_one(examples, session):
    """A line may be wrapped, and `…` stands for what is left out."""
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE):
        done = in_shell(examples, f"{command} 2>&1")
        assert done.returncode in (0, 3) or "error" in shown, done.stdout
        printed = " ".join(done.stdout.replace(", unchanged)", ")").split())
        for piece in filter(str.strip, shown.split("…")):
            _, found, printed = printed.partition(" ".join(piece.split()))
            assert found, (piece, done.stdout)


def follow(step, root):
    """A step names its file on its first line. It is a whole new file, or one hunk of a diff."""
    language, name, text = step
    path = root / name
    if language == "diff":
        lines = text.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != side) for side in "+-")
        before = path.read_text("utf-8")
        assert before.count(old) == 1, name
        text = before.replace(old, new)
    path.write_text(text, "utf-8")


def test_the_walkthroughs_tests_fail_first_and_pass_at_its_end(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__", "releases", "fixtures")
    for folder in ("evalplatform", "tests", "docs"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=ignored)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    page = (ROOT / "docs/contributing.md").read_text("utf-8")
    steps = re.findall(r"^```(py|diff)\n# (\S+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    tests = [name for _, name, _ in steps if name.startswith("tests/")]
    command = [sys.executable, "-m", "pytest", "-q", *tests]
    for is_test, outcome in ((True, r"\b3 failed in"), (False, r"\b3 passed in")):
        for step in steps:
            if (step[1] in tests) == is_test:
                follow(step, tmp_path)
        printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
        assert re.search(outcome, printed), printed


@pytest.mark.parametrize("script", ["table_reference.py", "glossary_reference.py"])
def test_a_generated_page_is_current(script):
    reference = runpy.run_path(ROOT / "docs" / script)
    assert reference["PAGE"].read_text("utf-8") == reference["current_text"]()


def test_the_public_api_is_the_documented_one():
    page = (ROOT / "docs/python.md").read_text("utf-8")
    for kind in KIND_NAMES:
        (line,) = re.findall(rf"^\| \[`evalplatform\.{kind}`\].*?\|(.*)\|$", page, re.MULTILINE)
        public = importlib.import_module(f"evalplatform.{kind}").__all__
        assert sorted(re.findall(r"`(\w+)`", line)) == sorted(public)


def test_links_lead_somewhere():
    broken = []
    for page in (*PAGES, ROOT / "CHANGELOG.md"):
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / (name or page.name)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert not broken
