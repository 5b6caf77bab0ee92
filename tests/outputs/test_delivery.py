from hypothesis import given
from hypothesis import strategies as st

from dfl_daemon.outputs.mqtt.delivery import OVERDUE_S, Delivery, Limits
from dfl_daemon.outputs.mqtt.topics import Message
from tests.support.rings import ring_site

TOPICS = st.sampled_from(["dfl/test/motion", "dfl/test/health", "dfl/test/zone/a/count"])
STATES = st.builds(Message, TOPICS, st.text(min_size=1, max_size=40), st.just(True))


@given(st.lists(STATES, max_size=12), st.sets(TOPICS), st.integers(30, 120))
def test_exactly_the_states_whose_last_value_did_not_arrive_are_refused(messages, denied, packet_bytes):
    delivery = Delivery(ring_site(), Limits(packet_bytes=packet_bytes))
    arrived = [message for message in delivery.send(messages, 0) if message.topic not in denied]
    for message in arrived:
        delivery.came_back(message.topic, message.payload.encode(), 0)
    delivery.judge(OVERDUE_S / 2)
    assert delivery.refusal is None
    delivery.judge(OVERDUE_S)
    missing = set({message.topic: message for message in messages}.values()) - set(arrived)
    assert set(delivery.retries()) == missing and bool(delivery.refusal) == bool(missing)
