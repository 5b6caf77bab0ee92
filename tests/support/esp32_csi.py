"""The lines that ESP32 boards print, for given spectra and for a simulated room."""

from base64 import b64encode
from collections import Counter

import numpy as np

from dfl_daemon.simulation.csi import CARRIER_HZ, LOUDER_DB, SPACING_HZ
from dfl_daemon.simulation.rays import Band
from dfl_daemon.simulation.scenario import ticks
from dfl_daemon.site.config import Config
from dfl_drivers.esp32_csi import LineDecoder

FORMATS = ("esp-csi", "c6", "tool", "console", "base64")
SENDER = "1a:00:00:00:00:00"
OFFSETS = np.arange(-32, 32)
LIVE = (OFFSETS != 0) & (np.abs(OFFSETS) <= 26)


def line(format, csi, stamp_us, sent=0, rssi=-50, mac=SENDER, sig_mode=1, mcs=0):
    values = np.rint(np.column_stack([csi.imag, csi.real])).astype(int).ravel().tolist()
    stamp_us = (int(stamp_us) + 2**31) % 2**32 - 2**31
    listed = f'{len(values)},0,"[{",".join(map(str, values))}]"'
    radio = f"{mac},{rssi},11,{sig_mode},{mcs},0,1,1,0,0,0,0,-96,0,6,0,{{}},0,47,0".format
    if format == "base64":
        listed = f"{len(values)},0,{b64encode(np.int8(values).tobytes()).decode()}"
    if format == "tool":
        text = f"AP,{radio(stamp_us % 2**32).upper()},0,12.5,{len(values)},[{' '.join(map(str, values))} ]"
    elif format == "c6":
        text = f"{sent},{mac},{rssi},11,159,14,29,6,{stamp_us},47,0,{listed}"
    elif format == "esp-csi":
        text = f"{sent},{radio(stamp_us)},{listed}"
    else:
        text = f"{sent},1234,0,unknown,{radio(stamp_us % 2**32)},29,14,{listed}"
    return f"CSI_DATA,{text}\r\n".encode()


def spectrum(count=64, seed=0):
    """Smooth, as a room's is."""
    rng = np.random.default_rng(seed)
    echoes = np.exp(2j * np.pi * (rng.random(3) + np.arange(count)[:, None] / count * rng.random(3)))
    return (60 + 12 * echoes.sum(axis=1)).round()


def decoded(chunks):
    """Each record's address, time, RSSI and CSI; and the counts."""
    decoder, found = LineDecoder(counts := Counter()), []
    for records in [*map(decoder.feed, chunks), decoder.feed(b"", final=True)]:
        for index, head in enumerate(records.frames[["address", "stamp_us", "rssi"]].tolist()):
            found.append((*head, records[np.arange(len(records)) == index].csi()[0].tolist()))
    return found, counts


def board_site(*links, nodes_m=((0, 0), (3, 0), (0, 3))):
    return Config.model_validate(
        {
            "site": {"id": "test"},
            "source": {"format": "esp32-csi", "links": links or [{"tx": 1, "rx": 2}]},
            "nodes": [{"id": slot + 1, "x": x, "y": y} for slot, (x, y) in enumerate(nodes_m)],
        }
    )


def address(node):
    return f"1a:00:00:00:00:{node:02x}"


def room_lines(scenario, receivers, seconds, packet_hz=20, senders=(1,)):
    """For each turn of the senders, its time and the text of each receiver. Each has its own clock."""
    links = np.array([(tx - 1, rx - 1) for rx in receivers for tx in senders])
    band, rng = Band(CARRIER_HZ + SPACING_HZ * OFFSETS, np.zeros(64)), np.random.default_rng(scenario.seed)
    clocks_us, times_s = rng.integers(2**32, size=256)[links[:, 1]], ticks(1 / packet_hz, seconds)
    for instant in scenario.instants(times_s, links, band, np.zeros(1), np.zeros(len(links), int), rng):
        signal = instant.field * 10 ** ((instant.gain_db + LOUDER_DB) / 20)
        rms = np.sqrt(np.mean(np.abs(signal) ** 2, axis=1, keepdims=True))
        gain = 25 / rms * rng.uniform(0.8, 1.2, rms.shape) * np.exp(2j * np.pi * rng.random(rms.shape))
        csi = (signal * gain + rng.normal(0, 0.6, (*signal.shape, 2)) @ [1, 1j]) * LIVE
        rssi = np.rint(20 * np.log10(rms[:, 0]) + rng.normal(0, 0.4, len(links))).astype(int)
        sent, stamps_us = round(instant.t_s * packet_hz), clocks_us + 1e6 * instant.t_s + links[:, 0]
        rows = zip(csi, stamps_us, rssi, links[:, 0] + 1, strict=True)
        lines = [line("esp-csi", row, stamp_us, sent, dbm, address(tx)) for row, stamp_us, dbm, tx in rows]
        yield (
            instant.t_s,
            [b"".join(lines[at : at + len(senders)]) for at in range(0, len(lines), len(senders))],
        )
