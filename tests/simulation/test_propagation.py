import numpy as np
import pytest
from scipy.special import fresnel

from dfl_daemon.simulation.propagation import OPACITY, Body, Propagation
from dfl_daemon.simulation.rays import LIGHT_M_S, Band, trace
from dfl_daemon.simulation.rooms import Room, Surroundings, laboratory
from dfl_drivers.rounds import ring_links

BAND = Band(np.array([2.44e9]), np.zeros(1))
FREE_SPACE = Surroundings(0, 0, 0, 0, 0, 0, 0, 0)


def propagation(room):
    links = ring_links(len(room.nodes_m))
    rays = trace(room, room.nodes_m, np.zeros(len(room.nodes_m)), links, BAND)
    return Propagation(rays, np.zeros(len(links), int))


def body(x_m, y_m, width_m=0.4, echo_m=0.0):
    return Body(*np.array([[x_m], [y_m], [0], [width_m], [width_m], [-9], [9], [echo_m]], np.float32))


@pytest.mark.parametrize("across_m", [0, 0.1, 0.2, 0.3])
def test_a_strip_in_free_space_diffracts_as_two_knife_edges(across_m):
    link = propagation(Room("free", np.array([(0, 0), (8, 0)]), FREE_SPACE))
    v = (across_m + np.array([-0.2, 0.2])) * np.sqrt(2 / (LIGHT_M_S / 2.44e9) * (1 / 3 + 1 / 5))
    sine, cosine = np.diff(fresnel(v))[:, 0]
    expected = 1 - OPACITY * (1 + 1j) / 2 * (cosine - 1j * sine)
    assert link.field([body(3, across_m)]) / link.field([]) == pytest.approx(
        np.full((2, 1), expected), abs=0.03
    )


def test_an_echo_turns_once_for_each_wavelength_of_its_path():
    link = propagation(Room("free", np.array([(0, 0), (0.01, 0)]), FREE_SPACE))
    quarter_m = LIGHT_M_S / 2.44e9 / 4
    near, far = (link.field([body(0, y_m, echo_m=1)]) - link.field([]) for y_m in (3, 3 + quarter_m))
    assert far / near == pytest.approx(-np.ones((2, 1)), abs=0.03)


def test_links_are_reciprocal_with_a_body_in_the_room():
    field = np.zeros((20, 20), complex)
    field[*ring_links(20).T] = propagation(laboratory()).field([body(2.23, 1.31, echo_m=0.3)])[:, 0]
    assert np.quantile(np.abs(field - field.T), 0.98) < 1e-3 < np.abs(field).mean() / 100
