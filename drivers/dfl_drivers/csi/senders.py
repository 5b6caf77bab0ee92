"""Tells which of a receiver's links each record belongs to."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

NO_LINK = NO_SENDER = -1
TRIAL_RECORDS = 50
MAX_STRANGER_SHARE = 0.2


def address_number(address: str) -> int:
    return int(address.replace(":", ""), 16)


class Sender(NamedTuple):
    """What marks a sender's frames. None is whatever."""

    address: str
    payload_bytes: int | None = None
    first_byte: int | None = None

    def sent(self, frames: NDArray[np.void]) -> NDArray[np.bool_]:
        marks = self._asdict() | {"address": address_number(self.address)}
        return np.asarray(np.all([frames[key] == mark for key, mark in marks.items() if mark is not None], 0))

    def differs_from(self, other: "Sender") -> bool:
        return any(None not in marks and marks[0] != marks[1] for marks in zip(self, other, strict=True))


# A receiver's links: each one's row in a round, and its sender. A lone link needs none.
Senders = Mapping[int, Sender | None]


class SenderSorter:
    """Without a `Sender`, a link belongs to the log's one sender, and strays are left out.

    If others send a good share too, there is no telling which is ours: `ambiguous` turns true, and
    no named record is taken.
    """

    def __init__(self, senders: Senders, counts: Counter[str]) -> None:
        self._counts = counts
        self._rows = {sender: row for row, sender in senders.items() if sender}
        self._lone_row = next(iter(senders))
        self._trial: Counter[int] = Counter()
        self._leader = NO_SENDER
        self._named = self._strangers = 0

    @property
    def ambiguous(self) -> bool:
        return self._named >= TRIAL_RECORDS and self._strangers > MAX_STRANGER_SHARE * self._named

    def rows(self, frames: NDArray[np.void]) -> NDArray[np.intp]:
        """Each record's link, or NO_LINK."""
        rows, senders = np.full(len(frames), NO_LINK), frames["address"]
        unnamed = senders == NO_SENDER
        if self._rows:
            for sender, row in self._rows.items():
                rows[sender.sent(frames)] = row
            self._counts["no_address"] += int(unnamed.sum())
        else:
            rows[unnamed] = self._lone_row
            rows[~unnamed] = np.where(self._from_leader(senders[~unnamed]), self._lone_row, NO_LINK)
        cause = "several_senders" if self.ambiguous else "other_senders"
        self._counts[cause] += int((~unnamed & (rows == NO_LINK)).sum())
        return rows

    def _from_leader(self, senders: NDArray[np.int64]) -> NDArray[np.bool_]:
        on_trial = senders[: max(0, TRIAL_RECORDS - self._named)].tolist()
        leaders = []
        for sender in on_trial:
            self._trial[sender] += 1
            self._leader = self._trial.most_common(1)[0][0]
            leaders.append(self._leader)
        ours: NDArray[np.bool_] = senders == self._leader
        ours[: len(leaders)] = np.equal(on_trial, leaders)
        self._named += len(senders)
        self._strangers += int((~ours).sum())
        return ours & (not self.ambiguous)
