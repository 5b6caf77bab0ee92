"""site.toml: its tables, and the rules that span them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator

from dfl_daemon.errors import ConfigError
from dfl_daemon.site.firmware_settings import ESP32_RING, FirmwareSettings
from dfl_daemon.site.floor_settings import MAX_DOORS, MAX_WALLS, Door, Wall, refuse_strays
from dfl_daemon.site.history_settings import HistorySettings
from dfl_daemon.site.mistakes import explain
from dfl_daemon.site.mqtt_settings import HomeAssistantSettings, MqttSettings
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from dfl_daemon.site.ring_settings import Esp32RingSource, RingSource
from dfl_daemon.site.section import Section
from dfl_daemon.site.site_file import read_tables, state_dir_of
from dfl_daemon.site.source_settings import SourceSettings, recorded_source
from dfl_daemon.site.web_settings import WebSettings
from dfl_daemon.site.zone_settings import Area, SiteSettings, Zone
from dfl_drivers.packets import esp32_ring

MAX_NODES = 128
MAX_ZONES = 256


class Node(Section):
    id: int = Field(ge=0, le=65535)
    x: float = Field(ge=-1e7, le=1e7)
    y: float = Field(ge=-1e7, le=1e7)


class Config(Section):
    site: SiteSettings
    source: SourceSettings = Field(discriminator="format")
    nodes: tuple[Node, ...] = Field(max_length=MAX_NODES)
    zones: tuple[Zone, ...] = Field(default=(), max_length=MAX_ZONES)
    exclusions: tuple[Area, ...] = Field(default=(), max_length=MAX_ZONES)
    walls: tuple[Wall, ...] = Field(default=(), max_length=MAX_WALLS)
    doors: tuple[Door, ...] = Field(default=(), max_length=MAX_DOORS)
    reconstruction: ReconstructionSettings = ReconstructionSettings()
    firmware: FirmwareSettings = FirmwareSettings()
    mqtt: MqttSettings = MqttSettings()
    home_assistant: HomeAssistantSettings = HomeAssistantSettings()
    web: WebSettings | None = None
    history: HistorySettings | None = None

    @property
    def ring(self) -> RingSource:
        """The source, for what only a ring's site does."""
        assert isinstance(self.source, RingSource)
        return self.source

    def wiring(self) -> dict[str, Any]:
        """The nodes and the source, as JSON: all that it takes to turn bytes into rounds."""
        return self.model_dump(mode="json", include={"nodes", "source"})

    def with_wiring(self, wiring: Mapping[str, Any]) -> Self:
        """This site, with the nodes and source of a recording or of the running daemon."""
        nodes = tuple(map(Node.model_validate, wiring["nodes"]))
        source = recorded_source(wiring["source"])
        return self.model_copy(update={"nodes": nodes, "source": source})

    @model_validator(mode="after")
    def _tables_agree(self) -> Self:
        _refuse_repeats("nodes", (node.id for node in self.nodes))
        _refuse_repeats("zones", (zone.id for zone in self.zones))
        _refuse_repeats("exclusions", (area.id for area in self.exclusions))
        _refuse_repeats("doors", (door.id for door in self.doors if door.id))
        refuse_strays(self.site.boundary, self.walls, self.doors)
        if len({(node.x, node.y) for node in self.nodes}) < 2 and not isinstance(self, Draft):
            raise ValueError("[[nodes]]: give at least two nodes, at different places")
        linked = {end for link in self.source.links for end in (link.tx, link.rx)}
        if strangers := linked - {node.id for node in self.nodes}:
            raise ValueError(f"[[source.links]]: there is no node {min(strangers)}: add it to [[nodes]]")
        return self

    @model_validator(mode="after")
    def _boards_can_form_the_ring(self) -> Self:
        ids = [node.id for node in self.nodes]
        if ids and self.firmware.gateway not in (None, "separate", *ids):  # a draft may have none yet
            raise ValueError(
                f"[firmware] gateway: there is no node {self.firmware.gateway}: give one of [[nodes]]"
            )
        if self.source.format == ESP32_RING and len(ids) > esp32_ring.MAX_NODES:
            raise ValueError(
                f"[[nodes]]: a ring of ESP32 boards has at most {esp32_ring.MAX_NODES} nodes, "
                f"and this one has {len(ids)}: split the site"
            )
        if self.source.format == ESP32_RING and max(ids, default=0) > 0xFF:
            raise ValueError(f"[[nodes]]: id {max(ids)} does not fit a board's id byte: use 0 to 255")
        return self


class Draft(Config):
    """A site that is being set up, and may have no source and no nodes yet."""

    source: SourceSettings = Field(Esp32RingSource(format="esp32-ring"), discriminator="format")
    nodes: tuple[Node, ...] = Field(default=(), max_length=MAX_NODES)


def _refuse_repeats(table: str, ids: Iterable[int | str]) -> None:
    for id_, times in Counter(ids).items():
        if times > 1:
            raise ValueError(f"[[{table}]]: id {id_!r} stands {times} times: give each its own id")


def load_config(path: Path, kind: type[Config] = Config) -> Config:
    """Raises `ConfigError` with the file, the key and the fix."""
    return config_of(path, read_tables(path), kind)


def config_of(path: Path, tables: dict[str, Any], kind: type[Config] = Config) -> Config:
    """The site that a file at `path` with these tables would describe."""
    if isinstance(tables.get("site"), dict) and (state_dir := state_dir_of(path, tables)):
        tables = tables | {"site": tables["site"] | {"state_dir": state_dir}}
    try:
        return kind.model_validate(tables, context={"folder": path.absolute().parent})
    except ValidationError as error:
        raise ConfigError("\n".join(f"{path}: {line}" for line in explain(error, kind))) from None
