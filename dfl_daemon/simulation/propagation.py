"""What bodies do to the rays: each one diffracts those that pass it, and adds an echo of its own."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import fresnel

from dfl_daemon.arrays import Floats, Ints
from dfl_daemon.simulation.rays import NEAR_M, Field, Rays, phasor

# An edge's ripples die out within this Fresnel parameter, since a body's edges are soft and curved.
REACH = 3.0
_STEPS = 1000  # of the table, for each unit of the Fresnel parameter
CHEST_M = 1.2
OPACITY = 0.8  # the rest creeps round the body


@dataclass(frozen=True, eq=False)
class Body:
    """An upright, rounded block. Each array has one value for each moment of a round."""

    x_m: Floats
    y_m: Floats
    heading_rad: Floats
    length_m: Floats  # along the heading
    width_m: Floats
    bottom_m: Floats
    top_m: Floats
    echo_m: Floats  # sqrt(radar cross-section / 4 pi)


def _edge_table() -> Field:
    """The share of a wave that passes on the low side of an edge, against the Fresnel parameter."""
    v = np.linspace(-REACH, REACH, int(2 * REACH * _STEPS) + 1)
    sine, cosine = fresnel(v)
    sharp = 0.5 + (1 + 1j) / 2 * (cosine - 1j * sine)
    shadow = np.heaviside(v, 0.5)
    return np.asarray(shadow + (sharp - shadow) * np.cos(np.pi / 2 * (v / REACH) ** 2), np.complex64)


_EDGE = _edge_table()


class Propagation:
    """The field of each link with bodies about. `moment` [link] says when in a round it is measured."""

    def __init__(self, rays: Rays, moment: Ints) -> None:
        self._rays = rays
        self._moment = moment
        self._wavenumber = rays.band.wavenumber.astype(np.float32)
        self._antenna_m = rays.band.antenna_m.astype(np.float32)
        self._scatterers_m = rays.scatterers_m.T.astype(np.float32)
        self._ends_m = np.array([rays.sender_m.T[:2], rays.receiver_m.T[:2]], np.float32)

        # A ray has two legs, each straight in plan. Arrays are [leg, ray, link].
        turn = rays.turn_m.transpose(2, 1, 0)
        start = np.stack(np.broadcast_arrays(rays.sender_m.T[:, None], rays.receiver_m.T[:, None]), axis=1)
        step = turn[:, None] - start
        length_m = np.maximum(np.hypot(step[0], step[1]), 0.01)
        front_m = np.where(rays.mirrored.T, length_m.sum(axis=0), length_m)  # from source to sink
        self._half_wave_m = float(np.pi / rays.band.wavenumber.mean())
        east, north, rise = step / length_m
        self._east, self._north, self._length_m = (a.astype(np.float32) for a in (east, north, length_m))
        self._along_m = (start[0] * east + start[1] * north).astype(np.float32)
        self._across_m = (start[1] * east - start[0] * north).astype(np.float32)
        self._reach_m = (REACH * np.sqrt(self._half_wave_m * front_m / 4)).astype(np.float32)
        self._leg_moment = np.broadcast_to(moment, length_m.shape).ravel()
        legs = np.broadcast_arrays(np.arctan2(north, east), front_m, start[2], rise)
        self._legs = np.array(legs, np.float32).reshape(4, -1)
        self.furnish([])

    def furnish(self, furniture: Iterable[Body]) -> None:
        """Put in the bodies that keep still, so that they cost nothing in a round."""
        self._still = self._add(furniture, np.ones(self._east.size, np.complex64), self._rays.rest)
        self._unoccupied = self._sum(*self._still)

    def field(self, people: Sequence[Body]) -> Field:
        """[link, channel]"""
        return self._sum(*self._add(people, *self._still)) if people else self._unoccupied

    def _add(self, bodies: Iterable[Body], passed: Field, rest: Field) -> tuple[Field, Field]:
        """The share that passes along each leg, and the field outside the rays, with more bodies."""
        passed = passed.copy()
        for body in bodies:
            x_m, y_m = body.x_m[self._moment], body.y_m[self._moment]
            legs, share = self._diffract(body, x_m, y_m)
            passed[legs] *= share
            rest = rest + self._echo(body, x_m, y_m)
        return passed, rest

    def _sum(self, passed: Field, rest: Field) -> Field:
        out, back = passed.reshape(self._east.shape)
        field: Field = rest + np.einsum("rl,lrc->lc", out * back, self._rays.field)
        return field

    def _diffract(self, body: Body, x_m: Floats, y_m: Floats) -> tuple[Ints, Field]:
        """The legs that pass the body, and the share of each one's field that gets by.

        The body is the rectangular screen that a leg sees of it. By Babinet's principle, the screen takes
        away what an aperture of its shape would let through, which is a product of Fresnel integrals.
        """
        along_m = x_m * self._east + y_m * self._north - self._along_m
        across_m = y_m * self._east - x_m * self._north - self._across_m
        girth_m = max(body.length_m.max(), body.width_m.max()) / 2
        legs = np.flatnonzero(
            (along_m > 0) & (along_m < self._length_m) & (np.abs(across_m) < self._reach_m + girth_m)
        )
        along_m, across_m, when = along_m.take(legs), across_m.take(legs), self._leg_moment.take(legs)
        bearing_rad, front_m, height_m, rise = self._legs.take(legs, axis=1)

        aspect = np.cos(bearing_rad - body.heading_rad.take(when)) ** 2
        half_m = (
            np.sqrt(body.width_m.take(when) ** 2 * aspect + body.length_m.take(when) ** 2 * (1 - aspect)) / 2
        )
        height_m += rise * along_m
        edges_m = np.array(
            [
                across_m - half_m,
                across_m + half_m,
                body.bottom_m.take(when) - height_m,
                body.top_m.take(when) - height_m,
            ]
        )
        steps_per_m = _STEPS / np.sqrt(self._half_wave_m * along_m * (1 - along_m / front_m) + 1e-4)
        steps = (edges_m * steps_per_m + (REACH * _STEPS + 0.5)).astype(np.intp)
        left, right, bottom, top = _EDGE.take(steps, mode="clip")
        return legs, 1 - OPACITY * (right - left) * (top - bottom)

    def _echo(self, body: Body, x_m: Floats, y_m: Floats) -> Field:
        """The rays from the sender to the body and on to the receiver, each way direct or by a scatterer."""
        east_m, north_m = x_m - self._ends_m[:, 0], y_m - self._ends_m[:, 1]
        range_m = np.sqrt(east_m**2 + north_m**2) + 1e-3  # [end, link]
        east, north = east_m / range_m, north_m / range_m
        # The cosine of half the angle between the two ways: 0 on the line, where diffraction does the work.
        facing = np.sqrt(east.sum(axis=0) ** 2 + north.sum(axis=0) ** 2) / 2
        to_skin_m = range_m - np.minimum(body.length_m, body.width_m)[self._moment] / 2 * facing
        path_m = to_skin_m[..., None] - np.array([0 * east[0], east[1]])[..., None] * self._antenna_m
        out, back = phasor(self._wavenumber * path_m) * (1 / (range_m + NEAR_M))[..., None]

        x, y, z = self._scatterers_m
        apart_m = np.sqrt((body.x_m[:, None] - x) ** 2 + (body.y_m[:, None] - y) ** 2 + (z - CHEST_M) ** 2)
        spread = phasor(self._wavenumber[:, None, None] * apart_m) * (1 / (apart_m + NEAR_M))
        if self._rays.shade:
            passed = self._rays.shade.at(float(body.x_m.mean()), float(body.y_m.mean()))
            from_sender, to_receiver = passed[self._rays.links.T, None]
            out, back, spread = out * from_sender, back * to_receiver, spread * passed[-len(x) :]
        lit = (spread @ self._rays.glow).transpose(1, 2, 0)  # [moment, slot, channel]
        lit_out, lit_back = lit[self._moment, self._rays.links.T]
        ways = out * (np.sqrt(facing)[:, None] * back + lit_back) + lit_out * (back + lit_back)
        return np.asarray(body.echo_m[self._moment, None] * ways)
