"""The HTTP server: who gets in, what it gives away, and viewers who misbehave."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from dfl_daemon.outputs.web import broadcast, server
from tests.support.rig import DESK
from tests.support.web import TOKEN, WALKER, Map, get

DATA = ["/api/frame", "/api/layout", "/api/floor-plan", "/metrics", "/healthz"]


@pytest.fixture
def site(tmp_path):
    with Map(tmp_path, more=DESK) as site:
        yield site


@pytest.fixture
def locked(tmp_path):
    (tmp_path / "token").write_text(TOKEN)
    (tmp_path / "plan.svg").write_text("<svg/>")
    keys = 'token_file = "token"\nnames = ["Map.example"]\nfloor_plan = {file = "plan.svg", width_m = 6}'
    with Map(tmp_path, keys, '[mqtt]\nusername = "alice"') as site:
        yield site


def statuses(site, header, values, **options):
    return {get(site.port, headers={header: value}, **options).status for value in values}


def test_without_a_token_only_loopback_names_and_its_own_page_get_in(site):
    assert statuses(site, "Host", ["localhost", "LOCALHOST.:9000", "127.0.0.1:1", "[::1]:8470"]) == {200}
    others = ["other.example", "localhost.other.example", "127.0.0.1.other.example", "192.0.2.1", "0.0.0.0"]
    assert statuses(site, "Host", others) == {403}
    assert statuses(site, "Origin", [site.url.rstrip("/")]) == {200}
    assert statuses(site, "Origin", ["http://other.example", "null", "http://127.0.0.1:1", ""]) == {403}
    assert statuses(site, "X-Forwarded-For", ["192.0.2.1"]) == {403}


def test_with_a_token_all_data_needs_it_and_names_are_still_checked(locked):
    for path in DATA:
        refused = [get(locked.port, path, token=token) for token in (None, TOKEN[:-1], TOKEN + "0", "é")]
        refused.append(get(locked.port, f"{path}?token={TOKEN}"))
        assert {reply.status for reply in refused} == {401}
        reply = get(locked.port, path, token=TOKEN)
        assert reply.status == 200
        assert not any(secret.encode() in reply.body for secret in (TOKEN, "alice", str(locked.folder)))
    assert get(locked.port, "/").status == 200
    ours = ["map.example:8470", "192.0.2.1", socket.gethostname()]
    assert statuses(locked, "Host", ours, token=TOKEN) == {200}
    assert statuses(locked, "Host", ["other.example"], token=TOKEN) == {403}
    assert statuses(locked, "Origin", ["http://other.example"], token=TOKEN) == {403}


def test_it_only_reads_and_every_reply_has_the_policy(site):
    replies = [get(site.port, path) for path in ("/", "/api/frame", "/../server.py", "/server.py")]
    replies += [get(site.port, method=method) for method in ("POST", "PUT", "DELETE", "OPTIONS")]
    assert [reply.status for reply in replies] == [200, 200, 404, 404, 405, 405, 405, 405]
    for reply in replies:
        policy = reply.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        assert reply.headers["Cache-Control"] == "no-store"
        assert "Access-Control-Allow-Origin" not in reply.headers


def test_a_frame_tells_live_lost_and_unused_links(site):
    site.show(WALKER, live_pairs=np.arange(15) > 2)
    frame = get(site.port).json
    assert frame["links"] == "x.x" + "+" * 12
    assert (frame["state"], frame["zones"]) == (["moving", 1], [["moving", 1]])


def test_metrics_tell_of_the_system_and_are_the_same_whoever_is_there(site):
    def scrape():
        families = text_string_to_metric_families(get(site.port, "/metrics").body.decode())
        samples = (sample for family in families for sample in family.samples)
        return {(s.name, *s.labels.values()): s.value for s in samples if not s.name.startswith("process_")}

    empty = scrape()
    assert empty["dfl_sensing",] == empty["dfl_node_heard", "6"] == 1
    assert (empty["dfl_rounds_total",], empty["dfl_dropped_total", "bad_crc"]) == (12, 3)
    site.show(WALKER)
    assert scrape() == empty
    site.fall_silent()
    assert (scrape()["dfl_sensing",], scrape()["dfl_problem", "no_data"]) == (0, 1)
    health = get(site.port, "/healthz")
    assert (health.status, health.json) == (503, {"sensing": False, "problems": ["no_data"]})


def test_a_viewer_waits_for_news_and_a_slow_one_gets_only_the_newest(site, monkeypatch):
    number = get(site.port).json["number"]
    assert get(site.port, f"/api/frame?after={number}").json["number"] == number
    monkeypatch.setattr(broadcast, "MAX_WAIT_S", 600)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(get, site.port, f"/api/frame?after={number}")
        with pytest.raises(TimeoutError):
            waiting.result(0.2)
        site.show(WALKER)
        assert waiting.result().json["targets"][0]["id"] == WALKER.id
    for _ in range(50):
        site.show()
    assert get(site.port, f"/api/frame?after={number}").json["number"] == number + 51


def test_a_viewer_who_never_reads_holds_up_nobody(site):
    with socket.create_connection(("127.0.0.1", site.port), timeout=0.5) as stuck:
        with suppress(TimeoutError):
            stuck.sendall(b"GET /page.css HTTP/1.1\r\nHost: localhost\r\n\r\n" * 5000)
        site.show(WALKER)
        assert get(site.port).json["count"] == 1


def test_connections_are_limited_and_viewers_cannot_crowd_out_a_health_check(site, monkeypatch):
    monkeypatch.setattr(server, "MAX_CONNECTIONS", 5)
    with ExitStack() as stack:
        viewers = []
        for _ in range(10):
            viewers.append(
                stack.enter_context(socket.create_connection(("127.0.0.1", site.port), timeout=30))
            )
            assert get(site.port, "/healthz").status == 200
        assert [viewer.recv(1) for viewer in viewers[:5]] == [b""] * 5
