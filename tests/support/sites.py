"""A small site whose estimates the test dictates."""

import tomllib

import numpy as np

from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.drift import DriftState
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.outputs.report import Report, Traffic
from dfl_daemon.simulation.rooms import outdoor
from dfl_daemon.site.config import Config
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site_state import SiteState
from dfl_daemon.tracking.estimate import Estimate, Target

FLAT_TOML = """# An L of three rooms, with no nodes yet.
[site]
id = "flat"
boundary = [[0, 0], [8, 0], [8, 3.5], [4, 3.5], [4, 7], [0, 7]]  # the outer walls

[[walls]]
points = [[4, 0], [4, 3.5], [0, 3.5]]

[[doors]]
at = [2, 0]

[[doors]]
at = [4, 1.75]

[[doors]]
at = [2, 3.5]

[[zones]]
id = "hall"
polygon = [[0, 0], [4, 0], [4, 3.5], [0, 3.5]]

[[zones]]
id = "living"
polygon = [[4, 0], [8, 0], [8, 3.5], [4, 3.5]]

[[zones]]
id = "bedroom"
polygon = [[0, 3.5], [4, 3.5], [4, 7], [0, 7]]
"""


def square(table, id, x, y, side=2, more=""):
    corners = [[x, y], [x + side, y], [x + side, y + side], [x, y + side]]
    return f'[[{table}]]\nid = "{id}"\npolygon = {corners}\n{more}\n'


class Site:
    """By default 24 nodes round 6 x 6 m. `toml` follows the id in the [site] table."""

    def __init__(self, toml="", nodes_m=None):
        tables = tomllib.loads(f'[site]\nid = "lab"\n{toml}\n[source]\nformat = "tinyos"')
        nodes_m = outdoor().nodes_m if nodes_m is None else nodes_m
        nodes = [{"id": slot + 1, "x": x, "y": y} for slot, (x, y) in enumerate(nodes_m)]
        self.config = Config.model_validate(tables | {"nodes": nodes})
        self.mesh = Mesh.of(self.config)
        ones = np.ones((len(self.mesh.links), 1))
        self.baseline = Baseline(self.mesh, ("0",), -50 * ones, ones, ones, ones, 100, 0.2, 1e9)
        self.calibration = Calibration(self.baseline)
        self.state = SiteState(self.config, self.baseline)

    def at(self, t_s, *spots, moving=True, strength=1.0, **overrides):
        """The snapshot with tracks 1, 2, ... at these spots."""
        targets = tuple(
            Target(n + 1, x, y, 0.0, 0.0, 0.3, moving, strength) for n, (x, y) in enumerate(spots)
        )
        found = {"presence": bool(spots), "motion": bool(spots) and moving, "count": len(spots)}
        return self.state.update(Estimate(t_s, targets=targets, **found | overrides))

    def report(self, snapshot, of_round=True):
        return Report(
            snapshot,
            1e9 + snapshot.t_s,
            of_round,
            self.config,
            self.mesh,
            None,
            self.calibration,
            Traffic(),
            None,
        )


def a_sleeper(baseline, spot_m):
    """The drift of a room in which someone rests, whose signature is not yet measured."""
    offset_db = np.zeros_like(baseline.level_db)
    return DriftState(
        baseline.taken_unix_s,
        offset_db,
        np.array([spot_m], float),
        *np.full((2, 1), 0.99),
        offset_db[None] * np.nan,
    )
