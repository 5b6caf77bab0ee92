"""dfl history"""

import gc
import lzma
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from dfl_daemon.cli.options import ConfigOption, find_state_dir
from dfl_daemon.cli.progress import remark
from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.history import listing
from dfl_daemon.history.database import FILE_NAME, damaged, opened
from dfl_daemon.history.reading import reading
from dfl_daemon.history.rows import LASTING, SITE
from dfl_daemon.history.tail import drop_tail, read_tail
from dfl_daemon.history.times import iso, parse_time, readable
from dfl_daemon.history.writing import erase_for_user, put_rows
from dfl_daemon.site.site_file import find_site_file, read_tables

AROUND_MS = 300_000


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
    if as_json + as_csv + erase + bool(save_file) > 1:
        raise ConfigError("give only one of --json, --csv, --save and --erase")
    if erase and (since is None or until is None or zone is not None or events):
        raise ConfigError("--erase takes everything in a span: give --since and --until, and nothing else")
    state_dir = find_state_dir(config_file)
    since_ms, until_ms = _span_ms(since, until, at, exact=erase)
    if erase:
        _erase(state_dir, since_ms or 0, until_ms)
    elif save_file:
        _save(state_dir, since_ms or 0, until_ms, at is not None, save_file)
    else:
        with ExitStack() as stack:
            gc.disable()  # it would search a long listing's rows for cycles, over and over
            stack.callback(gc.enable)
            _list(state_dir, _names(config_file), since_ms, until_ms, zone, events, as_json, as_csv)


def _span_ms(since: str | None, until: str | None, at: str | None, exact: bool) -> tuple[int | None, int]:
    """Where the clocks went back, the span takes in both readings of a time, unless it must be `exact`."""
    now_s = time.time()

    def times_ms(text: str, after_s: float | None = None) -> list[int]:
        found = parse_time(text, now_s, after_s)
        if len(found) > 1:
            twice = f"{text!r} came twice, since the clocks went back"
            if exact:
                raise ConfigError(f"{twice}: give {iso(found[0])} or {iso(found[1])}")
            remark(f"{twice}. Both are taken in.")
        return [round(1000 * each) for each in found]

    if at is not None:
        if since is not None or until is not None:
            raise ConfigError("give either --at, or --since and --until")
        since_ms, until_ms = (found := times_ms(at))[0] - AROUND_MS, found[-1] + AROUND_MS
    elif since is None:
        return None, LASTING if until is None else times_ms(until)[-1]
    else:
        since_ms = times_ms(since)[0]
        until_ms = LASTING if until is None else times_ms(until, since_ms / 1000)[-1]
    if since_ms > 1000 * now_s + 1:
        raise ConfigError(f"{at or since!r} is still to come: it is now {readable(now_s)}")
    if until_ms < since_ms:
        raise ConfigError(f"--until is {readable(until_ms / 1000)}, which is before --since")
    return since_ms, max(until_ms, since_ms + 1)


def _names(config_file: Path | None) -> dict[str, str]:
    """From the bare tables, since checking them takes longer than any query."""
    tables = read_tables(find_site_file(config_file))
    zones = tables.get("zones")
    names = {SITE: str(tables["site"].get("name") or tables["site"].get("id") or "site")}
    for zone in zones if isinstance(zones, list) else []:
        if isinstance(zone, dict) and zone.get("id"):
            names[str(zone["id"])] = str(zone.get("name") or zone["id"])
    return names


def _list(
    state_dir: Path,
    names: dict[str, str],
    since_ms: int | None,
    until_ms: int,
    zone: str | None,
    events: bool,
    as_json: bool,
    as_csv: bool,
) -> None:
    with reading(state_dir) as reader:
        if zone is not None and zone not in (known := (names.keys() | reader.zones()) - {SITE}):
            raise ConfigError(f"there is no zone {zone!r}: the site has {', '.join(sorted(known)) or 'none'}")
        since_ms = min(reader.first_ms, until_ms - 1) if since_ms is None else since_ms
        spans = [] if events else reader.spans(since_ms, until_ms, [zone] if zone else names, bool(zone))
        notes = reader.notes(since_ms, until_ms, moves=events) if events or not (as_json or as_csv) else []
    notes = [note for note in notes if note.zone == zone] if zone else notes
    write = listing.write_json if as_json else listing.write_csv
    if not (as_json or as_csv):
        listing.write_table(sys.stdout, spans, notes, names)
        if not (spans or events):
            remark("Nobody was there in that time.")
    elif events:
        write(sys.stdout, listing.note_columns(notes))
    else:
        write(sys.stdout, listing.span_columns(spans, names))


def _save(state_dir: Path, since_ms: int, until_ms: int, nearest: bool, path: Path) -> None:
    from dfl_daemon.history.evidence import as_recording  # these two import NumPy
    from dfl_daemon.sources.recorder import create_private

    with reading(state_dir) as reader:
        clips = reader.clips(since_ms, until_ms)
        if not clips:
            raise DflError(
                "no raw input is saved from that time: it is kept only around arrivals and tampering"
            )
        if len(clips) > 1 and not nearest:
            starts = ", ".join(readable(start_ms / 1000) for start_ms, _ in clips[-5:])
            raise ConfigError(
                f"that time has {len(clips)} clips of raw input: choose with --at, such as {starts}"
            )
        at_ms = (since_ms + until_ms) / 2
        start_ms, end_ms = min(clips, key=lambda clip: max(clip[0] - at_ms, at_ms - clip[1]))
        clip, packed = reader.clip(start_ms)
    with create_private(path) as file:
        try:
            file.writelines(as_recording(clip, packed))
            file.flush()
        except (lzma.LZMAError, OSError) as error:
            path.unlink()
            if isinstance(error, OSError):
                raise DflError(f"cannot write {path}: {error.strerror}") from error
            raise damaged(state_dir / FILE_NAME) from error
    remark(f"The raw input from {readable(start_ms / 1000)} to {readable(end_ms / 1000)} is saved.")
    print(path)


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
