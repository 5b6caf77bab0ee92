"""dfl model"""

import typer

from dfl_daemon.calibration.link_model import LinkModel
from dfl_daemon.calibration.store import Store
from dfl_daemon.calibration.versions import Versions, models
from dfl_daemon.cli.options import ConfigOption, load_site
from dfl_daemon.cli.versions import Number, print_list, taken
from dfl_daemon.service.client import reload_store
from dfl_daemon.site.config import Config
from dfl_daemon.site.mesh import Mesh

model = typer.Typer(
    no_args_is_help=True,
    help="""List and roll back what `dfl train` has learned. Number 0 is in use, and 1 is the one before it.

    \b
    Examples:
      dfl model list
      dfl model rollback
    """,
)


@model.command("list")
def list_(config_file: ConfigOption = None) -> None:
    """List the model in use, and those before it."""
    print_list(_versions(load_site(config_file)), _describe)


@model.command()
def rollback(number: Number = 1, config_file: ConfigOption = None) -> None:
    """Put an earlier model in use again. The present one becomes number 1."""
    config = load_site(config_file)
    stored = _versions(config).roll_back(number)
    reload_store(config.site.state_dir)
    print(f"The model of {taken(stored)} is in use." if stored else "No model is in use.")


def _versions(config: Config) -> Versions[LinkModel | None]:
    return models(Store(config.site.state_dir), Mesh.of(config))


def _describe(stored: LinkModel | None) -> str:
    if not stored:
        return "no model"
    route = "with" if stored.surveyed else "without"
    return f"{taken(stored)}  a walk of {stored.seconds.sum():.0f} s, {route} its true route"
