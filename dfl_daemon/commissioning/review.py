"""What is wrong or doubtful about a site that loads, from its file and the links that work."""

from collections.abc import Iterator

import numpy as np
import shapely

from dfl_daemon.commissioning.findings import Finding, named
from dfl_daemon.commissioning.floor_review import review_floor
from dfl_daemon.commissioning.template import PLACEHOLDER_PORT
from dfl_daemon.errors import ConfigError
from dfl_daemon.planning.coverage import Coverage, Grade
from dfl_daemon.service.limits import check_limits
from dfl_daemon.site.config import Config
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site.ring_settings import SERIAL_FORMATS
from dfl_daemon.site.zones import LINK_REACH_M
from dfl_daemon.sources.live import make_decoder
from dfl_daemon.tracking.people import gives_positions

DEFAULT_PAYLOAD_NODES = 26  # TinyOS's 28 bytes, less the id and the end byte
GATEWAY_MEMORY_NODES = 100
SAME_SPOT_M = 0.1
LINE_WIDTH_M = 0.5
MOST_BLIND = 0.05
LEAST_INSIDE = 0.75


def review(config: Config, mesh: Mesh, coverage: Coverage) -> list[Finding]:
    """A fault is what the daemon would refuse; all else is a warning."""
    unit = list(_unit(mesh))
    findings = [*unit, *_limits(config), *_source(config), *_layout(mesh), *_areas(config, mesh)]
    findings += [*review_floor(config), *_lost_nodes(mesh, coverage.working)]
    if not unit and (blind := coverage.share(Grade.BLIND)) > MOST_BLIND:
        x_m, y_m = coverage.blindest_m()
        cause = f"No link passes near {blind:.0%} of the area. The worst spot is ({x_m:.1f}, {y_m:.1f})."
        fix = "Add or move nodes so that links cross it" + (
            "; `dfl plan` proposes spots." if config.site.boundary else "."
        )
        findings.append(_warning("blind_spots", cause, fix))
    return findings


def spacing_m(mesh: Mesh) -> float:
    """The median distance from a node to its nearest neighbour."""
    return float(np.median(_distances_m(mesh).min(axis=1)))


def turning(mesh: Mesh) -> str | None:
    """The way in which the slots run round the area, if they do. A mirrored plan has the other."""
    if len(mesh.nodes_m) < 3 or not (ring := shapely.LinearRing(mesh.nodes_m)).is_simple:
        return None
    return "anticlockwise" if ring.is_ccw else "clockwise"


def payload_fix(nodes: int) -> str:
    return f"Build the nodes and the gateway with -DTOSH_DATA_LENGTH={nodes + 2}."


def _warning(code: str, cause: str, fix: str) -> Finding:
    return Finding(code, cause, fix, fault=False)


def _distances_m(mesh: Mesh) -> np.ndarray:
    distances_m = np.linalg.norm(mesh.nodes_m[:, None] - mesh.nodes_m, axis=2)
    return np.where(np.eye(len(distances_m), dtype=bool), np.inf, distances_m)


def _unit(mesh: Mesh) -> Iterator[Finding]:
    width, depth = np.ptp(mesh.nodes_m, axis=0)
    span = max(width, depth)
    size = f"The nodes span {width:g} x {depth:g} m, and stand {spacing_m(mesh):.3g} m apart."
    for unit, unit_m, least_span in (
        ("millimetres", 0.001, 2500),
        ("centimetres", 0.01, 150),
        ("feet", 0.3048, 12),
    ):
        if span > least_span and spacing_m(mesh) > 1.8:
            guess = f"If those are {unit}, the site is {width * unit_m:.1f} x {depth * unit_m:.1f} m."
            yield _warning("unit", f"{size} {guess}", f"Give metres: for {unit}, multiply by {unit_m}.")
            return
    if span < 1:
        yield _warning("unit", f"{size} That is too small for a room.", "Give metres, not degrees or km.")


def _lost_nodes(mesh: Mesh, working: Mesh) -> Iterator[Finding]:
    if lost := mesh.ids_of((mesh.incidence.sum(axis=0) > 0) & (working.incidence.sum(axis=0) == 0)):
        cause = f"No link of {named('node', lost)} works, so the area is measured without."
        yield _warning(
            "nodes_lost", cause, "Run `dfl doctor`. If the baseline lacks a node, calibrate again."
        )


def _limits(config: Config) -> Iterator[Finding]:
    try:
        check_limits(config)
        if config.source.format in SERIAL_FORMATS:
            make_decoder(config)
    except ConfigError as error:
        cause, _, fix = str(error).rpartition(": ")
        yield Finding("limit", f"{cause[0].upper()}{cause[1:]}.", f"{fix[0].upper()}{fix[1:]}.")


def _source(config: Config) -> Iterator[Finding]:
    source, ids = config.source, [node.id for node in config.nodes]
    if source.format in SERIAL_FORMATS and config.ring.port in (None, PLACEHOLDER_PORT):
        yield _warning(
            "no_port", "The gateway's port is not set.", "Set [source] port; `dfl doctor` lists them."
        )
    if not source.links and ids != sorted(ids):
        cause = "The ids are not in rising order, and the order of [[nodes]] is that of the packet's slots."
        yield _warning("slot_order", cause, "Sort [[nodes]] by id, unless your firmware has this order.")
    if source.format in ("tinyos", "bare") and len(ids) > DEFAULT_PAYLOAD_NODES:
        cause = (
            f"A default TinyOS build carries {DEFAULT_PAYLOAD_NODES} nodes at most. "
            f"With {len(ids)}, its gateway sends nothing at all."
        )
        split = f"Split the site: a MICAz gateway has the memory for about {GATEWAY_MEMORY_NODES} nodes."
        yield _warning("payload", cause, split if len(ids) > GATEWAY_MEMORY_NODES else payload_fix(len(ids)))


def _layout(mesh: Mesh) -> Iterator[Finding]:
    if crowded := np.flatnonzero(_distances_m(mesh).min(axis=1) < SAME_SPOT_M).tolist():
        nodes = named("Node", (mesh.node_ids[slot] for slot in crowded))
        cause = f"{nodes} each stand at one spot with another, within {SAME_SPOT_M} m."
        yield _warning("same_spot", cause, "Look for a copied position, or move them apart.")
    centred_m = mesh.nodes_m - mesh.nodes_m.mean(axis=0)
    if np.ptp(centred_m @ np.linalg.svd(centred_m)[2][-1]) < LINE_WIDTH_M:
        cause = "The nodes stand in a line, so they can tell that someone is near it, but not where."
        yield _warning("in_a_line", cause, "For positions, put nodes on every side of the area.")
    elif not gives_positions(mesh):
        cause = "The links are too few, or the area too narrow, for positions: there will be presence only."
        yield _warning("presence_only", cause, "For positions, put more nodes on every side of the area.")


def _areas(config: Config, mesh: Mesh) -> Iterator[Finding]:
    watched = shapely.MultiPoint(mesh.nodes_m).convex_hull.buffer(LINK_REACH_M)
    fix = "Check that the corners have the nodes' origin, axes and unit, or put nodes round them."

    def inside(corners: tuple[tuple[float, float], ...]) -> float:
        polygon = shapely.Polygon(corners)
        return polygon.intersection(watched).area / polygon.area

    shares = {zone.id: inside(zone.polygon) for zone in config.zones}
    if away := [id_ for id_, share in shares.items() if not share]:
        cause = f"Outside the mesh, so always unknown: {named('zone', away)}."
        yield _warning("zone_outside", cause, fix)
    if partly := [f"{id_} ({1 - share:.0%})" for id_, share in shares.items() if 0 < share < LEAST_INSIDE]:
        cause = f"Partly outside the mesh, where nobody is seen: {named('zone', partly)}."
        yield _warning("zone_outside", cause, fix)
    if config.site.boundary and not inside(config.site.boundary):
        yield _warning("zone_outside", "The boundary is outside the mesh, so nobody would count.", fix)
