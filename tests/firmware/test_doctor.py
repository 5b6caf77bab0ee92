"""The doctor on what the firmware sends when boards are flashed or plugged wrongly."""

import json

import pytest

from dfl_daemon.doctor.diagnosis import diagnose
from dfl_daemon.flashing.key import make_key
from dfl_daemon.simulation.gateway import Gateway
from dfl_daemon.simulation.wire import Chunk
from dfl_daemon.site.config import load_config
from dfl_drivers.files.recording import Input, Kind
from tests.support.boards import KEY, OTHER_KEY, Bench
from tests.support.broker import Broker
from tests.support.daemon import dfl


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def findings(config, chunks, key=KEY):
    events = [Input(Kind.BYTES, 0, chunk.t_s, chunk.data) for chunk in chunks]
    return {each.code: each for each in diagnose(config, events, site_key=key).findings}


def after(bench, *events, board=0, key=KEY):
    chunks = bench.run(12, *events).chunks[board]
    return findings(bench.config, [chunk for chunk in chunks if chunk.t_s > 2], key)


def test_a_sound_ring_even_if_its_gateway_restarts(bench):
    assert after(bench, (2, "on", [0])) == {} == after(bench, key=None)


@pytest.mark.parametrize(
    ("code", "differences"), [("other_key", {"site_key": OTHER_KEY}), ("other_settings", {"turn_ms": 7})]
)
def test_a_node_that_was_flashed_for_something_else(bench, code, differences):
    bench.add(6, place=6, **differences)
    found = after(bench, (0, "off", [6]))
    assert list(found) == [code] and "node 7" in found[code].cause and "--node 7" in found[code].fix


def test_a_gateway_with_another_key(bench):
    other = bench.add(0, place=0, site_key=OTHER_KEY)
    found = after(bench, (0, "off", [0]), board=other)
    assert list(found) == ["other_key"] and "gateway differs" in found["other_key"].fix


def test_a_duplicate_id(bench):
    bench.add(2, place=6)
    found = after(bench, (0, "off", [6]))
    assert list(found) == ["duplicate_id"] and "node 3" in found["duplicate_id"].cause


@pytest.mark.parametrize(
    ("event", "code", "words"),
    [
        (("off", [4]), "silent_nodes", "node 5"),
        (("off", list(range(1, 12))), "silent_nodes", "no other node"),
        (("deaf", [4]), "deaf_nodes", "node 5"),
        (("loss", 0.3), "packet_loss", "lost"),
    ],
)
def test_faults_on_the_air(bench, event, code, words):
    found = after(bench, (0, *event))
    assert list(found) == [code] and words in found[code].cause


def test_a_neighbours_ring_is_a_warning_and_a_second_gateway_a_fault(bench):
    others = [bench.add(slot, is_on=False, site_key=OTHER_KEY) for slot in range(3)]
    second = bench.add(0, is_on=False, flashed_unix_s=1.9e9)
    assert [(each.code, each.fault) for each in after(bench, (0, "on", others)).values()] == [
        ("second_ring", False)
    ]
    assert after(bench, (0, "on", [second]))["second_ring"].fault


def test_a_site_that_differs_from_its_boards(bench):
    run, config = bench.run(5), bench.config
    chunks = [chunk for chunk in run.chunks[0] if chunk.t_s > 2]

    def changed(table, **keys):
        return config.model_copy(update={table: getattr(config, table).model_copy(update=keys)})

    assert list(findings(config, run.chunks[3])) == ["not_gateway"]
    assert list(findings(config.model_copy(update={"nodes": config.nodes[::-1]}), chunks)) == ["node_ids"]
    assert list(findings(changed("firmware", turn_ms=9), chunks)) == ["other_settings"]
    assert "esp32-ring" in findings(changed("source", format="tinyos"), chunks)["framing"].fix
    assert not findings(config, chunks, OTHER_KEY)["other_key"].fault


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (b"", "no_bytes"),
        (b"MicroPython v1.29.0\r\n>>> ", "firmware"),
        (b"\r\nBrownout detector was triggered\r\n", "brownout"),
    ],
)
def test_a_board_that_does_not_run_the_firmware(bench, text, code):
    assert list(findings(bench.config, [Chunk(0, text)])) == [code]


def test_the_command_reads_the_port_and_the_key_and_a_recording_replays(tmp_path):
    with Broker(tmp_path) as broker, Gateway(tmp_path / "port") as gateway:
        bench = Bench(tmp_path, source=f'port = "{gateway.port}"', more=f"[mqtt]\nport = {broker.port}")
        make_key(load_config(bench.site_file).site.state_dir)
        gateway.play([chunk for chunk in bench.run(30).chunks[0] if chunk.t_s > 2], speed=2)
        done = dfl("doctor", "-c", bench.site_file, "--json", "--seconds", 1)
        assert [each["code"] for each in json.loads(done.stdout)["findings"]] == ["other_key"]
        dfl("record", "-c", bench.site_file, tmp_path / "ring.dfl", "--duration", 1)
    assert (
        "Nothing looks wrong" in dfl("doctor", "-c", bench.site_file, "--from", tmp_path / "ring.dfl").stdout
    )
