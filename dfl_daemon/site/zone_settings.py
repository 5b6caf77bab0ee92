"""The tables of site.toml that describe areas: [site], [[zones]] and [[exclusions]]."""

from pathlib import Path
from typing import Annotated

import shapely
from pydantic import AfterValidator, Field

from dfl_daemon.site.section import Id, Section, SitePath

MAX_CORNERS = 256
MARGIN_M = 0.4
WEEK_S = 7 * 24 * 3600
LEAST_COVERAGE = 0.25  # below this the estimator itself gives up

Corners = tuple[tuple[float, float], ...]


def _encloses_an_area(corners: Corners) -> Corners:
    if not 3 <= len(corners) <= MAX_CORNERS:
        raise ValueError(f"give 3 to {MAX_CORNERS} corners, such as [[0, 0], [2, 0], [2, 2], [0, 2]]")
    if not shapely.Polygon(corners).is_valid:
        raise ValueError("its edges cross or enclose nothing: list the corners in order around the area")
    return corners


Polygon = Annotated[Corners, AfterValidator(_encloses_an_area)]
Name = Annotated[str, Field(min_length=1, max_length=100)]
Delay = Annotated[float, Field(ge=0, le=WEEK_S)]


class SiteSettings(Section):
    id: Id
    name: Name | None = None
    state_dir: SitePath = Path("state")  # `load_config` puts the real place here
    boundary: Polygon | None = None
    off_delay_s: Delay = 10.0
    min_coverage: float = Field(default=0.4, ge=LEAST_COVERAGE, le=1)
    simulated: bool = False


class Area(Section):
    id: Id
    name: Name | None = None
    polygon: Polygon
    margin_m: float = Field(default=MARGIN_M, ge=0, le=5)


class Zone(Area):
    on_delay_s: Delay = 0.0
    off_delay_s: Delay = 10.0
    dwell_s: Delay | None = None
    min_strength: float = Field(default=0.0, ge=0, le=2)  # 1 is a typical adult
