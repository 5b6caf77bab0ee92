"""A new site's nodes, and the text of its file."""

import json
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from dfl_daemon.errors import ConfigError
from dfl_daemon.site.config import MAX_NODES, Node
from dfl_daemon.site.firmware_settings import ESP32_RING
from dfl_drivers.errors import DriverError
from dfl_drivers.files.delimited import read_table, usual_width

MAX_LIST_BYTES = 128 << 10
PLACEHOLDER_PORT = "/dev/serial/by-id/YOUR-GATEWAY-if01-port0"

_SETTINGS = """\
# Put in what you measure, then run `dfl check` and `dfl doctor`.
# A line that starts with # is a comment. Those with a key show a default or an example.

[site]
id = {id}  # topics start with dfl/<id>/; letters, digits, _ and -
# name = "Ground floor"     # for display
# off_delay_s = 10          # stay occupied for this long after the last person has gone
# boundary = {whole}  # people outside it do not count

[source]
format = {format}  # "esp32-ring", "tinyos", "bare" or "multispin"; for logs, "packet-csv" or "link-table"
{source}
[mqtt]
host = "localhost"
# port = 1883
# username = "dfl"
# password_file = "mqtt.password"
# tls = false

# With this table, dfl keeps a week of who was where, for `dfl history` and the map's timeline.
# [history]

# Zones are optional. Each gets its own occupancy, motion and count. List the corners in order.
# [[zones]]
# id = "desk"
# polygon = {quarter}

# Nodes, in the order of the packet's slots.
# Metres, as on a plan seen from above: x to the right, y up.
"""
_MOTES = """\
# `dfl doctor` lists the ports. A MIB520 shows two, and the data is on the second (if01).
port = {port}
# baud = 57600
# rss = "{rss}"  # what a reading's byte means: "cc2420", "readrssi", "dbm" or "magnitude"
"""
_BOARDS = """\
# `dfl flash` ends by naming the gateway's port, and `dfl doctor` lists them all.
port = {port}

# After a change here, or to the nodes' ids or order, run `dfl flash` for every board again.
[firmware]
# gateway = {first}  # the node that is plugged into this machine, or "separate" for a further board
# channels = [1, 6, 11]
"""


def round_rectangle(width_m: float, depth_m: float, count: int, first_id: int) -> list[Node]:
    """One node in each corner and the rest evenly along the walls, anticlockwise from the origin."""
    corners = [(0, 0), (width_m, 0), (width_m, depth_m), (0, depth_m), (0, 0)]
    lengths_m, gaps = [width_m, depth_m] * 2, [1] * 4
    for _ in range(count - 4):
        gaps[max(range(4), key=lambda wall: lengths_m[wall] / gaps[wall])] += 1
    spots = [
        (x0 + (x1 - x0) * step / steps, y0 + (y1 - y0) * step / steps)
        for (x0, y0), (x1, y1), steps in zip(corners, corners[1:], gaps, strict=False)
        for step in range(steps)
    ]
    return [Node(id=id_, x=round(x, 2), y=round(y, 2)) for id_, (x, y) in enumerate(spots, first_id)]


def read_nodes(path: Path, first_id: int = 1) -> list[Node]:
    """In the order of their ids, which is that of a ring's slots however the list is sorted.

    A list of x and y alone is numbered from `first_id`.
    """
    if path.is_file() and path.stat().st_size > MAX_LIST_BYTES:
        raise ConfigError(f"{path} is over the limit of 128 KiB for a list of at most {MAX_NODES} nodes")
    try:
        records = read_table(path, ("x", "y") if usual_width(path) == 2 else ("id", "x", "y"))
    except DriverError as error:
        raise ConfigError(str(error)) from error
    if len(records) > MAX_NODES:
        raise ConfigError(f"{path} has {len(records)} nodes, and the limit is {MAX_NODES}: split the site")
    nodes: dict[float, Node] = {}
    for number, (line, values) in enumerate(records, first_id):
        id_, x_m, y_m = (number, *values)[-3:]
        if id_ in nodes:
            raise ConfigError(f"{path}: line {line}: id {id_:g} stands twice: give each node its own id")
        try:
            nodes[id_] = Node.model_validate({"id": id_, "x": x_m, "y": y_m})
        except ValidationError as error:
            mistake = error.errors()[0]
            reason = mistake["msg"].removeprefix("Input ")
            raise ConfigError(f"{path}: line {line}: {mistake['loc'][0]} {reason}") from None
    return [nodes[id_] for id_ in sorted(nodes)]


def site_text(site_id: str, format: str, port: str, nodes: Sequence[Node]) -> str:
    left, bottom = math.floor(min(node.x for node in nodes)), math.floor(min(node.y for node in nodes))
    right, top = math.ceil(max(node.x for node in nodes)), math.ceil(max(node.y for node in nodes))

    def box(x_m: float, y_m: float) -> list[list[float]]:
        return [[left, bottom], [x_m, bottom], [x_m, y_m], [left, y_m]]

    quoted = partial(json.dumps, ensure_ascii=False)
    source = (_BOARDS if format == ESP32_RING else _MOTES).format(
        port=quoted(port), rss="cc2420" if format in ("tinyos", "bare") else "dbm", first=nodes[0].id
    )
    settings = _SETTINGS.format(
        id=quoted(site_id),
        format=quoted(format),
        source=source,
        whole=box(right, top),
        quarter=box((left + right) / 2, (bottom + top) / 2),
    )
    return settings + "\n".join(f"[[nodes]]\nid = {node.id}\nx = {node.x}\ny = {node.y}\n" for node in nodes)
