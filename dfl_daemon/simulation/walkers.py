"""People who wander at random, and step round each other."""

import numpy as np

from dfl_daemon.arrays import Floats
from dfl_daemon.simulation.people import Person, Pose
from dfl_daemon.simulation.rooms import Room

APART_M = 0.6  # centre to centre
MARGIN_M = 0.5  # from the edge of the area, for the spots that they walk to
STEP_S = 0.1
NOTICE_M = 1.3  # they start to give way at this distance


def random_walkers(
    room: Room,
    count: int,
    seconds: float,
    *,
    start_s: float = 0.0,
    seed: int = 0,
    speed_m_s: float = 0.8,
    pause_s: float = 1.0,
) -> tuple[Person, ...]:
    """People with ids from 1, who come in through the edge at `start_s` and head out `seconds` later.

    In between, each walks from one random spot to the next, and waits there for about `pause_s`.
    """
    rng = np.random.default_rng([seed, count])
    low, high = room.bounds_m + np.array([[MARGIN_M], [-MARGIN_M]])
    slots = (rng.integers(len(room.nodes_m)) + np.arange(count) * len(room.nodes_m) // count) % len(
        room.nodes_m
    )
    doors = np.array([room.door(slot) for slot in slots])
    speed = speed_m_s * rng.uniform(0.8, 1.2, (count, 1))
    spot, velocity, goal = _part(doors.copy()), np.zeros((count, 2)), rng.uniform(low, high, (count, 2))
    rest_until_s, heading, gone = np.zeros(count), np.zeros(count), np.zeros(count, bool)
    poses: list[list[Pose]] = [[] for _ in range(count)]

    patience_s = seconds + 10 + 2 * np.hypot(*(high - low)) / speed.min()
    for t_s in np.arange(0, patience_s, STEP_S):
        for walker in np.flatnonzero(~gone):
            poses[walker].append(Pose(start_s + t_s, spot[walker, 0], spot[walker, 1], heading[walker]))
        leaving = t_s >= seconds
        way = (doors if leaving else goal) - spot
        distance_m = np.linalg.norm(way, axis=1, keepdims=True)
        arrived = distance_m[:, 0] < 0.25
        if leaving:
            gone |= arrived
            if gone.all():
                break
        else:
            goal[arrived] = rng.uniform(low, high, (arrived.sum(), 2))
            rest_until_s[arrived] = t_s + rng.exponential(pause_s, arrived.sum())

        wish = way / np.maximum(distance_m, 0.01)
        wish[~gone] += _give_way(spot[~gone])
        wish *= speed / np.maximum(np.linalg.norm(wish, axis=1, keepdims=True), 1)
        wish[(rest_until_s > t_s) & (not leaving)] = 0
        velocity += 0.3 * (wish - velocity)
        spot[~gone] = _part((spot + velocity * STEP_S)[~gone])
        turn = np.angle((velocity @ [1, 1j]) * np.exp(-1j * heading))
        heading += turn * np.minimum(np.linalg.norm(velocity, axis=1), 0.5)
    return tuple(Person(index + 1, tuple(story)) for index, story in enumerate(poses))


def _offsets(spot: Floats) -> tuple[Floats, Floats]:
    """The unit vector to each walker from each other one, and their distance."""
    offset = spot[:, None] - spot + np.subtract.outer(*[np.arange(len(spot))] * 2)[..., None] * 1e-6
    distance_m = np.linalg.norm(offset, axis=2, keepdims=True)
    return offset / np.maximum(distance_m, 1e-9), distance_m


def _give_way(spot: Floats) -> Floats:
    """Away from the others and to one side, so that two who meet head on get past."""
    away, distance_m = _offsets(spot)
    push = (away * np.maximum(1 - distance_m / NOTICE_M, 0)).sum(axis=1)
    return np.asarray(push @ [[1.2, 1.2], [-1.2, 1.2]])


def _part(spot: Floats) -> Floats:
    """Push apart whoever is still too close."""
    for _ in range(20):
        away, distance_m = _offsets(spot)
        push = (away * np.maximum(APART_M + 0.02 - distance_m, 0)).sum(axis=1) / 2
        if np.abs(push).max() < 0.002:
            break
        spot = spot + push
    return spot
