"""A scenario as the timed bytes that a ring's gateway would deliver."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from dfl_daemon.arrays import Floats
from dfl_daemon.simulation.scenario import SERIAL_BYTES_S, Scenario, ticks
from dfl_drivers.packets import bare, multispin, tinyos
from dfl_drivers.rounds import ring_links

WireFormat = Literal["tinyos", "bare", "multispin"]


class Chunk(NamedTuple):
    t_s: float
    data: bytes
    stream: int = 0


class NodeReport(NamedTuple):
    """What one packet says."""

    t_s: float
    slot: int
    heard_dbm: Floats  # [sender's slot]
    channel: int


def reports(
    scenario: Scenario, seconds: float = math.inf, start_s: float = 0.0, *, repeats: bool = False
) -> Iterator[NodeReport]:
    """The packets that reach the gateway. With `repeats`, motes send their last reading for a missed one.

    A round's last packet has the round's time, so the first ones come before `start_s`.
    """
    nodes = len(scenario.room.nodes_m)
    senders, receivers = ring_links(nodes).T
    slot_s = scenario.round_s / nodes / scenario.channels
    sent_later = ~np.tri(nodes, dtype=bool)
    stored_dbm, previous_dbm = np.full((2, nodes, nodes), np.nan)
    for round_, _ in scenario.rounds(seconds, start_s):
        for column, channel in enumerate(scenario.channel_numbers):
            heard_dbm = np.full((nodes, nodes), np.nan)
            heard_dbm[receivers, senders] = round_.level_db[:, column]
            if scenario.channels > 1:  # later slots were last heard on the channel before
                heard_dbm, previous_dbm = np.where(sent_later, previous_dbm, heard_dbm), heard_dbm
            stored_dbm = np.where(np.isnan(heard_dbm) & repeats, stored_dbm, heard_dbm)
            first_s = round_.t_s - scenario.round_s + (column * nodes + 1) * slot_s
            # A node that hears nobody is dead or jammed, and the gateway does not hear it either.
            for slot in np.flatnonzero(~np.isnan(heard_dbm).all(axis=1)).tolist():
                yield NodeReport(first_s + slot * slot_s, slot, stored_dbm[slot], channel)


def packets(
    scenario: Scenario,
    format: WireFormat = "tinyos",
    seconds: float = math.inf,
    start_s: float = 0.0,
    *,
    repeats: bool = False,
    ids: Sequence[int] = (),
) -> Iterator[Chunk]:
    """One chunk for each packet, in the format's default settings. The `ids` are by default from 1 on."""
    ids = ids or range(1, len(scenario.room.nodes_m) + 1)
    most = len(multispin.CHANNELS) if format == "multispin" else 1
    if scenario.channels > most:
        raise ValueError(f"the scenario has {scenario.channels} channels, and {format} carries {most}")

    def encode(counter: int, report: NodeReport) -> Chunk:
        t_s, slot, heard_dbm, channel = report
        if format == "multispin":
            return Chunk(t_s, multispin.encode(ids[slot], slot, heard_dbm, channel, counter))
        return Chunk(t_s, (tinyos if format == "tinyos" else bare).encode(ids[slot], slot, heard_dbm))

    return (encode(*numbered) for numbered in enumerate(reports(scenario, seconds, start_s, repeats=repeats)))


def noise(seconds: float = math.inf, seed: int = 0) -> Iterator[Chunk]:
    """A line full of random bytes, as at a wrong baud rate."""
    rng = np.random.default_rng(seed)
    return (Chunk(t_s, rng.bytes(SERIAL_BYTES_S // 100)) for t_s in ticks(0.01, seconds))
