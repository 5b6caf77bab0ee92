"""A scenario as Intel 5300 cards would log it: real CSI Tool records, one log for each receiver."""

import math
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from dfl_daemon.arrays import Floats, Ints
from dfl_daemon.simulation.rays import LIGHT_M_S, Band, Field, phasor
from dfl_daemon.simulation.scenario import Instant, Scenario, Truth, ticks
from dfl_daemon.simulation.wire import Chunk
from dfl_daemon.site.config import Config
from dfl_daemon.site.csi_settings import Intel5300Source
from dfl_drivers.csi.live import CsiDecoder
from dfl_drivers.intel5300 import encode, encode_frame
from dfl_drivers.intel5300.encoding import INJECTION_ADDRESS
from dfl_drivers.rounds import Round

CARRIER_HZ = 2.437e9  # Wi-Fi channel 6
SUBCARRIERS = np.r_[-28:-1:2, -1:28:2, 28]  # those that the card reports at 20 MHz
SPACING_HZ = 312_500
ANTENNAS = 3  # half a wavelength apart

LOUDER_DB = 10.0  # than a mote
NOISE_FLOOR_MW = 10 ** (-92 / 10)
NEEDED_SNR_DB = 8.0
CARD_NOISE = 0.03  # the card's own error, as a share of the signal
EDGE_LOSS_DB = 4.0  # of the receiver's filter, on the outermost subcarriers
AMPLITUDE = 25.0  # at which the gain control aims the 8-bit values
GAIN_STEP_DB = 3.0
CLOCK_ERROR = 20e-6
RSSI_TO_DBM = -44
USUAL_RSSI_DB = 40

BAND = Band(
    np.tile(CARRIER_HZ + SPACING_HZ * SUBCARRIERS, ANTENNAS),
    np.repeat((np.arange(ANTENNAS) - 1) * LIGHT_M_S / CARRIER_HZ / 2, len(SUBCARRIERS)),
)
_FILTER = 10 ** (-EDGE_LOSS_DB / 20 * (SUBCARRIERS / 28) ** 4)


def payload_bytes(node: int) -> int:
    """Cards in monitor mode must all use one address, so each injects packets of a length of its own."""
    return 100 + node


@dataclass(frozen=True, eq=False)
class CsiScenario:
    """Each sender broadcasts in turn. The scenario's own `channels` and `slot_s` play no part."""

    scenario: Scenario
    links: Sequence[tuple[int, int]] = ()  # (sender, receiver) ids; by default, each pair one way
    packet_hz: float = 20.0  # from each sender

    @cached_property
    def slots(self) -> Ints:
        """[link, (sender slot, receiver slot)], in the order of the site's links."""
        ids = range(1, len(self.scenario.room.nodes_m) + 1)
        return np.asarray(np.subtract(self.links or [(tx, rx) for rx in ids for tx in range(1, rx)], 1))

    @cached_property
    def receivers(self) -> list[int]:
        """Their ids, in the order of the streams."""
        return list(dict.fromkeys((self.slots[:, 1] + 1).tolist()))

    def log_paths(self, folder: Path) -> list[Path]:
        return [folder / f"receiver-{node}.dat" for node in self.receivers]

    def site_toml(self) -> str:
        """The site's file. Its daemon follows the `log_paths` of the file's own folder."""
        logs = dict(zip(self.receivers, self.log_paths(Path()), strict=True))
        links = (
            f"\n[[source.links]]\ntx = {tx}\nrx = {rx}\npayload_bytes = {payload_bytes(tx)}\n"
            f'file = "{logs[rx]}"\n'
            for tx, rx in (self.slots + 1).tolist()
        )
        return self.scenario.site_toml("intel5300") + "".join(links)

    def config(self) -> Config:
        return Config.model_validate(tomllib.loads(self.site_toml()))

    def records(self, seconds: float = math.inf, start_s: float = 0.0) -> Iterator[Chunk]:
        """For each turn of the senders, one chunk for each receiver."""
        scenario, nodes = self.scenario, len(self.scenario.room.nodes_m)
        cards = np.random.default_rng([scenario.room.seed, 3])
        clock_us, rate = cards.integers(2**32, size=nodes), 1 + cards.normal(0, CLOCK_ERROR, nodes)
        age_s = np.arange(nodes)[::-1] / nodes / self.packet_hz
        senders, receivers = self.slots.T
        rng = np.random.default_rng([scenario.seed, scenario.room.seed, round(start_s * self.packet_hz)])
        counts = [0] * nodes

        times_s = ticks(1 / self.packet_hz, seconds, start_s)
        for instant in scenario.instants(times_s, self.slots, BAND, age_s, senders, rng):
            turn = round(instant.t_s * self.packet_hz)
            payloads = (turn.to_bytes(payload_bytes(slot + 1)) for slot in range(nodes))
            frames = [encode_frame(INJECTION_ADDRESS, payload=payload) for payload in payloads]
            stamp_us = clock_us[receivers] + 1e6 * rate[receivers] * (instant.t_s - age_s[senders])
            heard, csi, rssi_db, agc_db = _receive(instant, scenario.loss, rng)
            logs: defaultdict[int, bytes] = defaultdict(bytes)
            for link in sorted(heard, key=senders.__getitem__):
                sender, receiver = self.slots[link].tolist()
                antennas = np.argsort(-rssi_db[link]).tolist()  # the card puts the strongest first
                counts[receiver] += 1
                logs[receiver + 1] += frames[sender] + encode(
                    csi[link, antennas, None],
                    int(stamp_us[link]),
                    count=counts[receiver],
                    rssi_db=rssi_db[link].tolist(),
                    agc_db=int(agc_db[link]),
                    antennas=antennas,
                )
            for stream, node in enumerate(self.receivers):
                if node in logs:
                    yield Chunk(instant.t_s, logs[node], stream)

    def rounds(self, seconds: float = math.inf, start_s: float = 0.0) -> Iterator[tuple[Round, Truth]]:
        """The records through the daemon's own decoder, each round with the truth as it closes."""
        source = self.config().source
        assert isinstance(source, Intel5300Source)
        decoder = CsiDecoder(source.RADIO, source.all_senders, self.slots.tolist(), source.rate_hz)
        for chunk in self.records(seconds, start_s):
            for round_ in decoder.feed(*chunk):
                yield round_, self.scenario.truth(round_.t_s)

    def write_logs(self, folder: Path, seconds: float, start_s: float = 0.0) -> list[Path]:
        """The files, in the order that `dfl replay` takes them."""
        with ExitStack() as stack:
            files = [stack.enter_context(path.open("wb")) for path in self.log_paths(folder)]
            for chunk in self.records(seconds, start_s):
                files[chunk.stream].write(chunk.data)
        return self.log_paths(folder)


def _receive(instant: Instant, loss: float, rng: np.random.Generator) -> tuple[Ints, Field, Ints, Ints]:
    """The links that are heard; then, by link, the card's [antenna, subcarrier] values, RSSIs and gain."""
    gain = 10 ** ((instant.gain_db + LOUDER_DB) / 20)
    signal = np.nan_to_num(instant.field * gain).reshape(len(gain), ANTENNAS, -1) * _FILTER
    signal_mw: Floats = np.mean(np.abs(signal) ** 2, axis=(1, 2), keepdims=True)
    floor_mw = NOISE_FLOOR_MW + instant.condition.jamming_mw
    heard = (signal_mw.ravel() > floor_mw * 10 ** (NEEDED_SNR_DB / 10)) & (rng.random(len(gain)) >= loss)

    noise = rng.standard_normal((*signal.shape, 2)) @ [1, 1j]
    signal = signal + noise * np.sqrt((floor_mw + CARD_NOISE**2 * signal_mw) / 2)
    power_dbm = 10 * np.log10(np.mean(np.abs(signal) ** 2, axis=2))
    # The gain control moves in coarse steps, and dithers between them from packet to packet.
    strongest_dbm = power_dbm.max(axis=1) + rng.normal(0, 0.5, len(gain))
    stepped_dbm = GAIN_STEP_DB * np.rint(strongest_dbm / GAIN_STEP_DB)
    agc_db = np.clip(USUAL_RSSI_DB + RSSI_TO_DBM - stepped_dbm, 0, 63)
    rssi_db = np.maximum(np.rint(power_dbm - RSSI_TO_DBM + agc_db[:, None]), 1)
    # Sender and receiver share no oscillator, so each packet has a phase and a delay of its own.
    phase_rad, slope_rad = rng.uniform(-1, 1, (2, len(gain), 1, 1))
    scale = AMPLITUDE * 10 ** (-stepped_dbm[:, None, None] / 20)
    csi = signal * scale * phasor(np.pi * phase_rad + 0.1 * slope_rad * SUBCARRIERS)
    return np.flatnonzero(heard), csi, rssi_db.astype(int), agc_db.astype(int)
