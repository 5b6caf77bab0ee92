"""A month of a busy home in the history: its size, the time of each query, and what history adds to a round.

Needs Chromium. python -m benchmarks.history [FOLDER], where a folder that is given keeps the month.
"""

import asyncio
import compileall
import math
import resource
import sqlite3
import sys
import time
from contextlib import closing
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

import dfl_drivers
from benchmarks.sites import SEED
from dfl_daemon import cli
from dfl_daemon.calibration.capture import Capture
from dfl_daemon.calibration.store import Calibration, to_files
from dfl_daemon.history.archive import DAY_MS, Archive, Batch
from dfl_daemon.history.evidence import AFTER_S, BEFORE_S, pack
from dfl_daemon.history.journal import Journal
from dfl_daemon.history.reading import reading
from dfl_daemon.history.rows import LASTING, TABLES, Clip, ClipPart, now_ms
from dfl_daemon.history.times import iso
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.service.historian import TICK_S, WRITE_EVERY_S, Historian
from dfl_daemon.service.worker import Worker
from dfl_daemon.simulation.rooms import INDOORS, random_room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.walkers import random_walkers
from dfl_daemon.simulation.wire import packets
from dfl_daemon.site.config import load_config
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site_state import SiteState
from dfl_daemon.sources.recorder import described
from dfl_daemon.tracking.estimate import Estimate, Target
from dfl_drivers.files.recording import Input, Kind
from tests.support.browser import chromium
from tests.support.daemon import dfl, write_site
from tests.support.history import history
from tests.support.sites import square
from tests.support.web import Map

DAYS, PEOPLE, ARRIVALS = 30, 4, 20  # arrivals in the empty home, each day
ROUND_S, NIGHT_S, AWAY_S, REST_S, WALK_MPS = 0.5, 8 * 3600, 600, 300, 0.8
JITTER_M, JITTER_S = 0.1, 5.0  # of a track at rest
ROOM = random_room(SEED, 20, INDOORS, (12, 6))
TABLES_TOML = "[history]\nkeep_days = 31\nmax_mb = 10000\n" + "".join(
    square("zones", f"room-{n}", 3 * (n % 4), 3 * (n // 4), 3) for n in range(8)
)
SEEK = """async ([day, time]) => {
  const [now, start] = [() => document.querySelector("#now").textContent, performance.now()];
  const before = now();
  [document.querySelector("#day").value, document.querySelector("#time").value] = [day, time];
  document.querySelector("#time").dispatchEvent(new Event("change"));
  while (now() === before) await new Promise(requestAnimationFrame);
  await new Promise((painted) => setTimeout(painted));
  return performance.now() - start;
}"""


def a_day_of_targets(rng):
    """All sleep for eight hours. Then each walks from rest to rest, and now and then all are out."""
    spots_m = rng.uniform(0.5, (11.5, 5.5), (PEOPLE, 2))
    goals_m, errors_m, rest_until_s = spots_m.copy(), np.zeros((PEOPLE, 2)), np.full(PEOPLE, float(NIGHT_S))
    kept, outing_s = math.exp(-ROUND_S / JITTER_S), (86_400 - NIGHT_S) / ARRIVALS
    for t_s in np.arange(0, 86_400, ROUND_S).tolist():
        outing, into_s = divmod(t_s - NIGHT_S, outing_s)
        if outing >= 0 and into_s < AWAY_S:
            yield t_s, ()
            continue
        for person in np.flatnonzero(rest_until_s <= t_s):
            way_m = goals_m[person] - spots_m[person]
            if (left_m := math.hypot(*way_m)) > WALK_MPS * ROUND_S:
                spots_m[person] += way_m * WALK_MPS * ROUND_S / left_m
            else:
                goals_m[person] = rng.uniform(0.5, (11.5, 5.5))
                rest_until_s[person] = t_s + rng.exponential(REST_S)
        errors_m = kept * errors_m + rng.normal(0, JITTER_M * math.sqrt(1 - kept**2), errors_m.shape)
        seen = enumerate((spots_m + errors_m).tolist(), PEOPLE * int(max(0, outing + 1)) + 1)
        yield t_s, tuple(Target(track, x_m, y_m, 0, 0, 0.5, True) for track, (x_m, y_m) in seen)


def a_visit(rng):
    """The gateway's reads around an arrival, each up to 2 ms late."""
    people = random_walkers(ROOM, PEOPLE, BEFORE_S + AFTER_S, seed=SEED)
    played = packets(Scenario(ROOM, people, seed=SEED), seconds=BEFORE_S + AFTER_S + 1, start_s=1)
    return [Input(Kind.BYTES, 0, each.t_s + rng.uniform(0, 0.002), each.data) for each in played]


def fill(config, calibration, reads, rng):
    """One day goes through the zones and the journal, and is written thirty times."""
    state, journal, arrivals_ms = SiteState(config, calibration.baseline), Journal(), []
    for t_s, targets in a_day_of_targets(rng):
        estimate = Estimate(t_s, bool(targets), bool(targets), len(targets), targets)
        if journal.take(round(1000 * t_s), state.update(estimate)) and t_s:
            arrivals_ms.append(round(1000 * (t_s - BEFORE_S)))
    rows = sorted(journal.rows().all(), key=lambda row: row.end_ms)
    packed = [pack(list(each)) for _, each in groupby(reads, lambda read: read.t_s // WRITE_EVERY_S)]
    drift, archive = Pipeline(config, calibration).estimator.drift(), Archive(config.site.state_dir)
    for zero_ms in range(now_ms() - DAYS * DAY_MS, now_ms() - DAY_MS // 2, DAY_MS):
        chunks = []
        for start_ms in (zero_ms + each for each in arrivals_ms):
            drift = replace(
                drift, offset_db=rng.normal(size=drift.offset_db.shape).astype(drift.offset_db.dtype)
            )
            clip = Clip(
                start_ms, start_ms / 1000, described(config), to_files(replace(calibration, drift=drift))
            )
            chunks += [ClipPart(clip, start_ms, start_ms + 121_000, data) for data in packed]
        shifted = [
            row._replace(**{k: zero_ms + v for k, v in row._asdict().items() if k.endswith("_ms")})
            for row in rows
        ]
        archive.write(Batch(zero_ms, shifted, chunks), config.history)


def print_sizes(path):
    with closing(sqlite3.connect(path)) as database:
        for table in (*TABLES.values(), "clips"):
            print(f"{database.execute(f'SELECT count(*) FROM {table}').fetchone()[0]:,} {table}")
        (input_bytes,) = database.execute("SELECT sum(size) FROM clips").fetchone()
    print(
        f"The file has {path.stat().st_size / 1e6:.0f} MB, of which {input_bytes / 1e6:.0f} MB are raw input."
    )


def print_queries(folder):
    with reading(folder / "state") as reader:
        at_s = reader.clips(0, LASTING)[DAYS * ARRIVALS // 2][0] / 1000 + BEFORE_S
    day = "--since", iso(at_s), "--until", iso(at_s + 86_400)
    queries = {
        "`--at`": ("--at", iso(at_s)),
        "A day": day,
        "A day, `--events`": (*day, "--events"),
        "A week, `--json`": ("--since", "7 days ago", "--json"),
        "The month, `--zone`": ("--zone", "room-1"),
        "The month": (),
        "The month, `--json`": ("--json",),
        "The month, `--csv`": ("--csv",),
        "The month, `--events`": ("--events",),
        "The month, `--events --json`": ("--events", "--json"),
        "The month, `--events --csv`": ("--events", "--csv"),
    }
    print("\n| Query | Lines | The query | The whole command |\n|---|---|---|---|")
    compileall.compile_dir(Path(cli.__file__).parents[1], quiet=1)  # as pip does when it installs
    compileall.compile_dir(Path(dfl_drivers.__file__).parent, quiet=1)
    site_file = folder / "site.toml"
    for name, args in queries.items():
        lines = history(site_file, *args).count("\n")
        inside_ms, whole_ms = (
            cpu_ms(history, site_file, *args, used_s=time.process_time),
            cpu_ms(dfl, "history", "-c", site_file, *args),
        )
        print(f"| {name} | {lines:,} | {inside_ms:.0f} ms | {whole_ms:.0f} ms |")

    def save():
        (folder / "clip.dfl").unlink(missing_ok=True)
        dfl("history", "-c", site_file, "--at", iso(at_s), "--save", folder / "clip.dfl")

    print(f"| `--save` | | | {cpu_ms(save):.0f} ms |\n")


def children_s():
    """Leaves out the time in which this process reads what they printed."""
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def cpu_ms(work, *args, used_s=children_s, repeats=5):
    """The best of so many."""

    def once_s():
        start_s = used_s()
        work(*args)
        return used_s() - start_s

    return 1000 * min(once_s() for _ in range(repeats))


def print_seeks(folder, config, rng):
    site = Map(folder)
    site.config = config.model_copy(update={"web": site.config.web})
    site.mesh, site.grid = Mesh.of(config), None
    site._baseline, site._state = None, SiteState(site.config, None)
    with site, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.goto(site.url)
        page.wait_for_selector("#use-list")
        for name, other_days in (
            ("the same day", False),
            ("another day", True),
            ("another day, with heat", True),
        ):
            if "heat" in name:
                page.click("#heat")
            days_ago = rng.permutation(np.arange(2, 29))[:20] if other_days else [5] * 21
            moments = [
                (iso(time.time() - 86_400 * ago)[:10], iso(rng.uniform(0, 86_400))[11:19]) for ago in days_ago
            ]
            seeks_ms = [page.evaluate(SEEK, moment) for moment in moments][-20:]
            print(f"A seek to {name}: median {np.median(seeks_ms):.0f} ms, at most {max(seeks_ms):.0f} ms")


async def print_round_cost(config, calibration, reads):
    """What the historian does in all threads while it saves raw input, on a clock that the reads move."""
    worker, zero_s, spent_s = Worker(Pipeline(config, calibration), print), time.time(), 0.0
    worker.now_s = lambda: read.t_s
    historian, reports = Historian(config.site.state_dir, worker), {}
    for read in reads:
        for round_ in read.give_to(worker.decoder):
            reports[read] = worker.report(worker.pipeline.step(round_), of_round=True)
    read, tick_s, write_s = reads[0], 0.0, 0.0
    with patch("time.time", lambda: zero_s + read.t_s):
        historian.update(next(iter(reports.values())))
        await historian.write()  # the check of the whole file, once at each start
        worker._take_inputs()
        (tap,) = worker.input_taps
        start_s = time.process_time()
        for read in reads:
            tap(read)
            if report := reports.get(read):
                before_s = time.perf_counter()
                historian.update(report)
                spent_s += time.perf_counter() - before_s
            if read.t_s > tick_s:
                tick_s += TICK_S
                historian.tick()
            if read.t_s > write_s:
                write_s += WRITE_EVERY_S
                assert not await historian.write()
            if read.t_s > AFTER_S:
                break
        all_ms, rounds = 1000 * (time.process_time() - start_s), sum(each.t_s <= read.t_s for each in reports)
        await historian.close()
    print(f"A round: {all_ms / rounds:.2f} ms of CPU, {1000 * spent_s / rounds:.3f} ms of it at the report")


def main(folder):
    rng = np.random.default_rng(SEED)
    site_file = write_site(folder, ROOM.nodes_m, more=TABLES_TOML)
    config, reads = load_config(site_file), a_visit(rng)
    capture = Capture(Mesh.of(config))
    for round_, _ in Scenario(ROOM).rounds(30):
        capture.add(round_)
    calibration, path = Calibration(capture.finish(time.time())), Archive(config.site.state_dir).path
    if not path.exists():
        fill(config, calibration, reads, rng)
    print_sizes(path)
    print_queries(folder)
    print_seeks(folder, config, rng)
    asyncio.run(print_round_cost(config, calibration, reads))


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(sys.argv[1] if sys.argv[1:] else temporary))
