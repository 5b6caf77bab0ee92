"""What a track can be, and how one state leads to another."""

import math

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats

# The first three are a person. One at rest is upright, or lies and so shows less.
MOVING, STANDING, LYING, THING, GONE = range(5)
LEAVE_PER_S = 2 * p.STOP_PER_S  # at a way in, a walker is twice as likely to go as to stop
REACH_M = math.sqrt(2) * p.APART_M  # within this, two uncertain positions may be one person's


def near_way_in(to_way_in_m: float) -> float:
    """1 where people come and go, and 0 far from there."""
    return math.exp(-((to_way_in_m / p.APART_M) ** 2))


def transitions(dt_s: float, near: float) -> Floats:
    """[from, to]: the probabilities over one step, so `near` to a way in. Only someone who moves can go."""
    go = LEAVE_PER_S * near + p.STRAY_PER_S
    stop, lie, wake = p.STOP_PER_S, p.LIE_PER_S, p.STRAY_PER_S
    per_s = np.array(
        [  # to moving, standing, lying, thing, gone
            [0, stop, 2 * lie, 0, go],  # from moving
            [stop, 0, lie, 0, 0],  # from standing
            [lie, lie, 0, 0, 0],  # from lying
            [wake, 0, 0, 0, 0],  # from a thing, which was a person after all
            [0, 0, 0, 0, 0],  # from gone
        ]
    )
    leaving = per_s.sum(axis=1)
    stay = np.exp(-leaving * dt_s)
    table: Floats = per_s * ((1 - stay) / np.maximum(leaving, 1e-12))[:, None] + np.diag(stay)
    return table


def of(moving: float = 0, standing: float = 0, lying: float = 0, thing: float = 0, gone: float = 0) -> Floats:
    """The probabilities that go with these odds. None but a thing's is ever quite zero."""
    odds = np.maximum([moving, standing, lying, thing, gone], [1e-9, 1e-9, 1e-9, 0, 1e-9])
    states: Floats = odds / odds.sum()
    return states
