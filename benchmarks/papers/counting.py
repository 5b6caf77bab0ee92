"""The MBCS paper's comparison: each method names the cells that hold a target."""

import numpy as np

from benchmarks.papers import baselines, report
from dfl_daemon.reconstruction import dictionaries, papers
from dfl_daemon.reconstruction.mbcs import counted
from dfl_daemon.site.grid import Grid
from tests.support.table1 import Errors, Site, Trial, our_mbcs, printed_mbcs

PRINTED, OURS = "MBCS as printed", "Our MBCS"


def one_channel(method, told=None):
    """A baseline on the first channel, with the paper's counting rule.

    It may be told the `noise` or the `peak` loss, as a fit to the true positions gives them.
    """

    def cells(site, trial):
        heard = np.isfinite(trial.y[0])
        y, shape = trial.y[0, heard], site.atoms_at(trial.truth_m)[0].sum(axis=0)[heard]
        peak = y @ shape / (shape @ shape or 1)
        known = {"peak": peak, "noise": np.linalg.norm(y - peak * shape) / np.sqrt(len(y) or 1)}
        image = baselines.on_heard_rows(method, site.atoms[0], trial.y[0], *([known[told]] if told else []))
        return np.flatnonzero(counted(image[None], np.zeros(1)))

    return cells


METHODS = {
    "OMP": one_channel(baselines.omp, "noise"),
    "BP": one_channel(baselines.basis_pursuit, "noise"),
    "GMP": one_channel(baselines.gmp, "peak"),
    "BCS": one_channel(baselines.student_t, "noise"),
    "VEM": one_channel(baselines.vem),
    PRINTED: lambda site, trial: printed_mbcs(site, trial.y),
    OURS: lambda site, trial: our_mbcs(site, trial.y),
}


def compare(site, trials, names=METHODS):
    """Each method's `Errors`, on the same trials."""
    truths_m, centres_m = [trial.truth_m for trial in trials], site.grid.centres_m
    return {
        name: Errors.of(truths_m, [centres_m[METHODS[name](site, trial)] for trial in trials])
        for name in names
    }


def on_experiment(experiment, most_frames):
    """With the paper's cells and dictionary, and each channel as a task."""
    mesh, frames = experiment.baseline.mesh, experiment.frames(most_frames)
    ratios = [dictionaries.SADDLE_RATIO] * len(experiment.baseline.channels)
    site = Site(mesh, Grid.around(mesh.nodes_m, papers.MBCS_CELL_M), ratios)
    trials = [
        Trial(np.array([mesh.fold(drop_db[:, None]) for drop_db in frame.drop_db.T]), frame.truth_m)
        for frame in frames
    ]
    tracked = Errors.of([frame.truth_m for frame in frames], experiment.tracked(frames, "mbcs"))
    return compare(site, trials) | {"The daemon": tracked}


def show(title, errors):
    rows = {
        name: [f"{each.average_m:.3f}", f"{each.rms_m:.3f}", f"{each.counted:.1%}", f"{each.gospa_m:.3f}"]
        for name, each in errors.items()
    }
    report.table(title, ["E_A (m)", "E_R (m)", "P_C", "GOSPA (m)"], rows)
