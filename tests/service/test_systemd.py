import re
import subprocess
import sys
from pathlib import Path

import pytest

from dfl_daemon.site.site_file import state_dir_of
from tests.support.programs import require

UNIT = (Path(__file__).parents[2] / "systemd/dfl@.service").read_text()


@pytest.fixture
def analyze(tmp_path):
    unit = tmp_path / "dfl@lab.service"
    unit.write_text(UNIT.replace("/usr/local/bin/dfl", sys.executable))  # `verify` wants it to exist
    return lambda *args: subprocess.run(
        [require("systemd-analyze"), *args, unit], capture_output=True, text=True
    )


def test_the_unit_is_clean(analyze):
    done = analyze("verify")
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_the_unit_is_hardened(analyze):
    exposure = re.search(r"Overall exposure level .*: ([\d.]+)", analyze("security", "--offline=true").stdout)
    print(exposure[0])
    assert float(exposure[1]) <= 2.0


def test_the_commands_look_where_the_unit_keeps_its_state():
    unit = UNIT.replace("%i", "upstairs")
    site_file, folder = re.search(r"--config (\S+)", unit)[1], re.search(r"StateDirectory=(\S+)", unit)[1]
    assert state_dir_of(Path(site_file), {"site": {"id": "lab"}}) == Path("/var/lib", folder)


def test_the_udev_rule_gives_the_port_to_a_group_of_the_service():
    rules = (Path(__file__).parents[2] / "systemd/70-dfl-mib520.rules").read_text().replace("\\\n", "")
    (rule,) = (line for line in rules.splitlines() if "SYMLINK" in line)
    assert f'GROUP="{re.search("SupplementaryGroups=(.+)", UNIT)[1]}", MODE="0660"' in rule
