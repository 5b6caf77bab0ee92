"""The nodes of a site and the links between them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dfl_daemon.arrays import Floats, Ints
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
