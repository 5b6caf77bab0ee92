"""The nodes of a site and the links between them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dfl_daemon.arrays import Bools, Floats, Ints
from dfl_daemon.site.config import Config
from dfl_drivers.rounds import ring_links


@dataclass(frozen=True, eq=False)
class Mesh:
    """A node's slot is its index in `node_ids`. Links are directed; a pair is a link either way."""

    node_ids: tuple[int, ...]
    nodes_m: Floats  # [slot, (x, y)]
    links: Ints  # [link, (sender slot, receiver slot)], in the order of a round's rows

    @classmethod
    def of(cls, config: Config) -> Self:
        node_ids = tuple(node.id for node in config.nodes)
        nodes_m = np.array([(node.x, node.y) for node in config.nodes])
        given = [(node_ids.index(link.tx), node_ids.index(link.rx)) for link in config.source.links]
        return cls(node_ids, nodes_m, np.array(given) if given else ring_links(len(node_ids)))

    @cached_property
    def pairs(self) -> Ints:
        """[pair, (lower slot, higher slot)]"""
        return np.unique(np.sort(self.links, axis=1), axis=0)

    @cached_property
    def pair_of_link(self) -> Ints:
        return np.unique(np.sort(self.links, axis=1), axis=0, return_inverse=True)[1].ravel()

    @cached_property
    def pair_length_m(self) -> Floats:
        first_m, second_m = self.nodes_m[self.pairs.T]
        length_m: Floats = np.hypot(*(first_m - second_m).T)
        return length_m

    @cached_property
    def incidence(self) -> Floats:
        """[pair, slot]: 1 where the node is an end of the pair."""
        ends: Floats = np.eye(len(self.node_ids), dtype=np.float32)[self.pairs].sum(axis=1)
        return ends

    def ids_of(self, slots: Bools) -> list[int]:
        return [self.node_ids[slot] for slot in np.flatnonzero(slots)]

    def fold(self, values: Floats) -> Floats:
        """The mean of [link, channel] values for each pair, or NaN if it has none."""
        if values.shape[1] == 1:
            return self.fold_channels(values[:, 0].astype(float))
        heard, ones = np.isfinite(values), np.ones(values.shape[1])  # a product is quicker than a short sum
        total = np.bincount(self.pair_of_link, np.where(heard, values, 0).dot(ones))
        count = np.bincount(self.pair_of_link, heard.dot(ones))
        return total / np.where(count > 0, count, np.nan)

    def pairs_heard(self, values: Floats) -> Bools:
        """[pair]: whether it has any [link, channel] value."""
        some = np.isfinite(values)
        ways = (some.any(axis=1) if some.shape[1] > 1 else some).take(self._links_of_pair)
        heard: Bools = ways[0] | ways[1]
        return heard

    def fold_channels(self, values: Floats) -> Floats:
        """The same for each channel: [pair, channel]."""
        ways = values.take(self._links_of_pair, axis=0)
        one_way, other_way = ways[0], ways[1]
        mean: Floats = (np.fmin(one_way, other_way) + np.fmax(one_way, other_way)) / 2
        return mean

    @cached_property
    def _links_of_pair(self) -> Ints:
        """[(first, last), pair]; the same link twice for a pair that has one way only."""
        order = np.argsort(self.pair_of_link, kind="stable")
        ends = np.cumsum(np.bincount(self.pair_of_link))
        return order[[np.r_[0, ends[:-1]], ends - 1]]

    def depth_m(self, points_m: Floats) -> Floats:
        """How far each point lies within the nodes' convex hull; negative outside."""
        angles = np.linspace(0, 2 * np.pi, 72, endpoint=False)
        outwards = np.array([np.cos(angles), np.sin(angles)])
        depth_m: Floats = ((self.nodes_m @ outwards).max(axis=0) - points_m @ outwards).min(axis=-1)
        return depth_m
