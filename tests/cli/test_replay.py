import json
import shutil
import subprocess
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from dfl_daemon import solvers
from dfl_daemon.calibration.store import Store
from dfl_daemon.cli.playback import with_options
from dfl_daemon.errors import ConfigError
from dfl_daemon.outputs.export import exporting
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.simulation.logs import write_link_table
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.rooms import OUTDOORS, random_room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.site.config import load_config
from dfl_daemon.site.mesh import Mesh
from tests.support.daemon import DFL, dfl, write_site
from tests.support.recordings import real_site

ROOM = random_room(3, 16, OUTDOORS, (4, 3))
SPOT_M = (2.6, 1.1)
WALK = Scenario(ROOM, [Person.at(1, (1, 2)).walk(SPOT_M).stand(60)], channels=2, seed=1)
PAIRS, SOURCE = 120, 'format = "link-table"\nchannels = 2'


@pytest.fixture(scope="module")
def calibrated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    write_site(folder, ROOM.nodes_m, SOURCE)
    write_link_table(folder / "empty.txt", Scenario(ROOM, channels=2), 10)
    write_link_table(folder / "walk.txt", WALK, 8)
    dfl("calibrate", "--from", "empty.txt", cwd=folder)
    return folder


@pytest.fixture
def site(calibrated, tmp_path):
    return shutil.copytree(calibrated, tmp_path / "site")


def replay(folder, *args, **options):
    return dfl("replay", *args, cwd=folder, **options)


def assert_causal(folder, path):
    rows = path.read_bytes().splitlines(keepends=True)
    (folder / "half").write_bytes(b"".join(rows[: len(rows) // 2]))
    whole, half = (replay(folder, each).stdout.splitlines() for each in (path, "half"))
    assert len(half) == pytest.approx(len(whole) / 2, abs=2)
    assert half[:-1] == whole[: len(half) - 1]  # the cut may fall inside the last round
    assert json.loads(half[-2])["targets"]


def test_no_line_depends_on_later_data(site):
    assert_causal(site, site / "walk.txt")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "walk"), [("basement", "walk-1.txt"), ("field-one", "m-2.csv"), ("rooftop", "sep05-walk-2.csv")]
)
def test_no_line_of_a_real_recording_depends_on_later_data(data, tmp_path, name, walk):
    assert_causal(tmp_path, real_site(tmp_path, name)[0].with_name(walk))


def test_nothing_stored_changes_and_an_export_changes_no_line(site):
    def stored():
        return {p: (p.stat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in site.rglob("*")}

    before = stored()
    assert replay(site, "walk.txt").stdout == replay(site, "walk.txt", "--export", "../walk.npz").stdout
    assert stored() == before


def test_the_export_holds_what_was_solved(site):
    lines = [*map(json.loads, replay(site, "walk.txt", "--export", "walk.npz").stdout.splitlines())]
    assert (site / "walk.npz").stat().st_mode & 0o777 == 0o600
    saved = np.load(site / "walk.npz")
    cells_m = saved["cells_m"]
    assert saved["format_version"] == 1
    assert saved["t_s"] == pytest.approx([line["t"] for line in lines], abs=1e-3)
    assert saved["pairs"][[0, -1]].tolist() == [[1, 2], [15, 16]]
    for task in ("drop", "motion", "new_drop", "deviation"):
        assert saved[f"y_{task}"].shape == (len(lines), 1, PAIRS)
        assert saved[f"dictionary_{task}"].shape == (PAIRS, len(cells_m))
    dictionary, y = saved["dictionary_drop"], np.nan_to_num(saved["y_drop"][-1, 0])
    for image in (saved["image"][-1], y @ dictionary / np.linalg.norm(dictionary, axis=0)):
        assert cells_m[image.argmax()] == pytest.approx(SPOT_M, abs=0.4)
    unknown = [line["presence"] is None for line in lines]
    assert np.isnan(saved["image"]).all(axis=(1, 2)).tolist() == unknown


@pytest.mark.parametrize("solver", ["laplace", "mbcs"])
def test_a_papers_image_follows_from_the_exported_y_and_dictionary(site, solver):
    write_site(site, ROOM.nodes_m, SOURCE, '[reconstruction]\nmethod = "paper"\ncell_m = 1.0')
    replay(site, "walk.txt", "--export", "walk.npz", "--solver", solver, "--cell", 0.4)
    saved = np.load(site / "walk.npz")
    assert saved["cells_m"][1] - saved["cells_m"][0] == pytest.approx([0.4, 0])
    dictionary, y = saved["dictionary_drop"], saved["y_drop"][-1]
    assert y.shape == ({"laplace": 1, "mbcs": 2}[solver], PAIRS)
    means = np.atleast_2d(getattr(solvers, solver)(dictionary, y, method="paper").mean)
    image = means[np.nansum((y - means @ dictionary.T) ** 2, axis=1).argmin()]
    assert saved["image"][-1].ravel() == pytest.approx(np.maximum(image, 0) / image.max(), abs=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("sbl", None, None), "--solver sbl: .*'laplace'"),
        ((None, "rti", None), "--method rti: .*'paper'"),
        ((None, None, 0.0), "--cell 0.0: .*0.05"),
        ((None, None, np.nan), "--cell nan"),
    ],
)
def test_a_wrong_option_is_named(calibrated, options, message):
    with pytest.raises(ConfigError, match=message):
        with_options(load_config(calibrated / "site.toml"), *options)


def test_a_surveyed_model_adds_its_signature(tmp_path):
    replay(Path(__file__).parents[1] / "samples" / "version-1", "walk.dfl", "--export", tmp_path / "walk.npz")
    saved = np.load(tmp_path / "walk.npz")
    assert saved["y_signature"].shape[2] == len(saved["dictionary_signature"])
    assert np.isfinite(saved["y_signature"]).any()


def test_an_export_overwrites_nothing_and_a_failed_one_leaves_nothing(site):
    before = {path: path.read_bytes() for path in site.glob("*.*")}
    (site / "link").symlink_to("nowhere")
    for name in ("walk.txt", "link"):
        assert "overwrites nothing" in replay(site, "walk.txt", "--export", name, status=1).stderr
    assert "cannot write" in replay(site, "walk.txt", "--export", "no/walk.npz", status=1).stderr
    (site / "cut").write_bytes(before[site / "walk.txt"][:100])
    replay(site, "walk.txt", "cut", "--format", "link-table", "--export", "walk.npz", status=1)
    assert {path: path.read_bytes() for path in site.glob("*.*")} == before
    assert not (site / "nowhere").exists()


def test_an_export_is_whole_after_the_reader_has_left(site):
    command = [*DFL, "replay", "walk.txt", "--export", "walk.npz"]
    with subprocess.Popen(command, cwd=site, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 0
    assert len(np.load(site / "walk.npz")["t_s"]) == len((site / "walk.txt").read_text().splitlines())


def test_an_export_streams(site):
    config = load_config(site / "site.toml")
    pipeline = Pipeline(config, Store(config.site.state_dir).require(Mesh.of(config)))
    *_, snapshot = (pipeline.step(round_) for round_, _ in WALK.rounds(2))
    tracemalloc.start()
    with exporting(site / "long.npz", pipeline.mesh, pipeline.estimator) as export:
        for _ in range(1000):
            export.add(snapshot.estimate)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < (site / "long.npz").stat().st_size / 4
