"""What is wrong with a live source: its settings and timed bytes in, findings out. Pure.

It goes from the wire upwards, and stops at a fault that would make the later findings wrong.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.commissioning.findings import Finding, named
from dfl_daemon.commissioning.review import DEFAULT_PAYLOAD_NODES, payload_fix
from dfl_daemon.doctor.boards import Boards
from dfl_daemon.doctor.framing import Framing, framing_findings
from dfl_daemon.doctor.levels import Levels, level_findings
from dfl_daemon.site.config import Config
from dfl_daemon.site.csi_settings import CsiSource
from dfl_daemon.site.firmware_settings import ESP32_RING
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.live import make_decoder, rss_encoding
from dfl_drivers.bursts import SILENT_AFTER_BURSTS
from dfl_drivers.files.recording import Input
from dfl_drivers.packets import Packet
from dfl_drivers.packets.rss import RssEncoding

BITS_A_BYTE = 10  # 8N1
FULL_LINE = 0.85
MOST_LOST = 0.1
MOST_FOREIGN = 0.02
MOST_LATE_S = 2.0
USUAL_DBM = -100, -20
TYPICAL_DBM = -60
MARKERS = b"\x00\x7f\x80"  # each means "not heard" in some firmware
FOREIGN = ("other_ring", "other_group", "other_type", "other_length", "unknown_node")


@dataclass(frozen=True)
class Diagnosis:
    summary: str
    findings: Sequence[Finding]


def diagnose(
    config: Config,
    events: Sequence[Input],
    data_port: str | None = None,
    baseline: Baseline | None = None,
    site_key: bytes | None = None,
) -> Diagnosis:
    """`data_port` is the second port of the same board, if the site's is the first of two."""
    data, source = b"".join(event.data for event in events), config.source
    decoder, levels = make_decoder(config), Levels(Mesh.of(config), baseline)
    for event in events:
        for round_ in event.give_to(decoder):
            levels.add(round_)
    counts = Counter(decoder.counters())
    seconds = events[-1].t_s - events[0].t_s if events else 0.0
    summary = (
        f"{len(data):,} bytes, {counts['packets']:,} packets and {levels.rounds} rounds in {seconds:.1f} s"
    )
    if config.source.format == ESP32_RING:
        boards = Boards(config, data, site_key)
        usual = [*_losses(config, boards.packets, counts, line_use=0), *level_findings(levels, source)]
        return Diagnosis(summary, boards.findings(usual))
    if not data:
        return Diagnosis(summary, [_silence(config, data_port)])
    if isinstance(source, CsiSource):
        if not counts["packets"]:
            return Diagnosis(
                summary, [Finding("no_records", "Bytes came, but no CSI of our senders.", source.LINK_FIX)]
            )
        late = list(_buffering(events, decoder.due_s()))
        found = level_findings(levels, source)
        return Diagnosis(summary, [each for each in found if not (late and each.code == "few_rounds")] + late)
    packets = Framing.of(config).decoder().feed(data)
    line_use = BITS_A_BYTE * len(data) / config.ring.baud / max(seconds, 1e-3)
    findings = (
        framing_findings(config, data)
        or list(_slot_order(config, packets))
        or list(_rival_ring(counts))
        or [*_encoding(config, packets), *_losses(config, packets, counts, line_use)]
        or level_findings(levels, source)
    )
    if levels.rounds and not {"node_ids", "second_ring"} & {finding.code for finding in findings}:
        findings += _neighbours(config, counts)
    return Diagnosis(summary, findings)


def _silence(config: Config, data_port: str | None) -> Finding:
    if data_port:
        cause = "No bytes came. This is the first of the board's two ports, which is for programming."
        return Finding("programming_port", cause, f'Set [source] port = "{data_port}".')
    if isinstance(config.source, CsiSource):
        return Finding("no_bytes", "No bytes came.", config.source.SILENCE_FIX)
    fix = (
        "Check that this is the data port (a MIB520's second), that the gateway's mote is seated and runs "
        "BaseStation, and that the nodes are on and share its radio channel."
    )
    if config.source.format != "multispin" and len(config.nodes) > DEFAULT_PAYLOAD_NODES:
        cause = f"No bytes came. A default gateway drops all packets of over {DEFAULT_PAYLOAD_NODES} nodes."
        return Finding("payload", cause, f"{payload_fix(len(config.nodes))} {fix}")
    return Finding("no_bytes", "No bytes came.", fix)


def _buffering(events: Sequence[Input], due_s: float) -> Iterator[Finding]:
    last_s = max(event.t_s for event in events if event.data)
    if (late_s := (due_s - last_s) / SILENT_AFTER_BURSTS) > MOST_LATE_S:
        cause = f"A logger's buffer takes about {late_s:.0f} s to fill, so people are seen up to that late."
        yield Finding("buffering", cause, "Send 20 packets a second or more.", fault=False)


def _rival_ring(counts: Counter[str]) -> Iterator[Finding]:
    if counts["two_rings"] > MOST_FOREIGN * counts["packets"]:
        cause = "Two rings with the same ids are on the air, and dfl cannot tell which is this site's."
        fix = "Give each ring its own radio channel. If their groups or types differ, set those in [source]."
        yield Finding("second_ring", cause, fix)


def _neighbours(config: Config, counts: Counter[str]) -> Iterator[Finding]:
    if (foreign := sum(counts[cause] for cause in FOREIGN)) > MOST_FOREIGN * counts["packets"]:
        cause = f"A second ring or network shares the channel: {foreign:,} of its packets were left out."
        fix = "Give it another radio channel, since the two take each other's air time."
        if config.ring.group is None:
            fix += " Until then, set [source] group and type, so that the right one is followed."
        yield Finding("second_ring", cause, fix, fault=False)


def _slot_order(config: Config, packets: Sequence[Packet]) -> Iterator[Finding]:
    blank = MARKERS + bytes([rss_encoding(config.ring).marker])
    sent = Counter(slot for slot, _, _ in packets)
    filled = Counter(slot for slot, readings, _ in packets if readings[slot] not in blank)
    if wrong := [config.nodes[slot].id for slot in sorted(filled) if filled[slot] > max(1, sent[slot] / 2)]:
        cause = f"The packets of {named('node', sorted(wrong))} have a reading in the sender's own slot."
        yield Finding(
            "slot_order", cause, "Put [[nodes]] in the order of the slots, usually that of the ids."
        )


def _encoding(config: Config, packets: Sequence[Packet]) -> Iterator[Finding]:
    given = rss_encoding(config.ring)
    readings = b"".join(packet[1] for packet in packets).translate(None, MARKERS + bytes([given.marker]))
    if not readings:
        return

    def usual_share(rss: RssEncoding) -> float:
        level_dbm = rss.decode(readings)
        return float(np.mean((level_dbm >= USUAL_DBM[0]) & (level_dbm <= USUAL_DBM[1])))

    def median_dbm(rss: RssEncoding) -> float:
        return float(np.nanmedian(rss.decode(readings)))

    if (share := usual_share(given)) >= 0.9:
        return
    encodings = [replace(given, name=name) for name in ("cc2420", "dbm", "readrssi", "magnitude")]
    cause = f'Read as "{given.name}", {1 - share:.0%} of the levels are implausible.'
    if fitting := [rss for rss in encodings if usual_share(rss) >= 0.95]:
        best = min(fitting, key=lambda rss: abs(median_dbm(rss) - TYPICAL_DBM))
        cause += f' Read as "{best.name}" they fit, with a median of {median_dbm(best):.0f} dBm.'
        yield Finding("rss_encoding", cause, f'Set [source] rss = "{best.name}".')
    else:
        fix = "See what the firmware stores, and set [source] rss and not_heard. Keep the nodes 0.5 m apart."
        yield Finding("rss_encoding", f"{cause} No other encoding fits either.", fix)


def _losses(
    config: Config, packets: Sequence[Packet], counts: Mapping[str, int], line_use: float
) -> Iterator[Finding]:
    """Frames carry no counter, so loss shows only as turns that the live nodes seem to skip."""
    turn = {slot: index for index, slot in enumerate(sorted({packet[0] for packet in packets}))}
    steps = [(turn[after[0]] - turn[before[0]]) % len(turn) for before, after in pairwise(packets)]
    lost = 1 - np.count_nonzero(steps) / sum(steps) if any(steps) else 0.0
    if lost <= MOST_LOST:
        return
    cause = f"{lost:.0%} of the packets are lost"
    if counts["bad_crc"] + counts["sync_lost"] > MOST_LOST / 2 * len(packets):
        fix = "Close any other program that reads the port, turn off flow control, and try another cable."
        yield Finding("damaged_bytes", f"{cause} to damage on the serial line.", fix)
    elif line_use > FULL_LINE and config.source.format != "multispin":  # whose USB has no baud rate
        turn_ms = 1.1e3 * BITS_A_BYTE * counts["bytes"] / len(packets) / config.ring.baud
        fix = f"Slow the ring to a turn of at least {turn_ms:.1f} ms: restore the back-off, or add a delay."
        yield Finding("overrun", f"{cause}, and the serial line is full: the ring overruns the gateway.", fix)
    else:
        fix = "Move the gateway nearer to the nodes, or the ring to a radio channel clear of Wi-Fi."
        yield Finding("packet_loss", f"{cause} on the way to the gateway.", fix)
