"""What `dfl baseline` and `dfl model` share."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated

import typer

from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.link_model import LinkModel
from dfl_daemon.calibration.versions import Kept, Versions
from dfl_daemon.errors import DflError

Number = Annotated[int, typer.Argument(metavar="[NUMBER]", min=0, help="As in the list.")]


def print_list(versions: Versions[Kept], describe: Callable[[Kept], str]) -> None:
    for number in range(len(versions.paths)):
        try:
            stored = versions.numbered(number)
        except DflError as error:
            print(f"{number:2}  {error}")
            continue
        note = "for other nodes" if versions.misfit(stored) else "" if number else "in use"
        print(f"{number:2}  {describe(stored)}  {note}".rstrip())


def taken(stored: Baseline | LinkModel) -> str:
    return datetime.fromtimestamp(stored.taken_unix_s).astimezone().isoformat(" ", "seconds")
