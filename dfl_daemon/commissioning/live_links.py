"""Which of a site's links work: as its daemon has them now, or else as its baseline heard them."""

from typing import NamedTuple

import numpy as np

from dfl_daemon.arrays import Bools
from dfl_daemon.calibration.store import Store, other_nodes
from dfl_daemon.errors import DflError
from dfl_daemon.service.client import NoDaemonError, ask
from dfl_daemon.site.config import Config
from dfl_daemon.site.mesh import Mesh

PATIENCE_S = 3.0


class LiveLinks(NamedTuple):
    pairs: Bools | None  # [pair of the mesh]; None if nothing has been measured
    source: str
    obstacles: list[str]  # why a better source could not be used


def live_links(config: Config) -> LiveLinks:
    mesh, state_dir, obstacles = Mesh.of(config), config.site.state_dir, []
    try:
        running = ask(state_dir, "links", timeout_s=PATIENCE_S)
        if not (reason := other_nodes(Mesh.of(config.with_wiring(running)), mesh)):
            return LiveLinks(np.array(running["live_pairs"]), "live, says the running daemon", [])
        obstacles.append(f"the running daemon has other nodes: {reason}")
    except NoDaemonError:
        pass
    except (DflError, OSError) as error:
        obstacles.append(f"cannot ask the daemon: {error}")
    try:
        if calibration := Store(state_dir).load(mesh):
            return LiveLinks(calibration.baseline.heard_pairs, "heard in the baseline", obstacles)
    except (DflError, OSError) as error:
        obstacles.append(str(error))
    return LiveLinks(None, "assumed to work; nothing is measured yet", obstacles)
