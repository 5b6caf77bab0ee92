"""dfl demo"""

import asyncio
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from dfl_daemon.cli.options import finite
from dfl_daemon.errors import missing_extra


def demo(
    config_file: Annotated[
        Path | None,
        typer.Option("--config", "-c", metavar="FILE", help="Simulate this site's rooms, on its own nodes."),
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option(min=0, callback=finite, metavar="N", help="Stop N seconds after the calibration."),
    ] = None,
    csi: Annotated[
        bool, typer.Option("--csi", help="Simulate Intel 5300 Wi-Fi cards, not a ring of motes.")
    ] = False,
    port: Annotated[
        int,
        typer.Option(min=0, max=65535, metavar="N", help="The broker's port. If it is taken, a free one."),
    ] = 1883,
) -> None:
    """Watch two people in a simulated room, through the real daemon and an embedded broker.

    It shows the address of its live map, for a browser. When stdout is no terminal, it prints the
    `positions` payloads that its subscriber gets. With --config, it uses neither that site's port, its
    broker nor its state, and a file with no nodes gets those of `dfl plan`.

    \b
    Examples:
      dfl demo
      dfl demo --csi
      dfl demo --config site.toml
      dfl demo --seconds 30 | jq .targets
    """
    if not find_spec("amqtt"):
        raise missing_extra("demo", "the demo needs a broker")
    from dfl_daemon.demo.home import load_home
    from dfl_daemon.demo.session import run_demo
    from dfl_daemon.demo.stage import CsiStage, Stage

    home = load_home(config_file) if config_file else None
    asyncio.run(run_demo(CsiStage if csi or (home and home.source.links) else Stage, seconds, port, home))
