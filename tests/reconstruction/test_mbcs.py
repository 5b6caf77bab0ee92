import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dfl_daemon.reconstruction.matched_filter import MatchedFilter
from dfl_daemon.reconstruction.mbcs import MAX_PEOPLE, Mbcs, counted
from dfl_daemon.reconstruction.problem import Amplitude, Basis, Columns, Problem, Task
from tests.support import table1
from tests.support.sparse import (
    CELLS,
    awkward_tasks,
    check_any_solve,
    dense,
    log_marginal,
    posterior,
    scene,
    solved,
    unheard,
)

pytestmark = pytest.mark.filterwarnings("error")


def model(task, cells, precision, variances=None):
    phi, y, noise = dense(task)
    prior, people = task.amplitude, len(cells)
    covariance = prior.own_sd**2 * np.diag(variances or [1] * people) + prior.common_sd**2
    return phi[:, cells], y, noise / (precision * task.trust), np.full(people, prior.mean), covariance


def likelihood(solver, cells, variances=None):
    each = zip(solver.problem.tasks, solver.precision, strict=True)
    return sum(log_marginal(*model(task, cells, precision, variances)) for task, precision in each)


@pytest.mark.parametrize(
    ("known", "without"), [([], None), ([3], None), ([3], 0), ([3, 8, 20], 1), ([3, 3], None)]
)
def test_evidence_is_the_gain_in_the_marginal_likelihood(known, without):
    solver = solved(Mbcs, scene(0), np.inf, known)
    solver.refit_noise()
    others = [cell for index, cell in enumerate(known) if index != without]
    expected = np.array([likelihood(solver, [*others, cell]) for cell in range(CELLS)])
    expected -= likelihood(solver, others)
    assert solver.evidence(Columns.of_all(solver.problem), without) == pytest.approx(expected)


def test_each_columns_alpha_is_shared_by_the_tasks_and_learning_raises_the_likelihood():
    # The third column is nobody, so its amplitudes are far from a person's in every task.
    solver, cells = solved(Mbcs, scene(1), np.inf, [3, 17, 9]), [3, 17, 9]
    solver.refit_noise()
    before = likelihood(solver, cells)
    for _ in range(10):
        solver.learn(1.0)
    variances = solver.variances.tolist()
    assert variances[2] > 3 * max(variances[:2])
    assert likelihood(solver, cells, variances) > before + 1
    expected = [
        likelihood(solver, [*cells[1:], cell], [*variances[1:], variances[0]]) for cell in range(CELLS)
    ]
    expected -= likelihood(solver, cells[1:], variances[1:])
    assert solver.evidence(Columns.of_all(solver.problem), 0) == pytest.approx(expected)


def test_amplitudes_and_noise_follow_the_posterior():
    tasks, cells, means, precisions = scene(1), [3, 17, 9], [], []
    solver = solved(Mbcs, tasks, np.inf, cells)
    for task, precision in zip(tasks, solver.precision, strict=True):
        phi, y, *_, prior_covariance = parts = model(task, cells, precision)
        mean, covariance = posterior(*parts)
        fitted = len(cells) - np.trace(np.linalg.solve(prior_covariance, covariance))
        residual = y - phi @ mean
        means.append(mean)
        precisions.append(
            (len(y) - fitted) / (residual @ np.linalg.solve(dense(task)[2], residual))
        )  # Eq. 22
    assert solver.amplitudes() == pytest.approx(np.array(means))
    solver.refit_noise()
    assert solver.precision == pytest.approx(precisions)


@pytest.mark.parametrize("seed", range(3))
def test_a_solve_ends_where_no_single_change_gains(seed):
    charge = 2
    solver = solved(Mbcs, scene(seed, people=(3, 17, 22), noise=0.7), charge)
    cells = solver.support.cells
    reached = likelihood(solver, cells) - charge * len(cells)
    assert len(cells) > 1
    for index in range(len(cells) + 1):
        others = cells[:index] + cells[index + 1 :]
        for changed in [others, *([*others, cell] for cell in range(CELLS) if cell not in others)]:
            assert likelihood(solver, changed) - charge * len(changed) < reached + 0.01


@pytest.mark.parametrize("people", [(), (5,), (3, 17), (0, 4, 11, 29)])
def test_finds_who_is_there(people):
    assert sorted(solved(Mbcs, scene(2, people), 6).support.cells) == list(people)


def test_known_people_stay_even_in_the_wrong_cell():
    cells = solved(Mbcs, scene(3, (3, 17, 22, 25)), 6, known=[17, 8]).support.cells
    assert (cells[:2], sorted(cells[2:])) == ([17, 8], [3, 22, 25])


def test_an_unheard_task_changes_nothing():
    first, second, third = scene(4, (3, 17, 22))
    alone, beside = solved(Mbcs, [first, third], 6), solved(Mbcs, [first, unheard(second), third], 6)
    assert beside.support.cells == alone.support.cells
    assert beside.amplitudes()[::2] == pytest.approx(alone.amplitudes())


def test_a_quiet_task_in_small_units_does_not_decide_the_count():
    shadow = scene(5, (3,))[0]
    motion = Task(shadow.basis, -1e-3 * np.cos(np.arange(24)) ** 2, Amplitude(0, 0.1, 0.1))
    assert solved(Mbcs, [shadow, motion], 0).support.cells == [3]


def test_a_negative_charge_buys_one_newcomer_only():
    flat = Task(Basis(np.eye(40)), np.ones(40))
    assert len(solved(Mbcs, [flat], -100).support.cells) == 1


def test_no_more_than_the_limit_are_added():
    crowded = Task(Basis(np.eye(400)), (np.arange(400) < 2 * MAX_PEOPLE).astype(float))
    assert len(solved(Mbcs, [crowded], -100).support.cells) == MAX_PEOPLE


def test_counting_keeps_what_is_within_10_db_in_the_task_that_fits_best():
    amplitudes = np.array([[1, 1, 1, 1], [2, 0.64, 0.62, -1]])
    assert counted(amplitudes, np.array([0.2, 0.1])).tolist() == [True, True, False, False]


def test_crowds_that_trap_single_moves_are_found():
    setting = table1.Setting()
    trials = list(setting.trials(20, seed=7))
    found_m = [setting.site.grid.centres_m[table1.our_mbcs(setting.site, trial.y)] for trial in trials]
    errors = table1.Errors.of([trial.truth_m for trial in trials], found_m)
    assert errors.counted == 1
    assert errors.gospa_m <= 0.1  # one swapped pair, which the noise can favour


def test_no_answer_fits_worse_than_the_truth():
    """In a few of these scenes, the first image of whole people has two of them swapped."""
    setting = table1.Setting()
    site, peak_db = setting.site, np.linspace(*table1.PEAK_LOSSES_DB, setting.channels)[:, None]

    def nats(y, cells):
        left = y - peak_db * site.atoms[:, cells].sum(axis=1)
        return -y.shape[1] / 2 * np.log((left**2).sum(axis=1)).sum()

    for y, truth_m in setting.trials(130, seed=3):
        assert nats(y, table1.our_mbcs(site, y)) > nats(y, site.grid.cells_at(truth_m)) - 0.5


def test_the_matched_filter_ranks_people_far_higher_than_the_plain_match_does():
    setting, ranks = table1.Setting(), []
    for y, truth_m in setting.trials(10):
        columns = Columns.of_all(Problem([*map(Task, setting.site.bases, y)]))
        plain = (columns.match / np.sqrt(columns.power)).sum(axis=0)
        white = MatchedFilter(columns, *np.ones((2, len(y)))).like_y()
        people = setting.site.grid.cells_at(truth_m)
        ranks.append([(each > each[people].min()).sum() for each in (plain, white)])
    plain, white = np.median(ranks, axis=0)
    assert white < plain / 3


def test_no_columns_to_choose_from():
    problem = Problem(scene(0))
    solver = Mbcs(problem)
    solver.solve(Columns(problem, np.zeros(0, int)), -1)
    assert solver.support.cells == []


@settings(max_examples=300)
@given(awkward_tasks(), st.sampled_from([-3, 0, 6]), st.lists(st.integers(0, 40), max_size=3))
def test_any_input_gives_a_sound_solve(tasks, charge, known):
    check_any_solve(Mbcs, tasks, charge, known)
