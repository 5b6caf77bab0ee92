"""The web output in the real daemon."""

import signal
import socket

from tests.support.daemon import dfl
from tests.support.programs import free_port, is_listening, wait_for
from tests.support.rig import AT_THE_DESK, DESK, Rig
from tests.support.web import TOKEN, get


def test_the_map_follows_reloads_and_a_taken_port_never_stops_sensing(tmp_path):
    def reload(web):
        rig.configure(more=DESK + web)
        daemon.process.send_signal(signal.SIGHUP)

    with Rig(tmp_path) as rig:
        rig.configure(more=DESK)
        rig.calibrate()
        daemon = rig.start(env={"PYTHONPROFILEIMPORTTIME": "1"})
        rig.seen.wait_state("sensing", "online")
        assert "aiomqtt" in daemon.log
        assert "aiohttp" not in daemon.log and "prometheus" not in daemon.log

        with socket.create_server(("127.0.0.1", 0)) as other:
            port = other.getsockname()[1]
            reload(f"[web]\nport = {port}")
            daemon.wait_log(f"cannot listen on http://127.0.0.1:{port}/: Address already in use")
            rig.play(AT_THE_DESK)
            rig.seen.wait_state("zone/desk/occupancy", "ON")
            rig.seen.wait_state("problem", "ON")
            assert "Problem   cannot listen on" in daemon.dfl("status").stdout
        daemon.wait_log("map served")
        rig.seen.wait_state("problem", "OFF")
        wait_for(lambda: get(port).json["targets"], "a person on the map")
        assert get(port, "/healthz").status == 200

        reload(f'[web]\nport = {port}\ntoken_file = "token"')
        daemon.wait_log("token_file: cannot read")
        assert get(port).status == 200

        moved = free_port()
        (tmp_path / "token").write_text(TOKEN)
        reload(f'[web]\nport = {moved}\ntoken_file = "token"')
        wait_for(lambda: is_listening(moved), "the new port")
        assert not is_listening(port)
        assert (get(moved).status, get(moved, token=TOKEN).status) == (401, 200)
        with socket.create_connection(("127.0.0.1", moved)) as garbled:
            garbled.sendall(f"GET / HTTP/1.1\r\nAuthorization : Bearer {TOKEN}\r\n\r\n".encode())
            assert b" 400 " in garbled.recv(100)

        (tmp_path / "token").write_text(TOKEN[::-1])
        with socket.create_connection(("127.0.0.1", moved), timeout=20) as viewer:
            viewer.sendall(b"HEAD / HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert b" 200 " in viewer.recv(4096)
            daemon.process.send_signal(signal.SIGHUP)
            assert viewer.recv(1) == b""  # no connection outlives the old token
        wait_for(lambda: daemon.log.count("map served") == 3, "the new token")
        assert (get(moved, token=TOKEN).status, get(moved, token=TOKEN[::-1]).status) == (401, 200)

        reload("")
        wait_for(lambda: not is_listening(moved), "the map to close")
        assert daemon.stop() == 0
        assert TOKEN not in daemon.log and "Traceback" not in daemon.log


def test_without_a_baseline_it_is_served_and_unhealthy_and_stops_with_a_viewer_waiting(tmp_path):
    port = free_port()
    with Rig(tmp_path) as rig:
        rig.configure(more=f'[web]\nport = {port}\ntoken_file = "token"')
        assert "token_file: cannot read" in dfl("run", "-c", rig.site_file, status=2).stderr
        rig.configure(more=f"[web]\nport = {port}")
        rig.start().wait_log("map served")
        health = get(port, "/healthz")
        assert health.status == 503 and "no_baseline" in health.json["problems"]
        assert get(port).json["state"] == ["unknown", None]
        with socket.create_connection(("127.0.0.1", port)) as viewer:
            viewer.sendall(b"GET /api/frame?after=0 HTTP/1.1\r\nHost: localhost\r\n\r\n" * 100)
            assert rig.daemon.stop() == 0
        assert "Traceback" not in rig.daemon.log
