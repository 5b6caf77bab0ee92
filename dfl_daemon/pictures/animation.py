"""A recording as a GIF, written frame by frame. Needs the `plot` extra."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.lines import Line2D
from PIL import GifImagePlugin, Image

from dfl_daemon.learning.truth import Truth
from dfl_daemon.pictures.canvas import draw_cells, draw_site, new_figure, track_colour
from dfl_daemon.pictures.digest import Sample, TimeOfDay
from dfl_daemon.pictures.stills import target_circle, trails, true_spots
from dfl_daemon.site.config import Config
from dfl_daemon.site.grid import Grid
from dfl_daemon.snapshot import Snapshot

SHORTEST_FRAME_S, LONGEST_FRAME_S = 0.08, 2.0
TRAIL_FRAMES = 15


def write_gif(
    file: IO[bytes],
    config: Config,
    grid: Grid,
    snapshots: Iterable[Snapshot],
    speed: float,
    truth: Truth,
    time_of_day: TimeOfDay,
) -> None:
    """Pillow's own `save` would hold every frame in memory."""
    stage = _Stage(config, grid)
    for index, (snapshot, seconds) in enumerate(_frames(snapshots, speed)):
        when = time_of_day(snapshot.t_s) or f"{snapshot.t_s:.1f} s"
        frame = stage.draw(snapshot, truth, when).quantize(128, Image.Quantize.FASTOCTREE)
        if not index:
            file.writelines(GifImagePlugin.getheader(frame, info={"loop": 0})[0])
        file.writelines(
            GifImagePlugin.getdata(frame, duration=round(1000 * seconds, -1), include_color_table=True)
        )
    file.write(b";")


def _frames(snapshots: Iterable[Snapshot], speed: float) -> Iterator[tuple[Snapshot, float]]:
    """The snapshots to show, and for how long."""
    shown = None
    for snapshot in snapshots:
        shown = shown or snapshot
        if (seconds := (snapshot.t_s - shown.t_s) / speed) >= SHORTEST_FRAME_S:
            yield shown, min(seconds, LONGEST_FRAME_S)
            shown = snapshot
    if shown:
        yield shown, LONGEST_FRAME_S


class _Stage:
    """Draws the plan once, and for each frame only what moves."""

    def __init__(self, config: Config, grid: Grid) -> None:
        figure = new_figure(config, 1, 5.5, 1.1)
        self._grid, self._axes, self._canvas = grid, figure.subplots(), FigureCanvasAgg(figure)
        self._cells = draw_cells(
            self._axes, grid, np.zeros(len(grid.centres_m)), cmap="Blues", vmin=0, vmax=1
        )
        draw_site(self._axes, config, "0 s")
        figure.draw_without_rendering()  # lays it out with room for the title
        figure.set_layout_engine("none")
        self._axes.title.set_text("")
        self._cells.set_visible(False)
        self._canvas.draw()  # type: ignore[no-untyped-call]
        self._cells.set_visible(True)
        self._plan = self._canvas.copy_from_bbox(figure.bbox)  # type: ignore[no-untyped-call]
        self._recent: deque[Sample] = deque(maxlen=TRAIL_FRAMES)

    def draw(self, snapshot: Snapshot, truth: Truth, when: str) -> Image.Image:
        axes, estimate = self._axes, snapshot.estimate
        self._canvas.restore_region(self._plan)  # type: ignore[no-untyped-call]
        if estimate.image is not None:
            image = self._grid.image(estimate.image)
            self._cells.set(data=image, alpha=np.clip(3 * image, 0, 0.85))  # the plan shows through
            axes.draw_artist(self._cells)
        self._recent.append(Sample(snapshot.t_s, len(estimate.targets), estimate.targets, True))
        lines = [
            axes.add_line(Line2D(*np.transpose(route), color=track_colour(track)))
            for track, route in trails(self._recent).items()
        ]
        lines.append(axes.add_line(true_spots(truth.at(snapshot.t_s))))
        for artist in [*lines, *(axes.add_patch(target_circle(target)) for target in estimate.targets)]:
            axes.draw_artist(artist)
            artist.remove()
        people = {None: "unknown", False: "nobody", True: f"{estimate.count or 'someone'} present"}
        axes.title.set_text(f"{when}: {people[estimate.presence]}")
        axes.draw_artist(axes.title)
        return Image.fromarray(np.asarray(self._canvas.buffer_rgba())).convert("RGB")  # type: ignore[no-untyped-call]
