"""The default estimator: the baseline's upkeep, the window and the tracker, put together."""

import math

import numpy as np

from dfl_daemon.arrays import Bools, Floats
from dfl_daemon.calibration.drift import Drift, Follower
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.reconstruction.laplace import Laplace
from dfl_daemon.reconstruction.mbcs import Mbcs
from dfl_daemon.reconstruction.person import DEVIATION, PersonModel
from dfl_daemon.reconstruction.window import Views, Window
from dfl_daemon.site.grid import CELL_M, Grid
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from dfl_daemon.tracking.census import UNEXPLAINED_PATIENCE_S
from dfl_daemon.tracking.estimate import Estimate, Target
from dfl_daemon.tracking.existence import Scene
from dfl_daemon.tracking.nodes import NodeWatch
from dfl_daemon.tracking.track import Track
from dfl_daemon.tracking.tracker import Tracker
from dfl_drivers.rounds import Round

MIN_PAIRS, MIN_DEPTH_M = 6, 0.25  # for positions
MIN_LIVE = 0.25  # of the baseline's pairs; with fewer, nothing can be said
DECIDE_S = 1.0  # before the first "nobody"
MAX_STEP_S = 5.0
# The particles know only the errors that change from round to round. These bring the radius to 90%.
RADIUS_SCALE, MIN_RADIUS_M = 1.8, 0.17
MOTION_HOLD_S = 1.0
SHIELD_M = 0.5  # of excess path: the baseline is left alone on links this near a person
GLOW_FROM, GLOW_TO = 1.5, 6.0  # the fit, in standard deviations, from which the image is lit and fully lit


def gives_positions(mesh: Mesh) -> bool:
    return len(mesh.pairs) >= MIN_PAIRS and bool(mesh.depth_m(mesh.nodes_m.mean(axis=0)) >= MIN_DEPTH_M)


class People:
    def __init__(self, settings: ReconstructionSettings, calibration: Calibration) -> None:
        self._baseline = baseline = calibration.baseline
        self._mesh = mesh = baseline.mesh
        self.grid = Grid.around(mesh.nodes_m, settings.cell_m or CELL_M)
        self.model = PersonModel(baseline, self.grid, calibration.model)
        self._follower = Follower(baseline, calibration.drift)
        self.window, self._nodes = Window(baseline), NodeWatch(baseline)
        self._tracker = Tracker(
            mesh, self.grid, self.model, Laplace if settings.solver == "laplace" else Mbcs
        )
        self._census = self._tracker.census
        if calibration.drift:
            self._tracker.restore(calibration.drift)
        self._lattice_of_cell = self.grid.nearest_of_lattice(self.model.stride)
        self._needed = max(1, MIN_LIVE * np.count_nonzero(np.isfinite(mesh.fold(baseline.level_db))))
        self._t_s, self._moved_s = 0.0, -math.inf
        self._round_s, self._unsolved_s = baseline.round_s, 0.0
        self._unaccounted_s = 0.0  # how much longer a changed room may count as a presence
        self._decided, self._newest_id = False, 0

    def take(self, round_: Round) -> None:
        if self.window.take(round_.t_s, self._follower.take(round_)):
            # Time stamps jitter far more than the ring's pace does.
            self._round_s += 0.1 * (round_.t_s - self._t_s - self._round_s)
        else:
            self._census.watched_s, self._decided = 0.0, False  # anyone may have come in the meantime
            self._unaccounted_s = UNEXPLAINED_PATIENCE_S
        self._t_s, self._unsolved_s = round_.t_s, self._unsolved_s + self._round_s

    def solve(self) -> Estimate:
        views = self.window.views()
        heard = np.isfinite(np.fmax.reduce(views.deviation))
        self._nodes.hear(heard)
        live = heard & self._nodes.sound_pairs
        if np.count_nonzero(live) < self._needed:
            self._keep_up(views, None)
            return Estimate(self._t_s, live_pairs=live, node_faults=self._nodes.faults)
        dt_s, self._unsolved_s = min(max(self._unsolved_s, 1e-3), MAX_STEP_S), 0.0
        sound = views.only(live, live[self._mesh.pair_of_link]) if self._nodes.faults else views
        scene = self._tracker.step(sound, dt_s)
        presence, people = self._presence(scene, dt_s), self._census.people
        self._keep_up(views, presence)
        newest_id = max((track.id for track in people if not track.recalled), default=0)
        arrived = newest_id > self._newest_id and not self._census.starting  # however slowly they came
        self._newest_id = max(self._newest_id, newest_id)
        if presence and (scene.motion or arrived or any(track.moving == 1 for track in people)):
            self._moved_s = self._t_s
        if presence is None:
            return Estimate(self._t_s, live_pairs=live, node_faults=self._nodes.faults)
        glow = (self._tracker.fit - GLOW_FROM) / max(GLOW_TO - GLOW_FROM, self._tracker.fit.max() - GLOW_FROM)
        return Estimate(
            t_s=self._t_s,
            presence=presence,
            motion=presence and self._t_s - self._moved_s < MOTION_HOLD_S,
            count=len(people) if people or not presence else None,
            targets=tuple(map(self._target, people)),
            live_pairs=live,
            image=np.maximum(glow, 0)[self._lattice_of_cell],
            node_faults=self._nodes.faults,
            baseline_stale=self._follower.stale,
        )

    def clear(self) -> None:
        self._census.clear()
        self._unaccounted_s = 0.0

    def drift(self) -> Drift:
        return self._follower.drift(*map(_spots_m, self._census.settled()))

    def _presence(self, scene: Scene, dt_s: float) -> bool | None:
        census = self._census
        self._unaccounted_s -= dt_s
        if any(track.walked for track in census.people):  # from here on, the tracks tell who leaves
            self._unaccounted_s = 0.0
        present = bool(census.people) or (scene.unaccounted and self._unaccounted_s > 0)
        pending = any(track.log_odds > 1 for track in census.tracks) and census.starting
        self._decided |= present or (census.watched_s >= DECIDE_S and not pending)
        return present if self._decided else None

    def _keep_up(self, views: Views, presence: bool | None) -> None:
        """Watches the nodes, and follows the room on the links that nobody is near."""
        if not (step_s := self._follower.maybe_average(self._t_s)):
            return
        census = self._census
        walkers_m = _spots_m([track for track in census.people if track.walked])
        self._nodes.update(step_s, self._follower.recent_change_db(), views.motion, walkers_m)
        if presence is not None and not census.starting:
            self._follower.follow(
                step_s, self._free_pairs(presence), not presence and census.quiet_s > DECIDE_S
            )

    def _free_pairs(self, presence: bool) -> Bools:
        census, mesh = self._census, self._mesh
        if presence and not census.people:
            return np.zeros(len(mesh.pairs), bool)
        distance_m = np.linalg.norm(_spots_m(census.people)[:, None] - mesh.nodes_m, axis=2)
        excess_m = distance_m[:, mesh.pairs].sum(axis=2) - mesh.pair_length_m
        free: Bools = (excess_m > SHIELD_M).all(axis=0) & self._nodes.sound_pairs
        return free

    def _target(self, track: Track) -> Target:
        velocity_mps = track.particles.velocity_mps * (not track.pinned)
        x_m, y_m = track.position_m.tolist()
        vx_mps, vy_mps = velocity_mps.tolist()
        radius_m = math.hypot(RADIUS_SCALE * track.particles.radius_m(), MIN_RADIUS_M)
        # Someone asleep since before a restart has shown nothing, and must not be taken for a pet.
        strength = max(track.peak_trace / float(self.model.amplitudes[DEVIATION]), track.recalled)
        return Target(track.id, x_m, y_m, vx_mps, vy_mps, radius_m, track.moving == 1, strength)


def _spots_m(tracks: list[Track]) -> Floats:
    return np.array([track.position_m for track in tracks]).reshape(-1, 2)
