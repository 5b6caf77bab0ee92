import math
import time

import pytest
import serial

from dfl_daemon.simulation import wire
from dfl_daemon.simulation.gateway import Gateway
from dfl_daemon.simulation.rooms import outdoor
from dfl_daemon.simulation.scenario import Scenario


@pytest.fixture
def gateway(tmp_path):
    with Gateway(tmp_path / "port") as gateway:
        yield gateway
    assert not gateway.port.is_symlink()


def open_port(gateway):
    return serial.Serial(str(gateway.port), timeout=30)


def test_a_slow_reader_loses_nothing_at_full_speed(gateway):
    chunks = list(wire.packets(Scenario(outdoor()), seconds=30))
    expected = b"".join(chunk.data for chunk in chunks)
    with open_port(gateway) as port:
        gateway.play(chunks, speed=math.inf)
        assert not gateway.wait(0.2)
        assert port.read(len(expected)) == expected
    assert gateway.wait(30)
    assert gateway.t_s == chunks[-1].t_s


def test_chunks_do_not_come_before_their_time(gateway):
    with open_port(gateway) as port:
        start_s = time.monotonic()
        gateway.play([wire.Chunk(1000, b"a"), wire.Chunk(1030, b"b")], speed=100)
        assert port.read(2) == b"ab"
        assert time.monotonic() - start_s >= 0.3


def test_silence_ends_the_playing_at_once(gateway):
    with open_port(gateway) as port:
        gateway.play([wire.Chunk(0, b"a"), wire.Chunk(3600, b"b")])
        assert port.read(1) == b"a"
        gateway.silence()
        gateway.play([wire.Chunk(0, b"c")])
        assert port.read(1) == b"c"


def test_it_can_be_unplugged_and_plugged_in_again_while_playing(gateway):
    gateway.play(wire.noise())
    with open_port(gateway) as port:
        assert len(set(port.read(500))) > 100
        gateway.unplug()
        assert not gateway.port.exists()
        with pytest.raises(serial.SerialException):
            port.read(1 << 20)
    gateway.plug()
    with open_port(gateway) as port:
        assert len(port.read(500)) == 500
