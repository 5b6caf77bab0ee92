"""dfl flash"""

import os
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from dfl_daemon.cli.options import ConfigOption, load_site
from dfl_daemon.cli.progress import remark
from dfl_daemon.doctor.probes import list_ports
from dfl_daemon.errors import ConfigError, DflError, missing_extra
from dfl_daemon.flashing import steps
from dfl_daemon.flashing.image import Image, read_image
from dfl_daemon.flashing.key import KEY_FILE, make_key, maybe_key
from dfl_daemon.flashing.plan import RingPlan
from dfl_daemon.site.config import Config
from dfl_daemon.site.firmware_settings import ESP32_RING
from dfl_drivers.ports.inputs import POLL_S


def flash(
    image_file: Annotated[
        Path,
        typer.Argument(
            metavar="IMAGE", exists=True, dir_okay=False, help="MicroPython for your chip, as .bin."
        ),
    ],
    config_file: ConfigOption = None,
    only: Annotated[
        list[str] | None,
        typer.Option("--node", metavar="ID", help='Only this node, or "gateway". It can be repeated.'),
    ] = None,
    port: Annotated[
        Path | None,
        typer.Option(
            metavar="NAME", readable=False, help="Each board's port. Default: the one that appears."
        ),
    ] = None,
) -> None:
    """Erase each ESP32 board in turn, and put MicroPython, the firmware and its node's settings on it.

    It asks before it erases a board, verifies each one, and says which label to stick on it.

    \b
    Examples:
      dfl flash ESP32_GENERIC_C3.bin
      dfl flash ESP32_GENERIC_C3.bin --node 7 --port /dev/ttyUSB0
    """
    config = load_site(config_file)
    if config.source.format != ESP32_RING:
        raise ConfigError(f'the firmware is for a ring of ESP32 boards: set [source] format = "{ESP32_RING}"')
    if not all(map(find_spec, steps.TOOLS)):
        raise missing_extra("flash", "flashing needs esptool and mpremote")
    image = read_image(image_file)
    plan = RingPlan.of(config, _site_key(config, is_for_all=not only))
    slots = _chosen_slots(plan, only)
    labels: dict[str, str] = {}  # by the board's address
    for done, slot in enumerate(slots):
        remark(f"\nBoard {done + 1} of {len(slots)}: {plan.label(slot)}")
        try:
            device = _lead_through(plan, slot, image, port, labels)
        except (KeyboardInterrupt, EOFError):
            rest = " ".join(f"--node {_name(plan, slot)}" for slot in slots[done:])
            raise DflError(f"stopped. To go on, run the command again with: {rest}") from None
        print(f'Label this board "{plan.label(slot)}". {_place(config, slot)}', flush=True)
        if slot == plan.gateway_slot:
            stable = next(
                (each.name for each in list_ports() if os.path.realpath(each.name) == device), device
            )
            print(f'Leave it plugged in, and set [source] port = "{stable}"')
    remark("\nMount and power the boards. Then run `dfl doctor`, and `dfl calibrate` for a new baseline.")


def _site_key(config: Config, is_for_all: bool) -> bytes:
    path = config.site.state_dir / KEY_FILE
    if key := maybe_key(path.parent):
        return key
    if not is_for_all:
        raise ConfigError(
            f"{path} is missing, and a board with a new key could not join the others: "
            "copy that file from where they were flashed, or leave out --node to flash them all"
        )
    key = make_key(path.parent)
    remark(f"Made this site's key. Keep {path}: a replacement board will need it.")
    return key


def _name(plan: RingPlan, slot: int) -> str:
    return "gateway" if slot == len(plan.node_ids) else str(plan.node_ids[slot])


def _chosen_slots(plan: RingPlan, only: list[str] | None) -> list[int]:
    """The gateway is last, so that it can stay plugged in."""
    slots = {_name(plan, slot): slot for slot in plan.slots} | {"gateway": plan.gateway_slot}
    if unknown := [name for name in only or () if name not in slots]:
        raise ConfigError(f"--node {unknown[0]}: the site has no such node: give one of {', '.join(slots)}")
    return sorted({slots[name] for name in only or slots}, key=lambda slot: (slot == plan.gateway_slot, slot))


def _place(config: Config, slot: int) -> str:
    if slot == len(config.nodes):
        return "It goes where it hears every node."
    return f"It goes at x = {config.nodes[slot].x:g} m, y = {config.nodes[slot].y:g} m."


def _lead_through(plan: RingPlan, slot: int, image: Image, port: Path | None, labels: dict[str, str]) -> str:
    """Tries until a board is flashed, and gives its port."""
    while True:
        name = str(port or _await_new_port())
        remark(f"Press Enter to erase the board on {name} and make it {plan.label(slot)}, or Ctrl-C to stop.")
        if not sys.stdin.readline():
            raise EOFError
        device = os.path.realpath(name)  # on some boards, the name under by-id changes with the program
        try:
            address = steps.read_address(device, image)
            if address in labels:
                raise DflError(f"this board has just become {labels[address]}, and is left as it is")
            remark("Installing MicroPython...")
            steps.install(device, image)
            remark("Copying and verifying the firmware...")
            steps.copy(device, plan.board_files(slot, time.time()))
            steps.await_start(device, plan.status(slot))
        except DflError as error:
            remark(f"Not flashed: {error}\nTry again, with this board or another.")
        else:
            labels[address] = plan.label(slot)
            return device


def _await_new_port() -> str:
    """A port that was there before may be any device, such as a Zigbee stick with an ESP32 in it."""
    remark("Plug the board in. If it is in already, unplug it first.")
    known = _devices()
    while not (new := (present := _devices()) - known):
        known = present
        time.sleep(POLL_S)
    return min(new)


def _devices() -> set[str]:
    return {os.path.realpath(port.name) for port in list_ports()}
