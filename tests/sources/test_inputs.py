import errno
import os
import pty
import socket
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import serial
import serial.rfc2217
from pydantic import ValidationError

from dfl_daemon.errors import ConfigError
from dfl_daemon.sources.live import make_decoder, open_inputs
from dfl_daemon.sources.recorder import Recorder
from dfl_drivers.csi.senders import Sender
from dfl_drivers.intel5300 import RecordDecoder, encode_frame
from dfl_drivers.intel5300.privacy import Stripper
from dfl_drivers.ports import serial_port
from tests.support.csi import OURS, STRANGER, channel, csi_records, csi_site
from tests.support.rings import pieces, ring_site

EVERY_BYTE = bytes(range(256))
SECRET = b"hunter2!"


class Seen:
    def __init__(self):
        self.reads, self.states = [], []
        self._changed = threading.Condition()

    def add(self, to, item):
        with self._changed:
            to.append(item)
            self._changed.notify_all()

    def wait(self, condition):
        with self._changed:
            assert self._changed.wait_for(condition, timeout=30), self.states

    def wait_for_state(self, text):
        self.wait(lambda: self.states and text in (self.states[-1] or "open"))

    @property
    def data(self):
        return b"".join(data for *_, data in self.reads)


@contextmanager
def watching(config):
    seen = Seen()
    with open_inputs(
        config, lambda *read: seen.add(seen.reads, read), lambda _, state: seen.add(seen.states, state)
    ):
        yield seen


@contextmanager
def plugged_in(link):
    gateway, device = pty.openpty()
    link.symlink_to(os.ttyname(device))
    try:
        yield gateway
    finally:
        link.unlink()
        os.close(gateway)
        os.close(device)


def test_a_device_is_reopened_for_ever(tmp_path):
    with watching(ring_site(port=str(tmp_path / "tty"))) as seen:
        for times in (1, 2):
            seen.wait_for_state("is missing")
            with plugged_in(tmp_path / "tty") as gateway:
                seen.wait(lambda: seen.states[-1] is None)
                os.write(gateway, EVERY_BYTE)
                seen.wait(lambda times=times: seen.data == EVERY_BYTE * times)


def test_a_busy_port(tmp_path):
    port = str(tmp_path / "tty")
    with (
        plugged_in(tmp_path / "tty"),
        serial.Serial(port, exclusive=True),
        watching(ring_site(port=port)) as seen,
    ):
        seen.wait_for_state("is busy")


def test_a_forbidden_port(tmp_path, monkeypatch):
    def refuse(*_, **__):  # root, who runs CI, may open anything
        raise serial.SerialException(errno.EACCES, "could not open port")

    monkeypatch.setattr(serial, "serial_for_url", refuse)
    with watching(ring_site(port=str(tmp_path / "tty"))) as seen:
        seen.wait_for_state("dialout")


def test_a_socket_reconnects_after_a_close_and_after_silence(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        with watching(ring_site(port=f"socket://127.0.0.1:{server.getsockname()[1]}")) as seen:
            with server.accept()[0] as gateway:
                seen.wait(lambda: seen.states == [None])
                gateway.sendall(EVERY_BYTE)
                seen.wait(lambda: seen.data == EVERY_BYTE)
            seen.wait(lambda: "disconnected" in str(seen.states))
            monkeypatch.setattr(serial_port, "RECONNECT_AFTER_SILENCE_S", 0.1)
            with server.accept()[0], server.accept()[0]:
                assert seen.states[2:] == [None]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # pyserial's own threads
def test_rfc2217():
    def serve():
        with gateway:
            while data := gateway.recv(1024):
                list(manager.filter(data))

    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        with watching(ring_site(port=f"rfc2217://127.0.0.1:{server.getsockname()[1]}")) as seen:
            gateway = server.accept()[0]
            manager = serial.rfc2217.PortManager(
                serial.serial_for_url("loop://"), SimpleNamespace(write=gateway.sendall)
            )
            threading.Thread(target=serve, daemon=True).start()
            seen.wait(lambda: seen.states == [None])
            gateway.sendall(b"".join(manager.escape(EVERY_BYTE)))
            seen.wait(lambda: seen.data == EVERY_BYTE)


def test_a_growing_file_is_followed_from_its_end_and_through_truncation_and_replacement(tmp_path):
    path = tmp_path / "csi.dat"
    logs = [csi_records(10 + seed, channel(seed)) for seed in range(4)]
    path.write_bytes(b"".join(logs[0]))
    with watching(csi_site({"tx": 1, "rx": 2, "file": path})) as seen:
        with path.open("ab", buffering=0) as file:
            for piece in pieces(b"".join(logs[1]), 0, 500):
                file.write(piece)
        seen.wait(lambda: seen.data == b"".join(logs[1][:-1]))  # the last waits for its successor
        path.write_bytes(b"".join(logs[2] * 3))
        seen.wait(lambda: seen.data.endswith(b"".join((logs[2] * 3)[:-1])))
        (tmp_path / "new").write_bytes(b"".join(logs[3]))
        (tmp_path / "new").replace(path)
        seen.wait(lambda: seen.data.endswith(b"".join(logs[3][:-1])))
        assert seen.states == [None] * 3
        path.unlink()
        seen.wait_for_state("is missing")


def log_with_secrets():
    ours, theirs = csi_records(20), csi_records(20, channel(1))
    return b"".join(
        encode_frame(OURS, n, SECRET * 40) + ours[n] + encode_frame(STRANGER, n, SECRET * 40) + theirs[n]
        for n in range(20)
    )


def test_no_payload_or_stranger_reaches_a_recording_from_the_tcp_listener(tmp_path, read):
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        address = placeholder.getsockname()
    site = csi_site({"tx": 1, "rx": 2, "address": OURS, "listen": address[1]})
    assert site.source.links[0].listen == f"127.0.0.1:{address[1]}"
    with watching(site) as seen:
        seen.wait(lambda: seen.states == [None])
        for connections in (1, 2):
            with socket.create_connection(address) as logger:
                logger.sendall(log_with_secrets())
                seen.wait(lambda n=connections: len(RecordDecoder().feed(seen.data, final=True)) == 20 * n)
    recorder = Recorder(tmp_path / "a.dfl", site, None)
    for stream, t_s, data in seen.reads:
        recorder.write(stream, t_s, data)
    recorder.tick(t_s + 10)
    recorder.close()
    saved = (tmp_path / "a.dfl").read_bytes()
    assert SECRET not in saved
    assert bytes.fromhex(STRANGER.replace(":", "")) not in saved
    assert csi_records(1, channel(1))[0][23:] not in saved
    assert read(site, saved)[1]["other_senders"] == 38


def test_a_log_that_is_joined_inside_a_record_is_not_damaged():
    log = b"".join(csi_records(20))
    for start in range(0, 430, 7):
        decoder = make_decoder(csi_site())
        decoder.feed(0, Stripper({0: None}).feed(log[start:]))
        assert decoder.counters().keys() == {"bytes", "packets"} and decoder.counters()["packets"] >= 17
    decoder.feed(1, Stripper({0: None}).feed(log[:1000] + log[1001:]))
    assert decoder.counters()["damaged_records"] == 1


@pytest.mark.parametrize("address", [OURS, None])
def test_a_damaged_record_cannot_smuggle_a_payload(address):
    log = log_with_secrets()[:4000]
    for lost in range(1, 1200):
        assert SECRET not in Stripper({0: address and Sender(address)}).feed(log[:400] + log[400 + lost :]), (
            lost
        )


@pytest.mark.parametrize(
    ("site", "message"),
    [
        (ring_site(), "needs the gateway's port"),
        (csi_site(), "receiver 2"),
        (ring_site(format="link-table"), "for files"),
    ],
)
def test_a_source_that_cannot_run(site, message):
    with pytest.raises(ConfigError, match=message), watching(site):
        pass


def test_ids_must_fit_a_byte():
    with pytest.raises(ConfigError, match="node id 256"):
        make_decoder(ring_site(first_id=254))


@pytest.mark.parametrize(
    ("links", "message"),
    [
        ([{"tx": 1, "rx": 1}], "two nodes"),
        ([{"tx": 1, "rx": 2}] * 2, "given twice"),
        ([{"tx": 1, "rx": 2}, {"tx": 3, "rx": 2, "address": OURS}], "told apart"),
        ([{"tx": 1, "rx": 2, "first_byte": 1}, {"tx": 3, "rx": 2, "payload_bytes": 9}], "told apart"),
        ([{"tx": 1, "rx": 2, "address": "02:00"}], "MAC address"),
        ([{"tx": 1, "rx": 2, "listen": 99_999}], "give a port"),
        ([{"tx": 1, "rx": 2, "listen": 8090, "file": "a"}], "keep one"),
    ],
)
def test_mistakes_in_links(links, message):
    with pytest.raises(ValidationError, match=message):
        csi_site(*links)
