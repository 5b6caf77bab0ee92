"""What the setup pages ask of a running daemon."""

import json

import pytest

from dfl_daemon.calibration.store import Store
from dfl_daemon.learning.route import PAUSE_S, plan
from dfl_daemon.service.logs import LINES_PER_WINDOW
from dfl_daemon.simulation.people import Person
from dfl_daemon.site.config import load_config
from tests.support.programs import free_port, wait_for
from tests.support.rig import DESK, Rig
from tests.support.web import TOKEN, get

SOFA = {"name": "Sofa", "polygon": [[3, 3], [5, 3], [5, 5], [3, 5]]}


class Pages:
    def __init__(self, port, token):
        self.port, self.token = port, token

    def post(self, path, body, headers=None):
        return get(self.port, f"/api/{path}", headers, self.token, "POST", body)

    def ask(self, request, status=200, **body):
        reply = self.post(f"setup/{request}", json.dumps(body))
        assert reply.status == status, reply.body
        return reply.json if status == 200 else reply.body.decode()

    def save(self, status=200, password=None, **changes):
        return self.ask(
            "save", status, revision=self.ask("site")["revision"], changes=changes, password=password
        )

    def outcome(self):
        return wait_for(lambda: (job := self.ask("progress")["job"])["state"] != "running" and job)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A daemon whose map only read, until `dfl setup` was run beside it."""
    folder, port = tmp_path_factory.mktemp("requests"), free_port()
    (folder / "token").write_text(TOKEN)
    with Rig(folder) as rig:
        daemon = rig.start_sensing(more=f'# Mine.\n{DESK}[web]\nport = {port}\ntoken_file = "token"')
        daemon.wait_log("map served")
        assert "only reads" in Pages(port, TOKEN).ask("site", 403)
        assert not get(port, "/api/layout", token=TOKEN).json["editable"]
        link = daemon.dfl("setup").stdout.strip()
        wait_for(lambda: daemon.log.count("map served") == 2, "the new token")
        assert link.startswith(f"http://127.0.0.1:{port}/setup#token=")
        yield rig, Pages(port, link.partition("#token=")[2])
        assert "Traceback" not in daemon.log and link.partition("#token=")[2] not in daemon.log


def test_only_the_token_for_editing_changes_anything_and_only_what_the_pages_show(site):
    rig, pages = site
    before = rig.site_file.read_bytes()
    for token in (None, TOKEN, pages.token[:-1]):
        Pages(pages.port, token).ask("site", 401)
        assert Pages(pages.port, token).post("floor-plan", b"x").status == 401
    assert pages.post("setup/site", "{}", {"Origin": "http://other.example"}).status == 403
    assert get(pages.port, token=pages.token).status == 200
    for changes in [
        {"web": {"token_file": None}},
        {"mqtt": {"password_file": "token"}},
        {"site": {"id": "other"}},
        {"web.floor_plan": {"file": "../plan.png", "width_m": 1}},
        {"web.floor_plan": {"width_m": 1}},
        {"zones": "none"},
        {"zones": [SOFA | {"polygon": [[0, None]]}]},
        {"zones": [SOFA | {"off_delay_s": -1}]},
        {"nodes": []},
    ]:
        pages.save(422, **changes)
    assert "uploaded" in pages.ask("picture", 422, file="token")
    assert pages.post("floor-plan", b"<p>", {"Content-Type": "text/html"}).status == 422
    too_long = {"Content-Type": "image/png", "Content-Length": str(11 << 20)}
    assert pages.post("floor-plan", b"", too_long).status == 413
    pages.ask("save", 409, revision="older", changes={"zones": []})
    assert rig.site_file.read_bytes() == before


def test_a_save_is_in_force_at_once_is_logged_however_often_and_can_be_taken_back(site):
    rig, pages = site
    before, logged = rig.site_file.read_text(), rig.daemon.log.count("request=save")
    number = pages.save(zones=[*pages.ask("site")["tables"]["zones"], SOFA])["versions"][0]["number"]
    assert list(rig.daemon.status()["zones"]) == ["desk", "sofa"] and "# Mine." in rig.site_file.read_text()
    rig.seen.wait_state("zone/sofa/occupancy", "OFF")
    for count in range(LINES_PER_WINDOW):
        last = pages.save(site={"name": f"Lab {count}"})
    assert rig.daemon.log.count("request=save") == logged + LINES_PER_WINDOW + 1
    first = pages.ask("restore", revision=last["revision"], number=1)  # from before there was a token
    assert rig.site_file.read_text() == before and first["versions"][0]["number"] > number


def test_a_password_stays_out_of_the_file_and_goes_to_no_other_broker(site):
    rig, pages = site
    mqtt = {"port": rig.broker.port, "username": "dfl"}
    answer = pages.save(password="hunter 2", mqtt=mqtt)
    file = load_config(rig.site_file).mqtt.password_file
    assert file.read_text() == "hunter 2" and not file.stat().st_mode & 0o007
    assert "hunter" not in json.dumps(answer) + rig.site_file.read_text() + rig.daemon.log
    assert "password again" in pages.save(422, mqtt=mqtt | {"host": "127.0.0.1"})
    pages.save(mqtt={"port": rig.broker.port})
    assert not load_config(rig.site_file).mqtt.password_file


@pytest.mark.slow
def test_calibrating_teaching_rolling_both_back_and_taking_a_target_for_a_thing(site):
    rig, pages = site
    store = Store(rig.folder / "state")
    pages.ask("calibrate", delay=60)
    assert "under way" in pages.ask("calibrate", 422)
    pages.ask("call-off")
    assert pages.outcome()["error"] == "it was called off"
    wait_for(lambda: "calibration failed" in rig.daemon.log)
    pages.ask("calibrate", delay=0, duration=3)
    assert pages.outcome()["state"] == "done"
    new, old = pages.ask("stored")["baseline"]
    pages.ask("roll-back", kind="baseline", number=1)
    assert pages.ask("stored")["baseline"] == [old | {"number": 0}, new | {"number": 1}, old | {"number": 2}]

    route = [[1, 1], [5, 1], [5, 5], [1, 5]]
    walker = Person.at(1, route[0]).stand(PAUSE_S)
    for leg in plan(route, 2, 0)[1:]:
        walker = walker.walk(leg.to_m, speed_m_s=2).stand(PAUSE_S)
    pages.ask("teach", route=route, speed_mps=2, delay_s=0)
    rig.play(walker.lie(600))
    lesson = pages.outcome()
    assert "position error" in lesson.get("figures", ""), lesson
    assert (store.folder / "model.npz").exists() == lesson["better"]
    if not lesson["better"]:  # so short a walk may teach nothing
        store.save_model(None)
    pages.ask("roll-back", kind="model", number=1)
    assert not (store.folder / "model.npz").exists()

    dismissed = []

    def dismiss():
        # While they are still lying down, they move, and are rightly counted again.
        targets = get(pages.port, token=TOKEN).json["targets"]
        for target in targets:
            dismissed.append(pages.post("setup/thing", json.dumps({"target": target["id"]})).status)
        return 200 in dismissed and not targets

    assert "gone already" in pages.ask("thing", 422, target=1000)
    wait_for(dismiss, "the one who lies there")
    rig.seen.wait_state("count", "0")
    assert "request=thing" in rig.daemon.log
