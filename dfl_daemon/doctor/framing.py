"""Whether a gateway's bytes fit the settings, and if not, which settings they do fit. Pure."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import mode
from typing import Self

import numpy as np

from dfl_daemon.commissioning.findings import Finding
from dfl_daemon.doctor.boards import maybe_format_findings
from dfl_daemon.site.config import MAX_NODES, Config
from dfl_drivers.packets import PacketDecoder, multispin
from dfl_drivers.packets.bare import BareDecoder
from dfl_drivers.packets.rss import RssEncoding
from dfl_drivers.packets.tinyos import TinyOsDecoder

SAMPLE_BYTES = 1 << 16  # enough for three passes of the largest ring
ENOUGH = 4  # packets; noise never gives so many
BAUDS = (57_600, 115_200, 38_400, 19_200, 230_400, 9_600)
UNREADABLE = ("baud", "layout")


@dataclass(frozen=True)
class Framing:
    format: str
    ids: tuple[int, ...]
    end_byte: int
    group: int | None = None
    type: int | None = None
    not_heard: int | None = None

    @classmethod
    def of(cls, config: Config) -> Self:
        source, ids = config.ring, tuple(node.id for node in config.nodes)
        return cls(source.format, ids, source.end_byte, source.group, source.type, source.not_heard)

    def decoder(self) -> PacketDecoder:
        if self.format == "tinyos":
            return TinyOsDecoder(self.ids, self.group, self.type, self.end_byte)
        if self.format == "bare":
            return BareDecoder(self.ids, RssEncoding(not_heard=self.not_heard), self.end_byte)
        return multispin.MultiSpinDecoder(self.ids)

    def packets_in(self, data: bytes) -> int:
        """Those of rival rings count too: their framing is right."""
        decoder = self.decoder()
        return len(decoder.feed(data)) + decoder.counts["two_rings"]


def is_framed(config: Config, data: bytes) -> bool:
    """Whether the bytes are packets of any kind that we know, which shows that the baud rate is right."""
    return all(finding.code not in UNREADABLE for finding in framing_findings(config, data))


def framing_findings(config: Config, data: bytes) -> list[Finding]:
    sample, given = data[:SAMPLE_BYTES], Framing.of(config)
    if (ours := maybe_format_findings(config, sample)) is not None:
        return ours
    frames = TinyOsDecoder(())  # no ring is its own, so it lists them all
    frames.feed(sample)
    fits = given.packets_in(sample)
    trials = {trial: trial.packets_in(sample) for trial in _trials(given, sample, frames)}
    if fits >= max(ENOUGH, max(trials.values(), default=0) / 10):
        # Other packets are then another ring's. Only ids that are off by one still let most of ours in.
        trials = {trial: n for trial, n in trials.items() if replace(trial, ids=given.ids) == given}
        trials = {
            trial: n for trial, n in trials.items() if len(trial.ids) == len(given.ids) and n > fits + 1
        }
        if not trials:
            return []
    if trials and max(trials.values()) >= ENOUGH:
        return list(_differences(given, max(trials, key=trials.__getitem__)))
    if frames.counts["tinyos1_frames"] >= ENOUGH:
        cause = "The gateway sends TinyOS 1.x (or XMesh) frames, which dfl does not read."
        return [Finding("tinyos1", cause, "Flash it with TinyOS 2's BaseStation, and the nodes to match.")]
    if (
        frames.other_networks.total() + frames.counts["other_frames"] + frames.counts["unknown_node"]
        >= ENOUGH
    ):
        cause = "The gateway sends valid TinyOS frames, but they hold no packets of this ring."
        fix = "Check the ids in [[nodes]], and that the nodes run the firmware of firmware_notes/ring.md."
        return [Finding("firmware", cause, fix)]
    if layout := _maybe_layout(sample, min(given.ids)):
        cause = f"The bytes are undamaged, but in a layout that dfl does not read: {layout}."
        fix = "Make the firmware send one of the packets in firmware_notes/packets.md."
        return [Finding("layout", cause, fix)]
    cause = f"{len(data):,} bytes came, with no packet of any known format: the baud rate is likely wrong."
    fix = (
        f"[source] baud is {config.ring.baud}. A MICAz or IRIS sends at 57600, and a TelosB at 115200. "
        "If it is right, this port is some other device."
    )
    return [Finding("baud", cause, fix)]


def _maybe_layout(sample: bytes, first_id: int) -> str | None:
    """Describes packets of one length round a fixed mark.

    A wrong baud rate can give a regular mark too, but neither a known one, nor an id that counts up.
    """
    common = [
        Counter(sample[at : at + size] for at in range(len(sample))).most_common(100) for size in (2, 1)
    ]
    for mark in (multispin.SUFFIX, *(mark for marks in common for mark, _ in marks)):
        pieces = sample.split(mark)
        size = mode(map(len, pieces))
        bodies = np.array([list(piece) for piece in pieces if len(piece) == size])
        if len(bodies) < 2 * ENOUGH or bodies.size < len(sample) / 2:
            continue
        counts_up = ((np.diff(bodies, axis=0) == 1).mean(axis=0) > 0.5) & (bodies.min(axis=0) <= first_id + 1)
        if mark == multispin.SUFFIX or counts_up.any():
            return f"packets of {size + len(mark)} bytes, each with {mark.hex(' ').upper()}"
    return None


def _trials(given: Framing, sample: bytes, frames: TinyOsDecoder) -> Iterator[Framing]:
    """Framings that the bytes hint at. Of two that fit as well, the first is nearer to the given one."""
    octets = np.frombuffer(sample, np.uint8)
    shapes = [("bare", period - 2, given.end_byte) for period in _periods(octets == given.end_byte)]
    for period in _periods(octets == multispin.SUFFIX[1]):
        shapes += [("multispin", nodes, given.end_byte) for nodes in multispin.node_counts(period)]
    period = len(given.ids) + 2
    for end_byte, _ in Counter(octets[period:][octets[period:] == octets[:-period]].tolist()).most_common(1):
        shapes.append(("bare", len(given.ids), end_byte))
    for format, nodes, end_byte in shapes:
        yield from _numberings(replace(given, format=format, end_byte=end_byte), nodes)
    last_bytes = Counter(frame[-3] for frame in sample.split(b"\x7e") if frame[3:])  # before the CRC
    for network, _ in frames.other_networks.most_common(3):
        group = None if given.group is None else network.group
        type_ = None if given.type is None else network.message_type
        for end_byte in dict.fromkeys([given.end_byte, last_bytes.most_common(1)[0][0]]):
            trial = replace(given, format="tinyos", end_byte=end_byte, group=group, type=type_)
            yield from _numberings(trial, network.payload_bytes - 2)


def _periods(marks: np.ndarray) -> list[int]:
    """The shortest distances at which a marker mostly repeats."""
    lags = range(4, 2 * MAX_NODES + 7)
    repeats = [np.count_nonzero(marks[lag:] & marks[:-lag]) for lag in lags]
    least = max(ENOUGH, 0.7 * max(repeats))
    return [lag for lag, count in zip(lags, repeats, strict=True) if count >= least][:3]


def _numberings(framing: Framing, nodes: int) -> Iterator[Framing]:
    if nodes == len(framing.ids):
        yield framing
    if 2 <= nodes <= MAX_NODES:
        yield from (replace(framing, ids=tuple(range(first, first + nodes))) for first in (1, 0))


def _differences(given: Framing, found: Framing) -> Iterator[Finding]:
    ids = f"ids {found.ids[0]} to {found.ids[-1]}"
    if found.format != given.format:
        cause = f"The gateway sends {found.format} packets, not {given.format}."
        yield Finding("framing", cause, f'Set [source] format = "{found.format}".')
    if len(found.ids) != len(given.ids):
        cause = f"The packets have slots for {len(found.ids)} nodes, and the site has {len(given.ids)}."
        fix = f"List all of {ids} in [[nodes]], dead ones too, or build the firmware for {len(given.ids)}."
        yield Finding("node_count", cause, fix)
    elif found.ids != given.ids:
        yield Finding(
            "node_ids", f"The nodes send {ids}, unlike [[nodes]].", f"Give [[nodes]] {ids}, in order."
        )
    for key in ("end_byte", "group", "type"):
        if (value := getattr(found, key)) != getattr(given, key):
            cause = f"The packets' {key} is {value:#04x}, not {getattr(given, key):#04x}."
            yield Finding("framing", cause, f"Set [source] {key} = {value:#04x}.")
