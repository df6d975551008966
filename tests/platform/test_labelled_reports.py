"""A labelled run keeps its report and its settings."""

import shutil

import pytest

from evalplatform.cli.release import release
from evalplatform.cli.run import run
from evalplatform.warehouse import retention, upkeep
from tests.platform.sums import write_sums


def edit_and_run(lab, total, label=None):
    write_sums(lab, numbers=[total], extra=f"# Draft {total}\nlimit = {total}")
    lab.compute("s", label=label)


def test_the_report_and_settings_outlast_later_runs_and_a_lost_folder(summed):
    edit_and_run(summed, 7, label="paper")
    cited = summed.page("s")
    for total in (8, 9):
        edit_and_run(summed, total)
    shutil.rmtree(summed.workspace.reports)
    upkeep.refresh(summed.workspace)
    assert summed.page("s/paper") == cited and "It is 9." in summed.page("s")
    kept = (summed.workspace.reports / "s/paper/study.toml").read_text()
    assert kept == 'kind = "sums"\n# Draft 7\nlimit = 7'
    assert not (summed.workspace.reports / "s/study.toml").exists()
    assert 'href="./s/paper/index.html"' in summed.page(".")


def test_published_results_can_be_labelled_more_than_once(summed, capsys):
    for label in ("poster", "paper", "paper"):
        run(workspace=summed.root, label=label)
    assert "reports/s/paper/index.html" in capsys.readouterr().out
    edit_and_run(summed, 7)
    assert "It is 6." in summed.page("s/poster") and "It is 6." in summed.page("s/paper")
    assert summed.sql("FROM kept_for_good").height == 2


def test_a_label_that_is_used_again_loses_no_report(summed):
    edit_and_run(summed, 7, label="paper")
    edit_and_run(summed, 8, label="paper")
    (earlier,) = (summed.workspace.reports / "s").glob("paper-*")
    assert "It is 8." in summed.page("s/paper") and "It is 7." in summed.page(f"s/{earlier.name}")


@pytest.mark.parametrize(
    "label", ["../up", "a/b", "..", "index.html", "figures", "é" * 200, "v1.2"]
)
def test_any_label_has_a_folder_of_its_own(summed, label):
    edit_and_run(summed, 7, label=label)
    edit_and_run(summed, 8)
    reports = summed.workspace.reports
    (kept,) = (
        page for page in reports.rglob("index.html") if "It is 7." in page.read_text("utf-8")
    )
    assert kept.parents[1] == reports / "s"
    assert (kept.parent.name == label) == (label == "v1.2")


def test_a_released_label_gives_up_its_report(summed, monkeypatch):
    edit_and_run(summed, 7, label="paper")
    edit_and_run(summed, 8)
    release("paper", workspace=summed.root)
    assert not (summed.workspace.reports / "s/paper").exists()
    monkeypatch.setattr(retention, "RETIRED_GRACE_SECONDS", -1)
    edit_and_run(summed, 9)
    assert len(list((summed.workspace.warehouse / "studies/s/files").glob("report-*"))) == 1
