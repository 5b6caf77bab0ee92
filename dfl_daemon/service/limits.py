"""The limits of a site's size, judged from its file alone: before there is a baseline to solve with."""

import math

from dfl_daemon.reconstruction.dictionaries import check_size
from dfl_daemon.site.config import Config
from dfl_daemon.site.grid import CELL_M, Grid
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.tracking.paper_method import which_paper


def check_limits(config: Config) -> None:
    """Raises `ConfigError` for too many cells, or too large a dictionary."""
    settings, source, mesh = config.reconstruction, config.source, Mesh.of(config)
    cell_m = settings.cell_m or CELL_M
    if settings.method == "paper":
        one_channel = not source.links and (
            source.format in ("tinyos", "bare", "packet-csv") or config.ring.channels == 1
        )
        _, cell_m = which_paper(settings, one_channel)
    check_size(math.prod(Grid.around(mesh.nodes_m, cell_m).shape), mesh)
