"""Searches the parameters that `dfl_daemon.parameters.FITTED` names, and prints the values that it finds.

python -m benchmarks.fit [--minutes 10] [--cache FILE] [--kinds KIND ...] [--only PARAMETER ...]

It plays simulated rooms that no figure is reported on, the real recordings, and stories composed from them
by the `tools/scenes.py` beside their folder. Each case is played twice, with all parameters nudged at
random in opposite ways. A regression of the differences gives each parameter's slope, and those whose slope
is plain take one step down it. Run it again from the new values until none is plain.
"""

import argparse
import importlib
import pickle
import sys
import time
import zlib
from multiprocessing import Pool
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist, pdist
from threadpoolctl import threadpool_limits

from dfl_daemon import parameters
from dfl_daemon.calibration.capture import Capture
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.simulation.rooms import INDOORS, OUTDOORS, random_room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.walkers import random_walkers
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from dfl_drivers.rounds import Round, ring_links
from tests.support import stories
from tests.support.recordings import DATA, SETTLE_S, Suite, estimates

FIRST_SEED, SCENE_SEEDS = 100, (11, 12, 13)  # of the rooms, and of the composed stories
COME_S, GO_S = 2.0, 5.0  # not scored about anyone who comes or goes
NUDGE = 0.2  # in logarithms, and the largest step
PLAIN = 2.0  # standard errors
BATCH = 48
REAL = ("basement", "field-one", "field-sparse", "field-two", "rooftop", "rooftop-stale")
COMPOSED = {"walk": 3, "group": 5, "crowd": 1.5, "rest": 1, "chair": 4, "couple": 1, "outage": 0.7}


class Case(NamedTuple):
    calibration: Calibration
    rounds: list
    truths: list  # for each round: the people's spots, or None where it is not scored
    per_m: float = 0.5  # what an error costs, beside a wrong count


def simulated():
    """The cases of each kind, and how often each kind is played."""

    def case(scenario, seconds):
        rounds, truths = zip(*scenario.rounds(seconds), strict=True)
        counts, quiet_s, scored = [len(truth) for truth in truths], 2 * COME_S, []
        for before, count, round_, truth in zip([0, *counts], counts, rounds, truths, strict=False):
            if count != before:
                scored[-round(COME_S / scenario.round_s) :] = [None] * min(
                    len(scored), round(COME_S / scenario.round_s)
                )
                quiet_s = max(quiet_s, round_.t_s + (COME_S if count > before else GO_S))
            scored.append(np.reshape(list(truth.values()), (-1, 2)) if round_.t_s > quiet_s else None)
        return Case(stories.calibrated(scenario), list(rounds), scored)

    def rooms(count, surroundings=INDOORS):
        return [random_room(FIRST_SEED + index, 24, surroundings) for index in range(count)]

    def walkers(room, people, channels):
        return case(Scenario(room, random_walkers(room, people, 40, seed=room.seed), channels=channels), 40)

    both = rooms(30) + rooms(6, OUTDOORS)
    nights = [stories.two_sleepers(room, hours=0.002)[0] for room in both]
    return {
        "three walkers": ([walkers(room, 3, 4) for room in rooms(16)], 2),
        "four walkers": ([walkers(room, 4, 4) for room in rooms(16)], 1.5),
        "few walkers": ([walkers(room, 1 + room.seed % 2, 1) for room in rooms(12)], 1),
        "visit": ([case(each, each.people[0].end_s + 10) for each in map(stories.visiting, both)], 1.5),
        "two sleepers": ([case(each, each.people[0].end_s + 10) for each in nights], 3),
    }


def real():
    kinds = {}
    for name in REAL:
        suite, cases = Suite(name), []
        for case in suite.cases:
            truth, rounds = suite.truth(case), suite.rounds(case["file"])
            people = [truth.at(round_.t_s) if round_.t_s >= SETTLE_S else None for round_ in rounds]
            spots = [None if each is None else np.reshape(list(each.values()), (-1, 2)) for each in people]
            cases.append(Case(suite.calibration, rounds, spots, 1 if name in REAL[:3] else 4))
        kinds[name] = cases, 3 if name == "field-sparse" else 1
    return kinds


def composed():
    sys.path.append(str(DATA.parent / "tools"))
    scenes, scorer = importlib.import_module("scenes"), importlib.import_module("stories")
    rooms = scenes.load_rooms(DATA)

    def rounds_of(levels, round_s):
        links = levels[:, :, ~np.eye(levels.shape[-1], dtype=bool)].transpose(0, 2, 1).astype(np.float32, "C")
        return [
            Round(n * round_s, tuple(map(str, range(links.shape[2]))), each) for n, each in enumerate(links)
        ]

    def case(name, seed, number):
        rng = np.random.default_rng([seed, zlib.crc32(name.encode()), number])
        story = scenes.STORIES[name](rng, rooms, number)
        room, levels = story.room, scenes.readings(rng, story)
        capture = Capture(Mesh(tuple(range(len(room.nodes))), room.nodes, ring_links(len(room.nodes))))
        for round_ in rounds_of(room.empty[: room.rounds(30)], room.round_s):
            capture.add(round_)
        states, spots = scorer.truth(story, len(levels))
        unsure = (states == scenes.UNSURE).any(axis=0) | (np.arange(len(levels)) < room.rounds(GO_S))
        if story.dead:
            unsure[story.dead[1] : story.dead[2] + room.rounds(GO_S)] = True
        truths = [None if unsure[n] else spots[states[:, n] == scenes.IN, n] for n in range(len(levels))]
        end = np.flatnonzero(states.any(axis=0))[-1] + room.rounds(10)
        end = min(end, room.rounds(20)) if name == "group" else end
        return Case(Calibration(capture.finish(0)), rounds_of(levels, room.round_s)[:end], truths[:end], 1)

    return {
        name: ([case(name, seed, number) for seed in SCENE_SEEDS for number in range(28)], share)
        for name, share in COMPOSED.items()
    }


def play(job):
    """The loss: whether presence was ever wrong, the share of wrong counts, and the mean error."""
    kind, index, solver, logs = job
    for name, value in zip(NAMES, np.exp(logs).tolist(), strict=True):
        setattr(parameters, name, value)
    case, wrong, miscounted, errors_m = KINDS[kind][0][index], False, [], []
    found = estimates(ReconstructionSettings(solver=solver), case.calibration, case.rounds)
    for estimate, people_m in zip(found, case.truths, strict=True):
        if people_m is None:
            continue
        wrong |= estimate.presence is not bool(len(people_m))
        if len(people_m) and pdist(people_m).min(initial=9) > 0.8:
            miscounted.append(estimate.count != len(people_m))
            apart_m = cdist(people_m, np.reshape([(t.x_m, t.y_m) for t in estimate.targets], (-1, 2)))
            errors_m += list(apart_m[linear_sum_assignment(apart_m)])
    return np.array([wrong, np.mean(miscounted or [0]), np.mean(errors_m or [0])]) * [1, 1, case.per_m]


def search(minutes):
    rng, end_s = np.random.default_rng(0), time.monotonic() + 60 * minutes
    start = np.log([getattr(parameters, name) for name in NAMES])
    shares = np.array([share for _, share in KINDS.values()])
    all_nudges, rises = [], []
    with Pool(2) as pool:
        while time.monotonic() < end_s:
            kinds = rng.choice(list(KINDS), BATCH, p=shares / shares.sum())
            nudges = rng.choice([-1, 1], (BATCH, len(start)))
            cases = [
                (kind, rng.integers(len(KINDS[kind][0])), rng.choice(["mbcs", "mbcs", "laplace"]).item())
                for kind in kinds
            ]
            jobs = [
                (*case, start + way * NUDGE * nudge)
                for case, nudge in zip(cases, nudges, strict=True)
                for way in (1, -1)
            ]
            losses = np.reshape(pool.map(play, jobs, chunksize=1), (BATCH, 2, -1))
            all_nudges += list(nudges)
            rises += list((losses[:, 0] - losses[:, 1]).sum(axis=1))
    slopes = np.linalg.lstsq(all_nudges, rises)[0]
    errors = slopes / (np.std(rises - all_nudges @ slopes) / len(rises) ** 0.5)
    steps = np.clip(errors / (2 * PLAIN), -1, 1) * (np.abs(errors) > PLAIN)
    return zip(NAMES, np.exp(start - NUDGE * steps), errors, strict=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--cache", type=Path, help="keeps the cases, which take minutes to make")
    parser.add_argument("--kinds", nargs="+", help="of cases; by default all")
    parser.add_argument("--only", nargs="+", default=parameters.FITTED, help="the parameters to search")
    args = parser.parse_args()
    NAMES = args.only
    with threadpool_limits(1):
        if args.cache and args.cache.exists():
            KINDS = pickle.loads(args.cache.read_bytes())
        else:
            KINDS = simulated() | real() | composed()
            if args.cache:
                args.cache.write_bytes(pickle.dumps(KINDS))
        KINDS = {kind: KINDS[kind] for kind in args.kinds or KINDS}
        for name, value, errors in search(args.minutes):
            print(f"{name} = {value:.2g}  # the loss rises with it by {errors:+.1f} standard errors")
