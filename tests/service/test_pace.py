import numpy as np
import pytest

from dfl_daemon.service.pace import Pace


def reads(lengths_s, timeout_s=0.5):
    """For 24 nodes and rounds of these lengths: the reads in each, and how late its end is read."""
    pace, start_s, awake_s, counts, late_s = Pace(timeout_s), 0.0, 0.0, [], []
    for length_s in lengths_s:
        counts.append(0)
        for t_s in start_s + length_s * np.arange(1, 25) / 24:
            if t_s > awake_s:
                counts[-1] += 1
                awake_s = t_s + pace.pause_s(t_s)
                read_s = t_s
            else:
                read_s = awake_s
        pace.note_round(read_s)
        late_s.append(read_s - t_s)
        start_s = t_s
    return counts, late_s


def test_a_ring_that_jitters_is_read_seldom_and_never_late():
    counts, late_s = reads(np.random.default_rng(0).uniform(0.2, 0.22, 200))
    assert max(counts[10:]) <= 6
    assert max(late_s) == 0


def test_a_ring_that_speeds_up_is_caught_up_with():
    _, late_s = reads([0.2] * 20 + [0.15] * 20)
    assert 0 < max(late_s) < 0.05
    assert max(late_s[26:]) == 0


@pytest.mark.parametrize("timeout_s", [0, 0.05, 0.5, 60])
def test_a_pause_never_passes_for_a_silent_ring(timeout_s):
    pace = Pace(timeout_s)
    for t_s in range(0, 100, 5):
        pace.note_round(t_s)
    assert pace.pause_s(95) == min(timeout_s / 2, 0.2)
