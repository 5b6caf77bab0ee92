import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.learning.accuracy import Score, gospa
from dfl_daemon.learning.route import parse_waypoints, plan, truth_of
from dfl_daemon.learning.truth import read_truth
from dfl_daemon.tracking.estimate import Estimate, Target
from tests.support.sites import Site


@pytest.fixture
def truth(tmp_path):
    def read(text):
        (tmp_path / "truth.csv").write_text(text)
        return read_truth(tmp_path / "truth.csv", Site().mesh)

    return read


def test_routes_gaps_and_empty_spans(truth):
    known = truth("t,x,y,person\n0,,,0\n5,,,0\n10,1,1,1\n12,5,5,2\n14,3,1,1\n14,,,1\n16,5,3,2\n20,2,2,1\n")
    assert known.at(3) == {}
    assert known.at(7) is None
    assert {person: spot.tolist() for person, spot in known.at(13).items()} == {1: [2.5, 1], 2: [5, 4.5]}
    assert list(known.at(15)) == [2]
    assert known.at(18) is None


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("2,1,1,1\n1,2,2,1", "line 3: t goes back"),
        ("2,1,,1", "line 2: y must be a number"),
        ("2,150,300,1", "line 2: .* far outside"),
        ("2,,,0", "line 2: an empty span needs a second row"),
        ("2,1,1,0", "line 2: person 0 marks an empty span"),
    ],
)
def test_a_doubtful_truth_is_refused(truth, rows, cause):
    with pytest.raises(DflError, match=cause):
        truth(f"t,x,y,person\n{rows}\n")


def seen(*targets):
    return Estimate(
        0, bool(targets), targets=tuple(Target(id, x, y, 0, 0, 0.35, True) for id, x, y in targets)
    )


def test_figures_of_a_worked_example():
    score, people = Score(round_s=0.5), {1: np.zeros(2), 2: np.array([3.0, 0])}
    score.add(seen((7, 0, 0.3), (8, 3, 0.4)), people)
    score.add(seen((8, 0, 0)), people)
    score.add(seen((9, 1, 1)), None)
    score.add(Estimate(0), people)
    figures = score.figures()
    assert (figures.rmse_m, figures.gospa_m) == pytest.approx(((0.25 / 3) ** 0.5, (0.5 + 0.5**0.5) / 2))
    assert (figures.found, figures.count_right, figures.within_radius) == (0.75, 0.5, 2 / 3)
    assert (figures.occupied_s, figures.id_swaps, figures.ghost, figures.false_alarms) == (1, 1, None, None)
    for estimate in (seen(), seen((9, 1, 1)), seen((9, 1, 1)), seen(), seen((9, 1, 1))):
        score.add(estimate, {})
    assert (score.figures().ghost, score.figures().false_alarms) == (0.6, 2)


points = st.lists(st.complex_numbers(max_magnitude=3), max_size=4).map(lambda each: np.array(each, complex))


@given(points, points, points)
def test_gospa_is_a_metric(a, b, c):
    def apart(one, other):
        return gospa(np.abs(one[:, None] - other))

    assert apart(a, a) == 0
    assert apart(a, b) == pytest.approx(apart(b, a))
    assert apart(a, c) <= apart(a, b) + apart(b, c) + 1e-9


def test_a_route_is_timed_with_a_pause_at_each_waypoint():
    walked = truth_of(plan(parse_waypoints("(1, 1); 3,1 3,2.5"), speed_mps=0.5, delay_s=10))
    assert walked.at(9) is None
    assert [walked.at(t_s)[1].tolist() for t_s in (11, 14, 17, 22)] == [[1, 1], [2, 1], [3, 1], [3, 2.5]]


@pytest.mark.parametrize("route", ["1,1", "1,1 1,1", "1,5,2 3,3", "1,1 nan,2", "1,1 door"])
def test_a_route_that_is_none_is_refused(route):
    with pytest.raises(ConfigError, match="--route"):
        parse_waypoints(route)
