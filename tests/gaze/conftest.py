import shutil

import pytest

from evalplatform.gaze.report.page import build_report
from tests.support import SHARED


@pytest.fixture
def case(lab):
    """The results and the headline of a shared case, with its settings edited."""

    def run(name, old="", new=""):
        folder = shutil.copytree(
            SHARED / "cases" / "gaze" / name, lab.root / "data" / name, dirs_exist_ok=True
        )
        settings = folder / "study.toml"
        text = settings.read_text()
        assert old in text
        settings.chmod(0o644)
        settings.write_text(text.replace(old, new) if old else text + new)
        results = lab.compute(name, report=False)
        return results, build_report(results).headline

    return run
