"""The [mqtt] and [home_assistant] tables of site.toml."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from dfl_daemon.site.section import Section, SitePath


def _plain_topic(text: str) -> str:
    if len(text) > 200 or not text.isprintable() or not re.fullmatch(r"[^/+#$]+(/[^/+#$]+)*", text):
        raise ValueError('give a topic such as "home/dfl": no + # or $, and no / at either end')
    return text


Topic = Annotated[str, AfterValidator(_plain_topic)]


class MqttSettings(Section):
    host: str = "localhost"
    port: int | None = Field(default=None, ge=1, le=65535)
    username: str | None = None
    password_file: SitePath | None = None
    tls: bool = False
    ca_file: SitePath | None = None
    cert_file: SitePath | None = None
    key_file: SitePath | None = None
    prefix: Topic = "dfl"
    max_positions_hz: float | None = Field(default=None, ge=0)
    allow_commands: bool = False

    @property
    def broker_port(self) -> int:
        return self.port or (8883 if self.tls else 1883)

    @field_validator("host")
    @classmethod
    def _is_only_a_host(cls, host: str) -> str:
        if not re.fullmatch(r"[\w.%:-]{1,253}", host) or host.count(":") == 1:
            raise ValueError("give only a name or an address; `port`, `tls` and `username` are keys")
        return host

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.ca_file or self.cert_file) and not self.tls:
            raise ValueError("certificates are given, but TLS is off: add tls = true")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if self.password_file and not self.username:
            raise ValueError("password_file needs username")
        return self


class HomeAssistantSettings(Section):
    enabled: bool = True
    prefix: Topic = "homeassistant"
    birth_topic: Topic | None = None
