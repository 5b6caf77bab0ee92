"""Builds a pipeline from the settings and the store, at the start and at each reload."""

from dataclasses import dataclass, replace

from dfl_daemon.calibration.drift import Drift
from dfl_daemon.calibration.store import BASELINE, DRIFT, Store, parse_files
from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.outputs.broker import check_secrets
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.service.limits import check_limits
from dfl_daemon.site.config import Config
from dfl_daemon.site.floor import Floor
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.live import make_decoder


@dataclass(frozen=True)
class Loaded:
    pipeline: Pipeline
    problem: str | None  # why the store could not be used
    inputs: object  # all that the estimator was built from


def check_runnable(config: Config, running: Config | None = None) -> None:
    """Raises `ConfigError` for what the daemon needs beyond a valid file."""
    check_limits(config)
    make_decoder(config)
    check_secrets(config.mqtt)
    if not (config.source.links or config.ring.port):
        raise ConfigError('[source] port: missing; add it, such as port = "/dev/serial/by-id/..."')
    if running and (config.site.id, config.site.state_dir) != (running.site.id, running.site.state_dir):
        raise ConfigError("[site] id and state_dir can change only at a restart")


def load(config: Config, before: Loaded | None = None, drift: Drift | None = None) -> Loaded:
    """Keeps the estimator, and so its tracks, if nothing that it uses has changed.

    `drift` is that of the running estimator, which is newer than the stored one. A damaged drift or
    model is done without: the keeper reports it.
    """
    try:
        files, damage = Store(config.site.state_dir).salvage()
        if BASELINE in damage:
            raise DflError(f"{damage[BASELINE]}. `dfl calibrate` or `dfl baseline rollback` replaces it")
        inputs = config.nodes, config.source, config.reconstruction, Floor.of(config), files | {DRIFT: b""}
        if before and before.pipeline.estimator and inputs == before.inputs:
            pipeline = Pipeline(config, before.pipeline.calibration, before.pipeline.estimator)
            return Loaded(pipeline, None, inputs)
        calibration = parse_files(files, Mesh.of(config), config.site.state_dir)
    except DflError as error:
        return Loaded(Pipeline(config, None), str(error), None)
    if calibration and drift and drift.baseline_unix_s == calibration.baseline.taken_unix_s:
        calibration = replace(calibration, drift=drift)
    return Loaded(Pipeline(config, calibration), None, inputs)
