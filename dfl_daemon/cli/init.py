"""dfl init"""

import re
import shlex
import tomllib
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from dfl_daemon.cli.progress import remark
from dfl_daemon.commissioning.template import PLACEHOLDER_PORT, read_nodes, round_rectangle, site_text
from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.site.config import MAX_NODES, Config
from dfl_daemon.site.mistakes import explain
from dfl_daemon.site.source_settings import CSI_FORMATS

_METRES = r"\s*(\d{1,6}(?:\.\d*|,\d\d?)?)\s*m?\s*"


def init(
    file: Annotated[Path, typer.Argument(metavar="[FILE]", help="It must not exist.")] = Path("site.toml"),
    size: Annotated[str | None, typer.Option(metavar="WxD", help="A rectangle, in metres.")] = None,
    count: Annotated[
        int | None,
        typer.Option("--nodes", metavar="N", min=4, max=MAX_NODES, help="How many nodes go around it."),
    ] = None,
    first_id: Annotated[int, typer.Option(metavar="N", min=0, max=255, help="The first one's id.")] = 1,
    node_list: Annotated[
        Path | None, typer.Option("--from", metavar="CSV", help="Or a list of [id,] x and y, in metres.")
    ] = None,
    site_id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="Names the topics. Default: the file's name.")
    ] = None,
    port: Annotated[str | None, typer.Option(metavar="NAME", help="The gateway's data port.")] = None,
    format_: Annotated[
        str,
        typer.Option(
            "--format", metavar="NAME", help="esp32-ring, tinyos, bare, multispin, packet-csv or link-table."
        ),
    ] = "tinyos",
) -> None:
    """Write a commented site file, from a rectangle or a list of nodes. Overwrites nothing.

    \b
    Examples:
      dfl init --size 6x4 --nodes 20 --id lab
      dfl init --size 5x4 --nodes 12 --format esp32-ring
      dfl init lab.toml --from nodes.csv --port /dev/ttyUSB1
    """
    if format_ in CSI_FORMATS:
        raise ConfigError(f"a CSI site needs its links too: start from a copy of config/{format_}.toml")
    if node_list and not (size or count):
        nodes = read_nodes(node_list, first_id)
    elif size and count and not node_list:
        nodes = round_rectangle(*_rectangle_m(size), count, first_id)
    else:
        raise ConfigError(
            "give either --size and --nodes, such as --size 6x4 --nodes 20, or --from nodes.csv"
        )
    site_id = site_id or re.sub(r"[^A-Za-z0-9_-]", "-", file.stem)[:64]
    if not f"{site_id}{format_}{port}".isprintable():
        raise ConfigError("--id, --format and --port must be plain text")
    text = site_text(site_id, format_, port or PLACEHOLDER_PORT, nodes)
    try:
        Config.model_validate(tomllib.loads(text))
    except ValidationError as error:
        raise ConfigError("\n".join(explain(error, Config))) from None
    _create(file, text)
    print(file)
    option = "" if file == Path("site.toml") else f" --config {shlex.quote(str(file))}"
    remark(f"Wrote {len(nodes)} nodes. Put in what you measure, then run `dfl check{option}`.")


def _rectangle_m(size: str) -> tuple[float, float]:
    match = re.fullmatch(f"{_METRES}[xX*\N{MULTIPLICATION SIGN}]{_METRES}", size)
    width_m, depth_m = (float(side.replace(",", ".")) for side in match.groups()) if match else (0, 0)
    if not (width_m and depth_m):
        raise ConfigError(f"--size {size}: give the width and the depth in metres, such as 6x4.5")
    return width_m, depth_m


def _create(path: Path, text: str) -> None:
    try:
        file = path.open("x", encoding="utf-8")
    except FileExistsError:
        raise DflError(f"{path} exists, and is left as it is: give another name, or remove it") from None
    try:
        with file:
            file.write(text)
    except OSError:  # half a file would be in the way of the next try
        path.unlink()
        raise
