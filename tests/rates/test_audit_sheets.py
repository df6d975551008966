"""`evalplatform audit`: a blind, random sheet, and reading it back."""

import io

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from evalplatform import InputError, rates
from evalplatform.cli import app
from evalplatform.rates.tables import RATE_AUDITS
from tests.rates.studies import CONTRAST, QUICK, answer
from tests.rates.test_judges import judged

EPISODES = judged(200, 0, old=(0.7, 0.05), new=(0.5, 0.6)).drop("human")
TABLE = EPISODES.select(
    "task",
    "arm",
    "outcome",
    response=pl.format("=reply {} is {}", pl.int_range(pl.len()), "true"),
    video=pl.format("videos/{}/{}.mp4", "arm", "task"),
    host=pl.col("arm").replace({"old": "gpu-a", "new": "gpu-b"}),
    judge_reasoning=pl.format("it is {}, {}", "outcome", "task"),
    seconds=pl.col("task") * 1.5,
)


def audit(lab, *arguments, expect=0):
    done = CliRunner().invoke(
        app, ["audit", "s", "--workspace", str(lab.root), *map(str, arguments)]
    )
    if not isinstance(done.exception, SystemExit | None):
        raise done.exception
    assert done.exit_code == expect, done.output
    return done.output


@pytest.fixture
def folder(lab):
    return lab.write("s", f"# mine\n{QUICK}{CONTRAST}", {"e.csv": TABLE.write_csv()})


def filled(path):
    return pl.read_csv(path).with_columns(human=pl.col("response").str.ends_with("true"))


def test_the_sheet_is_blind_paired_and_seeded(lab, folder):
    printed = audit(lab, "--size", 80)
    sheet = pl.read_csv(folder / "audit.csv")
    assert sheet.columns == ["item", "task", "response", "human"]
    assert 'leaves out "video", "host", "judge_reasoning", "seconds"' in printed
    assert (sheet.height, sheet["task"].n_unique()) == (80, 40)
    assert sheet["response"].str.starts_with("'=").all()
    key = pl.read_csv(io.StringIO(audit(lab, "--key")))
    assert key["item"].equals(sheet["item"])
    assert 25 < (key["arm"] != key["arm"].shift()).sum() < 55, "the arms follow no pattern"
    (folder / "audit.csv").unlink()
    audit(lab, "--size", 80)
    assert pl.read_csv(folder / "audit.csv").equals(sheet)
    settings = (folder / "study.toml").read_text()
    assert settings.startswith("# mine\n") and 'audit = "human"' in settings
    (folder / "audit.csv").unlink()
    (folder / "study.toml").write_text(f"seed = 2\n{settings}")
    audit(lab, "--size", 80, "--show", "video")
    other = pl.read_csv(folder / "audit.csv")
    assert other.columns == ["item", "task", "video", "human"]
    assert set(other["task"]) != set(sheet["task"])


def test_the_study_reads_its_sheets_as_it_would_a_column(lab, folder):
    audit(lab, "--size", 60)
    assert answer(lab.compute("s", report=False))["standing"] == "undefined"
    filled(folder / "audit.csv").write_csv(folder / "audit.csv", separator=";")
    first = (folder / "audit.csv").read_bytes()
    assert "already" in audit(lab, "--size", 60)
    audit(lab, "--size", 100)
    assert (folder / "audit.csv").read_bytes() == first
    filled(folder / "audit-2.csv").reverse().write_excel(folder / "audit-2.xlsx")
    results = lab.compute("s", report=False)
    tasks = results.read(RATE_AUDITS)["task"].cast(int)
    assert len(tasks) == 100
    as_column = EPISODES.with_columns(
        human=pl.when(pl.col("task").is_in(tasks.implode())).then("true")
    )
    assert answer(results) == rates.answers(as_column, baseline="old", audit="human").row(
        0, named=True
    )


def test_labels_of_an_earlier_run_are_refused(lab, folder):
    audit(lab, "--size", 60)
    filled(folder / "audit.csv").write_csv(folder / "audit.csv")
    TABLE.with_columns(pl.col("outcome").shuffle(1)).write_csv(folder / "e.csv")
    with pytest.raises(InputError, match="may be of an earlier run"):
        lab.compute("s", report=False)
    assert len(audit(lab, "--key").splitlines()) == 61


def test_two_labels_of_one_episode_must_agree(lab, folder):
    audit(lab, "--size", 10)
    sheet = filled(folder / "audit.csv")
    sheet.write_csv(folder / "audit.csv")
    sheet.tail(1).with_columns(~pl.col("human")).write_csv(folder / "audit-2.csv")
    with pytest.raises(InputError, match=r"differs from that of the same episode in audit.*row"):
        lab.compute("s", report=False)


def test_every_episode_has_the_same_chance(lab):
    sizes = np.repeat(np.arange(400), [1, 9] * 200)
    rows = pl.DataFrame({"task": sizes, "outcome": np.arange(len(sizes)) % 3 > 0})
    folder = lab.write("s", QUICK, {"e.csv": rows.write_csv()})
    audit(lab, "--size", 500)
    assert (pl.read_csv(folder / "audit.csv")["task"] % 2).mean() == pytest.approx(0.9, abs=0.04)


def test_it_asks_where_it_would_have_to_guess(lab, folder):
    with pytest.raises(InputError, match="only 400 episodes"):
        audit(lab, "--size", 401)
    audit(lab, expect=2)
    EPISODES.write_csv(folder / "e.csv")
    with pytest.raises(InputError, match=r'audit = "human" under \[measures.outcome\]'):
        audit(lab, "--size", 10)
    assert sorted(path.name for path in folder.iterdir()) == ["e.csv", "study.toml"]
    assert "audit" not in (folder / "study.toml").read_text()


def test_labels_of_other_responses_are_refused_though_the_verdicts_stay(lab, folder):
    audit(lab, "--size", 60)
    filled(folder / "audit.csv").write_csv(folder / "audit.csv")
    other = pl.when(pl.col("arm") == "new").then(pl.lit("I give up")).otherwise("response")
    TABLE.with_columns(response=other).write_csv(folder / "e.csv")
    with pytest.raises(InputError, match="30 of its episodes now read otherwise"):
        lab.compute("s", report=False)


def test_a_path_or_an_id_that_sorts_by_arm_is_left_out(lab, folder):
    rows = TABLE.select("task", "arm", "outcome", "response")
    rows.with_columns(uid=pl.format("u{}", pl.int_range(1000, 1400))).write_csv(folder / "e.csv")
    assert 'leaves out "uid"' in audit(lab, "--size", 10)
