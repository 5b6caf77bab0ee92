"""What `dfl history` lists and saves. Imports little, so that it starts fast."""

import argparse
import lzma
import os
import sys
import time
from pathlib import Path

from dfl_daemon.cli.progress import remark, until_unread
from dfl_daemon.disk import create_private
from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.history import listing
from dfl_daemon.history.database import FILE_NAME, damaged
from dfl_daemon.history.reading import reading
from dfl_daemon.history.rows import LASTING, SITE
from dfl_daemon.history.times import iso, parse_time, readable
from dfl_daemon.site.site_file import find_site_file, find_state_dir, read_tables

AROUND_MS = 300_000
ONE_FORM = "give only one of --json, --csv, --save and --erase"


def answer_if_plain(args: list[str]) -> bool:
    """False for help, `--erase` and mistyped options, which are left to the command in `history.py`."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--config", "-c", type=Path, default=os.environ.get("DFL_CONFIG") or None)
    parser.add_argument("--save", type=Path)
    for name in ("--since", "--until", "--at", "--zone"):
        parser.add_argument(name)
    for name in ("--events", "--json", "--csv"):
        parser.add_argument(name, action="store_true")
    try:
        options, unknown = parser.parse_known_args(args)
    except argparse.ArgumentError:
        return False
    if not unknown:
        with until_unread():
            answer(**vars(options))
    return not unknown


def answer(
    config: Path | None,
    since: str | None,
    until: str | None,
    at: str | None,
    zone: str | None,
    events: bool,
    json: bool,
    csv: bool,
    save: Path | None,
) -> None:
    if json + csv + bool(save) > 1:
        raise ConfigError(ONE_FORM)
    state_dir = find_state_dir(config)
    since_ms, until_ms = span_ms(since, until, at, exact=False)
    if save:
        _save(state_dir, since_ms or 0, until_ms, at is not None, save)
    else:
        form = listing.JSON if json else listing.CSV if csv else None
        _list(state_dir, _names(config), since_ms, until_ms, zone, events, form)


def span_ms(since: str | None, until: str | None, at: str | None, exact: bool) -> tuple[int | None, int]:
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
    form: listing.Form | None,
) -> None:
    """Without a form, as a table."""
    with reading(state_dir) as reader:
        if zone is not None and zone not in (known := (names.keys() | reader.zones()) - {SITE}):
            raise ConfigError(f"there is no zone {zone!r}: the site has {', '.join(sorted(known)) or 'none'}")
        since_ms = min(reader.first_ms, until_ms - 1) if since_ms is None else since_ms
        if events:
            spans, (notes, moves) = [], reader.events(since_ms, until_ms, zone)
        else:
            spans, moves = reader.spans(since_ms, until_ms, [zone] if zone else names, bool(zone)), []
            notes = [] if form else reader.notes(since_ms, until_ms, zone)
    if not form:
        sys.stdout.writelines(listing.table(spans, notes, moves, names))
        if not (spans or events):
            remark("Nobody was there in that time.")
    elif events:
        sys.stdout.writelines(listing.of_events(form, notes, moves))
    else:
        sys.stdout.writelines(listing.of_spans(form, spans, names))


def _save(state_dir: Path, since_ms: int, until_ms: int, nearest: bool, path: Path) -> None:
    from dfl_daemon.history.evidence import as_recording  # a listing does without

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
