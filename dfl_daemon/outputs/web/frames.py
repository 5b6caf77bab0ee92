"""The JSON that the page draws: a layout, which changes only at a reload, and a frame for each report."""

from base64 import b64encode

import numpy as np

from dfl_daemon.arrays import Floats
from dfl_daemon.outputs import diagnostics, payloads
from dfl_daemon.outputs.report import Report
from dfl_daemon.site.grid import Grid
from dfl_daemon.site.zone_settings import Area
from dfl_daemon.snapshot import AreaState


def layout(report: Report) -> dict[str, object]:
    """Names each value that it gives away, since the settings also hold paths and logins."""
    config = report.config
    plan = config.web.floor_plan if config.web else None
    return {
        "name": config.site.name or config.site.id,
        "simulated": config.site.simulated,
        "editable": bool(config.web and config.web.edit_token_file),
        "history": bool(config.history),
        "nodes": [{"id": node.id, "x": node.x, "y": node.y} for node in config.nodes],
        "pairs": report.mesh.pairs.tolist(),
        "boundary": config.site.boundary,
        "walls": [{"points": wall.points} for wall in config.walls],
        "doors": [{"at": door.at, "width_m": door.width_m} for door in config.doors],
        "zones": [_area(zone) for zone in config.zones],
        "exclusions": [_area(exclusion) for exclusion in config.exclusions],
        "floor_plan": {"x": plan.x, "y": plan.y, "width_m": plan.width_m} if plan else None,
    }


def frame(report: Report) -> dict[str, object]:
    snapshot = report.snapshot
    return {
        **payloads.positions(report.config, snapshot, report.unix_s),
        "state": _state(snapshot.site),
        "zones": [_state(snapshot.zones[zone.id]) for zone in report.config.zones],
        "health": diagnostics.health(report),
        "calibration": diagnostics.calibration(report),
        "node_faults": {fault.node_id: fault.kind for fault in snapshot.estimate.node_faults},
        "links": _links(report),
        "image": _image(report),
    }


def _area(area: Area) -> dict[str, object]:
    return {"id": area.id, "name": area.name or area.id, "polygon": area.polygon}


def _state(state: AreaState) -> tuple[str, int | None]:
    """A word, and the count. Someone can be there when the count is unknown."""
    if not state.occupancy:
        return "unknown" if state.occupancy is None else "empty", state.count
    return "held" if state.held else "moving" if state.motion else "present", state.count


def _links(report: Report) -> str:
    """A character for each pair: `+` is live, `x` is lost, and `.` is not in the baseline."""
    snapshot = report.snapshot
    if not report.baseline:
        return "." * len(report.mesh.pairs)
    live = snapshot.sensing if snapshot.estimate.live_pairs is None else snapshot.estimate.live_pairs
    marks = np.where(report.baseline.heard_pairs, np.where(live, b"+", b"x"), b".")
    return marks.tobytes().decode()


def _image(report: Report) -> dict[str, object] | None:
    grid, values = report.grid, report.snapshot.estimate.image
    return None if grid is None or values is None else image(grid, values)


def image(grid: Grid, values: Floats) -> dict[str, object]:
    """From 0 to 1, as a byte for each cell, row by row from the lower left."""
    levels = (255 * np.nan_to_num(values).clip(0, 1)).round().astype(np.uint8)
    return {
        "origin_m": grid.origin_m,
        "cell_m": grid.cell_m,
        "shape": grid.shape,
        "levels": b64encode(levels.tobytes()).decode(),
    }
