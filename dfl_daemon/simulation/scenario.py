"""A scenario: a room, who is in it and what goes wrong, played out as rounds with their truth."""

import itertools
import json
import math
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from dfl_daemon.arrays import Floats, Ints
from dfl_daemon.simulation.faults import Condition, Drift, Fault, Wander, pair_of_link
from dfl_daemon.simulation.people import Chair, Person, chair_body
from dfl_daemon.simulation.propagation import Propagation
from dfl_daemon.simulation.rays import Band, Field, trace
from dfl_daemon.simulation.rooms import Point, Room
from dfl_daemon.site.config import Config
from dfl_daemon.site.floor import Floor
from dfl_drivers.rounds import Round, ring_links

Levels = NDArray[np.float32]  # [link, channel], in dBm
Truth = dict[int, Point]  # where each person inside the watched area is, by id

MAX_CHANNELS = 64
TINYOS_SLOT_S = 0.0088  # a MICAz ring with the default back-off
MULTISPIN_SLOT_S = 0.0029
SERIAL_BYTES_S = 5760

AT_ONE_METRE_DBM = -45.0
ANTENNA_DB = 2.0  # the spread of the nodes' gains, either way
RADIO_DB = 1.0  # and of their sending power, and their receivers' offsets
FLUTTER_S = 1.0  # how long a link's own changes last
NOISE_FLOOR_MW = 10 ** (-98 / 10)
NEEDED_SNR_DB = 4.0  # half the packets are lost at this ratio
STRONGEST_DBM = -11.0  # receivers saturate
DRIFT_STEP_S = 5.0


class Instant(NamedTuple):
    """What reaches the receivers in one round, before they measure it."""

    t_s: float
    field: Field  # [link, channel]
    gain_db: Floats  # [link, channel or 1], from field to dBm; NaN for a dead node's links
    condition: Condition
    truth: Truth


@dataclass(frozen=True, eq=False)
class Scenario:
    """Pure and repeatable. The room's seed fixes the empty levels and the drift; this one, the noise."""

    room: Room
    people: Sequence[Person] = ()
    channels: int = 1
    loss: float = 0.02  # the share of readings lost, beside those too weak to hear
    drift: Drift | None = None
    chairs: Sequence[Chair] = ()
    faults: Sequence[Fault] = ()
    seed: int = 0
    slot_s: float | None = None  # from one packet to the next; by default, that of real motes

    def __post_init__(self) -> None:
        if not 1 <= self.channels <= MAX_CHANNELS:
            raise ValueError(f"a ring has 1 to {MAX_CHANNELS} channels, not {self.channels}")

    @cached_property
    def round_s(self) -> float:
        nodes = len(self.room.nodes_m)
        one_channel_s = max(TINYOS_SLOT_S, 1.1 * (nodes + 15) / SERIAL_BYTES_S)
        slot_s = self.slot_s or (one_channel_s if self.channels == 1 else MULTISPIN_SLOT_S)
        return nodes * self.channels * slot_s

    @property
    def channel_numbers(self) -> list[int]:
        """IEEE 802.15.4's channels, spread over 11 to 26. More than 16 carry on upwards."""
        return sorted(round(n) for n in np.linspace(max(26, 10 + self.channels), 11, self.channels))

    def site_toml(self, format: str = "tinyos", **source: str | int) -> str:
        """The site's file, with `source` as further keys of its [source] table."""
        if format == "link-table":
            source["channels"] = self.channels
        lines = ["[site]", f'id = "simulated-{self.room.name}"', "simulated = true"]
        floor = self.room.floor or Floor()
        lines += [f"boundary = {json.dumps(floor.boundary)}"] if floor.boundary else []
        lines += ["", "[source]"]
        lines += [f"{key} = {json.dumps(value)}" for key, value in {"format": format, **source}.items()]
        for slot, (x_m, y_m) in enumerate(self.room.nodes_m):
            lines += ["", "[[nodes]]", f"id = {slot + 1}", f"x = {x_m:.3f}", f"y = {y_m:.3f}"]
        for wall in floor.walls:
            lines += ["", "[[walls]]", f"points = {json.dumps(wall.points)}"]
        for door in floor.doors:
            lines += ["", "[[doors]]", f"at = {json.dumps(door.at)}", f"width_m = {door.width_m}"]
        return "\n".join(lines) + "\n"

    def config(self) -> Config:
        return Config.model_validate(tomllib.loads(self.site_toml("link-table")))

    def truth(self, t_s: float) -> Truth:
        spots = {person.id: person.position(t_s) for person in self.people if person.exists(t_s)}
        return {id: spot for id, spot in spots.items() if shapely.intersects_xy(self.room.area, *spot)}

    def rounds(self, seconds: float = math.inf, start_s: float = 0.0) -> Iterator[tuple[Round, Truth]]:
        """The rounds that close from `start_s` on, for `seconds`, each with the truth as it closes."""
        keys = tuple(str(index) for index in range(self.channels))
        for instant, level_db in self.readings(seconds, start_s):
            yield Round(instant.t_s, keys, level_db), instant.truth

    def readings(self, seconds: float, start_s: float = 0.0) -> Iterator[tuple[Instant, Levels]]:
        """What the ring's motes measure, in whole dBm, with NaN for a lost packet."""
        nodes = len(self.room.nodes_m)
        links = ring_links(nodes)
        frequency_hz = 2405e6 + 5e6 * (np.array(self.channel_numbers) - 11)
        # A node reports what it heard since its last turn, so later senders' readings are a pass older.
        slots = nodes - 1 - np.arange(nodes)
        age_s = np.r_[slots, slots + nodes / self.channels] * self.round_s / nodes
        moment = links[:, 0] + nodes * (links[:, 0] > links[:, 1])
        band = Band(frequency_hz, np.zeros(self.channels))
        rng = np.random.default_rng([self.seed, self.room.seed, round(start_s / self.round_s)])
        for instant in self.instants(ticks(self.round_s, seconds, start_s), links, band, age_s, moment, rng):
            yield instant, self._measure(instant, rng)

    def instants(
        self,
        times_s: Iterator[float],
        links: Ints,
        band: Band,
        age_s: Floats,
        moment: Ints,
        noise: np.random.Generator,
    ) -> Iterator[Instant]:
        """The fields of any links and band. A link is measured `age_s[moment[link]]` before each time."""
        rng = np.random.default_rng([self.room.seed, 2])
        antenna_db, *radio_db = rng.standard_normal((3, len(self.room.nodes_m)))
        sends_db, hears_db = ANTENNA_DB * antenna_db + RADIO_DB * np.array(radio_db)
        node_gain_db = AT_ONE_METRE_DBM + sends_db[links[:, 0]] + hears_db[links[:, 1]]
        pair = pair_of_link(links)
        restless = self.room.surroundings.flutter * rng.gamma(3, 0.38, pair.max() + 1)[pair, None]
        stir = np.zeros(pair.max() + 1, np.complex64)
        wander = self.drift and Wander(self.drift, links, len(band.frequency_hz), rng)
        faults, chairs, drifted_s, last_s = None, None, -math.inf, -math.inf

        for t_s in times_s:
            if faults != (faults := [fault for fault in self.faults if fault.start_s <= t_s < fault.end_s]):
                condition = Condition.of(self.room, faults)
                rays = trace(self.room, condition.nodes_m, condition.facing_rad, links, band)
                propagation, chairs, drifted_s = Propagation(rays, moment), None, -math.inf
                size = restless * np.linalg.norm(rays.field, axis=1)
                flutter = (size * np.sign(rays.field[:, -1])).astype(np.complex64)
                loss_db = np.where(condition.dead, np.nan, condition.loss_db)[links].sum(axis=1)
                gain_db = steady_db = (node_gain_db - loss_db)[:, None].astype(np.float32)
            if chairs != (chairs := [chair.position(t_s) for chair in self.chairs]):
                propagation.furnish(chair_body(spot, len(age_s)) for spot in chairs)
            if wander and t_s >= drifted_s + DRIFT_STEP_S:
                gain_db, drifted_s = steady_db + wander.offset_db(t_s), t_s

            kept, last_s = math.exp((last_s - t_s) / FLUTTER_S), t_s
            fresh = noise.standard_normal(2 * len(stir), np.float32).view(np.complex64)
            stir = kept * stir + math.sqrt(1 - kept**2) * fresh

            people = [person for person in self.people if person.exists(t_s)]
            field = (
                propagation.field([person.body(t_s - age_s) for person in people])
                + flutter * stir[pair, None]
            )
            yield Instant(t_s, field, gain_db, condition, self.truth(t_s))

    def _measure(self, instant: Instant, rng: np.random.Generator) -> Levels:
        noise = rng.standard_normal(instant.field.shape, np.float32)
        signal_mw = np.abs(instant.field) ** 2 * np.exp(instant.gain_db * (math.log(10) / 10))
        floor_mw = NOISE_FLOOR_MW + instant.condition.jamming_mw
        level_db = np.rint(10 * np.log10(signal_mw + floor_mw) + self.room.surroundings.noise_db * noise)
        # The chance of a good packet climbs from 10% to 90% over about 5 dB.
        outage = np.minimum(floor_mw * 10 ** (NEEDED_SNR_DB / 10) / (signal_mw + 1e-20), 1e3) ** 4
        heard = rng.random(outage.shape, np.float32) * (1 + outage) < 1 - self.loss
        return np.where(heard, np.minimum(level_db, STRONGEST_DBM), np.float32(np.nan))


def esp32_ring(room: Room, seed: int = 0) -> Scenario:
    """The empty room at the pace of dfl's own firmware: three channels, and a pause of two turns on each."""
    nodes = len(room.nodes_m)
    return Scenario(room, channels=3, seed=seed, slot_s=(0.005 if nodes <= 16 else 0.006) * (1 + 2 / nodes))


def ticks(step_s: float, seconds: float, start_s: float = 0.0) -> Iterator[float]:
    """The multiples of `step_s` from `start_s` on, for `seconds`."""
    end = (start_s + seconds) / step_s
    indices = itertools.takewhile(lambda index: index < end, itertools.count(math.ceil(start_s / step_s)))
    return (index * step_s for index in indices)
