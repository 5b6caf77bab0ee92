"""The example in docs/architecture.md, run as it stands."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from dfl_daemon.simulation.logs import write_packet_csv
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.rooms import outdoor
from dfl_daemon.simulation.scenario import Scenario
from tests.support.daemon import write_site


def test_the_documented_example_follows_a_walker(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    room, walker = outdoor(), Person.at(1, (1, 2)).walk((4, 3)).stand(60)
    write_site(tmp_path, room.nodes_m)
    write_packet_csv(tmp_path / "empty.csv", Scenario(room), 10)
    write_packet_csv(tmp_path / "walk.csv", Scenario(room, [walker], seed=1), 8)
    printed = subprocess.check_output([sys.executable, "-c", example], cwd=tmp_path, text=True)
    _, ids, x_m, y_m = np.loadtxt(printed.splitlines()).T
    assert len(set(ids)) == 1
    assert (x_m[-1], y_m[-1]) == pytest.approx((4, 3), abs=0.4)
    assert not (tmp_path / "state").exists()
