"""Options that several commands share."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dfl_daemon.site.site_file import find_site_file

if TYPE_CHECKING:
    from dfl_daemon.site.config import Config

ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "--config",
        "-c",
        metavar="FILE",
        envvar="DFL_CONFIG",
        help="The site's file. Default: ./site.toml, or the only one in /etc/dfl.",
    ),
]
FormatOption = Annotated[
    str | None,
    typer.Option("--format", metavar="NAME", help="The recording's format, if it is not recognised."),
]
PictureOption = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Also draw it to a .png, .svg or .pdf.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def load_site(config_file: Path | None) -> "Config":
    from dfl_daemon.site.config import load_config  # slow to import, and `dfl status` does without

    return load_config(find_site_file(config_file))


def plan_columns() -> int:
    return min(max(shutil.get_terminal_size().columns, 40), 100)


def finite(seconds: float | None) -> float | None:
    """A callback for options, since `min` and `max` let infinity through."""
    if seconds is not None and not abs(seconds) < float("inf"):
        raise typer.BadParameter("give a number")
    return seconds


def seconds_option(name: str, text: str) -> Any:
    return typer.Option(name, metavar="S", min=0, callback=finite, help=text)
