"""The statistics of real recordings' links, and those of the simulator playing the same scenes."""

import warnings
from collections import Counter
from dataclasses import dataclass

import numpy as np

from dfl_daemon.simulation.csi import CsiScenario
from dfl_daemon.simulation.people import Person, Pose
from dfl_daemon.simulation.rooms import INDOORS, OUTDOORS, Room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.walkers import random_walkers
from dfl_daemon.site.csi_settings import Intel5300Source
from dfl_daemon.sources.files import open_recording
from dfl_drivers.rounds import ring_links
from tests.support.recordings import Suite

EXCESS_M = [0, 0.03, 0.1, 0.3, 1, 3, np.inf]
SUITES = {
    "field-one": ("Outdoors, standing", OUTDOORS),
    "rooftop": ("Outdoors, walking", OUTDOORS),
    "basement": ("Indoors, walking slowly", INDOORS),
}


@dataclass(frozen=True)
class Take:
    """A run of rounds, and the route (t, x, y) of the one person in it."""

    t_s: np.ndarray
    level_db: np.ndarray  # [round, link, channel]
    route: np.ndarray | None = None


def take_of(rounds, route=None):
    rounds = list(rounds)
    return Take(np.array([r.t_s for r in rounds]), np.array([r.level_db for r in rounds]), route)


def recorded(data, name):
    """A suite's nodes, its empty take, and its takes with one person."""
    suite, takes = Suite(name, data), []
    for case in suite.cases:
        if routes := [*suite.truth(case).routes.values()]:
            takes.append(take_of(suite.rounds(case["file"]), routes[0]))
    return suite.mesh.nodes_m, take_of(suite.empty_rounds()), takes


def simulated(room, empty, takes):
    """The same takes in a simulated room."""
    channels = empty.level_db.shape[2]

    def play(take, seed):
        slot_s = np.ptp(take.t_s) / (len(take.t_s) - 1) / len(room.nodes_m) / channels
        people = []
        if take.route is not None:
            t_s, x_m, y_m = take.route[~np.isnan(take.route[:, 1])].T
            heading = np.unwrap(np.arctan2(np.gradient(y_m), np.gradient(x_m)))
            people = [Person(seed, tuple(map(Pose, t_s, x_m, y_m, heading)))]
        scenario = Scenario(room, people, channels, seed=seed, slot_s=slot_s)
        return take_of((r for r, _ in scenario.rounds(take.t_s[-1])), take.route)

    return play(empty, 0), [play(take, index + 1) for index, take in enumerate(takes)]


def rms(values, axis=None):
    return np.sqrt(np.nanmean(values**2, axis=axis))


def empty_statistics(nodes_m, empty):
    level_db = np.nanmean(empty.level_db, axis=0)
    noise_db = np.nanstd(empty.level_db, axis=0)
    length_m = np.linalg.norm(np.subtract(*nodes_m[ring_links(len(nodes_m)).T]), axis=1)
    heard = ~np.isnan(level_db)
    log_length = np.broadcast_to(np.log10(length_m)[:, None], heard.shape)[heard]
    fading_db = level_db - np.nanmean(level_db, axis=1, keepdims=True)
    trend = np.polyfit(log_length, level_db[heard], 1)
    return {
        "Noise, 25th percentile": np.nanpercentile(noise_db, 25),
        "Noise, median": np.nanmedian(noise_db),
        "Noise, 90th percentile": np.nanpercentile(noise_db, 90),
        "Round-to-round change": np.nanmedian(rms(np.diff(empty.level_db, axis=0), axis=0)),
        "Spread about the distance law": np.std(level_db[heard] - np.polyval(trend, log_length)),
        "Spread over channels": rms(fading_db),
    }


def person_statistics(nodes_m, empty, takes):
    """Each view of a link, averaged over the rounds and links in each band of excess path."""
    sender, receiver = nodes_m[ring_links(len(nodes_m)).T]
    baseline_db = np.nanmean(empty.level_db, axis=0)
    excess_m, views = [], []
    for take in takes:
        t_s, x_m, y_m = take.route.T
        spot = np.column_stack([np.interp(take.t_s, t_s, axis, np.nan, np.nan) for axis in (x_m, y_m)])[
            1:, None
        ]
        way_m = np.linalg.norm(spot - sender, axis=2) + np.linalg.norm(spot - receiver, axis=2)
        excess_m.append(np.maximum(way_m - np.linalg.norm(sender - receiver, axis=1), 0))
        drop_db = baseline_db - take.level_db[1:]
        views.append([np.nanmean(drop_db, axis=2), rms(drop_db, 2), rms(np.diff(take.level_db, axis=0), 2)])
    band = np.digitize(np.concatenate(excess_m), EXCESS_M)  # an unknown spot falls past the last band
    return {
        name: np.array([np.nanmean(view[band == index]) for index in range(1, len(EXCESS_M))])
        for name, view in zip(("Drop", "Deviation", "Motion"), np.concatenate(views, axis=1), strict=True)
    }


def compare(data, name, rooms):
    """The real statistics of a suite, and the mean of the simulated ones."""

    def statistics(empty, takes):
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # links never heard
            return empty_statistics(nodes_m, empty) | person_statistics(nodes_m, empty, takes)

    nodes_m, *real = recorded(data, name)
    runs = [
        statistics(*simulated(Room(name, nodes_m, SUITES[name][1], seed), *real)) for seed in range(rooms)
    ]
    return statistics(*real), mean_of(runs)


def csi_statistics(empty, walk):
    def amplitudes(rounds):
        """[round, subcarrier of any antenna and stream], from the rounds of the usual rate."""
        rounds = list(rounds)
        usual = Counter(r.channels for r in rounds).most_common(1)[0][0]
        columns = [column for column, key in enumerate(usual) if key != "rss"]
        return np.array([r.level_db[0, columns] for r in rounds if r.channels == usual])

    empty, walk = amplitudes(empty), amplitudes(walk)
    return {
        "Spread over subcarriers, empty": np.nanstd(np.nanmean(empty, axis=0)),
        "Round-to-round change, empty": np.nanmedian(rms(np.diff(empty, axis=0), axis=1)),
        "Round-to-round change, one person": np.nanmedian(rms(np.diff(walk, axis=0), axis=1)),
    }


def compare_csi(data, rooms):
    """The recording gives no geometry or route, so ours is a 4 m link across a square, and a random walk."""
    runs = []
    for seed in range(rooms):
        room = Room("csi", np.array([(0, 2), (4, 2), (2, 0), (2, 4)]), INDOORS, seed)
        empty, walk = (
            CsiScenario(Scenario(room, people), links=[(1, 2)], packet_hz=50)
            for people in ((), random_walkers(room, 1, 30, start_s=-3, seed=seed))
        )
        runs.append(csi_statistics((r for r, _ in empty.rounds(5)), (r for r, _ in walk.rounds(25))))
    source = Intel5300Source(format="intel5300", links=[{"tx": 1, "rx": 2}])
    config = empty.config().model_copy(update={"source": source})
    with (
        open_recording([data / "csi-room" / "A-0p.dat"], config) as nobody,
        open_recording([data / "csi-room" / "A-1p.dat"], config) as somebody,
    ):
        return csi_statistics(nobody.rounds(), somebody.rounds()), mean_of(runs)


def mean_of(runs):
    return {key: np.mean([run[key] for run in runs], axis=0) for key in runs[0]}
