"""A user's own site as the demo's stage. Its geometry is taken over, and nothing that it connects to."""

from collections.abc import Sequence
from pathlib import Path

from dfl_daemon.errors import ConfigError
from dfl_daemon.planning.plan import plan_site
from dfl_daemon.service.limits import check_limits
from dfl_daemon.simulation.rooms import INDOORS, Room
from dfl_daemon.site.config import Config, Draft, load_config
from dfl_daemon.site.editing import Changes
from dfl_daemon.site.floor import Floor
from dfl_daemon.site.mesh import Mesh

MAX_NAME = 50  # leaves room for "simulated-" in an id
MAX_WIRE_ID = 0xFF


def load_home(path: Path) -> Config:
    """A file with no nodes gets those of a plan."""
    draft = load_config(path, Draft)
    home = load_config(path) if draft.nodes else draft
    try:
        home = home if home.nodes else plan_site(home).applied_to(home)
        check_limits(home)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
    return home


def room_of(home: Config) -> Room:
    floor = Floor.of(home)
    return Room(home.site.id[:MAX_NAME], Mesh.of(home).nodes_m, INDOORS, floor=floor if floor.lines else None)


def ids_of(home: Config) -> Sequence[int]:
    """Its own, if a packet can carry them."""
    ids = [node.id for node in home.nodes]
    return ids if max(ids) <= MAX_WIRE_ID else range(1, len(ids) + 1)


def tables_of(home: Config) -> Changes:
    """What the demo's file takes from the site's."""
    tables = home.model_dump(mode="json", include={"zones", "exclusions", "walls", "doors", "reconstruction"})
    site = home.site.model_dump(mode="json", include={"name", "off_delay_s", "min_coverage"})
    picture = home.web and home.web.floor_plan
    return {**tables, "site": site, "web.floor_plan": picture and picture.model_dump(mode="json")}
