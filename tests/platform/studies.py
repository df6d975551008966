"""A small rates study, for tests of what every kind shares."""

from evalplatform.engine import verification
from evalplatform.engine.compute import Compute

SETTINGS = """
kind = "rates"
seed = 4242
[arms]
baseline = "old"
[coverage]
replicates = 50
"""


def episodes(new_failures=(3, 1, 2, 4), size=4):
    rows = [
        f"t{task},{arm},{episode},{'failure' if episode < failures else 'success'}"
        for task, failed in enumerate(new_failures)
        for arm, failures in (("new", failed), ("old", task % 2))
        for episode in range(size)
    ]
    return "\n".join(["task,arm,episode,outcome", *rows, ""])


def write_study(lab, name="s", new_failures=(3, 1, 2, 4), extra=""):
    return lab.write(name, SETTINGS + extra, {"episodes.csv": episodes(new_failures)})


def verify(lab, run_id="rebuild", **options):
    compute = Compute(1, None, lambda _: None)
    rebuild = verification.Rebuild(lab.workspace, run_id, lambda _: compute, **options)
    return verification.run_rebuild(rebuild)
