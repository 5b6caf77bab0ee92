import json
import os
import subprocess
import sys

import pytest

from dfl_daemon.cli.frame import COMMANDS
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.rooms import outdoor
from dfl_daemon.simulation.scenario import Scenario
from tests.support.daemon import DFL, dfl, write_site


@pytest.fixture
def folder(tmp_path):
    """A site, and a log in which someone comes after 10 s."""
    write_site(tmp_path, outdoor().nodes_m, 'format = "link-table"\nchannels = 1')
    scenario = Scenario(outdoor(), [Person.at(1, (1, 1), t_s=10).walk((3, 2), (3, 5), (1, 5))], loss=0)
    rows = [[*round_.level_db[:, 0].tolist(), 1000 * round_.t_s] for round_, _ in scenario.rounds(16)]
    lines = (" ".join(f"{value:.0f}" for value in row).replace("nan", "127") for row in rows)
    (tmp_path / "walk.txt").write_text("\n".join(lines) + "\n")
    return tmp_path


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_starts_by_itself_and_has_an_example(command):
    assert f"dfl {command}" in dfl(command, "--help", cold=True).stdout.partition("Example")[2]


@pytest.mark.parametrize("args", [["--help"], ["status"]])
def test_the_quick_commands_import_nothing_heavy(args, folder):
    command = [sys.executable, "-X", "importtime", *DFL[1:], *args]
    imports = subprocess.run(command, cwd=folder, capture_output=True, text=True).stderr
    assert "typer" in imports
    assert not [name for name in ("numpy", "shapely", "rich.console", "asyncio") if name in imports]


def test_completion_knows_commands_and_their_options():
    def complete(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" ")), "_DFL_COMPLETE": "complete_bash"}
        return dfl(env=os.environ | words).stdout.split()

    assert complete("dfl cal") == ["calibrate"]
    assert complete("dfl status --js") == ["--json"]


def test_mistakes_get_a_message_and_their_exit_status(folder):
    assert "replay" in dfl("replai", status=2).stderr
    assert "nowhere.toml" in dfl("status", "--config", folder / "nowhere.toml", status=2).stderr
    assert "--from" in dfl("calibrate", "--until", 5, cwd=folder, status=2).stderr
    assert "give a number" in dfl("calibrate", "--delay", "inf", cwd=folder, status=2).stderr
    assert "site.toml: [source] format" in dfl("run", cwd=folder, status=2).stderr
    assert "no baseline" in dfl("replay", "walk.txt", cwd=folder, status=1).stderr


@pytest.mark.parametrize("command", ["run", "calibrate"])
def test_positions_in_centimetres_are_refused_before_any_work(command, tmp_path):
    write_site(tmp_path, 100 * outdoor().nodes_m)
    assert "in metres" in dfl(command, cwd=tmp_path, status=2).stderr


def test_calibrate_then_replay_which_changes_nothing(folder):
    dfl("calibrate", "--from", "walk.txt", "--until", 9, cwd=folder)
    stored = {path: path.read_bytes() for path in folder.glob("state/**/*.*")}
    lines = [json.loads(line) for line in dfl("replay", "walk.txt", cwd=folder).stdout.splitlines()]
    assert len(lines) == len((folder / "walk.txt").read_text().splitlines())
    assert (lines[0]["t"], lines[40]["presence"], lines[-1]["count"]) == (0, False, 1)
    assert list(lines[-1]) == ["schema", "site", "t", "presence", "motion", "count", "targets"]
    assert stored == {path: path.read_bytes() for path in folder.glob("state/**/*.*")}

    reader, writer = os.pipe()
    os.close(reader)
    unread = subprocess.run([*DFL, "replay", "walk.txt"], cwd=folder, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (unread.returncode, unread.stderr) == (0, b"")
