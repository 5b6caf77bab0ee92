"""The trials of the firmware that the tests and the benchmark share."""

import math
import time
from datetime import datetime

import numpy as np

from dfl_daemon.simulation.walkers import random_walkers
from tests.support.boards import OTHER_KEY, Bench
from tests.support.rig import Rig

FAULT_S, END_S = 3, 8
EMPTY_S, LEAD_S = 20, 3


def heavy_loss(bench, seed):
    """A reading must reach its node, and then the gateway, so under half can arrive."""
    run = bench.run(END_S, (FAULT_S, "loss", 0.3), seed=seed)
    return run, run.whole_after_s(FAULT_S, share=0.4)


def end_of_heavy_loss(bench, seed):
    run = bench.run(END_S, (0, "loss", 0.3), (FAULT_S, "loss", 0), seed=seed)
    return run, run.whole_after_s(FAULT_S)


def end_of_jamming(bench, seed):
    run = bench.run(END_S, (1.5, "loss", 1), (FAULT_S, "loss", 0), seed=seed)
    return run, run.whole_after_s(FAULT_S)


def dead_node(bench, seed):
    dead = [1 + seed % 11]
    run = bench.run(END_S, (FAULT_S, "off", dead), seed=seed)
    return run, run.whole_after_s(FAULT_S, dead)


def restart_of_a_node(bench, seed):
    return _restart(bench, seed, [1 + seed % 11])


def restart_of_the_gateway(bench, seed):
    return _restart(bench, seed, [0])


def restart_of_all(bench, seed):
    return _restart(bench, seed, list(bench.plan.slots))


def _restart(bench, seed, boards):
    run = bench.run(END_S, (FAULT_S, "on", boards), seed=seed)
    return run, run.whole_after_s(FAULT_S)


def second_ring(bench, seed):
    """Timed from when the last of its boards has started. It has the same ids and channels."""
    others = [bench.add(slot, is_on=False, site_key=OTHER_KEY) for slot in bench.plan.slots]
    run = bench.run(END_S, (FAULT_S - 1, "on", others), seed=seed)
    assert len(run.chunks[others[0]]) > 500
    return run, run.whole_after_s(FAULT_S)


FAULTS = (
    heavy_loss,
    end_of_heavy_loss,
    end_of_jamming,
    dead_node,
    restart_of_a_node,
    restart_of_the_gateway,
    restart_of_all,
    second_ring,
)


class BoardRig(Rig):
    format = "esp32-ring"

    def play(self):
        """The gateway is silent until it is given the firmware's bytes."""


def follow_a_walker(folder, room, seconds, seed=0):
    """Plays the gateway's bytes to the real daemon. Gives a subscriber's RMSE, and the share found."""
    (folder / "boards").mkdir()
    bench = Bench(folder / "boards", room)
    people = random_walkers(room, 1, seconds, start_s=EMPTY_S + LEAD_S, seed=seed)
    chunks = bench.run(EMPTY_S + LEAD_S + seconds, people=people).chunks[0]
    played = []

    def timed(chunks):
        for chunk in chunks:
            yield chunk
            played.append((time.time(), chunk.t_s))

    with BoardRig(folder, room) as rig:
        rig.calibrate([chunk for chunk in chunks if 2 < chunk.t_s < EMPTY_S])
        rig.start()
        rig.gateway.play(timed(chunk for chunk in chunks if chunk.t_s >= EMPTY_S))
        rig.gateway.wait()
        lines = [message.json for message in rig.seen.on("positions")]
    errors_m, inside, scenario = [], 0, bench.scenario(*people)
    for line in lines:
        t_s = np.interp(datetime.fromisoformat(line["time"]).timestamp(), *np.transpose(played))
        for spot in scenario.truth(t_s).values():
            inside += 1
            # The farthest, so that a second, false target cannot help.
            errors_m += sorted(math.dist(spot, (each["x"], each["y"])) for each in line["targets"] or ())[-1:]
    assert inside > 2 * seconds
    return float(np.sqrt(np.mean(np.square(errors_m)))), len(errors_m) / inside
