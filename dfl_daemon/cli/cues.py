"""Moments of a recording, as users give them: in seconds from its start, or as a time of day."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import typer

from dfl_daemon.cli.progress import remark
from dfl_daemon.errors import ConfigError
from dfl_daemon.history.times import iso, parse_time, readable
from dfl_daemon.sources.files import Recording
from dfl_drivers.rounds import Round

EARLY_S = 3600.0  # a time without a day may lie this far before the recording


def cue_option(name: str, text: str) -> Any:
    return typer.Option(name, metavar="TIME", help=f"{text} Seconds, or a time of day such as 03:12.")


class Cue:
    """Ask it only about rounds that the recording has given."""

    def __init__(self, recording: Recording, option: str, text: str | None, default_s: float) -> None:
        self._recording, self._option, self._text = recording, option, text
        self._t_s: float | None = default_s if text is None else None
        self._unix_s: float | None = None
        with suppress(ValueError):
            self._t_s = default_s if text is None else float(text)
        if text is not None and self._t_s is not None and not 0 <= self._t_s < math.inf:
            raise ConfigError(f"{option} {text}: give a number of seconds from 0 up, or a time of day")

    def past_s(self, t_s: float) -> float:
        """How far the round lies after this moment."""
        if self._t_s is not None:
            return t_s - self._t_s
        if (unix_s := self._recording.maybe_unix_s(t_s)) is None:
            raise ConfigError(
                f"{self._option} {self._text}: the recording holds no time of day: give seconds into it"
            )
        if self._unix_s is None:
            self._unix_s = self._resolve(self._recording.maybe_unix_s(0) or unix_s)
        return unix_s - self._unix_s

    def _resolve(self, first_unix_s: float) -> float:
        found = parse_time(self._text or "", time.time(), first_unix_s - EARLY_S)
        unix_s = min(found, key=lambda each: abs(each - first_unix_s))
        if len(found) > 1:
            remark(f"{self._text!r} came twice, since the clocks went back. It is taken as {iso(unix_s)}.")
        return unix_s


def up_to(until: Cue, rounds: Iterator[Round]) -> Iterator[Round]:
    for round_ in rounds:
        if until.past_s(round_.t_s) > 0:
            return
        yield round_


def nothing_between(recording: Recording) -> ConfigError:
    first_unix_s = recording.maybe_unix_s(0)
    starts = "" if first_unix_s is None else f". It starts at {readable(first_unix_s)}"
    return ConfigError(f"the recording has no round between --start and --until{starts}")


def maybe_time_of_day(recording: Recording, t_s: float) -> str | None:
    unix_s = recording.maybe_unix_s(t_s)
    return None if unix_s is None else readable(unix_s)
