"""dfl status"""

import json
from collections.abc import Iterator

from dfl_daemon.cli.options import ConfigOption, JsonOption
from dfl_daemon.service.client import Json, ask
from dfl_daemon.site.site_file import find_state_dir

TOTALS = ("bytes", "packets", "rounds")


def status(config_file: ConfigOption = None, as_json: JsonOption = False) -> None:
    """Show what the running daemon sees. Exits with 1 if none runs.

    \b
    Examples:
      dfl status
      dfl status --json | jq .health.nodes_missing
    """
    found = ask(find_state_dir(config_file), "status")
    print(json.dumps(found) if as_json else "\n".join(f"{label:10}{text}" for label, text in _rows(found)))


def _rows(found: Json) -> Iterator[tuple[str, str]]:
    health, calibration = found["health"], found["calibration"]
    heard, missing = health["nodes_heard"], health["nodes_missing"]
    yield "Site", found["site"] + (" (simulated)" if found.get("simulated") else "")
    yield "Sensing", "online" if found["sensing"] else "offline"
    yield "People", _area(found)
    for target in found["targets"]:
        yield "", "track {id} at ({x:.2f}, {y:.2f}) m, within {radius:.2f} m".format(**target)
    for zone, state in found["zones"].items():
        yield "Zone", f"{zone}: {_area(state)}"
    absent = f"; missing {', '.join(map(str, missing))}" if missing else ""
    yield "Nodes", f"{len(heard)} of {len(heard) + len(missing)} heard{absent}"
    yield (
        "Rates",
        "{rounds_hz:.1f} rounds/s, {packets_hz:.0f} packets/s, {solve_ms} ms a solve".format(**health),
    )
    losses = {cause: count for cause, count in health["counters"].items() if count and cause not in TOTALS}
    if losses:
        yield "Lost", ", ".join(f"{cause.replace('_', ' ')} {count}" for cause, count in losses.items())
    age = "" if calibration["age_s"] is None else f", {_span(calibration['age_s'])} old"
    yield "Baseline", calibration["state"] + age
    yield "Broker", found["broker_problem"] or "connected"
    yield from (
        ("Problem", detail) for detail in health["problems"].values() if detail != found["broker_problem"]
    )
    yield from (("Tamper", detail) for detail in health["tamper"].values())
    if found["reload_problem"]:
        yield "Reload", f"refused: {found['reload_problem']}"


def _area(state: Json) -> str:
    if state["occupancy"] is None:
        return "unknown"
    if state["held"]:
        return "nobody seen; occupied until the off delay ends"
    if not state["occupancy"]:
        return "nobody"
    return f"{state['count'] or 'someone'}, {'moving' if state['motion'] else 'present'}"


def _span(seconds: float) -> str:
    for unit, length_s in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length_s:
            return f"{seconds / length_s:.0f} {unit}"
    return f"{seconds:.0f} s"
