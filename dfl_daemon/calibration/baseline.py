"""The empty room: a robust level and noise for each link and channel."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dfl_daemon.arrays import Bools, Floats, Ints
from dfl_daemon.site.mesh import Mesh
from dfl_drivers.channels import Power, Subcarrier, channel_of

NEPER_DB = 20 / math.log(10)
OWN_LEVEL_SHARE = 0.15  # of the reference power, so that a strong link's weight is bounded
BANDS = 3
POWER_STEP_DB, SUBCARRIER_STEP_DB = 1.0, 0.2


def resolution_db(channels: Iterable[str]) -> Floats:
    """The step to which a radio rounds each."""
    steps_db = [
        POWER_STEP_DB if isinstance(channel_of(key), Power) else SUBCARRIER_STEP_DB for key in channels
    ]
    return np.array(steps_db, np.float32)


@dataclass(frozen=True, eq=False)
class Baseline:
    """Arrays are [link, channel], with NaN where too little was heard."""

    mesh: Mesh
    channels: tuple[str, ...]
    level_db: Floats
    noise_db: Floats  # RMS about the level
    step_db: Floats  # RMS of the change from one round to the next
    heard: Floats  # share of the rounds
    rounds: int
    round_s: float
    taken_unix_s: float

    @cached_property
    def subcarriers(self) -> dict[int, Subcarrier]:
        """By column. They hold only a shape about 0 dB, and the other channels a received power."""
        channels = enumerate(map(channel_of, self.channels))
        return {column: each for column, each in channels if not isinstance(each, Power)}

    @cached_property
    def power_channels(self) -> Bools:
        return np.array([column not in self.subcarriers for column in range(len(self.channels))])

    @cached_property
    def spectra(self) -> list[Ints]:
        """The columns of each run of subcarriers, in their order, without those that no link has."""
        heard = np.isfinite(self.level_db).sum(axis=0)
        spectra: dict[str, list[int]] = {}
        for column, each in self.subcarriers.items():
            if heard[column]:
                spectra.setdefault(each.spectrum, []).append(column)
        return [np.array(columns) for columns in spectra.values()]

    @cached_property
    def heard_pairs(self) -> Bools:
        return np.isfinite(self.mesh.fold(self.level_db))

    @cached_property
    def lacking_nodes(self) -> Bools:
        """[slot]: those that have links, of which none was heard."""
        incidence = self.mesh.incidence
        return np.asarray(incidence.any(axis=0) & ~incidence[self.heard_pairs].any(axis=0))

    @cached_property
    def bands(self) -> list[Ints]:
        """The channels of each task. Neighbouring subcarriers fade together, so they go in bands."""
        if not self.subcarriers:
            return [np.arange(len(self.channels))]
        shapes = np.array(list(self.subcarriers))
        band = np.array([each.index * BANDS // each.count for each in self.subcarriers.values()])
        return [shapes[band == index] for index in range(BANDS)]

    @cached_property
    def fade(self) -> Floats:
        """The amplitude of each link and channel, over the one that path loss predicts for it."""
        mesh, power = self.mesh, 10 ** (self.level_db / 10)
        channels = np.isfinite(power[:, self.power_channels]).sum(axis=1)
        heard = channels > 0
        link_db = 10 * np.log10(np.nansum(power[:, self.power_channels], axis=1)[heard] / channels[heard])
        # Log distance, and a gain for each sender and each receiver.
        ends = np.eye(len(mesh.node_ids))[mesh.links].reshape(len(mesh.links), -1)
        terms = np.column_stack([np.log10(np.maximum(mesh.pair_length_m, 0.1))[mesh.pair_of_link], ends])
        fit = np.linalg.lstsq(terms[heard].T @ terms[heard], link_db @ terms[heard], rcond=1e-9)[0]
        usual = np.where(self.power_channels, 10 ** (terms @ fit / 10)[:, None], 1)
        fade: Floats = np.sqrt(power / (OWN_LEVEL_SHARE * power + (1 - OWN_LEVEL_SHARE) * usual))
        return fade.astype(np.float32)
