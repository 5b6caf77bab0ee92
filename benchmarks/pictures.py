"""Redraws the pictures in the docs. Each has a fixed scene and moment, so that no good frame can be picked.

python -m benchmarks.pictures [NAME ...] [--plots docs/images]

Needs Chromium, the `bench` extra and the real recordings. architecture.svg is edited as text.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from benchmarks.papers import mbcs, report
from dfl_daemon.simulation.logs import write_link_table, write_truth
from dfl_daemon.simulation.rooms import laboratory
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.walkers import random_walkers
from tests.support.browser import chromium
from tests.support.daemon import DFL, Setup, dfl, write_site
from tests.support.recordings import real_site

ROOT = Path(__file__).parents[1]
FLAT = ROOT / "config/flat.toml"
SCREEN = {"width": 1200, "height": 760}
WALK_S = 30
MOMENT_S = 20  # into a simulated walk


def live_map(work, plots):
    """The demo, MOMENT_S after its calibration has ended."""
    command = [*DFL, "demo", "--port", "0", "--seconds", str(MOMENT_S + 10)]
    with (
        chromium() as browser,
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as demo,
    ):
        page = browser.new_page(viewport=SCREEN)
        url = next(found[1] for line in demo.stderr if (found := re.match(r"Live map: (\S+)", line)))
        next(line for line in demo.stderr if line.startswith("Two people come"))
        page.goto(url)
        page.wait_for_timeout(1000 * MOMENT_S)
        page.screenshot(path=plots / "map.png")
        demo.terminate()


def setup(work, plots):
    """The sample flat, just after "Propose nodes"."""
    shutil.copy(FLAT, work / "site.toml")
    with Setup(work / "site.toml") as pages, chromium() as browser:
        page = browser.new_page(viewport=SCREEN, reduced_motion="reduce")
        page.goto(pages.link)
        page.get_by_role("link", name="Nodes").click()
        page.get_by_role("button", name="Propose nodes").click()
        page.locator("#node-summary", has_text="well covered").wait_for()
        page.screenshot(path=plots / "setup.png")


def plan(work, plots):
    shutil.copy(FLAT, work / "site.toml")
    dfl("plan", "--output", plots / "plan.png", cwd=work)


def coverage(work, plots):
    dfl("init", "--size", "7x5", "--nodes", 8, "--id", "room", cwd=work)
    dfl("check", "--output", plots / "coverage.png", cwd=work)


def recording(work, plots):
    """Two walkers in the demo's room, on the default seeds, beside their true routes."""
    room = laboratory()
    walk = Scenario(room, random_walkers(room, 2, WALK_S))
    write_site(work, room.nodes_m, 'format = "link-table"\nchannels = 1', site="simulated = true")
    write_link_table(work / "empty.txt", Scenario(room, seed=1), 30)
    write_truth(work / "truth.csv", walk, WALK_S, write_link_table(work / "walk.txt", walk, WALK_S))
    dfl("calibrate", "--from", "empty.txt", cwd=work)
    options = "--truth", "truth.csv", "--at", MOMENT_S, "--output", plots / "recording.png"
    dfl("plot", "walk.txt", *options, cwd=work)


def compare(work, plots):
    """The first rooftop walk, at the middle of its route."""
    walk = real_site(work, "rooftop")[0]
    options = "--truth", walk.with_suffix(".truth.csv"), "--output", plots / "compare.png"
    dfl("compare", walk, *options, cwd=work)


def benchmark(name, *options):
    """One that draws its own pictures, and prints the tables that go with them."""
    command = [sys.executable, "-m", f"benchmarks.{name}", *options, "--plots"]
    return lambda _, plots: subprocess.run([*command, plots], cwd=ROOT, check=True)


PICTURES = {
    "map": live_map,
    "setup": setup,
    "plan": plan,
    "coverage": coverage,
    "recording": recording,
    "compare": compare,
    "accuracy": benchmark("accuracy", "--quick"),
    "scaling": benchmark("scaling"),
    "laplace": benchmark("papers.laplace"),
    "mbcs": lambda _, plots: mbcs.sweep(mbcs.SWEEP_TRIALS, plots / "mbcs-sweeps.png"),
}


def main():
    parser = report.parser(__doc__)
    parser.set_defaults(plots=ROOT / "docs/images")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(PICTURES))
    args = parser.parse_args()
    if unknown := set(args.names) - PICTURES.keys():
        parser.error(f"there is no picture {', '.join(sorted(unknown))}: choose from {', '.join(PICTURES)}")
    args.plots.mkdir(parents=True, exist_ok=True)
    for name in args.names or PICTURES:
        print(f"Drawing {name}", file=sys.stderr, flush=True)
        with TemporaryDirectory() as work:
            PICTURES[name](Path(work), args.plots.resolve())


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
