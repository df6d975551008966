import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT

NEEDY = 'import pytest\n@pytest.mark.needs("samples")\ndef test_it(): pass\n'
SKIPPING = "import pytest\ndef test_it(): pytest.skip()\n"


@pytest.mark.parametrize(
    ("test", "has_shared", "outcome"),
    [(NEEDY, False, "1 skipped"), (NEEDY, True, "1 error"), (SKIPPING, False, "1 failed")],
)
def test_ci_skips_only_for_want_of_the_shared_folder(tmp_path, test, has_shared, outcome):
    tests = tmp_path / "project/tests"
    tests.mkdir(parents=True)
    for name in ("conftest.py", "support.py"):
        shutil.copy(ROOT / "tests" / name, tests)
    (tests / "test_it.py").write_text(test)
    if has_shared:
        (tmp_path / "shared").mkdir()
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"],
        cwd=tests.parent,
        env=os.environ | {"EVALPLATFORM_REQUIRE_ALL": "1"},
        capture_output=True,
        text=True,
    )
    assert outcome in done.stdout
