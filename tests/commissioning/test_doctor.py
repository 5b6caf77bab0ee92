import json
import os
import signal
import termios

import pytest

from dfl_daemon.simulation.faults import Dead
from dfl_daemon.simulation.gateway import Gateway
from dfl_daemon.simulation.line_faults import misread
from dfl_daemon.simulation.logs import write_link_table, write_packet_csv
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
        rig.calibrate()
        daemon = rig.start()
        rig.seen.wait_state("status", "online")
        assert list(fixes(rig.site_file)) == ["silent_nodes"]
        assert [message.text for message in rig.seen.on("status")] == ["online"]
        rig.gateway.unplug()
        rig.seen.wait_state("sensing", "offline")
        assert list(fixes(rig.site_file, "--seconds", 1)) == ["port"]
        assert daemon.process.poll() is None


def test_it_repeats_every_problem_of_the_daemon_and_trusts_its_login(tmp_path):
    with Rig(tmp_path, LAB) as rig:
        daemon = rig.start()
        assert "dfl calibrate" in fixes(rig.site_file)["no_baseline"]
        write_packet_csv(tmp_path / "log.csv", Scenario(LAB), 2)
        assert "no baseline" in daemon.dfl("doctor", "--from", tmp_path / "log.csv").stdout
        daemon.stop()

        (password := tmp_path / "secret").touch()
        daemon = rig.start_sensing(mqtt='username = "a"\npassword_file = "secret"')
        password.unlink()  # as out of reach as the service's is for an operator
        assert "Nothing looks wrong" in daemon.dfl("doctor", "--seconds", 2).stdout
        (tmp_path / "state/model.npz").write_text("damaged")
        daemon.process.send_signal(signal.SIGHUP)
        assert fixes(rig.site_file, "--seconds", 3).keys() == {"storage", "reload"}


@pytest.mark.parametrize(
    ("settings", "said"),
    [("acl_file {}/acl", "read and write dfl/lab/#"), ("max_packet_size 2048", "at most 2048 bytes")],
)
def test_a_broker_that_takes_the_login_and_not_the_messages(tmp_path, settings, said):
    (tmp_path / "acl").write_text("topic readwrite dfl/other/#\n")
    with Broker(tmp_path, f"allow_anonymous true\n{settings.format(tmp_path)}") as broker:
        assert said in fixes(site(tmp_path, tmp_path / "gone", broker.port))["broker"]


def test_calibrate_doctor_and_replay_say_what_the_baseline_lacks(tmp_path):
    site_file = site(tmp_path, tmp_path / "gone", free_port())
    dead, whole, hopping = (tmp_path / name for name in ("dead.csv", "whole.csv", "hopping.txt"))
    write_packet_csv(dead, Scenario(LAB, faults=[Dead(5), Dead(6)]), 8)
    write_packet_csv(whole, Scenario(LAB), 3)
    write_link_table(hopping, Scenario(LAB, channels=4), 5)
    assert "lacks node 5, 6" in dfl("calibrate", "-c", site_file, "--from", dead).stderr
    for log, code, said in (
        (whole, "baseline_incomplete", "lacks node 5, 6"),
        (hopping, "baseline_mismatch", "data has channel 0, 1, 2, 3, and the baseline has channel 0"),
    ):
        assert said in fixes(site_file, "--from", log)[code]
        assert said in dfl("replay", "-c", site_file, log).stderr


def test_from_a_recording(tmp_path):
    write_packet_csv(tmp_path / "log.csv", Scenario(LAB, faults=[Dead(5)]), 2)
    found = fixes(site(tmp_path, tmp_path / "gone", free_port()), "--from", tmp_path / "log.csv")
    assert list(found) == ["silent_nodes"]
