"""Draws what a subscriber has received: a plan of the room, and the topics beside it."""

import json
from collections import deque
from collections.abc import Iterable

import numpy as np
import shapely
from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.layout import Layout
from rich.panel import Panel
from rich.table import Table
from rich.text import Text
from shapely.geometry.base import BaseGeometry

from dfl_daemon.outputs.payloads import PositionsPayload, TargetPayload
from dfl_daemon.simulation.rooms import Point
from dfl_daemon.site.config import Config
from dfl_daemon.site.floor import Floor

TRAIL_S = 3.0
MAX_TRAIL = 64
SIDE_COLUMNS = 31
CELL_ASPECT = 2  # a character is about twice as tall as it is wide
COLOURS = ("cyan", "magenta", "yellow", "green", "red", "blue")
STATE_STYLES = {"ON": "bold green", "online": "green", "OFF": "dim", "offline": "red", "None": "yellow"}


class View:
    """A rich renderable. Only `truth` comes from the simulator; the rest is from the broker."""

    def __init__(self, config: Config, radios: str, subscribe_command: str, map_url: str) -> None:
        self.phase = ""
        self.truth: Iterable[Point] = ()
        self._config, self._radios, self._subscribe_command = config, radios, subscribe_command
        self._map_url = map_url
        floor = Floor.of(config)
        self._walls = floor.lines - floor.doorways
        zones = (f"zone/{zone.id}/occupancy" for zone in config.zones)
        self._states = dict.fromkeys(("status", "sensing", "occupancy", "motion", "count", *zones), "")
        self._recent: deque[PositionsPayload] = deque(maxlen=MAX_TRAIL)

    def receive(self, topic: str, payload: str) -> None:
        """`topic` is the part after the site's id."""
        if topic == "positions":
            self._recent.append(json.loads(payload))
        elif topic in self._states:
            self._states[topic] = payload

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        height = options.height or console.height
        title = Text.assemble(
            (" SIMULATED ", "bold reverse yellow"), f" {self._radios}. ", (self.phase, "bold")
        )
        key = Text.assemble(" ", (" 1 ", "reverse cyan"), " reported  ○ true  ", ("◆", "blue"), " node ")
        plan = Sketch(self._config, self._walls, options.max_width - SIDE_COLUMNS - 4, height - 5)
        plan.draw(self._states, self._trail(), self.truth, self._targets())
        middle = Layout()
        middle.split_row(
            Layout(Panel(plan.text(), title=plan.size, subtitle=key, border_style="dim")),
            Layout(
                Panel(self._topics(), title=f"dfl/{self._config.site.id}/", border_style="dim"),
                size=SIDE_COLUMNS,
            ),
        )
        hint = Text.assemble(("Ctrl-C stops. Try: ", "dim"), self._subscribe_command)
        link = Text.assemble(("Live map: ", "dim"), (self._map_url, "bold underline"))
        screen = Layout()
        screen.split_column(Layout(title, size=1), middle, Layout(Group(link, hint), size=2))
        yield screen

    def _targets(self) -> list[TargetPayload]:
        return self._recent[-1]["targets"] if self._recent and self._states["sensing"] != "offline" else []

    def _trail(self) -> list[TargetPayload]:
        recent = (payload for payload in self._recent if payload["t"] > self._recent[-1]["t"] - TRAIL_S)
        return [target for payload in recent for target in payload["targets"]]

    def _topics(self) -> Group:
        states = Table.grid(expand=True)
        states.add_column()
        states.add_column(justify="right")
        for topic, state in self._states.items():
            states.add_row(topic, Text(state, STATE_STYLES.get(state, "bold")))
        targets = Table(box=None, expand=True, padding=0, header_style="dim")
        for heading in ("id", "x", "y", "radius"):
            targets.add_column(heading, justify="left" if heading == "id" else "right")
        for target in self._targets():
            metres = (f"{value:.2f}" for value in (target["x"], target["y"], target["radius"]))
            targets.add_row(str(target["id"]), *metres, style=_colour(target))
        return Group(states, "", "positions", targets)


class Sketch:
    """The room as characters, to scale and centred in the space given."""

    def __init__(self, config: Config, walls: BaseGeometry, columns: int, rows: int) -> None:
        self._config, self._walls = config, walls
        self._columns, self._rows = max(columns, 1), max(rows, 1)
        corners_m = np.array([*((node.x, node.y) for node in config.nodes), *(config.site.boundary or ())])
        self.size = "{:g} x {:g} m".format(*np.ptp(corners_m, axis=0).round(2))
        width_m, depth_m = np.maximum(np.ptp(corners_m, axis=0), 1)
        columns_per_m = min((self._columns - 1) / width_m, CELL_ASPECT * (self._rows - 1) / depth_m)
        # With whole cells for a metre, evenly spaced nodes are drawn evenly.
        columns_per_m = columns_per_m // CELL_ASPECT * CELL_ASPECT or max(columns_per_m, 0.01)
        self._cells_per_m = np.array([columns_per_m, -columns_per_m / CELL_ASPECT])
        self._centre_m = (corners_m.min(axis=0) + corners_m.max(axis=0)) / 2
        self._cells = [[(" ", "")] * self._columns for _ in range(self._rows)]

    def draw(
        self,
        states: dict[str, str],
        trail: Iterable[TargetPayload],
        truth: Iterable[Point],
        targets: Iterable[TargetPayload],
    ) -> None:
        for zone in self._config.zones:
            style = "green" if states[f"zone/{zone.id}/occupancy"] == "ON" else "bright_black"
            outline = shapely.Polygon(zone.polygon)
            for x_m, y_m in outline.exterior.segmentize(0.5 / self._cells_per_m[0]).coords:
                self._put((x_m, y_m), "·", style)
            self._put((outline.centroid.x, outline.centroid.y), zone.id, style)
        for x_m, y_m in shapely.get_coordinates(self._walls.segmentize(0.5 / self._cells_per_m[0])):
            self._put((x_m, y_m), "▒", "white")
        for node in self._config.nodes:
            self._put((node.x, node.y), "◆", "blue")
        for target in trail:
            self._put((target["x"], target["y"]), "•", _colour(target))
        for spot in truth:
            self._put(spot, "○", "bold")
        for target in targets:
            self._put((target["x"], target["y"]), f" {target['id']} ", f"bold reverse {_colour(target)}")

    def text(self) -> Text:
        return Text("\n", no_wrap=True).join(Text.assemble(*row) for row in self._cells)

    def _put(self, spot: Point, label: str, style: str) -> None:
        right, down = (round(cells) for cells in (spot - self._centre_m) * self._cells_per_m)
        row, first = (self._rows - 1) // 2 + down, (self._columns - 1) // 2 + right - len(label) // 2
        for column, character in enumerate(label, first):
            if 0 <= row < self._rows and 0 <= column < self._columns:
                self._cells[row][column] = character, style


def _colour(target: TargetPayload) -> str:
    return COLOURS[(target["id"] - 1) % len(COLOURS)]
