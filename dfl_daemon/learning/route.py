"""A timed walk along waypoints, which an operator follows while the room is learned."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dfl_daemon.errors import ConfigError
from dfl_daemon.learning.truth import Truth

PAUSE_S = 2.0  # at each waypoint, so that one late leg does not spoil the next
MAX_ROUTE_S = 1800.0

Point = tuple[float, float]


@dataclass(frozen=True)
class Leg:
    number: int  # of the waypoint that it leads to, from 1
    to_m: Point
    start_s: float
    end_s: float


def parse_waypoints(text: str) -> list[Point]:
    waypoints = []
    for word in text.replace(";", " ").replace(", ", ",").split():
        try:
            x_m, y_m = map(float, word.strip("()").split(","))
        except ValueError:
            x_m = y_m = math.nan
        if not math.isfinite(x_m + y_m):
            raise ConfigError(f'--route: {word!r} is no waypoint; write metres as in "1,1 4.5,1 4.5,3"')
        waypoints.append((x_m, y_m))
    if len(set(waypoints)) < 2:
        raise ConfigError('--route needs two waypoints or more, as in "1,1 4.5,1 4.5,3"')
    return waypoints


def plan(waypoints: Sequence[Point], speed_mps: float, delay_s: float) -> list[Leg]:
    """The first leg is the way to the first waypoint, from wherever the operator is."""
    legs = [Leg(1, waypoints[0], 0.0, delay_s)]
    for number, (from_m, to_m) in enumerate(itertools.pairwise(waypoints), start=2):
        start_s = legs[-1].end_s + PAUSE_S
        legs.append(Leg(number, to_m, start_s, start_s + max(1, round(math.dist(from_m, to_m) / speed_mps))))
    if legs[-1].end_s - delay_s > MAX_ROUTE_S:
        raise ConfigError(
            f"the route takes longer than the limit of {MAX_ROUTE_S / 60:g} minutes: shorten it"
        )
    return legs


def truth_of(legs: Sequence[Leg]) -> Truth:
    rows = [(t_s, *leg.to_m) for leg in legs for t_s in (leg.end_s, leg.end_s + PAUSE_S)]
    return Truth({1: np.array(rows)})
