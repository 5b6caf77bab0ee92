"""The [history] table of site.toml."""

from pydantic import Field

from dfl_daemon.site.section import Section


class HistorySettings(Section):
    keep_days: float = Field(default=7.0, gt=0, le=366)
    max_mb: float = Field(default=200.0, ge=1, le=100_000)
