"""Streams rounds from the two text formats in which rings have been logged.

packet-csv has a row for each packet: id, one reading for each node, hour, minute, second and
perhaps millisecond. link-table has a row for each round: every link on each channel, then the
time in milliseconds or epoch seconds. No round depends on a later row, so an unfinished last round
is left out.
"""

import math
import struct
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from dfl_drivers.errors import DriverError
from dfl_drivers.files.delimited import Row, maybe_numbers
from dfl_drivers.files.log_clock import DAY_S, JITTER_S, RoundClock, SteadyClock, WithinSecond
from dfl_drivers.packets import ONLY_CHANNEL
from dfl_drivers.packets.rss import DBM, WEAKEST_DBM, RssEncoding
from dfl_drivers.ring.decoder import MIN_STEP_S, RoundAssembler
from dfl_drivers.rounds import Round

MAX_CHANNELS = 64
TIMEOUT_S = 2.0  # loggers stall, and stamp packets late
TRIAL_ROWS = 500  # a file that does not fit the site is refused after this many
SNIFFED_CHARACTERS = 1 << 22
LINK_TABLE_LOST_ABOVE_DBM = -10
_OWN_COLUMN_MARKS = (0, -45, 127)  # -45 dBm is the CC2420's raw 0
_UNHEARD = np.array(np.nan)
_CHANNEL_KEYS = tuple(map(str, range(MAX_CHANNELS)))

Values = TypeVar("Values")


class Tally:
    """Counts skipped rows by cause, and refuses a file in which they are the rule."""

    def __init__(self, skipped: Counter[str]) -> None:
        self._skipped = skipped
        self._causes: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self.used = 0

    def numbers(
        self, rows: Iterable[Row], read: Callable[[Row], Values | None]
    ) -> Iterator[tuple[Row, Values]]:
        for row in rows:
            if (values := read(row)) is not None:
                yield row, values
            elif self.used or _mostly_numbers(row.cells[:20]):
                self.skip(row, "not_numbers", "it holds text where numbers belong")
            else:
                self._skipped["header"] += 1
        self._judge()

    def skip(self, row: Row, cause: str, detail: str) -> None:
        self._skipped[cause] += 1
        self._causes[cause] += 1
        self._examples.setdefault(cause, f"line {row.line}: {detail}")
        if self._causes.total() == TRIAL_ROWS:
            self._judge()

    def _judge(self) -> None:
        skipped = self._causes.total()
        if skipped > self.used:
            example = self._examples[self._causes.most_common(1)[0][0]]
            raise DriverError(f"{example} ({skipped} of {skipped + self.used} rows are unusable)")
        if not self.used:
            raise DriverError("it has no row of numbers: is it a packet log in UTF-8 text?")


def _mostly_numbers(cells: Sequence[str]) -> bool:
    return 2 * sum(bool(maybe_numbers([cell])) for cell in cells) > len(cells)


def sniff(
    rows: Iterator[Row], node_ids: Sequence[int]
) -> tuple[Literal["packet-csv", "link-table"] | None, Iterator[Row]]:
    """The format that the first rows show, and all the rows. Only packet-csv starts with a node's id."""
    head = []
    for row in islice(rows, TRIAL_ROWS):
        head.append(row)
        if len(row.cells) > 2 and (values := maybe_numbers(row.cells)):
            if values[0] in node_ids and len(values) - len(node_ids) in (4, 5):
                return "packet-csv", chain(head, rows)
            if (len(values) - 1) % (len(node_ids) * (len(node_ids) - 1)) == 0 and min(values) < 0:
                return "link-table", chain(head, rows)
        if sum(len(cell) + 1 for cell in row.cells) * len(head) > SNIFFED_CHARACTERS:
            break
    return None, chain(head, rows)


def read_packet_csv(
    rows: Iterable[Row], node_ids: Sequence[int], skipped: Counter[str], rss: RssEncoding | None = None
) -> Iterator[Round]:
    """Without `rss`, readings are dBm, signed or as unsigned bytes, and 0 and 127 are "not heard"."""
    nodes = len(node_ids)
    slots: dict[float, int] = {node_id: slot for slot, node_id in enumerate(node_ids)}
    assembler = RoundAssembler(nodes, lambda readings: _to_dbm(np.frombuffer(readings), rss), TIMEOUT_S)
    tally, clock, within_second = Tally(skipped), SteadyClock(DAY_S, JITTER_S), WithinSecond()
    widths, pack = {nodes + 4, nodes + 5}, struct.Struct(f"{nodes}d").pack
    whole_seconds, last_own = True, math.nan
    for row, values in tally.numbers(rows, lambda row: maybe_numbers(row.cells)):
        if len(values) not in widths:
            expected = " or ".join(map(str, sorted(widths)))
            tally.skip(row, "wrong_width", f"it has {len(values)} cells, and {nodes} nodes make {expected}")
            continue
        if (slot := slots.get(values[0])) is None:
            tally.skip(row, "unknown_node", f"the site has no node {values[0]:g}")
            continue
        readings = values[1 : nodes + 1]
        own, own_before, last_own = readings[slot], last_own, readings[slot]
        if own not in _OWN_COLUMN_MARKS and own != own_before and not math.isnan(own):
            tally.skip(
                row, "wrong_slot", f"node {values[0]:g} heard itself: check the ids and order of [[nodes]]"
            )
        elif rss is None and [reading for reading in readings if 0.0 < reading < 127.0]:
            tally.skip(row, "not_dbm", "its readings are not dBm: name their encoding in [source] rss")
        elif (stamp_s := _maybe_time_of_day(*values[nodes + 1 :])) is None:
            tally.skip(row, "bad_time", f"it does not end in a time of day: are there {nodes} nodes?")
        elif (t_s := clock.maybe_time(stamp_s)) is None:
            tally.skip(row, "time_went_back", "its time is before that of the row above")
        else:
            tally.used += 1
            if tally.used == 2:  # the first row may have been cut
                widths = {len(values)}
            whole_seconds = whole_seconds and len(values) == nodes + 4 and stamp_s.is_integer()
            packet = (slot, pack(*readings), ONLY_CHANNEL)
            yield from assembler.add(within_second.time(t_s) if whole_seconds else t_s, [packet])
    if crossed := assembler.counts["two_rings"]:
        skipped["two_rings"] += crossed


def _maybe_time_of_day(hour: float, minute: float, second: float, millisecond: float = 0.0) -> float | None:
    if 0 <= hour <= 24 and 0 <= minute < 60 and 0 <= second < 61 and 0 <= millisecond <= 1000:
        return 3600 * hour + 60 * minute + second + millisecond / 1000
    return None


def _to_dbm(readings: NDArray[np.float64], rss: RssEncoding | None) -> NDArray[np.float32]:
    is_byte = (readings >= -128) & (readings <= 255)
    as_bytes = np.where(is_byte, readings, 0).astype(np.int16).astype(np.uint8).tobytes()
    heard_dbm = (rss or DBM).decode(as_bytes)
    heard_dbm[~is_byte] = np.nan
    if rss is None or rss.name == "dbm":
        heard_dbm += np.modf(readings)[0]
    return heard_dbm


def read_link_table(
    rows: Iterable[Row], nodes: int, skipped: Counter[str], channels: int | None = None
) -> Iterator[Round]:
    """Without `channels`, the first row that fits the nodes shows how many there are."""
    links = nodes * (nodes - 1)
    tally, clock = Tally(skipped), RoundClock()
    last_s = -math.inf
    for row, values in tally.numbers(rows, _maybe_array):
        readings, stamp = values[:-1], float(values[-1])
        found, rest = divmod(len(readings), links)
        if rest or not found or channels not in (None, found):
            fit = (
                f"{channels} channels make {channels * links + 1}"
                if channels
                else f"a channel make {links + 1}"
            )
            tally.skip(row, "wrong_width", f"it has {len(values)} cells, and {nodes} nodes on {fit}")
            continue
        if found > MAX_CHANNELS:
            raise DriverError(f"line {row.line} holds {found} channels, and the limit is {MAX_CHANNELS}")
        heard = (readings <= LINK_TABLE_LOST_ABOVE_DBM) & (readings >= WEAKEST_DBM)
        level_db = np.where(heard, readings, _UNHEARD).reshape(found, links).T.astype(np.float32, "C")
        if not clock.is_plain(stamp):
            given = row.cells[-1].strip()[:40]
            tally.skip(row, "bad_time", f"{given} is not a plain time in milliseconds, or in epoch seconds")
        elif (t_s := clock.maybe_time(stamp)) is None:
            tally.skip(row, "time_went_back", "its time is before that of the row above")
        elif not np.count_nonzero(heard):
            tally.skip(row, "nothing_heard", "it holds no reading in dBm")
        else:
            tally.used += 1
            channels, last_s = found, max(t_s, last_s + MIN_STEP_S)
            yield Round(last_s, _CHANNEL_KEYS[:found], level_db)


def _maybe_array(row: Row) -> NDArray[np.number] | None:
    """NumPy reads a plain row of whole numbers without a string for each cell."""
    marks = row.text.encode().translate(None, b"-0123456789\n")
    if marks and marks[0] in b" ,;\t" and not marks.strip(marks[:1]) and len(marks) < len(row.text) // 2:
        with suppress(ValueError):
            delimiter = marks[:1].decode().strip(" ") or None
            return np.loadtxt([row.text], np.int64, comments=None, delimiter=delimiter, ndmin=1)
    values = maybe_numbers(row.cells)
    return None if values is None else np.array(values)
