"""The files that `dfl flash` copies, run as a ring under Linux MicroPython in the simulator's room."""

import json
import os
import subprocess
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from dfl_daemon.commissioning.template import round_rectangle
from dfl_daemon.flashing.plan import RingPlan
from dfl_daemon.simulation.rooms import INDOORS, Room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.wire import Chunk
from dfl_daemon.site.config import load_config
from dfl_daemon.sources.live import make_decoder
from dfl_drivers.rounds import ring_links
from tests.support.daemon import write_site
from tests.support.programs import require

STAND_INS = Path(__file__).parents[1] / "firmware" / "stand_ins"
KEY, OTHER_KEY = bytes(range(32)), bytes(range(1, 33))
FLASHED_UNIX_S = 1.8e9
STEP_S = 0.05  # between the room's states
CHANNELS = (1, 6, 11)


class WifiScenario(Scenario):
    @property
    def channel_numbers(self):
        return [11.4 + channel for channel in CHANNELS]  # on IEEE 802.15.4's scale


def living_room(seed=0, nodes=12, size_m=(5, 4)):
    """With the nodes where `dfl init` puts them."""
    nodes_m = np.array([(node.x, node.y) for node in round_rectangle(*size_m, nodes, 1)])
    return Room("living", nodes_m, INDOORS, seed)


def micropython_env(*folders):
    return os.environ | {"MICROPYPATH": ":".join(map(str, [*folders, STAND_INS]))}


@dataclass
class Run:
    chunks: dict  # by board: what it wrote to its port
    notes: dict  # by board and word, "start" or "torn": when
    gateway: int
    config: object

    @property
    def data(self):
        return b"".join(chunk.data for chunk in self.chunks[self.gateway])

    @cached_property
    def rounds(self):
        decoder = make_decoder(self.config)
        return [each for chunk in self.chunks[self.gateway] for each in decoder.feed(chunk.t_s, chunk.data)]

    def whole_after_s(self, t_s, dead=(), share=0.9):
        """From `t_s` to the end of the first round with every living node, and `share` of their readings."""
        living = np.setdiff1d(range(len(self.config.nodes)), dead)
        links = ring_links(len(self.config.nodes))
        wanted = np.isin(links, living).all(axis=1)
        rounds = self.rounds
        for before, round_ in zip([None, *rounds], rounds, strict=False):
            heard = np.isfinite(round_.level_db)
            is_whole = len(round_.channels) == len(CHANNELS) and heard[wanted].mean() >= share
            is_later = round_.t_s > t_s and (before is None or before.t_s >= t_s)
            if is_later and is_whole and np.isin(living, links[heard.any(axis=1), 1]).all():
                return round_.t_s - t_s
        return np.inf

    def share(self, from_s):
        """Of all readings, those that arrive."""
        return np.mean(
            [
                np.isfinite(r.level_db).sum() / len(r.level_db) / len(CHANNELS)
                for r in self.rounds
                if r.t_s > from_s
            ]
        )

    def rounds_hz(self, from_s, to_s):
        """Of those that have all the channels."""
        times_s = [r.t_s for r in self.rounds if from_s <= r.t_s <= to_s and len(r.channels) == len(CHANNELS)]
        return (len(times_s) - 1) / (times_s[-1] - times_s[0])


class Bench:
    """A site, with a board for each slot of its ring. `add` gives further boards."""

    def __init__(self, folder, room=None, source="", more="", time_percent=100):
        self.folder, self.room, self._time_percent = Path(folder), room or living_room(), time_percent
        self.site_file = write_site(folder, self.room.nodes_m, f'format = "esp32-ring"\n{source}', more)
        self.config = load_config(self.site_file)
        self.plan, self._boards = RingPlan.of(self.config, KEY), []
        for slot in self.plan.slots:
            self.add(slot, place=slot if slot < len(self.config.nodes) else None)

    def add(self, slot, place=None, is_on=True, flashed_unix_s=FLASHED_UNIX_S, **differences):
        """Gives the board's number."""
        folder = self.folder / f"board-{len(self._boards)}"
        folder.mkdir()
        for name, data in replace(self.plan, **differences).board_files(slot, flashed_unix_s).items():
            (folder / name).write_bytes(data)
        self._boards.append(
            {"folder": str(folder), "place": place, "is_on": is_on, "time_percent": self._time_percent}
        )
        return len(self._boards) - 1

    def scenario(self, *people):
        nodes = len(self.room.nodes_m)
        return WifiScenario(self.room, people, len(CHANNELS), slot_s=STEP_S / nodes / len(CHANNELS), seed=1)

    def run(self, seconds, *events, people=(), seed=1):
        """An event is (time, what, value); see `World.happen`."""
        nodes, steps = len(self.room.nodes_m), []
        for round_, _ in self.scenario(*people).rounds(seconds if people else 2):  # it loops
            steps.append(np.zeros((len(CHANNELS), nodes, nodes), np.uint8))
            steps[-1][:, *ring_links(nodes).T] = np.nan_to_num(-round_.level_db.T)
        (self.folder / "levels").write_bytes(np.array(steps).tobytes())
        script = {
            "boards": self._boards,
            "levels": str(self.folder / "levels"),
            "nodes": nodes,
            "channels": CHANNELS,
            "step_us": round(STEP_S * 1e6),
            "seconds": seconds,
            "events": events,
            "tapes": any(what in ("replay", "forge") for _, what, _ in events),
            "seed": seed,
        }
        (self.folder / "script.json").write_text(json.dumps(script))
        command = [
            require("micropython"),
            "-X",
            "heapsize=32M",
            STAND_INS / "world.py",
            self.folder / "script.json",
        ]
        done = subprocess.run(
            command, env=micropython_env(self.folder / "board-0"), capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout[-500:] + done.stderr
        run = Run(defaultdict(list), defaultdict(list), self.plan.gateway_slot, self.config)
        for board, at_us, text in map(str.split, done.stdout.splitlines()):
            if text in ("start", "torn"):
                run.notes[int(board), text].append(int(at_us) / 1e6)
            else:
                run.chunks[int(board)].append(Chunk(int(at_us) / 1e6, bytes.fromhex(text)))
        return run
