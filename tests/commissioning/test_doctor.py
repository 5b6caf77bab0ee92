import json
import os
import termios

import pytest

from dfl_daemon.simulation.faults import Dead
from dfl_daemon.simulation.gateway import Gateway
from dfl_daemon.simulation.line_faults import misread
from dfl_daemon.simulation.logs import write_packet_csv
from dfl_daemon.simulation.rooms import laboratory
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.wire import packets
from tests.support.broker import Broker
from tests.support.daemon import dfl, write_site
from tests.support.programs import free_port
from tests.support.rig import Rig

LAB = laboratory()


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("broker")) as broker:
        yield broker


def site(folder, port, broker_port):
    mqtt = f'[mqtt]\nhost = "127.0.0.1"\nport = {broker_port}'
    return write_site(folder, LAB.nodes_m, f'format = "tinyos"\nport = "{port}"', mqtt)


def fixes(site_file, *args):
    done = dfl("doctor", "-c", site_file, "--json", "--seconds", 2, *args, status=1)
    return {
        found["code"]: f"{found['cause']} {found['fix']}" for found in json.loads(done.stdout)["findings"]
    }


def test_the_programming_port_and_then_the_data_port(tmp_path, broker):
    with Gateway(tmp_path / "usb-if00-port0") as first, Gateway(tmp_path / "usb-if01-port0") as second:
        second.play(packets(Scenario(LAB)))
        site_file = site(tmp_path, first.port, broker.port)
        assert str(second.port) in fixes(site_file, "--seconds", 1)["programming_port"]
        assert (
            "Nothing looks wrong"
            in dfl("doctor", "-c", site_file, "--port", second.port, "--seconds", 2).stdout
        )


def test_it_finds_the_baud_rate(tmp_path, broker):
    def at_115200(chunk):
        right = termios.tcgetattr(terminal)[4] == termios.B115200
        return chunk if right else chunk._replace(data=misread(chunk.data, 115_200, 57_600))

    with Gateway(tmp_path / "port") as gateway:
        terminal = os.open(gateway.port, os.O_RDONLY | os.O_NOCTTY)
        gateway.play(map(at_115200, packets(Scenario(LAB))))
        assert "baud = 115200" in fixes(site(tmp_path, gateway.port, broker.port), "--seconds", 1)["baud"]
    os.close(terminal)


def test_a_missing_port_and_an_unreachable_broker(tmp_path):
    found = fixes(site(tmp_path, tmp_path / "gone", port := free_port()))
    assert "gone is missing" in found["port"]
    assert f"127.0.0.1:{port}" in found["broker"]


def test_a_refused_login(tmp_path):
    with Broker(tmp_path, "allow_anonymous false") as broker:
        assert "password_file" in fixes(site(tmp_path, tmp_path / "gone", broker.port))["broker"]


def test_beside_the_daemon(tmp_path):
    with Rig(tmp_path, LAB) as rig:
        rig.play(faults=[Dead(5)])
        daemon = rig.start()
        rig.seen.wait_state("status", "online")
        assert list(fixes(rig.site_file)) == ["silent_nodes"]
        assert [message.text for message in rig.seen.on("status")] == ["online"]
        rig.gateway.unplug()
        assert list(fixes(rig.site_file, "--seconds", 1)) == ["port"]
        assert daemon.process.poll() is None


def test_from_a_recording(tmp_path):
    write_packet_csv(tmp_path / "log.csv", Scenario(LAB, faults=[Dead(5)]), 2)
    found = fixes(site(tmp_path, tmp_path / "gone", free_port()), "--from", tmp_path / "log.csv")
    assert list(found) == ["silent_nodes"]
