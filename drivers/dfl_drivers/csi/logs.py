"""Streams rounds from saved logs, one for each receiver."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from dfl_drivers.csi.radio import Radio
from dfl_drivers.csi.receiver import Packets, Receiver
from dfl_drivers.csi.senders import NO_SENDER, Senders
from dfl_drivers.errors import DriverError
from dfl_drivers.rounds import Round

READ_BYTES = 1 << 19
MAX_BYTES_BEFORE_CSI = 64 << 20
SEARCHED_RECORDS = 100_000  # at the start of each log, for frames that another log has too
MIN_SHARED_FRAMES, USED_SHARED_FRAMES = 5, 25
AGREEMENT_S = 0.02

_Frames = tuple[NDArray[np.int64], NDArray[np.float64]]  # what marks each frame, and its time


@dataclass(frozen=True)
class Log:
    name: str
    file: BinaryIO
    radio: Radio
    senders: Senders
    offset_s: float | None = None  # when it starts, on a clock common to all the logs


def read_logs(logs: Sequence[Log], rate_hz: float, skipped: Counter[str]) -> Iterator[Round]:
    """Time starts at the earliest record. An unfinished last interval is left out."""
    offsets_s = _offsets_s(logs)
    intervals = logs[0].radio.intervals(sum(len(log.senders) for log in logs), rate_hz)
    readers = [_our_packets(log, skipped) for log in logs]
    reached_s = dict(enumerate(offsets_s))
    while reached_s:
        behind = min(reached_s, key=reached_s.__getitem__)
        yield from intervals.close_until(reached_s[behind])
        if (packets := next(readers[behind], None)) is None:
            del reached_s[behind]
        else:
            packets.add_to(intervals, offsets_s[behind])
            reached_s[behind] = offsets_s[behind] + float(packets.times_s[-1])


def _packets(log: Log, counts: Counter[str]) -> Iterator[Packets]:
    receiver = Receiver(log.radio, log.senders, counts)
    size, found, ended = 0, False, False
    while not ended and (found or size < MAX_BYTES_BEFORE_CSI):
        data = log.file.read(READ_BYTES)
        size, ended = size + len(data), not data
        packets = receiver.feed(data, final=ended)
        if receiver.senders.ambiguous:
            raise DriverError(f"{log.name} holds several senders: give ours as address in [[source.links]]")
        if len(packets.records):
            found = True
            yield packets
    if not found:
        raise DriverError(f"{log.name} holds no CSI record: {log.radio.no_records}")


def _our_packets(log: Log, skipped: Counter[str]) -> Iterator[Packets]:
    counts: Counter[str] = Counter()
    heard = False
    for packets in _packets(log, counts):
        heard = heard or bool(packets.links)
        skipped.update(+counts)
        counts.clear()
        yield packets
    skipped.update(+counts)
    if not heard:
        raise DriverError(
            f"{log.name} holds no record from the senders in [[source.links]]: {log.radio.no_sender}"
        )


def _offsets_s(logs: Sequence[Log]) -> list[float]:
    """Logs without an offset are placed by the frames that they share with a log that has been placed."""
    placed = {index: log.offset_s for index, log in enumerate(logs) if log.offset_s is not None} or {0: 0.0}
    if len(placed) < len(logs):
        frames = [_first_frames(log) for log in logs]
        anchors = list(placed)
        for anchor in anchors:
            for index in sorted(set(range(len(logs))) - set(placed)):
                if (later_s := _maybe_later_s(frames[anchor], frames[index])) is not None:
                    placed[index] = placed[anchor] + later_s
                    anchors.append(index)
    for index, log in enumerate(logs):
        if index not in placed:
            raise DriverError(
                f"{log.name} shares no frames with the other logs, so there is no telling when it starts: "
                f"{log.radio.no_shared_frames}, or give each receiver an offset_s in [[source.links]]"
            )
    earliest_s = min(placed.values())
    return [placed[index] - earliest_s for index in range(len(logs))]


def _first_frames(log: Log) -> _Frames:
    """Only frames that occur once, since a sender may repeat itself byte for byte."""
    if not log.file.seekable():
        raise DriverError(f"{log.name} is a pipe, so it needs an offset_s in [[source.links]]")
    marks, times_s, searched = [], [], 0
    for records, record_times_s, _ in _packets(log, Counter()):
        named = records.frames["address"] != NO_SENDER
        marks.append((records.frames["address"] << 32 ^ records.frames["check"])[named])
        times_s.append(record_times_s[named])
        searched += len(records)
        if searched >= SEARCHED_RECORDS:
            break
    log.file.seek(0)
    unique, first, occurrences = np.unique(np.concatenate(marks), return_index=True, return_counts=True)
    return unique[occurrences == 1], np.concatenate(times_s)[first[occurrences == 1]]


def _maybe_later_s(anchor: _Frames, other: _Frames) -> float | None:
    """How much later than the anchor the other log starts, if their first shared frames agree on it."""
    _, in_anchor, in_other = np.intersect1d(anchor[0], other[0], assume_unique=True, return_indices=True)
    first = np.argsort(anchor[1][in_anchor])[:USED_SHARED_FRAMES]
    if len(first) < MIN_SHARED_FRAMES:
        return None
    later_s = anchor[1][in_anchor[first]] - other[1][in_other[first]]
    median_s = float(np.median(later_s))
    return median_s if np.mean(np.abs(later_s - median_s) <= AGREEMENT_S) >= 0.8 else None
