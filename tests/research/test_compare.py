"""The commands run in this process, which saves a second each."""

import csv
import json
import re
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

from dfl_daemon.cli.frame import app
from dfl_daemon.errors import DflError
from dfl_daemon.learning.accuracy import Score
from dfl_daemon.research.classic_rti import ClassicRti
from dfl_daemon.research.comparison import Trial
from dfl_daemon.research.methods import METHODS
from dfl_daemon.research.picture import comparison_picture
from dfl_daemon.research.tables import csv_lines
from dfl_daemon.simulation.logs import write_link_table
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.rooms import OUTDOORS, random_room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.site.grid import Grid
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.tracking.estimate import Estimate, Target
from dfl_drivers.rounds import ring_links
from tests.support.daemon import write_site
from tests.support.recordings import Suite, real_site
from tests.support.sites import Site

DOCS = Path(__file__).parents[2] / "docs"
ROOM, SPOT_M = random_room(3, 14, OUTDOORS, (4, 3)), (2.6, 1.1)
COMPARE = "compare walk.txt --truth truth.csv --cell 0.4"


def run(folder, command, *more):
    with chdir(folder):
        done = CliRunner().invoke(app, [*command.split(), *map(str, more)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compare")
    write_site(folder, ROOM.nodes_m, 'format = "link-table"\nchannels = 1')
    write_link_table(folder / "empty.txt", Scenario(ROOM), 10)
    write_link_table(folder / "walk.txt", Scenario(ROOM, [Person.at(1, (1, 2), 2).walk(SPOT_M).stand(9)]), 7)
    (folder / "truth.csv").write_text("t,x,y,person\n1,,,0\n1.5,,,0\n6,2.6,1.1,1\n7,2.6,1.1,1\n")
    (folder / "late.csv").write_text("t,x,y\n60,1,1\n70,1,1\n")
    run(folder, "calibrate --from empty.txt")
    return folder


def test_the_figures_are_those_of_evaluate_and_of_the_csv(site):
    compared = json.loads(run(site, COMPARE, "--json", "--csv", "errors.csv"))
    assert compared["grid"] == {"cell_m": 0.4, "columns": 10, "rows": 8, "tracker_cell_m": 0.15}
    assert list(compared["methods"]) == list(METHODS)
    rows = list(csv.DictReader((site / "errors.csv").read_text().splitlines()))
    assert len(rows) == compared["rounds"] * len(METHODS)
    for name, figures in compared["methods"].items():
        errors_m = [float(row["error_m"]) for row in rows if row["method"] == name and row["person"]]
        assert np.mean(errors_m) == pytest.approx(figures["mean_m"], abs=1e-4)
        if method := METHODS[name].solver and ("dfl" if METHODS[name].tracks else "paper"):
            options = "--json", "--solver", METHODS[name].solver, "--method", method
            alone = json.loads(run(site, COMPARE.replace("compare", "evaluate"), *options))
            assert all(alone[key] == figures[key] for key in alone.keys() & figures.keys())


def test_the_table_states_the_grid_and_a_picture_is_drawn(site):
    lines = run(site, COMPARE, "--only", "rti,laplace", "--output", "methods.svg").splitlines()
    assert "10 x 8 cells of 0.4 m" in lines[0] and "0.15 m" in lines[1]
    assert [line.split("  ")[0] for line in lines[3:]] == ["Method", "dfl with Laplace-SBL", "Classic RTI"]
    assert "Classic RTI at 6." in (site / "methods.svg").read_text()


def test_a_miss_and_an_unknown_round_show_in_the_csv_and_the_picture():
    mbcs, rti = METHODS["mbcs"], METHODS["rti"]
    found = Estimate(1, True, targets=(Target(1, 4, 4.5, 0, 0, 1, False),))
    trial = Trial(1, {1: np.ones(2), 2: np.full(2, 4)}, {mbcs: Estimate(1), rti: found})
    assert list(csv_lines(3, trial))[1:] == [
        "3,1.000,mbcs,2,,,2,4.0000,4.0000,,,\n",
        "3,1.000,rti,2,1,0.8660,1,1.0000,1.0000,,,\n",
        "3,1.000,rti,2,1,0.8660,2,4.0000,4.0000,4.0000,4.5000,0.5000\n",
    ]
    scores, place = {mbcs: Score(1), rti: Score(1)}, Site()
    scores[rti].add(found, trial.people)
    unknown, _, curves = comparison_picture(
        place.config, Grid.around(place.mesh.nodes_m, 1), scores, trial
    ).axes
    assert unknown.get_title().endswith("unknown")
    assert [line.get_ydata().max() for line in curves.lines] == [0.5]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("--only sbl", "no method 'sbl'"),
        ("--truth late.csv", "one --truth for each"),
        ("walk.txt --truth late.csv --only rti --csv new.csv", "late.csv covers no round"),
        ("--csv truth.csv", "not from an earlier comparison"),
        ("--output methods.gif", "must end in"),
    ],
)
def test_a_mistake_is_named_and_costs_no_file(site, more, message):
    before = {path: path.read_bytes() for path in site.glob("*.*")}
    with pytest.raises(DflError, match=message):
        run(site, f"{COMPARE} {more}")
    assert {path: path.read_bytes() for path in site.glob("*.*")} == before


def test_the_documented_example_finds_the_person(site, capsys):
    (example,) = re.findall(r"```python\n(.*?)```", (DOCS / "research.md").read_text(), re.DOTALL)
    run(site, "replay walk.txt --export walk.npz")
    with chdir(site):
        exec(example)
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert [line[0] for line in lines] == ["laplace", "mbcs"]
    for x_m, y_m, amplitude, spread in np.array(lines)[:, 1:].astype(float):
        assert (x_m, y_m) == pytest.approx(SPOT_M, abs=0.4)
        assert amplitude > 3 * spread > 0


def test_the_rooftop_walks_give_the_figure_in_the_docs(data, tmp_path):
    """For the peer, whose figure no change to the tracker moves. The benchmark gives the whole row."""
    suite, walks = Suite("rooftop", data), real_site(tmp_path, "rooftop")[:4]
    truths = [f"--truth={suite.folder / case['truth']}" for case in suite.cases[:4]]
    figures = json.loads(run(tmp_path, "compare --json --only rti", *walks, *truths))["methods"]["rti"]
    page = (DOCS / "accuracy.md").read_text()
    header, row = re.search(r"^(\| Suite \|.*?)$.*?^(\| rooftop \|.*?)$", page, re.M | re.S).groups()
    cell = row.split(" | ")[header.split(" | ").index("Classic RTI")]
    assert cell.startswith(f"{figures['rmse_m']:.2f} ({figures['count_right']:.0%}")


@pytest.mark.parametrize(("nodes", "side_m", "fix"), [(85, 5, "MB: choose"), (60, 25, "MB: raise --cell")])
def test_classic_rti_refuses_a_large_site_with_a_fix_that_helps(nodes, side_m, fix):
    nodes_m = side_m * np.random.default_rng(0).random((nodes, 2))
    with pytest.raises(DflError, match=fix):
        ClassicRti(SimpleNamespace(mesh=Mesh(tuple(range(nodes)), nodes_m, ring_links(nodes))), 0.15)
