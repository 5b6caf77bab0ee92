"""The [firmware] table of site.toml: what `dfl flash` puts on a ring of ESP32 boards."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from dfl_daemon.site.section import Section

ESP32_RING = "esp32-ring"  # its [source] format


class FirmwareSettings(Section):
    gateway: int | Literal["separate"] | None = None  # by default, the first node
    # 12 and 13 are not allowed everywhere.
    channels: tuple[Annotated[int, Field(ge=1, le=11)], ...] = Field((1, 6, 11), min_length=3, max_length=6)
    turn_ms: int | None = Field(None, ge=5, le=20)
    power_dbm: int = Field(8, ge=2, le=20)

    @field_validator("gateway", mode="before")
    @classmethod
    def _names_a_board(cls, gateway: object) -> object:
        if gateway not in (None, "separate") and type(gateway) is not int:
            raise ValueError('give a node\'s id without quotes, or "separate" for a board that is no node')
        return gateway

    @field_validator("channels")
    @classmethod
    def _differ(cls, channels: tuple[int, ...]) -> tuple[int, ...]:
        if len(set(channels)) < len(channels):
            raise ValueError("give each channel once")
        return channels
