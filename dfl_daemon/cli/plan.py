"""dfl plan"""

import json
from collections.abc import Iterator
from typing import Annotated

import numpy as np
import shapely
import typer

from dfl_daemon.cli.options import ConfigOption, JsonOption, PictureOption, plan_columns
from dfl_daemon.cli.progress import remark
from dfl_daemon.commissioning.findings import Finding, named, report
from dfl_daemon.commissioning.floor_review import floor_summary, review_floor
from dfl_daemon.errors import ConfigError
from dfl_daemon.pictures.files import require_drawable
from dfl_daemon.pictures.text_plan import error_plan
from dfl_daemon.planning.error import ErrorMap, expected_error
from dfl_daemon.planning.plan import GOOD_M, LEAST_NODES, Plan, plan_site
from dfl_daemon.site.config import MAX_NODES, Config
from dfl_daemon.site.editing import Changes
from dfl_daemon.site.floor import Floor
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site.saving import SiteText, earlier_versions
from dfl_daemon.site.site_file import find_site_file, read_bytes


def plan(
    config_file: ConfigOption = None,
    count: Annotated[
        int | None,
        typer.Option("--nodes", metavar="N", min=LEAST_NODES, max=MAX_NODES, help="Place this many."),
    ] = None,
    write: Annotated[
        bool, typer.Option("--write", help="Put them in the file, in place of its own.")
    ] = False,
    output: PictureOption = None,
    as_json: JsonOption = False,
) -> None:
    """Propose the fewest nodes that cover a home's zones, and their spots on its walls.

    The site's file needs a boundary, and may have no nodes yet. The map shows the error to expect.

    \b
    Examples:
      dfl plan
      dfl plan --nodes 12 --output plan.png
      dfl plan --write
    """
    if output:
        require_drawable(output)
    path = find_site_file(config_file)
    before = SiteText(path, read_bytes(path))
    draft = before.config()
    try:
        proposal = plan_site(draft, count)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
    planned = proposal.applied_to(draft)
    nodes = [node.model_dump() for node in planned.nodes]
    if as_json:
        zones = {zone.id: _mean_m(proposal.error, shapely.Polygon(zone.polygon)) for zone in draft.zones}
        error_m = _mean_m(proposal.error, Floor.of(draft).inside)
        print(json.dumps({"nodes": nodes, "covered": proposal.covered, "error_m": error_m, "zones": zones}))
    else:
        print(error_plan(planned, proposal.error, plan_columns()), end="\n\n")
        for label, text in _rows(draft, planned, proposal):
            print(f"{label:9}{text}")
        if findings := [*review_floor(draft), *_shortfall(draft, proposal, count)]:
            print(report(findings))
    if output:
        from dfl_daemon.pictures.canvas import save
        from dfl_daemon.pictures.stills import error_picture

        save(error_picture(planned, proposal.error), output)
    if not write:
        remark("Nothing was changed. `--write` puts these nodes in the file.")
        return
    source: Changes = {} if "source" in before.tables() else {"source": {"format": draft.source.format}}
    before.changed({**source, "nodes": nodes}).save(over=before, kind=Config)
    remark(f"Wrote {len(nodes)} nodes to {path}. Hang them, put in where they really are, and calibrate.")
    if draft.nodes and draft.nodes != planned.nodes:
        remark(f"The file with the earlier nodes is kept as {earlier_versions(draft.site.state_dir)[0]}.")


def _rows(draft: Config, planned: Config, proposal: Plan) -> Iterator[tuple[str, str]]:
    floor = Floor.of(draft)
    yield "Floor", floor_summary(floor)
    yield "Nodes", f"{len(planned.nodes)}, on the walls, about 1 m above the floor"
    for node in planned.nodes:
        yield "", f"{node.id:<4} x = {node.x:<7.2f} y = {node.y:.2f}"
    yield "Error", _errors(proposal.error, floor.inside)
    for zone in draft.zones:
        yield "Zone", f"{zone.id}: {_errors(proposal.error, shapely.Polygon(zone.polygon))}"
    if len(draft.nodes) > 1 and draft.nodes != planned.nodes:
        error = expected_error(floor, Mesh.of(draft).nodes_m, floor.inside)
        yield "Now", f"the file's {len(draft.nodes)} nodes: {_errors(error, floor.inside)}"


def _errors(error: ErrorMap, area: shapely.Polygon) -> str:
    if not len(errors_m := error.within(area)):
        return "outside the boundary"
    return f"{errors_m.mean():.2f} m on average; within {GOOD_M} m in {np.mean(errors_m <= GOOD_M):.0%} of it"


def _mean_m(error: ErrorMap, area: shapely.Polygon) -> float | None:
    return round(float(errors_m.mean()), 2) if len(errors_m := error.within(area)) else None


def _shortfall(draft: Config, proposal: Plan, count: int | None) -> Iterator[Finding]:
    if not proposal.covered:
        what = (
            named("zone", (draft.zones[index].id for index in proposal.short))
            if draft.zones
            else "every room"
        )
        fix = (
            "Without --nodes, `dfl plan` finds how many do."
            if count
            else "Draw fewer zones, or split the site."
        )
        yield Finding("too_few", f"{len(proposal.nodes_m)} nodes do not cover {what}.", fix, fault=False)
