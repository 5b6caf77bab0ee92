"""The [source] table of site.toml."""

import re
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from dfl_daemon.site.section import Section
from dfl_drivers.intel5300.senders import INJECTION_ADDRESS, Sender, Senders
from dfl_firmware.wire import BAUD as ESP32_BAUD

Byte = Annotated[int, Field(ge=0, le=0xFF)]
SERIAL_FORMATS = ("tinyos", "bare", "multispin", "esp32-ring")


class Link(Section):
    """One Wi-Fi link. A receiver has one log, so its settings may stand on any one of its links."""

    tx: int
    rx: int
    address: str | None = None  # the sender's; needed where a log holds other senders too
    payload_bytes: int | None = Field(None, ge=1, le=7935)  # these two tell apart senders of one address
    first_byte: Byte | None = None
    file: Path | None = None
    listen: str | None = None
    offset_s: float | None = Field(None, ge=-1e10, le=1e10)  # when the log starts, on a clock common to all

    @property
    def sender(self) -> Sender | None:
        if (self.address, self.payload_bytes, self.first_byte) == (None, None, None):
            return None
        return Sender(self.address or INJECTION_ADDRESS, self.payload_bytes, self.first_byte)

    @field_validator("address")
    @classmethod
    def _is_a_mac_address(cls, address: str | None) -> str | None:
        if address is not None and not re.fullmatch(r"[0-9a-fA-F]{2}([:-][0-9a-fA-F]{2}){5}", address):
            raise ValueError('write the MAC address as "00:16:ea:12:34:56"')
        return address and address.lower().replace("-", ":")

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


class Receiver(Section):
    """What the links say of one receiver. Its index in `SourceSettings.receivers` is its stream."""

    id: int
    links: tuple[int, ...]  # indices into `SourceSettings.links`
    file: Path | None
    listen: str | None
    offset_s: float | None


class SourceSettings(Section):
    format: Literal["tinyos", "bare", "multispin", "esp32-ring", "packet-csv", "link-table", "intel5300"]
    port: str | None = None
    baud: int = Field(57_600, gt=0, le=4_000_000)
    rss: Literal["cc2420", "readrssi", "dbm", "magnitude"] | None = None
    not_heard: int | None = Field(None, ge=-128, le=0xFF)
    end_byte: Byte = 0x7F
    group: Byte | None = None
    type: Byte | None = None
    timeout_s: float = Field(0.5, ge=0.05, le=60)
    channels: int | None = Field(None, ge=1, le=64)
    rate_hz: float = Field(10.0, ge=2, le=100)
    links: tuple[Link, ...] = ()

    def senders(self, receiver: Receiver) -> Senders:
        return {row: self.links[row].sender for row in receiver.links}

    @property
    def receivers(self) -> tuple[Receiver, ...]:
        """In the order in which the links first name them."""
        rows: dict[int, list[int]] = {}
        for row, link in enumerate(self.links):
            rows.setdefault(link.rx, []).append(row)
        return tuple(self._receiver(rx, own) for rx, own in rows.items())

    def _receiver(self, rx: int, rows: list[int]) -> Receiver:
        settings = {}
        for key in ("file", "listen", "offset_s"):
            values = {getattr(self.links[row], key) for row in rows} - {None}
            if len(values) > 1:
                raise ValueError(f"the links to receiver {rx} differ in {key}, but a receiver has one log")
            settings[key] = values.pop() if values else None
        return Receiver(id=rx, links=tuple(rows), **settings)

    @model_validator(mode="before")
    @classmethod
    def _esp32_has_its_own_baud(cls, keys: Any) -> Any:
        return (
            {"baud": ESP32_BAUD} | keys
            if isinstance(keys, dict) and keys.get("format") == "esp32-ring"
            else keys
        )

    @field_validator("port")
    @classmethod
    def _is_a_device_or_url(cls, port: str | None) -> str | None:
        if port is not None and not re.fullmatch(r"(socket|rfc2217)://\S+:[0-9]+(\?\S*)?|((?!://).)+", port):
            raise ValueError("give a device's path, socket://HOST:PORT or rfc2217://HOST:PORT")
        return port

    @model_validator(mode="after")
    def _links_fit_the_format(self) -> Self:
        if self.format == "intel5300" and not self.links:
            raise ValueError("intel5300 needs a [[source.links]] table, with tx and rx, for each link")
        if self.format != "intel5300" and self.links:
            raise ValueError("[[source.links]] is for intel5300 only: in a ring, every pair is a link")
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
            if receiver.file and receiver.listen:
                raise ValueError(f"receiver {receiver.id} has both file and listen: keep one")
            pairs = combinations(self.senders(receiver).values(), 2)
            if not all(one and other and one.differs_from(other) for one, other in pairs):
                raise ValueError(
                    f"receiver {receiver.id} hears several senders: give each of its links the "
                    "sender's own payload_bytes, first_byte or address, so that they can be told apart"
                )
        return self
