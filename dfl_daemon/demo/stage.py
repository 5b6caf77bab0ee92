"""What the demo simulates: an empty room until the baseline is taken, and then one visit after another."""

import itertools
import json
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from dfl_daemon.simulation.csi import CsiScenario
from dfl_daemon.simulation.gateway import Gateway, Loggers, Player
from dfl_daemon.simulation.rooms import laboratory, perimeter
from dfl_daemon.simulation.scenario import Scenario, Truth
from dfl_daemon.simulation.walkers import random_walkers
from dfl_daemon.simulation.wire import Chunk, packets

WALKERS = 2
SPEED_M_S = 0.6
VISIT_S = 60
BETWEEN_VISITS_S = 15  # long enough to see occupancy turn off
ZONES = {
    "desk": [[0.4, 2], [2.4, 2], [2.4, 3.6], [0.4, 3.6]],
    "sofa": [[3.4, 0.4], [5.6, 0.4], [5.6, 1.7], [3.4, 1.7]],
}


class Stage:
    """A MICAz ring, whose gateway is a pseudo-terminal in `folder`."""

    room = laboratory()
    radios = f"{len(room.nodes_m)} MICAz nodes"

    def __init__(self, folder: Path) -> None:
        self.calibrated = False
        self._scenario = Scenario(self.room)
        self.player, self._site_toml = self._equip(folder)

    def site_toml(self, host: str, broker_port: int, map_port: int) -> str:
        tables = [self._site_toml.replace("[site]", '[site]\nname = "Laboratory"')]
        for table, port in (("mqtt", broker_port), ("web", map_port)):
            tables.append(f'[{table}]\nhost = "{host}"\nport = {port}\n')
        for zone, polygon in ZONES.items():
            keys = f'id = "{zone}"\nname = "{zone.title()}"\npolygon = {json.dumps(polygon)}'
            tables.append(f"[[zones]]\n{keys}\noff_delay_s = 2\n")
        return "\n".join(tables)

    def truth(self) -> Truth:
        return self._scenario.truth(self.player.t_s)

    def chunks(self) -> Iterator[Chunk]:
        start_s = 0
        while not self.calibrated:
            yield from self._chunks(1, start_s)
            start_s += 1
        for visit in itertools.count():
            people = random_walkers(
                self.room, WALKERS, VISIT_S, start_s=start_s, seed=visit, speed_m_s=SPEED_M_S
            )
            self._scenario = Scenario(self.room, people)
            end_s = math.ceil(max(person.end_s for person in people)) + BETWEEN_VISITS_S
            yield from self._chunks(end_s - start_s, start_s)
            start_s = end_s

    def _equip(self, folder: Path) -> tuple[Player, str]:
        """What delivers the bytes, and the site's file that finds them."""
        return Gateway(folder / "gateway"), self._scenario.site_toml("tinyos", port=str(folder / "gateway"))

    def _chunks(self, seconds: float, start_s: float) -> Iterator[Chunk]:
        return packets(self._scenario, "tinyos", seconds, start_s)


class CsiStage(Stage):
    """Wi-Fi cards in the same room, whose logs grow in `folder`."""

    room = replace(laboratory(), name="csi", nodes_m=perimeter(4, 2, np.arange(12) / 12) * (1.5, 2))
    radios = f"{len(room.nodes_m)} Intel 5300 cards"

    def _equip(self, folder: Path) -> tuple[Player, str]:
        cards = CsiScenario(self._scenario)
        return Loggers(cards.log_paths(folder)), cards.site_toml()

    def _chunks(self, seconds: float, start_s: float) -> Iterator[Chunk]:
        return CsiScenario(self._scenario).records(seconds, start_s)
