"""Builds a pipeline from the settings and the store, at the start and at each reload."""

from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from dfl_daemon.calibration.drift import DriftState
from dfl_daemon.calibration.store import BASELINE, DRIFT, Store, parse_files
from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.outputs.mqtt.broker import check_secrets
from dfl_daemon.outputs.web.files import read_files
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.service.limits import check_limits
from dfl_daemon.site.config import Config, Draft
from dfl_daemon.site.floor import Floor
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site.saving import SiteText
from dfl_daemon.site.site_file import read_bytes
from dfl_daemon.sources.live import make_decoder


@dataclass(frozen=True)
class Loaded:
    pipeline: Pipeline
    problem: str | None  # why the store could not be used
    inputs: object  # all that the estimator was built from


def read_site(site_file: Path, running: Config | None = None) -> Config:
    return check_site(SiteText(site_file, read_bytes(site_file)), running)


def check_site(text: SiteText, running: Config | None = None) -> Config:
    """Raises `ConfigError` unless the daemon can run this site, or go on to it from the `running` one.

    A site that has never run, and that the setup pages can yet finish, is given as a `Draft`.
    """
    config = text.config(Draft)
    if is_finished(config) or not (config.web and config.web.edit_token_file) or type(running) is Config:
        config = text.config(Config)
    try:
        if not isinstance(config, Draft):
            check_runnable(config)
        if running and (config.site.id, config.site.state_dir) != (running.site.id, running.site.state_dir):
            raise ConfigError("[site] id and state_dir can change only at a restart")
        if config.web:
            read_files(config.web)
    except ConfigError as error:
        raise ConfigError(f"{text.path}: {error}") from None
    return config


def is_finished(config: Config) -> bool:
    return len(config.nodes) > 1 and bool(config.source.links or config.ring.port)


def check_runnable(config: Config) -> None:
    """Raises `ConfigError` for what the daemon needs beyond a valid file."""
    check_limits(config)
    make_decoder(config)
    check_secrets(config.mqtt)
    if not (config.source.links or config.ring.port):
        raise ConfigError('[source] port: missing; add it, such as port = "/dev/serial/by-id/..."')


def load(config: Config, before: Loaded | None = None, drift: DriftState | None = None) -> Loaded:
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
    if config.reconstruction.solver == "laplace" or config.reconstruction.method == "paper":
        # These import SciPy at need, which would hold up a first entrant. The default saves its 35 MB.
        for name in ("scipy.linalg", "scipy.special"):
            import_module(name)
    return Loaded(Pipeline(config, calibration), None, inputs)
