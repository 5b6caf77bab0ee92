"""The default estimator: the background, the sensor, the track manager and the signatures, put together."""

import math
from functools import cached_property, partial

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Bools, Floats
from dfl_daemon.calibration.capture import on_channels
from dfl_daemon.calibration.drift import DriftState
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.reconstruction.atoms import Atoms
from dfl_daemon.reconstruction.person import PersonModel
from dfl_daemon.reconstruction.window import Window, mean_heard
from dfl_daemon.site.floor import Floor
from dfl_daemon.site.grid import CELL_M, Grid
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from dfl_daemon.tracking.background import Background
from dfl_daemon.tracking.breathing import Breathing
from dfl_daemon.tracking.disturbances import Disturbances
from dfl_daemon.tracking.estimate import Estimate, NodeFault, Target
from dfl_daemon.tracking.locator import Locator
from dfl_daemon.tracking.lone_links import LoneLinks
from dfl_daemon.tracking.lull import LULL_S, Lull
from dfl_daemon.tracking.manager import DOUBT, TrackManager
from dfl_daemon.tracking.nodes import NodeWatch
from dfl_daemon.tracking.sensor import Sensor
from dfl_daemon.tracking.signatures import Signatures
from dfl_daemon.tracking.track import Track
from dfl_drivers.rounds import Round

MIN_PAIRS, MIN_DEPTH_M = 6, 0.25  # for positions
MIN_LIVE = 0.25  # of the baseline's pairs; with fewer, nothing can be said
MAX_HIDDEN = 0.1  # of the site; with more of it unseen, there is no "nobody"
MAX_STEP_S = 5.0


def gives_positions(mesh: Mesh) -> bool:
    """Links that all share one node never cross, so they tell a bearing at best."""
    if len(mesh.pairs) < MIN_PAIRS or mesh.incidence.all(axis=0).any():
        return False
    return bool(mesh.depth_m(mesh.nodes_m.mean(axis=0)) >= MIN_DEPTH_M)


class People:
    """A room is settled while the background explains it. Only the other rounds need the solver."""

    def __init__(
        self, settings: ReconstructionSettings, calibration: Calibration, floor: Floor | None = None
    ) -> None:
        self._baseline = baseline = calibration.baseline
        self._mesh = mesh = baseline.mesh
        drift, self._taught = calibration.drift, calibration.model
        self.window = window = Window(baseline)
        self._background = Background(baseline, window, drift.offset_db if drift else None)
        self._nodes, self._floor = NodeWatch(baseline), floor or Floor()
        self._sensor: Sensor = LoneLinks(baseline, window)
        self.grid = Grid.around(mesh.nodes_m, settings.cell_m or CELL_M)
        self._disturbances = None
        if gives_positions(mesh):
            self._sensor = Locator(calibration, settings, self._floor, window, self.grid)
            self._disturbances = Disturbances(baseline)
        self._manager = TrackManager(self._sensor.to_way_in_m)
        self._signatures = Signatures(mesh, self._background, self._sensor, self._manager)
        self._breathing = Breathing(baseline, self._background, self._sensor, self._manager)
        if drift:
            self._signatures.restore(drift)
        self._needed = max(1, MIN_LIVE * np.count_nonzero(baseline.heard_pairs))
        self._left_db: Floats = np.full_like(baseline.level_db, np.nan)
        self._change_db: Floats = self._left_db
        self._faults: tuple[NodeFault, ...] = ()
        self._hidden_m: Floats | None = None
        self._hidden = 0.0
        self._image: Floats | None = None
        self._t_s = self._seeing_s = self._unsolved_s = self._quiet_s = self._looked_s = 0.0
        self._newest_id, self._search_s = 0, 0.0
        self._settled, self._looking, self._stale = False, True, False
        self._lull = Lull(baseline)
        self._steady: Estimate | None = None  # the last, while only a change in the readings could alter it

    def take(self, round_: Round) -> None:
        self._breathing.take(round_.t_s, level_db := on_channels(round_, self._baseline.channels))
        if self._steady and self._unsolved_s < MAX_STEP_S and self._gathers(round_.t_s, level_db):
            return
        if self._lull:
            self._solve()
        self._steady, round_s = None, self.window.round_s
        self._nodes.hear(np.isfinite(left_db := level_db - self._background.expected_db), round_s)
        self._clean(round_.t_s, left_db, round_s)
        self._slide(round_.t_s, self.window.amplitude(self._change_db))
        self._background.average(self._change_db, round_s)

    def solve(self) -> Estimate:
        if self._steady and self._lull and self._unsolved_s < LULL_S:
            live = self._live_pairs()
            if self._nodes.faults == self._faults and np.count_nonzero(live) >= self._needed:
                self._seeing_s = self._t_s
                return self._steady.at(self._t_s, live)
        return self._solve()

    def _gathers(self, t_s: float, level_db: Floats) -> bool:
        """Whether the round can wait in the lull. Only the window and the watch for silence need each one."""
        background, left_db = self._background, level_db - self._background.expected_db
        change = self.window.amplitude(left_db + background.at_rest_db)
        if not (
            self.window.follows(t_s)
            and self._lull.admits(change - background.at_rest, self.window.next_step(change))
        ):
            return False
        self._lull.gather(left_db)
        self._nodes.hear(np.isfinite(change), self.window.round_s)
        self._slide(t_s, change)
        return True

    def _clean(self, t_s: float, left_db: Floats, dt_s: float) -> None:
        """Takes out of the readings what no body does."""
        clean_db = self._disturbances.remove(t_s, left_db) if self._disturbances else left_db
        self._nodes.follow(left_db, dt_s)
        if (changed := self._nodes.changed_links) is not None:
            left_db[changed] = clean_db[changed] = np.nan
        self._left_db, self._change_db = left_db, clean_db + self._background.at_rest_db

    def _slide(self, t_s: float, change: Floats) -> None:
        if not self.window.slide(t_s, change):
            self._look_again(gap=True)
        self._t_s, self._unsolved_s = t_s, self._unsolved_s + self.window.round_s

    def _live_pairs(self) -> Bools:
        return self._mesh.pairs_heard(self.window.now) & self._nodes.sound_pairs

    def _solve(self) -> Estimate:
        if gathered := self._lull.end():
            self._clean(self._t_s, mean_heard(gathered), len(gathered) * self.window.round_s)
            self._background.average(self._change_db, self.window.round_s, len(gathered))
        estimate = self._estimate()
        # Breathing and lone links are read from changes far below those that a lull admits.
        steady = (
            self._settled and self._quiet_s > p.DRIFT_S and self._disturbances and not self._baseline.spectra
        )
        self._steady = (
            estimate
            if steady and estimate.presence is not None and self._nodes.changed_links is None
            else None
        )
        return estimate

    def _estimate(self) -> Estimate:
        dt_s, self._unsolved_s = min(max(self._unsolved_s, 1e-3), MAX_STEP_S), 0.0
        live = self._live_pairs()
        if self._nodes.faults != self._faults:
            self._faults, hidden = self._nodes.faults, self._hidden
            self._hidden_m, self._hidden = self._sensor.hidden_m(self._nodes.sound_pairs)
            self._unsettle()
            if self._hidden < hidden:
                self._look_again(gap=False)
        if np.count_nonzero(live) < self._needed:
            if self._t_s - self._seeing_s > p.SETTLE_S:
                self._look_again(gap=True)
            return Estimate(self._t_s, live_pairs=live, node_faults=self._faults)
        self._seeing_s, stir = self._t_s, self._step(dt_s)
        self._breathing.weigh(stir, self._settled)
        people = self._manager.people
        if not people and (self._undecided() or self._breathing.in_doubt):
            return Estimate(self._t_s, live_pairs=live, node_faults=self._faults)
        self._note_motion(people, stir)
        targets = tuple(self._target(track, len(people) == 1) for track in people if track.particles)
        return Estimate(
            t_s=self._t_s,
            presence=bool(people),
            motion=any(map(self._has_moved, people)),
            count=len(targets) if targets or not people else None,
            targets=targets,
            live_pairs=live,
            image=self._image,
            node_faults=self._faults,
            baseline_stale=self._stale,
            disturbances=self._disturbances.recent(self._t_s) if self._disturbances else (),
            hidden_m=self._hidden_m,
            breaths_per_min=self._breathing.per_min,
        )

    @cached_property
    def model(self) -> PersonModel:
        """The dictionaries on the image's grid."""
        if isinstance(self._sensor, Locator) and self._sensor.grid is self.grid:
            return self._sensor.model
        return PersonModel(self._baseline, self.grid, self._taught)

    def tasks(self) -> dict[str, tuple[Atoms, Floats]]:
        views = self.window.views()
        names = ["drop", "motion", "new_drop", *["deviation"] * len(views.deviation)]
        tasks = self.model.problem(views).tasks
        named = list(zip([*names, "signature"], tasks, strict=False))  # only a surveyed walk gives the last
        return {
            name: (task.basis.atoms, np.array([each.y for other, each in named if other == name]))
            for name, task in named
        }

    def clear(self) -> None:
        self._manager.clear()
        self._settled = self._looking = False
        self._steady = None

    def take_for_thing(self, target_id: int) -> bool:
        """False if there is no such target."""
        tracks = [track for track in self._manager.people if track.id == target_id]
        self._manager.make_things(tracks)
        self._steady = None
        return bool(tracks)

    def drift(self) -> DriftState:
        bodies = self._signatures.at_rest(self._looking)
        offset_db = self._background.offset_db
        unmeasured_db = np.full_like(offset_db, np.nan)
        signatures_db = [track.signature.change_db if track.signature else unmeasured_db for track in bodies]
        return DriftState(
            self._baseline.taken_unix_s,
            offset_db,
            spots_m=np.array([track.position_m for track in bodies]).reshape(-1, 2),
            person=np.array([track.person / track.existence for track in bodies]),
            strength=np.array([track.strength for track in bodies]),
            signatures_db=np.array(signatures_db, np.float32).reshape(-1, *offset_db.shape),
        )

    def _step(self, dt_s: float) -> float:
        """Gives the round's stir."""
        background, manager = self._background, self._manager
        measured = self._sensor.stir()
        stir = 1.0 if measured is None else measured
        self._looked_s += dt_s
        self._quiet_s += dt_s
        if stir > 1 or (self._settled and background.rounds > 2 and self._sensor.change(background) > 1):
            self._unsettle()
        if stir <= 1 and self._disturbances:
            self._disturbances.note(
                self._t_s, dt_s, self.window.now - background.at_rest, bool(manager.people)
            )
        due = not self._settled or self._quiet_s % p.LATELY_S < dt_s
        if stir <= 1 and background.rounds > 1 and self._disturbances and due:
            people_m = [
                track.position_m
                for track in manager.people
                if track.travelled or track.signature or self._mesh.depth_m(track.position_m) > 1.2 * p.BODY_M
            ]
            self._nodes.judge(background.unexplained_db, np.reshape(people_m, (-1, 2)))
        if self._settled:
            self._follow(dt_s)
            manager.keep_still(dt_s)
        else:
            self._track(dt_s, stir, measured is not None)
        return stir

    def _track(self, dt_s: float, stir: float, measured: bool) -> None:
        """A round in which the background does not explain the room."""
        background, manager, signatures = self._background, self._manager, self._signatures
        signatures.test(self._change_db, dt_s, stir > 1)
        anchored = [track for track in manager.tracks if track.anchored]
        manager.predict(dt_s)
        for track in self._sensor.measure(manager.candidates, background, dt_s, stir, manager.unseen):
            manager.give_birth(track)
        change = math.inf if stir > 1 else self._sensor.change(background)
        manager.update(dt_s, stir, patient=change > 1)
        if not all(track.anchored for track in anchored):
            signatures.hold()
        if stir > 1:
            signatures.watch(self._t_s, stir, self._change_db)

        settles = self._quiet_s >= p.SETTLE_S and background.rounds > 1
        due = self._looked_s > self._search_s and not any(track.walked for track in manager.people)
        # Someone may have got in between two rounds, or by a part that the links hardly see.
        missed = (
            stir <= 1
            and change > 2
            and not any(track.id and (track.walked or track.signature) for track in manager.tracks)
        )
        if (
            (measured and (settles or due))
            if self._looking
            else (missed and (settles or background.rounds == 2))
        ):
            manager.find(
                partial(self._sensor.search, background=background, stirred=stir > 1, expected=self._looking)
            )
            self._search_s = self._looked_s * (3 if manager.people else 1.2)  # as the mean grows better
        if settles:
            signatures.settle(self._t_s, self._quiet_s, self._looking)
            self.window.rest_at(background.mean_db)
            self._settled, self._looking, self._stale = True, False, background.stale
        self._image = self._sensor.image(manager.tracks)

    def _follow(self, dt_s: float) -> None:
        """A new signature is refined first, or its errors would pile up in the empty level."""
        share = min(1.0, dt_s / max(self._quiet_s / 2, p.SETTLE_S))
        left_db = self._change_db - self._background.at_rest_db
        if not (self._quiet_s < p.REST_S and self._signatures.refine(left_db * np.float32(share))):
            self._background.follow(
                self._left_db, dt_s / (p.REST_S / 2 if self._manager.people else p.DRIFT_S)
            )
        if self._quiet_s % p.DRIFT_S < dt_s:
            self._stale = self._background.stale

    def _unsettle(self) -> None:
        self._quiet_s, self._settled = 0.0, False
        self._background.restart_average()

    def _look_again(self, gap: bool) -> None:
        """Anything may have happened where the links could not see."""
        self._unsettle()
        self._manager.unseen, self._looking, self._looked_s = 1.0, True, 0.0
        self._search_s = 0.0
        if gap:
            self._manager.forget()
            self._signatures.forget()

    def _undecided(self) -> bool:
        """Whether "nobody" still lacks evidence."""
        manager = self._manager
        if self._hidden > MAX_HIDDEN or manager.in_doubt:
            return True
        if not self._looking:
            return False
        plainly_empty = self._quiet_s >= p.SETTLE_S / 2 and self._sensor.change(self._background) < 1
        # Motion that goes on with nobody to show for it is outside.
        outside = self._looked_s > p.DRIFT_S
        return not (plainly_empty or outside) or any(track.person > DOUBT for track in manager.tracks)

    def _note_motion(self, people: list[Track], stir: float) -> None:
        """An arrival is motion, however slow. So is a stir while only one person could be making it."""
        loose, watching = [track for track in people if not track.anchored], self._looked_s > p.DRIFT_S / 2
        for track in people:
            arrived, self._newest_id = track.id > self._newest_id and watching, max(track.id, self._newest_id)
            arrived &= track is not self._breathing.found  # a sleeper must not switch the light on
            if arrived or track.moving > 0.5 or (stir > 1 and loose == [track]):
                track.moved_s = self._t_s

    def _has_moved(self, track: Track) -> bool:
        return self._t_s - track.moved_s < p.LATELY_S

    def _target(self, track: Track, alone: bool) -> Target:
        assert track.particles
        vx_mps, vy_mps = (track.particles.velocity_mps * (not track.anchored)).tolist()
        # A round's readings are half a round old. In company, the velocity is too noisy to make up for that.
        ahead_s = min(self.window.round_s / 2, p.EVIDENCE_S) * (alone and track.moving > 0.5)
        x_m, y_m = track.particles.ahead_m(ahead_s, self._floor).tolist()
        # Some of the error never averages out, and most of all for someone at rest.
        least_m = p.BODY_M * (5 / 6 - 0.6 * track.moving)
        radius_m = math.hypot(p.RADIUS_SCALE * track.particles.radius_m(), least_m)
        return Target(
            track.id, x_m, y_m, vx_mps, vy_mps, radius_m, self._has_moved(track), track.strength, track.person
        )
