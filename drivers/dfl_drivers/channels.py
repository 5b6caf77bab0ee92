"""What a round's columns are. Rounds and stored files carry each one's key, which only this module reads."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

FIRST_STREAM = {1: 0, 2: 1, 3: 3}  # by the number of streams that an Intel 5300 receives


@dataclass(frozen=True)
class Power:
    """A received power in dBm: on one of a ring's radio channels, or of a CSI link."""

    key: str


@dataclass(frozen=True)
class CardSubcarrier:
    """Of an Intel 5300. Like every subcarrier, it holds only a shape about 0 dB."""

    antenna: str
    stream: int
    wide: bool  # 40 MHz
    index: int
    count: ClassVar[int] = 30

    @property
    def key(self) -> str:
        return f"{self.antenna}/{self.stream}/{self.index + self.count * self.wide}"

    @property
    def spectrum(self) -> str:
        """What it has in common with its neighbours in frequency."""
        return f"{self.antenna}/{self.stream}/{self.wide}"


@dataclass(frozen=True)
class BoardSubcarrier:
    """Of an ESP32, in the order in which the board prints them."""

    packet_type: str
    count: int
    index: int

    @property
    def key(self) -> str:
        return f"{self.spectrum}/{self.index}"

    @property
    def spectrum(self) -> str:
        return f"{self.packet_type}/{self.count}"


Subcarrier = CardSubcarrier | BoardSubcarrier
Channel = Power | Subcarrier


@lru_cache(maxsize=4096)
def channel_of(key: str) -> Channel:
    match key.split("/"):
        case ["A" | "B" | "C" as antenna, stream, number]:
            wide, index = divmod(int(number), CardSubcarrier.count)
            return CardSubcarrier(antenna, int(stream), bool(wide), index)
        case [packet_type, count, number]:
            return BoardSubcarrier(packet_type, int(count), int(number))
    return Power(key)


def describe(keys: Iterable[str]) -> str:
    """The set-up that gives these channels, in words."""
    channels = list(map(channel_of, keys))
    if cards := [each for each in channels if isinstance(each, CardSubcarrier)]:
        antennas, heard = sorted({each.antenna for each in cards}), {each.stream for each in cards}
        streams = " or ".join(str(count) for count, first in FIRST_STREAM.items() if first in heard)
        widths = " or ".join(sorted({"40" if each.wide else "20" for each in cards}))
        return f"{streams} stream(s) at {widths} MHz on antenna {', '.join(antennas)}"
    if boards := [each for each in channels if isinstance(each, BoardSubcarrier)]:
        return " or ".join(sorted({f'"{each.packet_type}" with {each.count} subcarriers' for each in boards}))
    return f"channel {', '.join(each.key for each in channels)}"
