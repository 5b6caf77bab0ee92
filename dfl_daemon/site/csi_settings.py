"""The [source] table of a CSI site. A radio is one driver, and one class here."""

import re
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import ClassVar, Generic, Literal, NamedTuple, Self, TypeVar

from pydantic import Field, ValidationInfo, field_validator, model_validator

from dfl_daemon.errors import ConfigError
from dfl_daemon.site.ring_settings import Baud, Byte, Port
from dfl_daemon.site.section import Section
from dfl_drivers import esp32_csi, intel5300
from dfl_drivers.csi.radio import Radio
from dfl_drivers.csi.senders import Sender, Senders
from dfl_drivers.esp32_csi.port import read_lines
from dfl_drivers.intel5300.encoding import INJECTION_ADDRESS
from dfl_drivers.intel5300.privacy import read_stripped
from dfl_drivers.ports.inputs import Reads
from dfl_drivers.ports.log_inputs import FileFollower, listen


class Link(Section):
    """One Wi-Fi link. A receiver has one stream, so its settings may stand on any one of its links."""

    INPUT_KEYS: ClassVar[tuple[str, ...]]  # each is a way for a receiver's stream to come

    tx: int
    rx: int
    address: str | None = None  # the sender's; needed where a stream holds other senders too
    offset_s: float | None = Field(None, ge=-1e10, le=1e10)  # when the log starts, on a clock common to all

    @property
    def sender(self) -> Sender | None:
        return Sender(self.address) if self.address else None

    @field_validator("address")
    @classmethod
    def _is_a_mac_address(cls, address: str | None) -> str | None:
        if address is not None and not re.fullmatch(r"[0-9a-fA-F]{2}([:-][0-9a-fA-F]{2}){5}", address):
            raise ValueError('write the MAC address as "00:16:ea:12:34:56"')
        return address and address.lower().replace("-", ":")


LinkT = TypeVar("LinkT", bound=Link)


class ReceiverSettings(NamedTuple, Generic[LinkT]):
    """Its index in `CsiSource.receivers` is its stream."""

    id: int
    links: tuple[int, ...]  # indices into `CsiSource.links`
    settings: LinkT  # its first link, with what any of them says of the receiver


class CsiSource(Section, Generic[LinkT]):
    RADIO: ClassVar[Radio]
    SENDER_KEYS: ClassVar[str]
    SILENCE_FIX: ClassVar[str]  # for a site from which no bytes come
    LINK_FIX: ClassVar[str]  # and for a link on which no records do
    START_S: ClassVar[float] = 15.0  # a link may begin so late: each logger first fills its buffer

    format: str
    rate_hz: float = Field(10.0, ge=2, le=100)
    links: tuple[LinkT, ...] = ()

    @abstractmethod
    def _input(self, receiver: ReceiverSettings[LinkT]) -> Callable[[], Reads]:
        """What opens its live stream. Raises `ConfigError` if the links name none."""

    def senders(self, receiver: ReceiverSettings[LinkT]) -> Senders:
        return {row: self.links[row].sender for row in receiver.links}

    def inputs(self) -> list[Callable[[], Reads]]:
        return list(map(self._input, self.receivers))

    @property
    def all_senders(self) -> list[Senders]:
        """[stream]"""
        return list(map(self.senders, self.receivers))

    @property
    def streams(self) -> int:
        return len({link.rx for link in self.links})

    @property
    def receivers(self) -> tuple[ReceiverSettings[LinkT], ...]:
        """In the order in which the links first name them."""
        rows: dict[int, list[int]] = {}
        for row, link in enumerate(self.links):
            rows.setdefault(link.rx, []).append(row)
        return tuple(self._receiver(rx, own) for rx, own in rows.items())

    def _receiver(self, rx: int, rows: list[int]) -> ReceiverSettings[LinkT]:
        first, settings = self.links[rows[0]], {}
        for key in (*first.INPUT_KEYS, "offset_s"):
            values = {getattr(self.links[row], key) for row in rows} - {None}
            if len(values) > 1:
                raise ValueError(f"the links to receiver {rx} differ in {key}, but a receiver has one log")
            settings[key] = values.pop() if values else None
        return ReceiverSettings(rx, tuple(rows), first.model_copy(update=settings))

    @model_validator(mode="after")
    def _links_are_distinct(self) -> Self:
        if not self.links:
            raise ValueError(f"{self.format} needs a [[source.links]] table, with tx and rx, for each link")
        seen = set()
        for link in self.links:
            if link.tx == link.rx:
                raise ValueError(f"a link needs two nodes, and one has tx = rx = {link.tx}")
            if (link.tx, link.rx) in seen:
                raise ValueError(f"the link from {link.tx} to {link.rx} is given twice")
            seen.add((link.tx, link.rx))
        return self

    @model_validator(mode="after")
    def _senders_can_be_told_apart(self) -> Self:
        for receiver in self.receivers:
            own = receiver.settings
            if len(given := [key for key in own.INPUT_KEYS if getattr(own, key)]) > 1:
                raise ValueError(f"receiver {receiver.id} has both {' and '.join(given)}: keep one")
            pairs = combinations(self.senders(receiver).values(), 2)
            if not all(one and other and one.differs_from(other) for one, other in pairs):
                raise ValueError(
                    f"receiver {receiver.id} hears several senders: give each of its links the "
                    f"sender's own {self.SENDER_KEYS}, so that they can be told apart"
                )
        return self


class CardLink(Link):
    INPUT_KEYS = ("file", "listen")

    payload_bytes: int | None = Field(None, ge=1, le=7935)  # these two tell apart senders of one address
    first_byte: Byte | None = None
    file: Path | None = None
    listen: str | None = None

    @property
    def sender(self) -> Sender | None:
        if (self.address, self.payload_bytes, self.first_byte) == (None, None, None):
            return None
        return Sender(self.address or INJECTION_ADDRESS, self.payload_bytes, self.first_byte)

    @field_validator("file")
    @classmethod
    def _starts_at_the_site_file(cls, file: Path | None, info: ValidationInfo) -> Path | None:
        return file and Path((info.context or {}).get("folder", ""), file.expanduser())

    @field_validator("listen", mode="before")
    @classmethod
    def _is_a_host_and_port(cls, listen: object) -> str | None:
        if listen is None:
            return None
        match = re.fullmatch(r"(?:(\S+):)?([0-9]{1,5})", str(listen))
        if not match or not 0 < int(match[2]) <= 0xFFFF:
            raise ValueError(
                'give a port, such as 8090, or an address of this machine with it: "10.0.0.2:8090"'
            )
        return f"{match[1] or '127.0.0.1'}:{match[2]}"  # the stream has no authentication


class Intel5300Source(CsiSource[CardLink]):
    RADIO = intel5300.RADIO
    SENDER_KEYS = "payload_bytes, first_byte or address"
    SILENCE_FIX = (
        "Start the senders, and each receiver's logger. At a few packets a second, a logger's buffer "
        "is slow to fill: raise --seconds."
    )
    LINK_FIX = (
        "Check that the sender sends 802.11n frames, that they are as the link describes them, "
        "and the receiver's logger."
    )

    format: Literal["intel5300"]

    def _input(self, receiver: ReceiverSettings[CardLink]) -> Callable[[], Reads]:
        own, senders = receiver.settings, self.senders(receiver)
        if own.file:
            return partial(read_stripped, FileFollower(own.file), senders)
        if own.listen:
            return partial(read_stripped, partial(listen, own.listen), senders)
        raise ConfigError(
            f"[[source.links]]: say where the log of receiver {receiver.id} comes from: "
            'file = "csi.dat", or listen = 8090'
        )


class BoardLink(Link):
    INPUT_KEYS = ("port",)

    port: Port | None = None


class Esp32CsiSource(CsiSource[BoardLink]):
    RADIO = esp32_csi.RADIO
    SENDER_KEYS = "address"
    SILENCE_FIX = "Check that the sender is on, and that each port is that of a board that prints CSI."
    LINK_FIX = (
        "Check the sender and the link's address, and that [source] baud is the board's: "
        "921600, 115200, or 2000000 for console_test."
    )

    format: Literal["esp32-csi"]
    baud: Baud = 921_600

    def _input(self, receiver: ReceiverSettings[BoardLink]) -> Callable[[], Reads]:
        if not receiver.settings.port:
            raise ConfigError(
                f"[[source.links]]: receiver {receiver.id} needs its port, "
                'such as port = "/dev/serial/by-id/..."'
            )
        addresses = [sender.address for sender in self.senders(receiver).values() if sender]
        return partial(read_lines, receiver.settings.port, self.baud, addresses)

    @model_validator(mode="after")
    def _each_receiver_has_its_own_port(self) -> Self:
        for one, other in combinations(self.receivers, 2):
            if one.settings.port and one.settings.port == other.settings.port:
                raise ValueError(f"receivers {one.id} and {other.id} have the same port: give each its own")
        return self
