"""`dfl flash` with the real mpremote, against Linux MicroPython behind a pseudo-terminal.

No ESP32's boot ROM can be run here, so esptool's part is played, and only its command lines are checked.
"""

import os
import select
import shutil
import subprocess
import sys
import threading
import tty

import pytest

from dfl_daemon.cli import flash as command
from dfl_daemon.doctor.probes import Port
from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.flashing import steps
from dfl_daemon.flashing.image import read_image
from dfl_daemon.flashing.key import KEY_FILE, make_key, maybe_key
from dfl_daemon.flashing.plan import RingPlan
from dfl_daemon.site.config import load_config
from tests.support.boards import micropython_env
from tests.support.daemon import dfl, write_site
from tests.support.programs import require

RESET_STATUS = 7  # of the stand-in for machine.reset()


def image_file(folder, chip_id=5, offset=0, has_partitions=True):
    data = bytearray(0x9000) + b"MicroPython"
    data[0], data[12] = 0xE9, chip_id
    data[0x8000 - offset : 0x8002 - offset] = b"\xaa\x50" if has_partitions else b"\0\0"
    (folder / "image.bin").write_bytes(data)
    return folder / "image.bin"


class UsbBoard:
    """Its flash is a folder. Linux MicroPython exits at either kind of reset, so this starts it again."""

    def __init__(self, folder):
        self.folder, self._program, self._is_on = folder, require("micropython"), True
        folder.mkdir()
        (self._host, self._port), (self._chip, self._console) = os.openpty(), os.openpty()
        tty.setraw(self._port)
        tty.setraw(self._console)
        self.port = os.ttyname(self._port)
        self._start()
        self._thread = threading.Thread(target=self._relay)
        self._thread.start()

    def _start(self, *script):
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), self._console)
        self._process = subprocess.Popen(
            [self._program, *script], cwd=self.folder, env=micropython_env("."), **ends
        )

    def _relay(self):
        wants_raw = False
        while self._is_on:
            ready = select.select([self._host, self._chip], [], [], 0.02)[0]
            if self._host in ready:
                os.write(self._chip, os.read(self._host, 4096))
            if self._chip in ready:
                os.write(self._host, data := os.read(self._chip, 4096))
                if wants_raw and data.endswith(b">>> "):
                    wants_raw = not os.write(self._chip, b"\x01")
            elif self._process.poll() == RESET_STATUS:
                self._start("main.py")
            elif self._process.poll() is not None:
                os.write(self._host, b"MPY: soft reboot\r\n")
                wants_raw = True
                self._start()

    def unplug(self):
        self._is_on = False
        self._thread.join()
        self._process.kill()
        self._process.wait()
        for end in (self._host, self._port, self._chip, self._console):
            os.close(end)


class Desk:
    """Someone who plugs in the next board whenever they press Enter."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.port, self.boards, self.erased = folder, folder / "port", [], []
        self.site_file = write_site(folder, [(0, 0), (3, 0)], 'format = "esp32-ring"')
        self.swaps, self._run = [], steps._run
        monkeypatch.setattr(steps, "_run", self.run)
        monkeypatch.setattr(steps, "FIRST_START_S", 0)
        monkeypatch.setattr(sys, "stdin", self)

    def readline(self):
        if not self.swaps:
            return ""
        if self.swaps.pop(0):
            if self.boards:
                self.boards[-1].unplug()
            self.boards.append(UsbBoard(self.folder / f"flash-{len(self.boards)}"))
            self.port.unlink(missing_ok=True)
            self.port.symlink_to(self.boards[-1].port)
        return "\n"

    def run(self, tool, *arguments):
        if tool != "esptool":
            return self._run(tool, *arguments)
        if "write-flash" in arguments:
            self.erased.append(len(self.boards) - 1)
        return f"MAC:                24:0a:c4:00:00:{len(self.boards):02x}\n"

    def flash(self, *swaps, only=None):
        self.swaps = list(swaps)
        command.flash(image_file(self.folder), self.site_file, only, self.port)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    yield (desk := Desk(tmp_path, monkeypatch))
    if desk.boards:
        desk.boards[-1].unplug()


def test_each_board_gets_its_files_and_starts_and_none_is_flashed_twice(desk, capsys):
    desk.flash(True, False, True)
    said = capsys.readouterr()
    assert desk.erased == [0, 1] and "has just become node 2" in said.err
    assert said.out.index('"node 2". It goes at x = 3 m') < said.out.index('"node 1 (gateway)"')
    key = maybe_key(desk.folder / "state")
    assert (
        key.hex() not in said.out + said.err and not (desk.folder / "state" / KEY_FILE).stat().st_mode & 0o007
    )
    for board, slot in zip(desk.boards, (1, 0), strict=True):
        files = RingPlan.of(load_config(desk.site_file), key).board_files(slot, 0)
        assert [name for name in files if (board.folder / name).read_bytes() != files[name]] == ["epoch"]


@pytest.mark.parametrize("fault", ["image", "cable"])
def test_a_board_that_fails_gets_no_label(desk, capsys, monkeypatch, fault):
    def run(tool, *arguments):
        if tool == "mpremote" and fault == "image":
            (desk.boards[-1].folder / "espnow.py").write_text("raise ImportError('no espnow')")
        elif tool == "mpremote":
            shutil.copy(arguments[7], arguments[3])
        return desk.run(tool, *arguments)

    monkeypatch.setattr(steps, "_run", run)
    with pytest.raises(DflError, match="--node 2 --node 1"):
        desk.flash(True)
    said = capsys.readouterr()
    assert not said.out and ("no espnow" if fault == "image" else "settings.json differs") in said.err


def test_one_node_needs_the_key_of_the_others(desk):
    with pytest.raises(ConfigError, match="is missing"):
        desk.flash(only=["2"])
    key = make_key(desk.folder / "state")
    with pytest.raises(ConfigError, match="one of 1, 2, gateway"):
        desk.flash(only=["3"])
    with pytest.raises(DflError, match=r"with: --node 1$"):
        desk.flash(only=["gateway"])
    assert maybe_key(desk.folder / "state") == key and not desk.erased


@pytest.mark.parametrize("text", ["", "[]", '{"version": 1, "key": "00"}', '{"version": 2}'])
def test_an_unreadable_key_is_never_replaced(desk, text):
    make_key(desk.folder / "state")
    (path := desk.folder / "state" / KEY_FILE).write_text(text)
    with pytest.raises(DflError, match=r"damaged|upgrade"):
        desk.flash()
    assert path.read_text() == text


def test_only_a_port_that_appears_is_used(monkeypatch):
    stick, board = Port("/no/such/stick", ""), Port("/no/such/board", "")
    looks = [[stick, board], [stick, board], [stick], [stick, board]]
    monkeypatch.setattr(command, "list_ports", lambda: looks.pop(0))
    monkeypatch.setattr(command, "POLL_S", 0)
    assert command._await_new_port() == board.name and not looks


@pytest.mark.parametrize("step", [steps.read_address, steps.install])
def test_esptool_takes_our_command_lines_as_far_as_the_port(tmp_path, step):
    (tmp_path / "port").touch()
    with pytest.raises(DflError, match=r"Could not (open|configure)"):
        step(str(tmp_path / "port"), read_image(image_file(tmp_path)))


def test_an_image_tells_its_chip_and_offset(tmp_path):
    image = read_image(image_file(tmp_path, chip_id=0, offset=0x1000))
    assert (image.chip, image.offset) == ("esp32", 0x1000)
    with pytest.raises(ConfigError, match="no bootloader"):
        read_image(image_file(tmp_path, has_partitions=False))
    with pytest.raises(ConfigError, match="with Wi-Fi"):
        read_image(image_file(tmp_path, chip_id=16))


def test_from_init_to_the_first_question(tmp_path):
    dfl("init", "--size", "5x4", "--nodes", 12, "--format", "esp32-ring", cwd=tmp_path)
    assert load_config(tmp_path / "site.toml").source.baud == 115_200
    done = dfl("flash", image_file(tmp_path), "--port", "port", cwd=tmp_path, status=1)
    assert "Board 1 of 12: node 2" in done.stderr and "--node 12 --node 1" in done.stderr


@pytest.mark.parametrize(
    ("nodes", "first_id", "keys", "words"),
    [
        (33, 1, "", "at most 32"),
        (3, 254, "", "id 256"),
        (3, 1, "gateway = 9", "no node 9"),
        (3, 1, 'gateway = "2"', "without quotes"),
        (3, 1, "channels = [1, 6, 6]", "once"),
        (3, 1, "channels = [1, 6, 13]", "11"),
    ],
)
def test_a_ring_that_boards_cannot_form_is_refused(tmp_path, nodes, first_id, keys, words):
    spots = [(x, x % 2) for x in range(nodes)]
    with pytest.raises(ConfigError, match=words):
        load_config(write_site(tmp_path, spots, 'format = "esp32-ring"', f"[firmware]\n{keys}", first_id))
