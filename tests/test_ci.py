import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(("ci", "outcome"), [("", "1 skipped"), ("true", "1 error")])
def test_missing_recordings_are_a_failure_only_in_ci(tmp_path, ci, outcome):
    command = [sys.executable, "-m", "pytest", "tests/sources/test_csi.py", "-k", "half_a_real_log"]
    env = os.environ | {"CI": ci, "DFL_DATA": str(tmp_path)}
    done = subprocess.run(command, env=env, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert outcome in done.stdout and "no real recordings" in done.stdout
