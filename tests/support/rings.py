"""Small rings for the tests of drivers and sources."""

import numpy as np

from dfl_daemon.site.config import Config
from dfl_drivers.packets import bare, multispin, tinyos

SLOT_S = 0.009
ENCODERS = {
    "tinyos": tinyos.encode,
    "bare": bare.encode,
    "multispin": lambda node_id, slot, heard_dbm: multispin.encode(node_id, slot, heard_dbm, 26),
}


def shortened(packet):
    """A multi-Spin packet without its correlations, and with a spare byte after the channel."""
    return packet[: len(packet) // 2] + packet[-3:-2] + b"\0" + packet[-2:]


def ring_site(nodes=4, first_id=1, **source):
    return Config.model_validate(
        {
            "site": {"id": "test"},
            "source": {"format": "tinyos", **source},
            "nodes": [{"id": first_id + slot, "x": slot, "y": slot % 2} for slot in range(nodes)],
        }
    )


def heard_dbm(nodes, seed=0):
    """[receiver, sender]"""
    return np.random.default_rng(seed).integers(-90, -30, (nodes, nodes)).astype(float)


def as_links(heard):
    """[link, 1], by sender and then by receiver."""
    slots = range(len(heard))
    return np.array([[heard[rx, tx]] for tx in slots for rx in slots if tx != rx])


def packets_of(format, heard, slots=None, **options):
    slots = range(len(heard)) if slots is None else slots
    return [ENCODERS[format](slot + 1, slot, heard[slot], **options) for slot in slots]


def play(decoder, packets, start_s=0.0):
    return [
        round_ for n, packet in enumerate(packets) for round_ in decoder.feed(start_s + n * SLOT_S, packet)
    ]


def pieces(data, seed, longest=50):
    rng, at = np.random.default_rng(seed), 0
    while at < len(data):
        size = int(rng.integers(1, longest + 1))
        yield data[at : at + size]
        at += size


def assert_same_rounds(rounds, expected, shift_s=0.0):
    assert [(r.t_s, r.channels) for r in rounds] == [(r.t_s - shift_s, r.channels) for r in expected]
    for round_, other in zip(rounds, expected, strict=True):
        np.testing.assert_allclose(round_.level_db, other.level_db, atol=1e-5)
