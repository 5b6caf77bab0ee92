"""The [source] table of a ring, in which every pair of nodes is a link."""

import re
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field

from dfl_daemon.site.section import Section
from dfl_firmware.wire import BAUD as ESP32_BAUD


def _is_a_device_or_url(port: str) -> str:
    if not re.fullmatch(r"(socket|rfc2217)://\S+:[0-9]+(\?\S*)?|((?!://).)+", port):
        raise ValueError("give a device's path, socket://HOST:PORT or rfc2217://HOST:PORT")
    return port


Byte = Annotated[int, Field(ge=0, le=0xFF)]
Baud = Annotated[int, Field(gt=0, le=4_000_000)]
Port = Annotated[str, AfterValidator(_is_a_device_or_url)]
SERIAL_FORMATS = ("tinyos", "bare", "multispin", "esp32-ring")


class RingSource(Section):
    """Any ring's site can replay any packet log, so all of them have the keys for one."""

    links: ClassVar[tuple[()]] = ()
    streams: ClassVar[int] = 1
    START_S: ClassVar[float] = 0.0  # all its links begin with the first round

    format: str
    port: Port | None = None
    baud: Baud = 57_600
    rss: Literal["cc2420", "readrssi", "dbm", "magnitude"] | None = None
    not_heard: int | None = Field(None, ge=-128, le=0xFF)
    end_byte: Byte = 0x7F
    group: Byte | None = None
    type: Byte | None = None
    timeout_s: float = Field(0.5, ge=0.05, le=60)
    channels: int | None = Field(None, ge=1, le=64)


class MoteSource(RingSource):
    format: Literal["tinyos", "bare", "multispin"]


class Esp32RingSource(RingSource):
    format: Literal["esp32-ring"]
    baud: Baud = ESP32_BAUD


class LogSource(RingSource):
    """A site that only replays."""

    format: Literal["packet-csv", "link-table"]
