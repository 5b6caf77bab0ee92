"""The [web] table of site.toml."""

import re
from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from dfl_daemon.site.section import Section, SitePath

DEFAULT_PORT = 8470


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,253}", name):
        raise ValueError('give only a name, such as "gateway.lan", with no http:// and no port')
    return name.lower().removesuffix(".")


class FloorPlan(Section):
    """A picture under the map. `x` and `y` are its lower left corner; its own shape gives its height."""

    file: SitePath
    width_m: float = Field(gt=0, le=1e7)
    x: float = Field(default=0.0, ge=-1e7, le=1e7)
    y: float = Field(default=0.0, ge=-1e7, le=1e7)


class WebSettings(Section):
    host: str = "127.0.0.1"
    port: int = Field(default=DEFAULT_PORT, ge=1, le=65535)
    token_file: SitePath | None = None
    edit_token_file: SitePath | None = None  # without it, the pages only read
    names: tuple[Annotated[str, AfterValidator(_plain_name)], ...] = Field(default=(), max_length=32)
    floor_plan: FloorPlan | None = None

    @property
    def url(self) -> str:
        return (
            f"http://[{self.host}]:{self.port}/" if ":" in self.host else f"http://{self.host}:{self.port}/"
        )

    @property
    def is_open_to_others(self) -> bool:
        return bool(self.names) or not ip_address(self.host).is_loopback

    @field_validator("host")
    @classmethod
    def _is_an_address(cls, host: str) -> str:
        """A name would leave it to a resolver whether the map is private."""
        with suppress(ValueError):
            return str(ip_address("127.0.0.1" if host.lower() == "localhost" else host))
        raise ValueError('give an address of this machine, such as "127.0.0.1", or "0.0.0.0" for all')

    @model_validator(mode="after")
    def _is_private(self) -> Self:
        if self.is_open_to_others and not (self.token_file or self.edit_token_file):
            raise ValueError(
                "other machines could see where people are: add token_file, "
                "and fill that file with the output of `openssl rand -hex 24`"
            )
        return self
