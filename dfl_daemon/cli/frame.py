"""The list of commands, with their help and completion.

Each command is the function, or the `typer.Typer`, of its own name in the module of its own name.
A module is imported only when its command runs, so that `dfl --help` and `dfl status` start fast.
"""

import gc
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from dfl_daemon.cli.progress import until_unread

COMMANDS = {
    "demo": "Watch two people in a simulated room.",
    "setup": "Set a site up in the browser.",
    "init": "Write a new site's file.",
    "plan": "Propose how many nodes a home needs, and where.",
    "check": "Validate the site, and draw its coverage.",
    "flash": "Put the firmware on a ring of ESP32 boards.",
    "doctor": "Find what is wrong with the gateway, the nodes or the broker.",
    "run": "Run the daemon.",
    "status": "Show what the running daemon sees.",
    "history": "Show what happened, and when.",
    "calibrate": "Take the empty-room baseline.",
    "baseline": "List, show and roll back baselines.",
    "train": "Learn the room from a walk.",
    "model": "List and roll back what was learned.",
    "evaluate": "Measure the accuracy on a recording with known positions.",
    "compare": "Compare the solvers, the papers' methods and classic RTI.",
    "record": "Save the gateway's bytes, to replay them later.",
    "uninstall": "Remove the site from the broker and from Home Assistant.",
    "plot": "Draw a recording's tracks, image and heat map.",
    "replay": "Print one JSON line for each round of a recording.",
}
EXAMPLES = """\b
Examples:
  dfl demo                                watch a simulated room
  dfl setup                               set your own up in the browser
  dfl run --config site.toml              start the daemon
  dfl calibrate --delay 20                leave the room; take the baseline
  dfl replay walk.dfl                     positions from a recording
"""
PLAIN: dict[str, Any] = {  # rich's help alone takes a tenth of a second to import
    "rich_markup_mode": None,
    "pretty_exceptions_enable": False,
    "context_settings": {"help_option_names": ["-h", "--help"]},
}


class LazyGroup(TyperGroup):
    """Lists the commands by their summaries, and loads the one that is named."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        return TyperCommand(cmd_name, short_help=COMMANDS[cmd_name], rich_markup_mode=None)

    def invoke(self, ctx: Any) -> Any:
        with until_unread():
            return super().invoke(ctx)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        self.commands = {name: self.get_command(ctx, name) for name in COMMANDS}  # for "did you mean"
        name, listed, rest = super().resolve_command(ctx, args)
        command = _load(name) if name and listed else None
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
        return name, command, rest


def _load(name: str) -> Any:
    command = getattr(import_module(f"{__package__}.{name}"), name)
    holder = typer.Typer(add_completion=False, **PLAIN)
    if isinstance(command, typer.Typer):
        holder.add_typer(command, name=name)
    else:
        holder.command(name)(command)
    return typer.main.get_group(holder).commands[name]


def _print_version(wanted: bool) -> None:
    if wanted:
        print("dfl", import_module("importlib.metadata").version("dfl"))
        raise typer.Exit


app = typer.Typer(cls=LazyGroup, no_args_is_help=True, epilog=EXAMPLES, **PLAIN)


@app.callback()
def dfl(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Locate people who carry no device, from the links of a radio mesh."""
