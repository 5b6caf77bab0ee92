"""The [reconstruction] table of site.toml."""

from typing import Literal

from pydantic import Field

from dfl_daemon.site.section import Section


class ReconstructionSettings(Section):
    solver: Literal["auto", "laplace", "mbcs"] = "auto"
    method: Literal["dfl", "paper"] = "dfl"  # "paper" is the solver's own paper, with none of our additions
    cell_m: float | None = Field(None, ge=0.05, le=2)  # by default 0.15, or the paper's
