"""dfl check"""

from collections.abc import Iterator

import numpy as np

from dfl_daemon.cli.options import ConfigOption, PictureOption, plan_columns
from dfl_daemon.cli.progress import remark
from dfl_daemon.commissioning.findings import report
from dfl_daemon.commissioning.floor_review import floor_summary, review_floor
from dfl_daemon.commissioning.live_links import LiveLinks, live_links
from dfl_daemon.commissioning.review import review, spacing_m, turning
from dfl_daemon.errors import ConfigError
from dfl_daemon.pictures.files import require_drawable
from dfl_daemon.pictures.text_plan import coverage_plan, text_plan
from dfl_daemon.planning.coverage import Coverage, Grade
from dfl_daemon.site.config import Config, Draft, load_config
from dfl_daemon.site.floor import Floor
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site.outline import maybe_fence
from dfl_daemon.site.site_file import find_site_file
from dfl_daemon.site.zone_settings import Corners


def check(
    config_file: ConfigOption = None,
    output: PictureOption = None,
) -> None:
    """Validate the site, and draw its walls, nodes, zones and blind spots.

    It counts only the links that work, if a daemon runs or there is a baseline. It opens no port.
    Exits with 2 if the daemon would refuse the site, and with 0 after warnings.

    \b
    Examples:
      dfl check
      dfl check --config lab.toml --output lab.png
    """
    if output:
        require_drawable(output)
    path = find_site_file(config_file)
    draft = load_config(path, Draft)
    if draft.site.boundary and not draft.nodes:
        print(text_plan(draft, plan_columns()), end="\n\n")
        print(f"Floor    {floor_summary(Floor.of(draft))}")
        if doubts := review_floor(draft):
            print(report(doubts))
        raise ConfigError(f"{path}: nodes: there are none yet: `dfl plan --write` proposes and adds them")
    config = load_config(path)
    mesh, live = Mesh.of(config), live_links(config)
    coverage = Coverage.of(config, live.pairs)
    findings = review(config, mesh, coverage)

    print(coverage_plan(config, coverage, plan_columns()), end="\n\n")
    for label, text in _rows(config, mesh, coverage, live):
        print(f"{label:9}{text}")
    for obstacle in live.obstacles:
        remark(f"Not measured: {obstacle}")
    print(report(findings))
    if output:
        from dfl_daemon.pictures.canvas import save
        from dfl_daemon.pictures.stills import coverage_picture

        save(coverage_picture(config, coverage), output)
    if faults := [finding.cause for finding in findings if finding.fault]:
        raise ConfigError(f"the daemon would refuse this site. {' '.join(faults)}")


def _rows(config: Config, mesh: Mesh, coverage: Coverage, live: LiveLinks) -> Iterator[tuple[str, str]]:
    def shares(within: Corners | None = None) -> str:
        good, thin, blind = (coverage.share(grade, within) for grade in (Grade.GOOD, Grade.THIN, Grade.BLIND))
        return f"{good:.0%} well covered, {thin:.0%} weakly covered, {blind:.0%} blind"

    width_m, depth_m = np.ptp(mesh.nodes_m, axis=0)
    yield "Site", f"{config.site.id}: {width_m:.2f} x {depth_m:.2f} m"
    if config.site.boundary or config.walls:
        yield "Floor", floor_summary(Floor.of(config))
    if not config.site.boundary and maybe_fence(config):
        yield "Outline", "people in the notch of this L or T are ignored; [site] boundary overrides that"
    yield (
        "Nodes",
        f"{len(mesh.node_ids)}, about {spacing_m(mesh):.1f} m apart, with {len(mesh.pairs):,} links",
    )
    yield "Links", f"{len(coverage.working.pairs):,} of {len(mesh.pairs):,} {live.source}"
    if way := turning(mesh):
        yield "Order", f"{way}, seen from above; if not so in the room, the plan is mirrored"
    if coverage.grades.any():
        yield "Area", shares()
        yield from (("Zone", f"{zone.id}: {shares(zone.polygon)}") for zone in config.zones)
