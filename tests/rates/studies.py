"""Making small rates studies, and reading what they say."""

from pathlib import Path

import polars as pl
from typer.testing import CliRunner

from evalplatform.claims.answers import ANSWERS
from evalplatform.cli import app
from evalplatform.rates.report.page import build_report
from evalplatform.rates.tables import RATE_ARMS

FIXTURES = Path(__file__).with_name("fixtures")
QUICK = 'kind = "rates"\ncoverage = { replicates = 0 }\nresampling = { replicates = 32 }\n'
CONTRAST = 'arms = { baseline = "old" }\n'
_OUTCOMES = {"+": "success", "-": "failure", "?": None}


def episodes(**arms):
    """An arm is a word per task, with a letter per episode: `+`, `-`, `?` (an error) or `.`."""
    rows = [
        (f"t{task:03}", arm, number, _OUTCOMES[letter])
        for arm, words in arms.items()
        for task, word in enumerate(words.split())
        for number, letter in enumerate(word)
        if letter != "."
    ]
    schema = {"task": pl.String, "arm": pl.String, "episode": pl.Int64, "outcome": pl.String}
    return pl.DataFrame(rows, schema, orient="row")


def study(lab, rows, settings=""):
    return lab.results(QUICK + settings, {"e.csv": rows.write_csv()})


def unsimulated(lab, name):
    """Compute a study that is already written, without its coverage study."""
    settings = lab.root / "data" / name / "study.toml"
    if "coverage" not in (text := settings.read_text()):
        settings.write_text(f"coverage = {{ replicates = 0 }}\n{text}")
    return lab.compute(name, report=False)


def headline(results):
    return build_report(results).headline


def gates(results):
    return [check for check in results.checks if check.severity == "gate"]


def answer(results, scope="new-tasks", **where):
    """The first such answer, which is a contrast if there is one."""
    return results.read(ANSWERS).filter(scope=scope, **where).row(0, named=True)


def counts(results):
    """{(measure, arm): (failure, success, unresolved)}"""
    rows = results.read(RATE_ARMS).select("measure", "arm", "failure", "success", "unresolved")
    return {row[:2]: row[2:] for row in rows.rows()}


def compare(*arguments, expect=0):
    """`evalplatform compare` in this process: what it prints. Bad input raises InputError."""
    done = CliRunner().invoke(app, ["compare", *map(str, arguments)])
    if not isinstance(done.exception, SystemExit | None):
        raise done.exception
    assert done.exit_code == expect, done.output
    return done.output
