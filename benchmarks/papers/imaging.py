"""The Laplace paper's comparison: each method makes an image, and one person is at its brightest pixel."""

import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks.papers import baselines, report
from dfl_daemon.reconstruction import dictionaries, papers
from dfl_daemon.reconstruction.laplace import Laplace
from dfl_daemon.reconstruction.problem import Amplitude, Basis, Columns, Problem, Task
from dfl_daemon.site.grid import Grid

BODY_RADIUS_M = 0.4
PIXEL = Amplitude(mean=10)  # 5 dB on a link of 4 m; it sets only the unit of λ
DAEMON = "The daemon"


class Result(NamedTuple):
    """Each is [frame]. The daemon has no image of this kind."""

    error_m: np.ndarray  # from the middle of the area, where nobody was found
    found: np.ndarray
    artifacts: np.ndarray | None = None
    mse: np.ndarray | None = None
    columns: np.ndarray | None = None
    cpu_s: np.ndarray | None = None
    images: np.ndarray | None = None  # [frame, row, column], from 0 to 1


def methods(mesh, grid):
    """By name, what makes an image from y."""
    atoms = dictionaries.build(dictionaries.ellipse, mesh, grid.centres_m)
    basis, projection = Basis(atoms), baselines.tikhonov_projection(atoms, grid.shape)
    eager = replace(papers.LAPLACE_RULES, noise_every=10)

    def with_the_paper_s_noise(method):
        share = papers.LAPLACE_RULES.first_variance
        return lambda y: baselines.on_heard_rows(method, atoms, y, np.sqrt(share * np.nansum(y**2)))

    def ours(y):
        problem = Problem([Task(basis, y, PIXEL)])
        solver, image = Laplace(problem), np.zeros(len(atoms))
        solver.solve(Columns.of_all(problem), charge=np.log(len(atoms)))
        image[solver.support.cells] = solver.amplitudes()[0]
        return image

    return {
        "Tikhonov": lambda y: projection @ np.nan_to_num(y),
        "Student-t": lambda y: baselines.on_heard_rows(baselines.student_t, atoms, y),
        "Student-t, noise held": with_the_paper_s_noise(baselines.student_t),
        "Jeffreys": with_the_paper_s_noise(baselines.jeffreys),
        "Laplace": lambda y: papers.laplace_image(basis, y).image,
        "Laplace, noise refitted": lambda y: papers.laplace_image(basis, y, eager).image,
        "Our Laplace": ours,
    }


def compare(experiment, frames, names=None):
    """Each method's `Result`, on frames with one person."""
    mesh = experiment.baseline.mesh
    grid = Grid.around(mesh.nodes_m, papers.LAPLACE_CELL_M)
    ys, truth_m = [mesh.fold(frame.drop_db) for frame in frames], np.array([f.truth_m[0] for f in frames])
    body = np.linalg.norm(grid.centres_m - truth_m[:, None], axis=2) < BODY_RADIUS_M  # Eq. 22

    def located(spots_m, found):
        spots_m = np.where(found[:, None], spots_m, grid.centres_m.mean(axis=0))
        return np.linalg.norm(spots_m - truth_m, axis=1), found

    results = {}
    for name, method in methods(mesh, grid).items():
        if names and name not in names:
            continue
        raw, cpu_s = map(np.array, zip(*(timed(method, y) for y in ys), strict=True))
        peak = raw.max(axis=1, keepdims=True)
        images = np.maximum(raw, 0) / np.where(peak > 0, peak, 1)
        results[name] = Result(
            *located(grid.centres_m[raw.argmax(axis=1)], peak[:, 0] > 0),
            artifacts=np.count_nonzero(raw * ~body, axis=1),
            mse=((images - body) ** 2).mean(axis=1),  # Eq. 23
            columns=np.count_nonzero(raw, axis=1),
            cpu_s=cpu_s,
            images=images.reshape(-1, *grid.shape),
        )
    if not names or DAEMON in names:
        targets_m = experiment.tracked(frames, "laplace")
        oldest_m = np.array([each[0] if len(each) else (0, 0) for each in targets_m])
        results[DAEMON] = Result(*located(oldest_m, np.array([len(each) > 0 for each in targets_m])))
    return results


MEASURES = {
    "error_m": ("Mean error (m)", 1, ".2f"),
    "found": ("Someone found", 1, ".0%"),
    "artifacts": ("Artifacts", 1, ".1f"),
    "mse": ("Image MSE", 1, ".4f"),
    "cpu_s": ("CPU time (ms)", 1000, ".1f"),
}


def show(results, published=None):
    """A table for each measure, with a column for each experiment. Published figures go in brackets."""
    for measure, (title, scale, form) in MEASURES.items():
        rows = {}
        for experiment, by_method in results.items():
            for name, result in by_method.items():
                if (values := getattr(result, measure)) is not None:
                    theirs = (published or {}).get(measure, {}).get(name, {}).get(experiment)
                    cell = format(scale * values.mean(), form) + (f" ({theirs})" if theirs else "")
                    rows.setdefault(name, []).append(cell)
        report.table(title, list(results), rows)


def plot_errors(results, path):
    figure, axes = report.panels(-(-len(results) // 4), min(4, max(len(results), 3)))
    for panel, (experiment, by_method) in zip(axes.flat, results.items(), strict=False):
        for name, result in by_method.items():
            panel.ecdf(result.error_m, label=name, color="black" if name == DAEMON else None)
        panel.set(title=experiment, xlabel="Error (m)", xlim=(0, 3))
    for panel in axes.flat[len(results) :]:
        panel.remove()
    axes[0, 0].set_ylabel("Share of frames")
    report.save(figure, path)


def timed(method, *inputs):
    """The result, and the CPU seconds that it took."""
    start_s = time.process_time()
    return method(*inputs), time.process_time() - start_s
