import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageSequence

from dfl_daemon.learning.truth import Truth
from dfl_daemon.pictures.digest import MAX_MOMENTS, Digest
from dfl_daemon.pictures.stills import recording_picture, trails
from dfl_daemon.simulation.logs import write_link_table
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.rooms import outdoor
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.site.grid import Grid
from tests.support.daemon import dfl, write_site
from tests.support.sites import Site


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, room = tmp_path_factory.mktemp("plot"), outdoor()
    write_site(folder, room.nodes_m, 'format = "link-table"\nchannels = 1')
    write_link_table(
        folder / "walk.txt", Scenario(room, [Person.at(1, room.door(), 21).walk((3, 2), (3, 5))]), 28
    )
    assert "no baseline" in dfl("plot", "walk.txt", "-o", "a.png", cwd=folder, status=1).stderr
    dfl("calibrate", "--from", "walk.txt", "--until", 20, cwd=folder)
    return folder


def track_pixels(image):
    """How many have the first track's colour, or nearly."""
    return np.count_nonzero(np.abs(np.asarray(image.convert("RGB"), int) - (0xD5, 0x5E, 0)).max(axis=2) < 30)


def test_a_picture_is_private_and_shows_the_track(folder):
    dfl("plot", "walk.txt", "-o", "walk.png", cwd=folder)
    assert (folder / "walk.png").stat().st_mode & 0o077 == 0
    with Image.open(folder / "walk.png") as picture:
        assert track_pixels(picture.crop((0, 0, picture.width // 3, picture.height))) > 100


def test_an_animation_keeps_time(folder):
    dfl("plot", "walk.txt", "-o", "walk.gif", "--start", 18, "--until", 26, "--speed", 4, cwd=folder)
    with Image.open(folder / "walk.gif") as gif:
        frames = [(frame.info["duration"], track_pixels(frame)) for frame in ImageSequence.Iterator(gif)]
    assert sum(duration for duration, _ in frames[:-1]) == pytest.approx(2000, abs=300)
    assert frames[0][1] == 0 and frames[-1][1] > 50


def test_refusals(folder):
    assert ".gif" in dfl("plot", "walk.txt", "-o", "walk.txt", cwd=folder, status=2).stderr
    assert (
        "--start"
        in dfl("plot", "walk.txt", "-o", "b.png", "--start", 9, "--until", 1, cwd=folder, status=2).stderr
    )


@pytest.mark.parametrize(
    ("args", "status"), [("check", 0), ("check -o a.png", 1), ("plot walk.txt -o a.png", 1)]
)
def test_without_the_extra(folder, args, status):
    program = "import sys; sys.modules['matplotlib'] = None; from dfl_daemon.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", program, *args.split()], cwd=folder, capture_output=True)
    assert (done.returncode, b"'.[plot]'" in done.stderr) == (status, bool(status))
    assert b"dfl[" not in done.stderr


def test_a_long_recording_is_bounded_and_keeps_its_time_and_gaps():
    site = Site()
    digest = Digest(Grid.around(site.mesh.nodes_m, 0.5), gap_s=3)
    for n in range(9001):
        digest.add(site.at(n / 10 + (100 if n > 5001 else 0), (1.2, 4.2)))
    assert MAX_MOMENTS / 2 <= len(digest.moments) <= MAX_MOMENTS
    assert digest.grid.image(digest.occupied_s)[8, 2] == pytest.approx(899.9)
    assert np.isnan(trails(digest.moments)[1]).any(axis=1).sum() == 1
    figure = recording_picture(site.config, digest, digest.clearest())
    assert [text.get_text() for text in figure.axes[3].get_legend().get_texts()] == ["unknown"]


def test_the_truth_is_drawn_only_where_it_is_known():
    site = Site()
    truth = Truth({1: np.array([[2, 0, 0], [6, 4, 2]])}, empty_s=((0, 0.5),))
    digest = Digest(Grid.around(site.mesh.nodes_m, 0.5), 3, truth)
    for t_s in range(5):
        digest.add(snapshot := site.at(t_s, (1, 1)))
    assert digest.clearest().t_s == 2
    tracks, image, _, strip = recording_picture(site.config, digest, snapshot, truth).axes
    np.testing.assert_equal(tracks.lines[-1].get_xdata(), [np.nan, np.nan, 0, 1, 2])
    assert image.lines[-1].get_xydata().tolist() == [[2, 1]]
    np.testing.assert_equal(strip.lines[-1].get_ydata(), [0, np.nan, 1, 1, 1])
    assert truth.overlaps(5, 9) and not truth.overlaps(1, 1.5)


def test_the_image_is_not_of_a_fleeting_ghost():
    site = Site()
    digest = Digest(Grid.around(site.mesh.nodes_m, 0.5), gap_s=3)
    for n, people in enumerate([0] * 500 + [1] * 40 + [2] * 20 + [3]):
        digest.add(site.at(n / 10, *[(1, 1), (3, 3), (5, 5)][:people]))
    assert len(digest.clearest().estimate.targets) == 2
