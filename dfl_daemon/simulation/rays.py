"""Ray tracing: the paths by which each link's signal arrives in the empty room."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dfl_daemon.arrays import Floats, Ints
from dfl_daemon.simulation.rooms import Room
from dfl_daemon.simulation.walls import Shade, Walls

Field = NDArray[np.complex64]

LIGHT_M_S = 299_792_458.0
NODE_HEIGHT_M = 1.0
CEILING_M = 2.5
PATTERN_DB = 2.0  # how far a mote's antenna is from round, RMS
NEAR_M = 0.5  # closer than this, a scatterer is no point, and its echo stops growing
SCATTERERS_PER_M2 = 0.6
MAX_SCATTERERS = 60
STRAIGHT_RAYS = 3  # as seen from above: the direct one, and those off the floor and the ceiling
STRONGEST_RAYS = 12  # bodies shadow these; each link's weaker rays are summed once


@dataclass(frozen=True, eq=False)
class Band:
    """The columns of a round: each is a frequency, received at an antenna."""

    frequency_hz: Floats
    antenna_m: Floats  # the receiving antenna's offset from its node, along x

    @property
    def wavenumber(self) -> Floats:
        return 2 * np.pi * self.frequency_hz / LIGHT_M_S


@dataclass(frozen=True, eq=False)
class Rays:
    """Each ray goes from the sender to one turning point, and on to the receiver.

    The direct ray turns at its own middle. Fields are relative to free space at 1 m.
    """

    band: Band
    sender_m: Floats  # [link, (x, y, z)]
    turn_m: Floats  # [link, ray, (x, y, z)]
    receiver_m: Floats  # [link, (x, y, z)]
    mirrored: NDArray[np.bool_]  # [link, ray]; false where a scatterer starts a new wavefront
    field: Field  # [link, ray, channel]
    rest: Field  # [link, channel], the sum of the weaker rays
    links: Ints
    scatterers_m: Floats  # [scatterer, (x, y, z)]
    glow: Field  # [channel, scatterer, slot]: what each scatterer sends on from each node
    shade: Shade | None  # what walls let through from a body to each node, and then to each scatterer


def trace(room: Room, nodes_m: Floats, facing_rad: Floats, links: Ints, band: Band) -> Rays:
    """The rays between nodes that stand at `nodes_m`, which need not be where the room's plan has them."""
    rng = np.random.default_rng([room.seed, 1])
    home = Walls(room.floor) if room.floor else None
    nodes_m = home.hung(nodes_m) if home else nodes_m
    nodes = np.column_stack([nodes_m, np.full(len(nodes_m), NODE_HEIGHT_M)])
    sender, receiver = nodes[links[:, 0], None], nodes[links[:, 1], None]
    walls_m = room.bounds_m + rng.uniform(0.3, 1.2, (2, 2)) * [[-1], [1]]

    bounces, reflection = _bounces(room, walls_m, sender[:, 0], receiver[:, 0])
    if home:
        turns, meets = home.bounces(sender[:, 0], receiver[:, 0])
        there = np.column_stack([np.ones(bounces.shape[:2], bool), meets])
        bounces = np.concatenate([bounces, turns], axis=1)
        reflection = np.r_[reflection, np.full(meets.shape[1], -room.surroundings.wall)]
    spots, strength = _scatterers(room, walls_m, rng)
    turn = np.concatenate([bounces, np.broadcast_to(spots, (len(links), *spots.shape))], axis=1)
    out_m, back_m = np.linalg.norm(turn - sender, axis=2), np.linalg.norm(turn - receiver, axis=2)
    length_m = np.maximum(out_m + back_m, 0.1)

    mirrored = np.arange(turn.shape[1]) < len(reflection)
    spread = np.where(mirrored, length_m, out_m * back_m + NEAR_M * length_m)
    amplitude = np.concatenate([reflection, strength]) / spread
    if home:
        passed = home.passed(sender, bounces) * home.passed(receiver, bounces)
        passed[:, :STRAIGHT_RAYS] = home.passed(sender, receiver)  # they may turn right in a wall
        amplitude[:, mirrored] *= there * passed
        lit = home.passed(nodes[:, None], spots)  # [slot, scatterer]
        amplitude[:, ~mirrored] *= lit[links].prod(axis=1)

    obstruction = np.triu(rng.gamma(2, 0.5, (len(nodes), len(nodes))))
    loss_db = (
        (obstruction + obstruction.T)[*links.T] * room.surroundings.obstruction_db_per_m * length_m[:, 0]
    )
    amplitude[:, 0] *= 10 ** (-loss_db / 20)

    lobes_rad = rng.uniform(0, 2 * np.pi, (len(nodes), 2))
    for slots, end in ((links[:, :1], sender), (links[:, 1:], receiver)):
        bearing = np.arctan2(*(turn - end).T[1::-1]).T - facing_rad[slots]
        pattern = np.cos(bearing + lobes_rad[slots, 0]) + np.cos(2 * bearing + lobes_rad[slots, 1])
        amplitude *= 10 ** (PATTERN_DB * pattern / 20)

    detour_m = rng.exponential(room.surroundings.detour_m, len(spots))
    length_m[:, len(reflection) :] += detour_m
    arrival_x = (turn - receiver)[..., 0] / np.maximum(back_m, 0.05)
    order = np.argsort(-np.abs(amplitude), axis=1)[:, : np.count_nonzero(amplitude.any(axis=0))]

    def field_of(ray: Ints) -> Field:
        at = np.arange(len(links)), ray
        path_m = length_m[at][:, None] - arrival_x[at][:, None] * band.antenna_m
        return np.asarray(amplitude[at][:, None] * phasor(band.wavenumber * path_m), np.complex64)

    kept = order[:, :STRONGEST_RAYS]
    nothing = np.zeros((len(links), len(band.wavenumber)), np.complex64)
    range_m = np.linalg.norm(spots[:, None] - nodes, axis=2)
    glow = (
        strength[:, None]
        / (range_m + NEAR_M)
        * phasor(band.wavenumber[:, None, None] * (range_m + detour_m[:, None]))
    )
    return Rays(
        band,
        sender[:, 0],
        np.take_along_axis(turn, kept[..., None], axis=1),
        receiver[:, 0],
        mirrored[kept],
        np.stack([field_of(ray) for ray in kept.T], axis=1),
        sum(map(field_of, order[:, STRONGEST_RAYS:].T), nothing),
        links,
        spots,
        (glow * lit.T if home else glow).astype(np.complex64),
        Shade(home, np.vstack([nodes, spots])) if home else None,
    )


def phasor(delay_rad: Floats) -> Field:
    """exp(-j delay), several times faster than NumPy's complex exp."""
    delay_rad = delay_rad.astype(np.float32, copy=False)
    field = np.empty(delay_rad.shape, np.complex64)
    field.real, field.imag = np.cos(delay_rad), -np.sin(delay_rad)
    return field


def _bounces(room: Room, walls_m: Floats, sender: Floats, receiver: Floats) -> tuple[Floats, Floats]:
    """The direct ray and, by the method of images, one off the floor, the ceiling and each wall."""
    around = room.surroundings
    planes = [(2, 0.0, around.floor), (2, CEILING_M, around.ceiling)]
    if not (room.floor and room.floor.boundary):
        planes += [(axis, at_m, around.wall) for side in walls_m for axis, at_m in enumerate(side)]
    turns = [(sender + receiver) / 2]
    for axis, at_m, _ in planes:
        near_m, far_m = np.abs(sender[:, axis] - at_m), np.abs(receiver[:, axis] - at_m)
        turn = sender + (receiver - sender) * (near_m / (near_m + far_m))[:, None]
        turn[:, axis] = at_m
        turns.append(turn)
    return np.stack(turns, axis=1), np.array([1, *(-reflection for *_, reflection in planes)])


def _scatterers(room: Room, walls_m: Floats, rng: np.random.Generator) -> tuple[Floats, Field]:
    """Furniture, pipes and posts, as points: their spots and complex strengths."""
    count = min(round(SCATTERERS_PER_M2 * np.ptp(walls_m, axis=0).prod()), MAX_SCATTERERS)
    spots = rng.uniform([*walls_m[0], 0.2], [*walls_m[1], 2.0], (count, 3))
    strength = rng.rayleigh(room.surroundings.scatterer_m * 0.5**0.5, count)
    return spots, strength.astype(np.complex64) * phasor(rng.uniform(0, 2 * np.pi, count))
