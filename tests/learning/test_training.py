import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from dfl_daemon.commissioning.template import read_nodes
from dfl_daemon.errors import DflError
from dfl_daemon.learning.accuracy import Score
from dfl_daemon.learning.route import parse_waypoints, plan, truth_of
from dfl_daemon.learning.training import learn
from dfl_daemon.learning.truth import Truth
from dfl_daemon.simulation import logs
from dfl_daemon.simulation.people import Person, Pose
from dfl_daemon.simulation.rooms import random_room
from dfl_daemon.simulation.scenario import Scenario
from tests.support import stories
from tests.support.daemon import dfl, write_site
from tests.support.recordings import estimates
from tests.support.rig import Rig

ROOM = random_room(5, 12, size_m=(6, 5))
LEFT = (0.7, 0.8), (2.2, 0.8), (2.2, 4.2), (0.7, 4.2), (0.7, 0.8)
RIGHT = (3.8, 0.8), (5.3, 0.8), (5.3, 4.2), (3.8, 4.2), (3.8, 0.8)


def laps(corners, count, seed=0):
    return Scenario(
        ROOM, [Person.at(1, corners[0]).walk(*corners[1:] * count, speed_m_s=0.4)], channels=4, seed=seed
    )


@cache
def walked(corners, count, seed=0):
    """The walker's poses as [pose, (t, x, y)], and each round with its truth."""
    walk = laps(corners, count, seed)
    return np.array(walk.people[0].poses)[:, :3], list(walk.rounds(walk.people[0].end_s))


@pytest.fixture(scope="module")
def untaught():
    return stories.calibrated(laps(LEFT, 1))


def lesson_of(played, poses, calibration):
    return learn(
        [round_ for round_, _ in played].__iter__, Truth({1: poses}), calibration, stories.SETTINGS, 0
    )


def mean_error_m(corners, calibration):
    rounds, truths = zip(*walked(corners, 1, seed=1)[1], strict=True)
    score = Score(calibration.baseline.round_s)
    for estimate, truth in zip(estimates(stories.SETTINGS, calibration, rounds), truths, strict=True):
        score.add(estimate, truth)
    return score.figures().mean_m


@pytest.mark.slow
def test_teaching_helps_on_the_route_even_if_the_walker_was_late_and_does_not_harm_off_it(untaught):
    poses, played = walked(LEFT, 3)
    backwards_m, elsewhere_m = mean_error_m(LEFT[::-1], untaught), mean_error_m(RIGHT, untaught)
    for late_s in (0, 1.5):
        lesson = lesson_of(played, poses - (late_s, 0, 0), untaught)
        taught = replace(untaught, model=lesson.model)
        assert lesson.better, late_s
        assert mean_error_m(LEFT[::-1], taught) < 0.7 * backwards_m, late_s
        assert mean_error_m(RIGHT, taught) <= 1.05 * elsewhere_m, late_s


@pytest.mark.parametrize(
    "wrong",
    [
        lambda t, x, y: (t, 6 - x, y),
        lambda t, x, y: (t, x[::-1], y[::-1]),
        lambda t, x, y: (1.4 * t, x, y),
        lambda t, x, y: (t, np.where(t > 33, x + 3, x), y),
        lambda t, x, y: (t, x + 0.6, y),
    ],
    ids=["mirrored", "backwards", "too slow", "left halfway", "shifted"],
)
def test_a_route_that_was_not_the_one_walked_is_refused(wrong, untaught):
    poses, played = walked(LEFT, 2)
    with pytest.raises(DflError, match="that route"):
        lesson_of(played, np.column_stack(wrong(*poses.T)), untaught)


@pytest.mark.slow
def test_real_walks_are_accepted_and_a_real_empty_room_is_not(data, tmp_path):
    roof = data / "rooftop"
    nodes_m = [(node.x, node.y) for node in read_nodes(roof / "nodes.csv")]
    site = "-c", write_site(tmp_path, nodes_m, 'format = "packet-csv"')
    dfl("calibrate", *site, "--from", roof / "sep05-empty-1.csv")
    truth = "--truth", roof / "sep05-walk-1.truth.csv"
    assert (
        "on that route" in dfl("train", *site, "--from", roof / "sep05-empty-1.csv", *truth, status=1).stderr
    )
    assert not (tmp_path / "state/model.npz").exists()
    assert "position error" in dfl("train", *site, "--from", roof / "sep05-walk-1.csv", *truth).stdout


@pytest.mark.slow
def test_train_and_evaluate_as_a_user_does(tmp_path):
    site_file = write_site(tmp_path, ROOM.nodes_m, 'format = "link-table"\nchannels = 4')
    walk, empty = laps(LEFT, 2), tmp_path / "empty.txt"
    log, truth, wrong, model = (tmp_path / name for name in ("walk.txt", "a.csv", "b.csv", "state/model.npz"))
    logs.write_link_table(empty, Scenario(ROOM, channels=4), 20)
    logs.write_truth(truth, walk, 48, logs.write_link_table(log, walk, 48))
    wrong.write_text("t,x,y\n900,1,1\n950,2,2\n")

    def run(*args, status=0):
        done = dfl(*args, "-c", site_file, status=status)
        return done.stderr if status else done.stdout

    def rmse_m():
        return json.loads(run("evaluate", log, "--truth", truth, "--json"))["rmse_m"]

    assert "dfl calibrate" in run("train", "--from", log, status=1)
    run("calibrate", "--from", empty)
    assert "False alarms                not measured" in run("evaluate", log, "--truth", truth)
    assert "covers no round" in run("evaluate", log, "--truth", wrong, status=1)
    assert "tracked for 0 s" in run("train", "--from", empty, status=1)
    untaught_m = rmse_m()
    assert "unexplained link change" in run("train", "--from", log)
    assert "Model saved" in run("train", "--from", log, "--truth", truth)
    saved = model.read_bytes()
    assert "the old one stays" in run("train", "--from", log, "--truth", truth)
    run("calibrate", "--from", empty, "--until", 15)
    assert model.read_bytes() == saved
    assert rmse_m() < 0.6 * untaught_m

    assert "someone on that route" in run("train", "--from", empty, "--truth", truth, status=1)
    assert "give --truth" in run("train", "--from", log, status=1)
    assert model.read_bytes() == saved
    listed = run("model", "list").splitlines()
    assert "with its true route  in use" in listed[0] and listed[-1].endswith("no model")
    assert "No model is in use" in run("model", "rollback", len(listed) - 1)
    assert not model.exists()
    run("model", "rollback")
    assert rmse_m() < 0.6 * untaught_m
    assert "no model 9" in run("model", "rollback", 9, status=1)


def test_a_guided_walk_through_the_running_daemon(tmp_path):
    route = "2,2 4,2 4,4 2,4"
    poses = [Pose(*row) for row in truth_of(plan(parse_waypoints(route), 1, 1)).routes[1].tolist()]
    with Rig(tmp_path) as rig:
        daemon = rig.start_sensing()
        rig.play(Person(1, (Pose(0, 2, 2), *poses)).stand(120))
        done = daemon.dfl("train", "--route", route, "--speed", 1, "--delay", 0)
    assert "Walk to waypoint 3 of 4, at (4, 4), in 2 s" in done.stderr
    assert "position error" in done.stdout
    assert ("Model saved" in done.stdout) == (tmp_path / "state" / "model.npz").exists()
