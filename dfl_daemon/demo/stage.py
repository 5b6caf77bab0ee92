"""What the demo simulates: an empty room until the baseline is taken, and then one visit after another."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from dfl_daemon.demo.home import ids_of, room_of, tables_of
from dfl_daemon.simulation.csi import CsiScenario
from dfl_daemon.simulation.gateway import Gateway, Loggers, Player
from dfl_daemon.simulation.rooms import laboratory, perimeter
from dfl_daemon.simulation.scenario import Scenario, Truth, esp32_ring
from dfl_daemon.simulation.walkers import random_walkers
from dfl_daemon.simulation.ways import residents
from dfl_daemon.simulation.wire import Chunk, WireFormat, packets
from dfl_daemon.site.config import Config
from dfl_daemon.site.editing import Changes, edited
from dfl_daemon.site.firmware_settings import ESP32_RING
from dfl_daemon.site.mesh import Mesh

CALIBRATION_S, CALIBRATION_ROUNDS = 8, 25  # at least
WALKERS = 2
SPEED_M_S = 0.6
VISIT_S = 60
BETWEEN_VISITS_S = 15  # long enough to see occupancy turn off
ZONES = {
    "desk": [[0.4, 2], [2.4, 2], [2.4, 3.6], [0.4, 3.6]],
    "sofa": [[3.4, 0.4], [5.6, 0.4], [5.6, 1.7], [3.4, 1.7]],
}
LABORATORY: Changes = {
    "site": {"name": "Laboratory"},
    "zones": [{"id": id_, "name": id_.title(), "polygon": ZONES[id_], "off_delay_s": 2} for id_ in ZONES],
}


class Stage:
    """A MICAz ring, whose gateway is a pseudo-terminal in `folder`."""

    room = laboratory()
    kind = "MICAz nodes"

    def __init__(self, folder: Path, home: Config | None = None) -> None:
        """With a `home`, its floor, zones and nodes take the place of the laboratory's."""
        self.calibrated, self._home, self._tables = False, home, LABORATORY
        if home:
            self.room, self._tables = room_of(home), tables_of(home)
        self._scenario = Scenario(self.room)
        self._ids = ids_of(home) if home else range(1, len(self.room.nodes_m) + 1)
        self.player, self._site_toml = self._equip(folder)
        self.radios = f"{len(self.room.nodes_m)} {self.kind}"
        self.calibration_s = max(CALIBRATION_S, math.ceil(CALIBRATION_ROUNDS * self._scenario.round_s))

    def site_toml(self, host: str, broker_port: int, map_port: int) -> str:
        ports: Changes = {
            "mqtt": {"host": host, "port": broker_port},
            "web": {"host": host, "port": map_port},
        }
        return edited(self._site_toml, {**ports, **self._tables})

    def truth(self) -> Truth:
        return self._scenario.truth(self.player.t_s)

    def chunks(self) -> Iterator[Chunk]:
        start_s = 0
        while not self.calibrated:
            yield from self._chunks(1, start_s)
            start_s += 1
        for visit in itertools.count():
            walk = residents if self._home else random_walkers
            people = walk(self.room, WALKERS, VISIT_S, start_s=start_s, seed=visit, speed_m_s=SPEED_M_S)
            self._scenario = replace(self._scenario, people=people)
            end_s = math.ceil(max(person.end_s for person in people)) + BETWEEN_VISITS_S
            yield from self._chunks(end_s - start_s, start_s)
            start_s = end_s

    def _equip(self, folder: Path) -> tuple[Player, str]:
        """What delivers the bytes, and the site's file that finds them."""
        self._format: WireFormat = "tinyos"
        if (
            self._home and self._home.source.format == ESP32_RING
        ):  # whose hops a multi-Spin gateway carries too
            self.kind, self._format, self._scenario = "ESP32 boards", "multispin", esp32_ring(self.room)
        spots = zip(self._ids, self.room.nodes_m.tolist(), strict=True)
        text = self._scenario.site_toml(self._format, port=str(folder / "gateway"))
        nodes = [{"id": id_, "x": x_m, "y": y_m} for id_, (x_m, y_m) in spots]
        return Gateway(folder / "gateway"), edited(text, {"nodes": nodes})

    def _chunks(self, seconds: float, start_s: float) -> Iterator[Chunk]:
        return packets(self._scenario, self._format, seconds, start_s, ids=self._ids)


class CsiStage(Stage):
    """Wi-Fi cards in the same room, whose logs grow in `folder`."""

    room = replace(laboratory(), name="csi", nodes_m=perimeter(4, 2, np.arange(12) / 12) * (1.5, 2))
    kind = "Intel 5300 cards"

    def _equip(self, folder: Path) -> tuple[Player, str]:
        self._links = (
            (Mesh.of(self._home).links + 1).tolist() if self._home and self._home.source.links else []
        )
        cards = CsiScenario(self._scenario, self._links)
        return Loggers(cards.log_paths(folder)), cards.site_toml()

    def _chunks(self, seconds: float, start_s: float) -> Iterator[Chunk]:
        return CsiScenario(self._scenario, self._links).records(seconds, start_s)
