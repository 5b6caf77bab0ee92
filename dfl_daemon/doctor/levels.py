"""What the links' mean levels say of the nodes: silent, weak, or not where the site has them. Pure."""

import math
from collections.abc import Iterator

import numpy as np

from dfl_daemon.arrays import Bools, Floats
from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.comparison import BaselineCheck
from dfl_daemon.commissioning.findings import Finding, from_message, named
from dfl_daemon.site.csi_settings import CsiSource
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site.source_settings import SourceSettings
from dfl_drivers.rounds import Round

LEAST_ROUNDS = 3
FLOOR_DBM = -95.0  # stands for a link that is never heard
WEAK_DBM = -85.0  # a node whose best link is below this is about to drop out
WEAK_BY_DB = 8.0  # below the other nodes
FADING_DB = 6.0  # the spread of real links about the distance law
LEAST_NODES = 8  # with fewer, a node's gain cannot be told from its links' fading
SWAP_ODDS = 2000  # against a false report in the whole mesh, if fading is Gaussian in dB
MOST_SWAPS = 4
NEAREST_M = 0.2


class Levels:
    """Running sums over any number of rounds, and how the rounds have differed from the baseline."""

    def __init__(self, mesh: Mesh, baseline: Baseline | None = None) -> None:
        self.mesh, self.rounds = mesh, 0
        self._comparison = BaselineCheck(baseline) if baseline else None
        self.differences: dict[str, str] = {}
        self.heard, self._total_db = np.zeros((2, len(mesh.links)))

    def add(self, round_: Round) -> None:
        self.rounds += 1
        self.heard += np.isfinite(round_.level_db).sum(axis=1)
        self._total_db += np.nansum(round_.level_db, axis=1)
        if comparison := self._comparison:
            comparison.take(round_)
            found = {"baseline_mismatch": comparison.mismatch, "baseline_incomplete": comparison.incomplete}
            self.differences |= {code: text for code, text in found.items() if text}

    def matrix_dbm(self) -> Floats:
        """[slot, slot], the mean of both ways; NaN if never heard."""
        pair_dbm = self.mesh.fold((self._total_db / np.where(self.heard, self.heard, np.nan))[:, None])
        matrix_dbm = np.full((len(self.mesh.node_ids),) * 2, np.nan)
        first, second = self.mesh.pairs.T
        matrix_dbm[first, second] = matrix_dbm[second, first] = pair_dbm
        return matrix_dbm


def level_findings(levels: Levels, source: SourceSettings) -> list[Finding]:
    if levels.rounds < LEAST_ROUNDS:
        cause = f"Too few rounds came to judge the nodes: {levels.rounds}."
        return [
            Finding("few_rounds", cause, "Listen for longer, with --seconds. Check that the nodes are on.")
        ]
    differences = (from_message(code, text, "") for code, text in levels.differences.items())
    if isinstance(source, CsiSource):
        return [*_csi_findings(levels, source.LINK_FIX), *differences]
    return [*_ring_findings(levels), *differences]


def _csi_findings(levels: Levels, fix: str) -> Iterator[Finding]:
    ends = np.array(levels.mesh.node_ids)[levels.mesh.links[levels.heard == 0]]
    if len(ends):
        cause = f"Nothing came on {named('link', (f'{tx}>{rx}' for tx, rx in ends))}."
        yield Finding("silent_links", cause, fix)


def _ring_findings(levels: Levels) -> Iterator[Finding]:
    ids, level_dbm = np.array(levels.mesh.node_ids), levels.matrix_dbm()
    live = np.isfinite(level_dbm).any(axis=1)
    if not live.all():
        fix = "Check the batteries and the switch, then the id, group and radio channel in the firmware."
        yield Finding("silent_nodes", f"Nothing came from {named('node', ids[~live])}.", fix)
    ids, nodes_m = ids[live], levels.mesh.nodes_m[live]
    level_dbm = np.nan_to_num(level_dbm[np.ix_(live, live)], nan=FLOOR_DBM)
    weak: Bools = level_dbm.max(axis=1, initial=FLOOR_DBM) < WEAK_DBM
    if len(ids) >= LEAST_NODES:
        closeness_db = -10 * np.log10(
            np.maximum(np.linalg.norm(nodes_m[:, None] - nodes_m, axis=2), NEAREST_M)
        )
        for first, second in _undo_swaps(level_dbm, closeness_db):
            cause = f"{named('Node', ids[[first, second]])} seem swapped: each fits the other's place."
            yield Finding(
                "swapped_nodes", cause, "Read their labels, and exchange their x and y in [[nodes]]."
            )
        doubt_db = 3 * FADING_DB / math.sqrt(len(ids) - 2)
        weak |= _gains_db(level_dbm, closeness_db) < -WEAK_BY_DB - doubt_db
    if weak.any():
        cause = f"The links of {named('node', ids[weak])} are much too weak."
        fix = "Check the antenna and the batteries, and move the node clear of metal or nearer to the rest."
        yield Finding("weak_nodes", cause, fix)


def _node_parts(values: Floats) -> tuple[Floats, Floats]:
    """Fits values[i, j] = part[i] + part[j] off the diagonal. Gives the parts, and what they leave."""
    count = len(values)
    off_diagonal = ~np.eye(count, dtype=bool)
    sums = (values * off_diagonal).sum(axis=1)
    parts = (sums - sums.sum() / (2 * count - 2)) / (count - 2)
    return parts, (values - parts[:, None] - parts) * off_diagonal


def _gains_db(level_dbm: Floats, closeness_db: Floats) -> Floats:
    """Each node's gain over the median node's, once distance is allowed for."""
    level, closeness = _node_parts(level_dbm)[1], _node_parts(closeness_db)[1]
    exponent = max(0.0, float((level * closeness).sum() / ((closeness**2).sum() + 1e-9)))
    gains_db = _node_parts(level_dbm - exponent * closeness_db)[0]
    return np.asarray(gains_db - np.median(gains_db))


def _undo_swaps(level_dbm: Floats, closeness_db: Floats) -> Iterator[tuple[int, int]]:
    """The exchanges that fit level to distance far better than chance. Makes them in `closeness_db`.

    The model is a path-loss exponent and a gain for each node. An exchange changes only the product of
    levels and closeness, so one matrix product gives the likelihood ratio of them all.
    """
    count, level = len(level_dbm), _node_parts(level_dbm)[1]
    for _ in range(MOST_SWAPS):
        closeness = _node_parts(closeness_db)[1]
        products = level @ closeness
        own = np.diag(products)
        fit = own.sum() / 2 + products + products.T - own[:, None] - own + 2 * level * closeness
        explained = np.maximum(fit, 0) ** 2 / ((closeness**2).sum() / 2 + 1e-9)
        residual = (level**2).sum() / 2 - explained + 1e-6  # its diagonal is that of no exchange
        evidence = count * (count - 3) / 4 * np.log(residual[0, 0] / residual)
        if evidence.max() < math.log(SWAP_ODDS * count * (count - 1) / 2):
            return
        first, second = sorted(divmod(int(evidence.argmax()), count))
        yield first, second
        closeness_db[[first, second]] = closeness_db[[second, first]]
        closeness_db[:, [first, second]] = closeness_db[:, [second, first]]
