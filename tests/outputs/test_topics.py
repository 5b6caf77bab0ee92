import json
from dataclasses import replace
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from dfl_daemon.outputs.mqtt import home_assistant
from dfl_daemon.outputs.mqtt.topics import Topics
from dfl_daemon.outputs.payloads import encode
from dfl_daemon.outputs.report import Traffic
from dfl_daemon.outputs.schemas import schemas
from tests.support.sites import Site, square

ZONES = square("zones", "a", 0, 0, 3, "off_delay_s = 3") + square("zones", "b", 2, 2, 3, "on_delay_s = 1")
SPOTS = st.lists(st.tuples(st.floats(0, 6), st.floats(0, 6)), max_size=3)


@given(st.lists(st.none() | st.tuples(SPOTS, st.booleans()), max_size=30))
def test_no_two_topics_contradict_each_other_after_any_message(steps):
    site, broker = Site("off_delay_s = 0\n" + ZONES), {}
    topics = Topics(site.config)
    messages = topics.greeting(report := site.report(site.state.silent(0)))
    for t_s, step in enumerate(steps):
        report = site.report(site.at(t_s, *step[0], moving=step[1]) if step else site.state.silent(t_s))
        messages += topics.changes(report)
    for message in messages + topics.farewell(report):
        broker[message.topic.removeprefix("dfl/lab/")] = message.payload
        if broker.get("sensing") == "online":
            for area in ("", "zone/a/", "zone/b/"):
                if broker[area + "count"] != "0" or "ON" in (broker[area + "motion"], broker[area + "held"]):
                    assert broker[area + "occupancy"] == "ON"
                assert broker[area + "occupancy"] == "OFF" or broker["occupancy"] == "ON"
    assert (broker["status"], broker["sensing"], broker["zone/a/count"]) == ("offline", "offline", "None")


def test_only_changes_are_sent_and_positions_keep_to_their_rate():
    site = Site(ZONES + "[mqtt]\nmax_positions_hz = 1")
    topics = Topics(site.config)
    topics.greeting(site.report(site.at(0, (1, 1))))
    messages = [m for step in range(1, 41) for m in topics.changes(site.report(site.at(step / 4, (1, 1))))]
    assert [message.topic for message in messages] == ["dfl/lab/positions"] * 10
    stopped = topics.changes(site.report(site.state.silent(10.1), of_round=False))
    assert json.loads(stopped[0].payload)["presence"] is None


def test_health_follows_the_nodes_heard_slowly():
    site = Site()
    topics, told_s = Topics(site.config), []
    for t_s in range(12):
        report = replace(site.report(site.at(t_s)), traffic=Traffic(nodes_heard=(t_s,)))
        told_s += [t_s for message in topics.changes(report) if message.topic.endswith("/health")]
    assert told_s == [0, 5, 10]


def test_json_is_strict():
    assert encode({"x": float("nan")}) == b'{"x":null}'


def test_the_schemas_in_the_docs_are_current():
    folder = Path(__file__).parents[2] / "docs/schemas"
    assert {path.stem: json.loads(path.read_text()) for path in folder.iterdir()} == schemas()


def test_discovery_has_no_positions_and_its_ids_outlast_a_renaming():
    def entities(name):
        (message,) = home_assistant.announcement(
            Site(square("zones", "a", 0, 0, more=f'name = "{name}"')).config
        )
        assert b"positions" not in message.payload and b"request" not in message.payload
        return {entity["unique_id"] for entity in json.loads(message.payload)["components"].values()}

    assert entities("Desk") == entities("{{ 1 }} / #")


def test_entities_have_the_same_ids_before_and_after_home_assistant_2025_10():
    (message,) = home_assistant.announcement(Site(ZONES).config)
    entities = json.loads(message.payload)["components"]
    assert entities["zone_a_occupancy"]["object_id"] == "lab_zone_a_occupancy"
    assert all(e["default_entity_id"] == f"{e['platform']}.{e['object_id']}" for e in entities.values())
