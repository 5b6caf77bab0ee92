"""dfl setup"""

import sys
from pathlib import Path
from typing import Annotated

import segno
import typer

from dfl_daemon.cli.options import ConfigOption
from dfl_daemon.cli.progress import remark
from dfl_daemon.cli.run import run
from dfl_daemon.service.client import RELOAD_S, NoDaemonError, ask
from dfl_daemon.setup.invitation import is_a_service, link, open_to_editing
from dfl_daemon.site import site_file


def setup(
    config_file: ConfigOption = None,
    host: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Listen here. 0.0.0.0 lets in a phone or another machine."),
    ] = None,
    port: Annotated[int | None, typer.Option(metavar="N", help="The pages' port. Default: 8470.")] = None,
    site_id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="Names a new site's topics. Default: home.")
    ] = None,
) -> None:
    """Set a site up in the browser, or change it there. Prints the link.

    It creates the site's file if there is none, and runs the daemon unless that runs already.

    \b
    Examples:
      dfl setup
      dfl setup --host 0.0.0.0
      sudo dfl setup --config /etc/dfl/home.toml --host 0.0.0.0
    """
    has_service = any(site_file.SERVICE_CONFIGS.glob("*.toml"))
    path = site_file.find_site_file(config_file) if config_file or has_service else Path("site.toml")
    config = open_to_editing(path, site_id, host, port)
    assert config.web
    try:
        ask(config.site.state_dir, "apply", timeout_s=RELOAD_S)
        running = True
    except NoDaemonError:
        running = False
    if is_a_service(path) and not running:
        remark(f"Start the service: sudo systemctl enable --now dfl@{path.stem}")
    remark("Open this link. Whoever has it can change the site, so keep it to yourself.")
    print(address := link(config.web), flush=True)
    if not config.web.is_open_to_others:
        remark("It works on this machine alone. For a phone or another machine, add --host 0.0.0.0.")
    elif sys.stderr.isatty():
        segno.make(address).terminal(sys.stderr, compact=True, border=2)
    if not (running or is_a_service(path)):
        remark("dfl runs until you press Ctrl-C. Later, `dfl run` starts it with the same link.")
        run(path)
