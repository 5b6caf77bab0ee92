"""The evidence for tracks at rest, from a mean over rounds."""

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats
from dfl_daemon.reconstruction.scatter import Effect, Look

# Shares of a person's shadow and power: standing, sitting, lying below the links, and not there.
SIZES = np.array([[1, 0.5, 0, 0], [1, p.LYING, p.LYING / 2, 0]], np.float32)[..., None, None]
CLUTTER = np.array([0, 0.03, 0.1, 0.3, 1, 3], np.float32)[:, None]


def evidence(look: Look, bodies: list[tuple[float, Effect]], clutter: Effect) -> Floats:
    """[body, (standing, lying)]: nats against its not being there, given the others at their shares.

    The rest of the mean has the shape of the `clutter`, with whatever power fits: a stale baseline, a chair
    that was moved, or what walkers have left in it.
    """
    total = Effect(clutter.drop_db, CLUTTER * clutter.power_db2)
    for share, effect in bodies:
        total = total.plus(effect, share)
    nats = np.empty((len(bodies), 4))
    for row, (share, effect) in zip(nats, bodies, strict=True):
        drop, power = SIZES - share
        each = Effect(total.drop_db + drop * effect.drop_db, total.power_db2 + power * effect.power_db2)
        row[:] = look.nats(each).max(axis=1)
    return np.column_stack([nats[:, 0], nats[:, 1:3].max(axis=1)]) - nats[:, 3:]
