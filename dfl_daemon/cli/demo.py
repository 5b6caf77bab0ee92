"""dfl demo"""

import asyncio
from importlib.util import find_spec
from typing import Annotated

import typer

from dfl_daemon.cli.options import finite
from dfl_daemon.errors import missing_extra


def demo(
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
    `positions` payloads that its subscriber gets.

    \b
    Examples:
      dfl demo
      dfl demo --csi
      dfl demo --seconds 30 | jq .targets
    """
    if not find_spec("amqtt"):
        raise missing_extra("demo", "the demo needs a broker")
    from dfl_daemon.demo.session import run_demo
    from dfl_daemon.demo.stage import CsiStage, Stage

    asyncio.run(run_demo(CsiStage if csi else Stage, seconds, port))
