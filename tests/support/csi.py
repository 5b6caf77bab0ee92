"""Small CSI logs for the tests of drivers and sources."""

import numpy as np

from dfl_daemon.site.config import Config
from dfl_drivers import intel5300

OURS, OURS_TOO, STRANGER = "02:00:00:00:00:01", "02:00:00:00:00:02", "de:ad:be:ef:ca:fe"


def csi_site(*links):
    return Config.model_validate(
        {
            "site": {"id": "test"},
            "source": {"format": "intel5300", "links": links or [{"tx": 1, "rx": 2}]},
            "nodes": [{"id": n, "x": n, "y": n % 2} for n in (1, 2, 3, 4)],
        }
    )


def channel(seed=0, chains=3, streams=1):
    rng = np.random.default_rng(seed)
    shape = (chains, streams, 30)
    return (rng.uniform(15, 60, shape) * np.exp(2j * np.pi * rng.random(shape))).round()


def shape_db(csi):
    level_db = 20 * np.log10(np.abs(csi))
    return (level_db - level_db.mean(axis=-1, keepdims=True)).ravel()


def csi_records(packets, csi=None, start_us=0, step_us=20_000, **options):
    csi = channel() if csi is None else csi
    return [intel5300.encode(csi, start_us + n * step_us, count=n, **options) for n in range(packets)]
