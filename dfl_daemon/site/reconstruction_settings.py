"""The [reconstruction] table of site.toml."""

from typing import Literal

from dfl_daemon.site.section import Section


class ReconstructionSettings(Section):
    solver: Literal["auto", "laplace", "mbcs"] = "auto"
