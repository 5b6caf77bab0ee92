"""The [source] table of site.toml."""

from typing import Literal

from dfl_daemon.site.section import Section


class Link(Section):
    tx: int
    rx: int


class SourceSettings(Section):
    format: Literal["tinyos", "bare", "multispin", "packet-csv", "link-table", "intel5300"]
    port: str | None = None
    channels: int = 1
    links: tuple[Link, ...] = ()
