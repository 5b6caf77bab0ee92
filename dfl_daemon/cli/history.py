"""dfl history"""

import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from dfl_daemon.cli.history_query import ONE_FORM, answer, span_ms
from dfl_daemon.cli.options import ConfigOption
from dfl_daemon.errors import ConfigError
from dfl_daemon.history.database import FILE_NAME, opened
from dfl_daemon.history.reading import reading
from dfl_daemon.history.tail import drop_tail, read_tail
from dfl_daemon.history.times import readable
from dfl_daemon.history.writing import erase_for_user, put_rows
from dfl_daemon.site.site_file import find_state_dir


def _time_option(name: str, text: str) -> Any:
    return typer.Option(name, metavar="TIME", help=text)


def history(
    config_file: ConfigOption = None,
    since: Annotated[str | None, _time_option("--since", "Default: as far back as it goes.")] = None,
    until: Annotated[str | None, _time_option("--until", "Default: now.")] = None,
    at: Annotated[str | None, _time_option("--at", "The five minutes before and after this.")] = None,
    zone: Annotated[str | None, typer.Option(metavar="ID", help="Only this zone.")] = None,
    events: Annotated[
        bool, typer.Option("--events", help="Every event, problem and change, in place of the stays.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON line for each stay.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    save_file: Annotated[
        Path | None,
        typer.Option("--save", metavar="FILE", help="Save the raw input of that time as a recording."),
    ] = None,
    erase: Annotated[bool, typer.Option("--erase", help="Erase all from --since to --until.")] = False,
) -> None:
    """Show what happened, with or without a running daemon. Times are local.

    \b
    Examples:
      dfl history --at 03:12
      dfl history --since "yesterday 14:00" --until 18:00 --zone desk --csv
      dfl history --at 03:12 --save alarm.dfl && dfl plot alarm.dfl -o alarm.png
      dfl history --since "2 hours ago" --until now --erase
    """
    if not erase:
        answer(config_file, since, until, at, zone, events, as_json, as_csv, save_file)
        return
    if as_json or as_csv or save_file:
        raise ConfigError(ONE_FORM)
    if since is None or until is None or zone is not None or events:
        raise ConfigError("--erase takes everything in a span: give --since and --until, and nothing else")
    since_ms, until_ms = span_ms(since, until, at, exact=True)
    _erase(find_state_dir(config_file), since_ms or 0, until_ms)


def _erase(state_dir: Path, since_ms: int, until_ms: int) -> None:
    from dfl_daemon.service.client import RELOAD_S, NoDaemonError, ask

    until_ms = min(until_ms, round(1000 * time.time()))
    described = f"from {readable(since_ms / 1000)} to {readable(until_ms / 1000)}"
    with reading(state_dir):
        pass  # it names a history that is missing, or not ours
    if sys.stdin.isatty():
        typer.confirm(f"Erase the history {described}?", abort=True, err=True)
    done = False
    with suppress(NoDaemonError):
        span: dict[str, Any] = {"since_ms": since_ms, "until_ms": until_ms, "described": described}
        done = ask(state_dir, "erase", timeout_s=RELOAD_S, **span)["erased"]
    if not done:
        path = state_dir / FILE_NAME
        with opened(path, writing=True) as database:
            put_rows(database, read_tail(path, as_of_now=False))
            erase_for_user(database, since_ms, until_ms, described)
        drop_tail(path)
    print(f"Erased {described}. That time is now unknown.")
