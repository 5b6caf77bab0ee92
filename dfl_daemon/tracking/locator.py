"""The sensor of a mesh: it places the tracks, and reads the evidence for each one's states."""

import math

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Bools, Floats
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.reconstruction.laplace import Laplace
from dfl_daemon.reconstruction.mbcs import Mbcs
from dfl_daemon.reconstruction.person import PersonModel, solver_grid
from dfl_daemon.reconstruction.scatter import Scatter
from dfl_daemon.reconstruction.window import Window
from dfl_daemon.site.floor import Floor
from dfl_daemon.site.grid import Grid
from dfl_daemon.site.outline import in_notch
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from dfl_daemon.tracking import resting, states
from dfl_daemon.tracking.background import Background
from dfl_daemon.tracking.births import Births
from dfl_daemon.tracking.movers import Evidence, Movers
from dfl_daemon.tracking.particles import Particles
from dfl_daemon.tracking.placing import Placer
from dfl_daemon.tracking.search import Search
from dfl_daemon.tracking.sensor import MIN_VISIBLE, Unplaced
from dfl_daemon.tracking.track import Reading, Track

ROUSED = 0.003  # below this chance of moving, a track is tested for it at its one spot


class Locator:
    def __init__(
        self,
        calibration: Calibration,
        settings: ReconstructionSettings,
        floor: Floor,
        window: Window,
        shown: Grid,
    ) -> None:
        """`shown` is the grid of the image."""
        baseline = calibration.baseline
        self._mesh = mesh = baseline.mesh
        self._window, self._floor, self._shown = window, floor, shown
        self.grid = grid = solver_grid(mesh, shown)
        self.model = model = PersonModel(baseline, grid, calibration.model)
        depth_m = mesh.depth_m(grid.centres_m)
        self._inner = depth_m[model.lattice] >= min(p.BODY_M, depth_m[model.lattice].max())
        self._to_way_in_m = floor.to_way_in_m(mesh, grid.centres_m)
        log_prior = -p.ROUND_NATS * np.clip(1 - depth_m / p.BODY_M, 0, 2)
        # A neighbour who walks off through a notch must not be pushed in among the nodes.
        log_prior[in_notch(mesh.nodes_m, grid.centres_m)] = 0
        # A node that was turned looks like one more person, who stands beside it.
        self._charge = p.FOUND_NATS + 3 * p.ROUND_NATS * np.clip(1.5 - depth_m / p.BODY_M, 0, 1)

        self._placer = Placer(model, grid, Laplace if settings.solver == "laplace" else Mbcs, log_prior)
        self._scatter = scatter = Scatter(baseline, model, model.lattice[self._inner])
        outside_db2 = scatter.unit_db2 * model.reach_beyond(floor.passers_m(mesh))
        self._movers = Movers(scatter, grid, outside_db2, bool(floor.outer_doors))
        self._births = Births(self._placer, scatter, self._movers, self._to_way_in_m)
        self._unlearned_s = self._unsearched_s = 0.0
        self._heard = baseline.heard_pairs
        # Wind and the like last for a few rounds, so a mean keeps a part of the noise.
        self._mean_noise_db2 = np.nan_to_num(mesh.fold((baseline.fade * baseline.noise_db) ** 2)) / 2
        self._unrest = 1 + 2 * float(window.step_noise_db2.mean()) / p.QUIET_DB2

    def stir(self) -> float | None:
        step = self._window.step()
        return None if step is None else self._level(step, self._window.step_noise_db2) / p.STIR

    def change(self, background: Background) -> float:
        left = self._window.amplitude(background.mean_db) - background.at_rest
        return self._level(left, self._mean_noise_db2) / p.CHANGE

    def measure(
        self, tracks: list[Track], background: Background, dt_s: float, stir: float, unseen: float
    ) -> list[Track]:
        stirred, mean = stir > 1, self._mean(background, stir > 1)
        placed = [track for track in tracks if not (track.anchored or track.parent) and track.existence > 0.5]
        roused = [track for track in tracks if stirred and track.moving > ROUSED]
        for track in roused:
            track.walk.predict(dt_s, self._floor, moving=True)
        if placed or roused:
            # Without motion, the mean of all rounds since the last is as true as the newest, and less noisy.
            views = self._window.views(background.at_rest, None if stirred else mean)
            self._placer.begin(views, placed)
        newcomers = []
        if stirred:
            # At a start, motion may as well be the wind.
            unclaimed_nats = p.UNCLAIMED_NATS * min(stir - 1, 2) * (unseen < 0.1)
            self._movers.begin(self._window.now - self._window.usual, tracks, unclaimed_nats)
            for track in tracks:
                self._read_motion(track, track in roused)
            newcomers = self._newcomers(roused, dt_s, unseen)
        else:
            self._keep_still(tracks, placed, dt_s, stir)
        stopped = [track for track in tracks if not track.anchored and track.moving < 0.9 * track.existence]
        if stopped:
            self._read_rest(stopped, mean - background.at_rest)

        self._unlearned_s += dt_s
        if self._unlearned_s > 0.9 * p.EVIDENCE_S or any(track.variance is None for track in placed):
            if placed:
                self._placer.learn(self._unlearned_s)
            if stirred:
                self._movers.learn(self._unlearned_s)
            self._unlearned_s = 0.0
        return newcomers

    def search(
        self, known: list[Track], earlier: list[Track], background: Background, stirred: bool, expected: bool
    ) -> list[Track]:
        mean, tracks = self._mean(background, stirred), []
        node_db, nodes_db = self._by_nodes(left_db := background.unexplained_db)
        # The nodes' gains drift, each its own way. Such gains fit little of what bodies do.
        if np.median(np.abs(node_db)) > p.FAULT_DB / 4 and np.nanvar(left_db) < 2 * np.var(nodes_db):
            mean = self._window.amplitude(background.mean_db - nodes_db)
        views = self._window.views(background.at_rest, mean)
        if not stirred:  # Laplace's one amplitude would be drawn to zero by the views in which nobody shows
            unread = np.full_like(views.motion, np.nan)
            views = views._replace(motion=unread, new_drop=unread)
        # The known ones' errors of position leave something over.
        charge = self._charge + p.ROUND_NATS * (bool(known) + 2 * (not expected))
        search = Search(self._placer, self._scatter, views, known, charge)
        for cloud, nats in search.people(expected, [self._placer.cell(each) for each in earlier]):
            there = math.exp(min(nats + 1, 2 * p.ROUND_NATS))
            tracks.append(track := Track(cloud, states.of(moving=there * stirred, standing=there, gone=1)))
            track.amplitude = track.shown = track.strength = 1.0
        return tracks

    def reach(self, track: Track) -> Floats:
        return self.model.reach(self._placer.cell(track))

    def to_way_in_m(self, spot_m: Floats) -> float:
        return float(self._to_way_in_m[self.grid.cell_at(spot_m)])

    def cloud_at(self, spot_m: Floats) -> Particles:
        return self._placer.cloud_at(spot_m)

    def unplaced(self, background: Background) -> Unplaced:
        solver = self._placer.begin(self._window.views(background.at_rest, self._mean(background, False)), [])
        lattice = self.model.lattice_columns(solver.problem)
        best = (solver.evidence(lattice) + self._placer.log_prior[lattice.cells]).argmax()
        # Much of a drift is the nodes' own, and no body has that shape.
        left_db = background.unexplained_db
        left = self._window.amplitude(left_db - self._by_nodes(left_db)[1])
        # What a person would earn in each cell, in this noise.
        nats = (solver.precision * solver.problem.trust * self.model.amplitudes**2) @ lattice.power / 2
        return Unplaced(
            self.grid.centres_m[lattice.cells[best]],
            self._level(left, self._mean_noise_db2) / p.CHANGE,
            float(np.mean(nats[self._inner] < 4 * p.ROUND_NATS)),
        )

    def hidden_m(self, live_pairs: Bools) -> tuple[Floats, float]:
        cells = self.model.lattice[self._inner]
        reach = self.model.reach(cells)
        hidden = reach @ (live_pairs & self._heard) < MIN_VISIBLE * (reach @ self._heard)
        return self.grid.centres_m[cells[hidden]], float(hidden.mean())

    def image(self, tracks: list[Track]) -> Floats:
        """The posterior mean: each column's amplitude, spread over the cells in which it may be."""
        image = np.zeros(len(self._shown.centres_m))
        for track in tracks:
            if (amplitude := track.amplitude * (track.person if track.anchored else track.existence)) > 0.01:
                chances = _cloud(track).on_grid(self._shown)
                image += amplitude * chances
        top = image.max()
        return image * (min(image.sum(), 1) / top) if top else image

    def _level(self, change: Floats, noise_db2: Floats) -> float:
        """The mean log RMS over the pairs, in nepers. A body is never on one pair alone."""
        view = np.log((p.QUIET_DB2 + self._mesh.fold(change**2)) / (p.QUIET_DB2 + noise_db2))
        view = view[np.isfinite(view)]
        return float(view.sum() - view.max()) / (2 * len(view) * self._unrest) if len(view) else 0.0

    def _by_nodes(self, change_db: Floats) -> tuple[Floats, Floats]:
        """The gain of each node that fits the change best, and what those make of each link."""
        pair_db = self._mesh.fold(change_db)
        ends = self._mesh.incidence * np.isfinite(pair_db)[:, None]
        node_db = np.linalg.solve(ends.T @ ends + 1e-3 * np.eye(ends.shape[1]), np.nan_to_num(pair_db) @ ends)
        return node_db, (ends @ node_db)[self._mesh.pair_of_link, None].astype(np.float32)

    def _mean(self, background: Background, stirred: bool) -> Floats:
        return self._window.usual if stirred else self._window.amplitude(background.mean_db)

    def _read_motion(self, track: Track, roused: bool) -> None:
        leaving = track.moving > 0.1 and track.near_way_in > 0.3
        outside = leaving or not track.id
        seen = self._follow(track, outside) if roused else self._movers.evidence(track, outside=outside)
        if track.id:
            # Only of someone who has just been at a way in is motion outside their own.
            gone = seen.passing + seen.level * (not self._movers.anyone(track)) - p.ROUND_NATS / 4
            track.reading = Reading(float(seen.shape + seen.level), gone=max(gone, 0))
        else:
            track.reading = Reading(float(seen.inside))

    def _follow(self, track: Track, outside: bool) -> Evidence:
        walk, movers = track.walk, self._movers
        cells, spread = self._placer.under(walk)
        nats = self._placer.evidence(cells, track)
        if movers.count(track, proven=True) > 0.5:
            # The solver's views saturate where people overlap, and the scatter's likelihood does not.
            seen = movers.evidence(track, self._scatter.at(cells), outside)
            top = (shape := spread(seen.shape) - movers.clash(track, walk.points_m)).max()
            seen = seen._replace(shape=top + np.log(walk.weights @ np.exp(shape - top) + 1e-30))
            walk.update(spread(nats) + shape)
            movers.moved(track)
        else:
            before = walk.weights
            walk.update(spread(nats))
            movers.moved(track)
            seen = movers.evidence(track, outside=outside)
            if seen.shape < max(seen.passing, 0) - p.ROUND_NATS / 4:  # it was drawn to what does not move
                walk.weigh(before)
        self._placer.moved(track)
        return seen

    def _newcomers(self, roused: list[Track], dt_s: float, unseen: float) -> list[Track]:
        # The first person is looked for in every round. Further ones can wait for fresh errors.
        self._unsearched_s += dt_s
        if self._movers.anyone() and self._unsearched_s < 0.9 * p.EVIDENCE_S:
            return []
        for lone in roused:
            poor = lone.moving > 0.5 and lone.reading.moving < 2 * p.ROUND_NATS
            if poor and lone.counted and not self._movers.anyone(lone):
                self._births.recall(lone, self._floor)
        track, self._unsearched_s = self._births.maybe_newcomer(self._unsearched_s, unseen), 0.0
        return [track] if track else []

    def _keep_still(self, tracks: list[Track], placed: list[Track], dt_s: float, stir: float) -> None:
        self._births.clear()
        self._movers.rest()
        for track in tracks:
            track.reading = Reading(p.ROUND_NATS * (stir - 1))
        for track in placed:
            track.rest.predict(dt_s, self._floor, moving=False)
            cells, spread = self._placer.under(track.rest)
            nats = spread(self._placer.evidence(cells, track))
            if track.sighting:  # the walk tells more than the faint image of someone who lies
                nats -= ((track.rest.points_m - track.sighting.spot_m) ** 2).sum(axis=1) / p.BODY_M**2
            track.rest.update(nats)
            self._placer.moved(track)

    def _read_rest(self, tracks: list[Track], mean: Floats) -> None:
        cells = [self.grid.cell_at(track.rest.position_m) for track in tracks]
        bodies = [(track.size, self._scatter.at(cell)) for track, cell in zip(tracks, cells, strict=True)]
        clutter = self._movers.wake.noisier(self._scatter.usual_db2 / 2)
        rows = resting.evidence(self._scatter.look(mean), bodies, clutter).tolist()
        for track, cell, (standing, lying) in zip(tracks, cells, rows, strict=True):
            charge = 0.0 if track.walked or track.signature else p.TEMPER * float(self._charge[cell])
            track.reading = track.reading._replace(standing=standing - charge, lying=lying - charge)


def _cloud(track: Track) -> Particles:
    assert track.particles
    return track.particles
