"""Pins a release: `python -m tests.releases.pin FOLDER`, in a checkout of that release.

FOLDER gets the documented surface, the manual's examples, and a workspace as the release wrote it.
That has every kind, two runs of three studies, a label, a rebuild, a recorded campaign whose
simulator the tests don't install, and `as-released.duckdb`: the release's own export of its tables.
"""

import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.platform.manual import manual_examples
from tests.releases.surface import public_surface
from tests.support import EXAMPLES, ROOT, Lab

STUDIES = (
    "rates-prompt-injection",
    "rates-leaderboard",
    "gaze-visual-search",
    "gaze-preregistered",
    "kinetics-puromycin",
    "hazards-metaworld",
    "experiments-darwin-maize",
    "experiments-crash-recovery",
)
EDITED = ("rates-prompt-injection/episodes.csv", "kinetics-puromycin/rates.csv")
CAMPAIGN = """
kind = "hazards"
evidence = "synthetic"
catalogue = "catalogue.json"
[campaign]
adapter = "toy"
tasks = ["reach"]
seeds = 3
"""


def _with_toy_simulator(folder):
    record = folder / "toy-1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: toy\nVersion: 1\n")
    (record / "entry_points.txt").write_text(
        "[evalplatform.hazards.adapters]\ntoy = tests.hazards.toy:Toy\n"
    )
    return {"PYTHONPATH": f"{folder}:{ROOT}"}


def _write_workspace(lab, env):
    for study in STUDIES:
        shutil.copytree(EXAMPLES / study, lab.root / "data" / study)
    catalogue = (EXAMPLES / "hazards-libero-catalogue/catalogue.json").read_text()
    lab.write("hazards-campaign", CAMPAIGN, {"catalogue.json": catalogue})
    lab.cli("run", "--label", "submitted", env=env)
    for name in (*EDITED, "gaze-visual-search/samples.csv"):
        path = lab.root / "data" / name
        path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    lab.cli("run", env=env)
    lab.cli("verify", env=env)
    lab.cli("export", "as-released.duckdb", "--history", env=env)


def _is_kept(member):
    is_run_history = "/.dagster/" in member.name and not member.name.endswith("dagster.yaml")
    return None if is_run_history or "/reports/" in member.name else member


def pin(target):
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        lab = Lab(Path(scratch) / "workspace")
        _write_workspace(lab, _with_toy_simulator(Path(scratch)))
        entries = public_surface(lab.workspace.database, documented_only=True).items()
        lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(facts)}" for name, facts in entries)
        (target / "surface.json").write_text(f"{{\n{lines}\n}}\n")
        (target / "manual.json").write_text(json.dumps(manual_examples(), indent=1) + "\n")
        with tarfile.open(target / "workspace.tar.xz", "w:xz") as archive:
            archive.add(lab.root, "workspace", filter=_is_kept)


if __name__ == "__main__":
    pin(Path(sys.argv[1]).resolve())
