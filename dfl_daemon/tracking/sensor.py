"""What the presence model asks of the links, whether or not they give positions."""

from typing import NamedTuple, Protocol

from dfl_daemon.arrays import Bools, Floats
from dfl_daemon.tracking.background import Background
from dfl_daemon.tracking.particles import Particles
from dfl_daemon.tracking.track import Track

MIN_VISIBLE = 0.35  # of what a person would do to the links; with less of it heard, they could hide


class Unplaced(NamedTuple):
    """A change that no track accounts for."""

    spot_m: Floats  # where one person would explain it best
    change: float  # the part that a body could make, where 1 is the least that counts
    doubtful: float  # the share of the site in which someone who stands would not show plainly


class Sensor(Protocol):
    def stir(self) -> float | None:
        """The motion on all links, where 1 is the least that counts. None before two rounds have come."""

    def change(self, background: Background) -> float:
        """The lasting change that nothing explains, where 1 is the least that counts."""

    def measure(
        self, tracks: list[Track], background: Background, dt_s: float, stir: float, unseen: float
    ) -> list[Track]:
        """Moves each track and takes its reading. Gives the newcomers."""

    def search(
        self, known: list[Track], earlier: list[Track], background: Background, stirred: bool, expected: bool
    ) -> list[Track]:
        """The people who stand beside the known ones. Unless any are `expected`, they must show plainly.

        The last search found the `earlier` ones.
        """

    def reach(self, track: Track) -> Floats:
        """[pair]: the power that a person at the track adds."""

    def to_way_in_m(self, spot_m: Floats) -> float: ...

    def cloud_at(self, spot_m: Floats) -> Particles | None: ...

    def unplaced(self, background: Background) -> Unplaced: ...

    def hidden_m(self, live_pairs: Bools) -> tuple[Floats, float]:
        """The spots at which these pairs would not show a person, and their share of the site."""

    def image(self, tracks: list[Track]) -> Floats | None:
        """[cell], from 0 to 1"""
