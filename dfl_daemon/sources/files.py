"""Rounds from files: our own recordings, packet logs and CSI logs."""

import os
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from io import BufferedReader
from operator import itemgetter
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.site.config import Config
from dfl_daemon.site.csi_settings import CsiSource
from dfl_daemon.site.source_settings import CSI_FORMATS
from dfl_daemon.sources.live import make_decoder, rss_encoding
from dfl_drivers.csi.logs import Log, read_logs
from dfl_drivers.errors import DriverError
from dfl_drivers.files import packet_logs
from dfl_drivers.files.delimited import read_rows
from dfl_drivers.files.recording import MAGIC, Input, Kind, maybe_zero_unix_s, read_recording
from dfl_drivers.rounds import Round

FILE_FORMATS = ("dfl", "packet-csv", "link-table", *CSI_FORMATS)


@dataclass
class _Clock:
    """It follows the rounds as they are read."""

    zero_unix_s: float | None = None  # the time of day at which their `t_s` was 0


@dataclass(frozen=True)
class _Part:
    """Files that cover one stretch of time."""

    name: str
    config: Config
    files: Mapping[str, bytes] | None
    rounds: Iterator[Round]
    clock: _Clock = field(default_factory=_Clock)


class Recording:
    """`config` is the site as it was recorded, and `files` its stored files, if the recording has them."""

    def __init__(
        self, parts: Sequence[_Part], opened: Sequence[BufferedReader], skipped: Counter[str]
    ) -> None:
        self.config = parts[0].config
        self.files = dict(parts[0].files) if parts[0].files else None
        self.skipped = skipped
        self._parts = parts
        self._zeros_unix_s: list[tuple[float, float | None]] = []  # each from its `t_s` on
        self._sizes = {file: os.fstat(file.fileno()).st_size for file in opened if file.seekable()}

    def rounds(self) -> Iterator[Round]:
        """Streams, once. Time starts at the first record, and each further file follows on."""
        start_s = 0.0
        for part in self._parts:
            t_s, step_s = None, 0.0
            with _naming(part.name):
                for round_ in part.rounds:
                    t_s, step_s = round_.t_s, round_.t_s - (t_s or 0.0)
                    self._follow(part.clock, start_s, t_s)
                    yield replace(round_, t_s=start_s + t_s) if start_s else round_
            if t_s is None:
                causes = ", ".join(f"{cause} {count}" for cause, count in self.skipped.items())
                raise DflError(
                    f"{part.name} holds no whole round" + (f" (skipped: {causes})" if causes else "")
                )
            start_s += t_s + step_s

    def maybe_unix_s(self, t_s: float) -> float | None:
        """The time of day of a round that has been given, if its file holds one."""
        if not self._zeros_unix_s:
            return None
        _, zero_unix_s = self._zeros_unix_s[max(0, bisect(self._zeros_unix_s, t_s, key=itemgetter(0)) - 1)]
        return None if zero_unix_s is None else zero_unix_s + t_s

    def progress(self) -> float:
        done = sum(size if file.closed else file.tell() for file, size in self._sizes.items())
        return min(1.0, done / max(1, sum(self._sizes.values())))

    def _follow(self, clock: _Clock, start_s: float, t_s: float) -> None:
        zero_unix_s = None if clock.zero_unix_s is None else clock.zero_unix_s - start_s
        if not self._zeros_unix_s or zero_unix_s != self._zeros_unix_s[-1][1]:
            self._zeros_unix_s.append((start_s + t_s, zero_unix_s))


@contextmanager
def open_recording(paths: Sequence[Path], config: Config, format: str | None = None) -> Iterator[Recording]:
    """Without `format`, a file's content shows which it has."""
    if format not in (None, *FILE_FORMATS):
        raise ConfigError(f"files have no format {format!r}: choose from {', '.join(FILE_FORMATS)}")
    skipped: Counter[str] = Counter()
    with ExitStack() as stack:
        opened, parts = [], []
        csi_logs: list[tuple[str, BufferedReader]] = []
        for name in map(str, paths):
            with _naming(name):
                file = stack.enter_context(Path(name).open("rb"))
                opened.append(file)
                if format == "dfl" or file.peek(len(MAGIC)).startswith(MAGIC):
                    parts.append(_own_recording(name, file, config, skipped))
                elif _is_csi(config, format):
                    csi_logs.append((name, file))
                else:
                    parts.append(_Part(name, config, None, _packet_log(file, config, format, skipped)))
        if csi_logs and parts:
            raise ConfigError("give either dfl recordings or CSI logs, not both")
        parts = parts or _csi_parts(csi_logs, config, skipped)
        for part in parts[1:]:
            if (part.config.nodes, _links(part.config)) != (parts[0].config.nodes, _links(parts[0].config)):
                raise DflError(
                    f"{part.name} has other nodes or links than {parts[0].name}: give them one at a time"
                )
        yield Recording(parts, opened, skipped)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except DriverError as error:
        raise DflError(f"{name}: {error}") from error
    except OSError as error:
        raise DflError(f"cannot read {name}: {error.strerror}") from error


def _links(config: Config) -> list[tuple[int, int]]:
    return [(link.tx, link.rx) for link in config.source.links]


def _packet_log(
    file: BufferedReader, config: Config, format: str | None, skipped: Counter[str]
) -> Iterator[Round]:
    source, node_ids = config.ring, [node.id for node in config.nodes]
    rows = read_rows(file)
    if format is None:
        format, rows = packet_logs.sniff(rows, node_ids)
    if (format or source.format) == "link-table":
        yield from packet_logs.read_link_table(rows, len(node_ids), skipped, source.channels)
    else:
        # A live site's encoding is that of its gateway, and says nothing about a log.
        described = source.format == "packet-csv" and (source.rss or source.not_heard is not None)
        yield from packet_logs.read_packet_csv(
            rows, node_ids, skipped, rss_encoding(source) if described else None
        )


def _is_csi(config: Config, format: str | None) -> bool:
    site_is_csi = isinstance(config.source, CsiSource)
    if format not in (None, config.source.format) and (site_is_csi or format in CSI_FORMATS):
        raise ConfigError(
            f"a {format} file does not fit a site whose [source] format is {config.source.format}"
        )
    return site_is_csi


def _csi_parts(files: list[tuple[str, BufferedReader]], config: Config, skipped: Counter[str]) -> list[_Part]:
    """The logs of several receivers are read side by side, and those of a lone one in turn."""
    source = config.source
    assert isinstance(source, CsiSource)
    receivers = source.receivers
    if not files or (len(receivers) > 1 and len(files) != len(receivers)):
        order = ", ".join(str(receiver.id) for receiver in receivers)
        raise ConfigError(f"give one log for each receiver, in the order of [[source.links]]: nodes {order}")
    return [_csi_part(group, config, source, skipped) for group in ([files] if receivers[1:] else zip(files))]


def _csi_part(
    files: Sequence[tuple[str, BufferedReader]], config: Config, source: CsiSource[Any], skipped: Counter[str]
) -> _Part:
    logs = [
        Log(name, file, source.RADIO, source.senders(receiver), receiver.settings.offset_s)
        for (name, file), receiver in zip(files, source.receivers, strict=True)
    ]

    def rounds() -> Iterator[Round]:
        try:
            yield from read_logs(logs, source.rate_hz, skipped)
        except DriverError as error:  # it names the one log that is at fault
            raise DflError(str(error)) from error

    return _Part(" with ".join(log.name for log in logs), config, None, rounds())


def _own_recording(name: str, file: BufferedReader, config: Config, skipped: Counter[str]) -> _Part:
    header, events = read_recording(file, skipped)
    try:
        then = config.with_wiring(header.site)
    except (ValidationError, KeyError, TypeError) as error:
        raise DflError(
            f"{name} describes its site in a way that this dfl cannot read: upgrade dfl"
        ) from error
    clock = _Clock()
    return _Part(name, then, header.files, _decode(events, then, skipped, clock), clock)


def _decode(events: Iterator[Input], config: Config, skipped: Counter[str], clock: _Clock) -> Iterator[Round]:
    """The decoder gets the very times that it got live, so that it rounds them in the same way."""
    decoder, streams = make_decoder(config), config.source.streams
    first_s = zero_unix_s = None
    clock_kind = Kind.CLOCK.value
    try:
        for event in events:
            if event.stream >= streams:
                skipped["damaged_records"] += 1
                continue
            if event.kind == clock_kind:
                zero_unix_s = maybe_zero_unix_s(event)
            elif first_s is None and event.kind == Kind.BYTES:
                first_s = event.t_s
            for round_ in event.give_to(decoder):
                clock.zero_unix_s = None if zero_unix_s is None else zero_unix_s + (first_s or 0.0)
                yield Round(round_.t_s - (first_s or 0.0), round_.channels, round_.level_db)
    finally:
        counters = decoder.counters()
        skipped.update({cause: counters[cause] for cause in counters.keys() - {"bytes", "packets"}})
