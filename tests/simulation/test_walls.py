"""Homes in the simulator: walls that weaken and mirror, and people who use the doors."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from dfl_daemon.simulation.flats import random_flat, three_rooms
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.rays import Band, trace
from dfl_daemon.simulation.rooms import INDOORS, Room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.walls import INNER_DB, OUTER_DB
from dfl_daemon.simulation.ways import Ways, residents
from dfl_daemon.site.floor import Floor
from dfl_daemon.site.floor_settings import Door, Wall

FLAT = three_rooms()
CORNERS_M = np.array(FLAT.floor.boundary, float)
UNWALLED = Floor(((0, 0), (8, 0), (8, 7), (0, 7)))
FREE_SPACE = replace(INDOORS, floor=0, ceiling=0, wall=0, scatterer_m=0, obstruction_db_per_m=0)


def rays(nodes_m, floor, surroundings=FREE_SPACE):
    room = Room("a", np.array(nodes_m, float), surroundings, floor=floor)
    return trace(room, room.nodes_m, np.zeros(2), np.array([[0, 1]]), Band(np.array([2.44e9]), np.zeros(1)))


@pytest.mark.parametrize(
    ("nodes_m", "loss_db"),
    [
        ([(1, 0.5), (7, 0.5)], INNER_DB),
        ([(1, 1.75), (7, 1.75)], 0),  # through the open door
        ([(3, 6), (7, 3)], 2 * OUTER_DB),  # across the notch
        ([(0, 1), (0, 3)], 0),  # both on one outer wall
    ],
)
def test_each_wall_in_the_way_weakens_a_link(nodes_m, loss_db):
    walled, bare = (abs(rays(nodes_m, floor).field.sum()) for floor in (FLAT.floor, UNWALLED))
    assert 20 * np.log10(bare / walled) == pytest.approx(loss_db, abs=0.01)


def test_a_wall_mirrors_a_ray_and_its_door_does_not():
    def turns(*doors):
        floor = Floor(((-9, -9), (9, -9), (9, 9), (-9, 9)), [Wall(points=((-9, 2), (9, 2)))], doors)
        return rays([(0, 0), (3, 1)], floor, replace(FREE_SPACE, wall=0.5)).turn_m[0, :, :2].round(6).tolist()

    assert [2, 2] in turns(Door(at=(5, 2)))
    assert [2, 2] not in turns(Door(at=(2, 2)))


def test_a_walker_behind_a_wall_stirs_a_link_less():
    def stir(floor):
        room = Room("a", np.array([(0.0, 0.0), (4.0, 0.0)]), replace(FREE_SPACE, flutter=0), floor=floor)
        scenario = Scenario(room, [Person.at(1, (2, 2)).walk((2, 3))])
        return np.std([instant.field[0, 0] for instant, _ in scenario.readings(1.2)])

    behind = stir(Floor(walls=[Wall(points=((-9, 1), (9, 1)))]))
    assert 20 * np.log10(stir(None) / behind) == pytest.approx(2 * INNER_DB, abs=0.5)


@pytest.mark.parametrize("seed", range(8))
def test_people_reach_every_room_by_the_doors(seed):
    flat = random_flat(seed)
    room = flat.with_nodes(CORNERS_M)
    ways, rng = Ways(room), np.random.default_rng(0)
    assert len(flat.floor.rooms) == len(flat.rooms) > 1
    for area in flat.floor.rooms:
        path = shapely.LineString([ways.outside, *ways.between(ways.outside, ways.spot(rng, area))])
        assert area.contains(shapely.Point(path.coords[-1])) and path.distance(flat.floor.solid) > 0.25


def test_residents_come_and_go_by_the_front_door_and_count_only_indoors():
    room = FLAT.with_nodes(CORNERS_M)
    people = residents(room, 2, 30)
    for person in people:
        path = shapely.LineString(np.array(person.poses)[:, 1:3])
        assert path.is_closed and path.intersects(FLAT.floor.inside) and not path.intersects(FLAT.floor.solid)
    scenario = Scenario(room, [*people, Person.at(3, (6, 5)).stand(60)])
    assert (scenario.truth(0), scenario.truth(20).keys()) == ({}, {1, 2})
    assert Floor.of(scenario.config()) == FLAT.floor
