"""Whether the broker passes our messages on. No I/O and no clock.

MQTT 3.1.1 has no way to refuse a message: a broker acknowledges it and drops it, or hangs up. So we
subscribe to what we publish, and see what comes back.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from dfl_daemon.outputs.mqtt.topics import AREA_TOPICS, Message, base_topic
from dfl_daemon.site.config import Config

OVERDUE_S = 1.5
FORGET_S = 60.0  # a message that is no state is not sent again, so it cannot show that all is well
HEADER_BYTES = 9
MAX_NAMED = 3
VITAL = (*AREA_TOPICS, "status", "sensing", "tamper")


@dataclass(frozen=True)
class Limits:
    """What a broker says that it takes."""

    retain: bool = True
    qos: int = 1
    packet_bytes: float = math.inf

    def takes(self, message: Message) -> bool:
        return packet_bytes(message) <= self.packet_bytes

    def fit(self, message: Message) -> Message:
        return replace(message, retain=message.retain and self.retain, qos=min(message.qos, self.qos))


def packet_bytes(message: Message) -> int:
    return HEADER_BYTES + len(message.topic.encode()) + len(_bytes(message.payload))


def _bytes(payload: str | bytes) -> bytes:
    return payload.encode() if isinstance(payload, str) else payload


class _Awaited(NamedTuple):
    message: Message  # the topic's latest
    sent_s: float
    since_s: float  # from when nothing has come back


class Delivery:
    def __init__(self, config: Config, limits: Limits) -> None:
        self._base, self.limits = base_topic(config), limits
        self._awaited: dict[str, _Awaited] = {}
        self._refused: set[str] = set()
        self._any_back = False

    def send(self, messages: Iterable[Message], t_s: float) -> list[Message]:
        """Notes the messages, and gives those that the broker can take, in the form that it takes."""
        fitting = []
        for message in messages:
            before = self._awaited.pop(message.topic, None)
            if message.payload:  # an empty one only clears what was retained
                self._awaited[message.topic] = _Awaited(message, t_s, before.since_s if before else t_s)
            if self.limits.takes(message):
                fitting.append(self.limits.fit(message))
        return fitting

    def came_back(self, topic: str, payload: bytes, t_s: float) -> None:
        if awaited := self._awaited.pop(topic, None):
            self._any_back = True
            if payload != _bytes(awaited.message.payload):
                self._awaited[topic] = awaited._replace(since_s=t_s)
        if topic in self._refused:  # the broker has changed its mind, so what is not sent again says nothing
            self._refused.remove(topic)
            self._awaited = {name: each for name, each in self._awaited.items() if each.message.retain}

    def judge(self, t_s: float) -> None:
        """Call it once the broker has answered something sent at `t_s`, so that a slow one is not blamed."""
        self._awaited = {
            topic: awaited
            for topic, awaited in self._awaited.items()
            if awaited.message.retain or t_s - awaited.sent_s < FORGET_S
        }
        self._refused = {topic for topic, each in self._awaited.items() if t_s - each.since_s >= OVERDUE_S}

    def retries(self) -> list[Message]:
        """The refused states, with `status` last as in a greeting."""
        states = (message for message in self._refused_messages() if message.retain)
        return sorted(states, key=lambda message: message.topic == f"{self._base}/status")

    @property
    def misleads(self) -> bool:
        """Subscribers get some topics, but not a state that they act on."""
        return self._any_back and any(topic.rpartition("/")[2] in VITAL for topic in self._refused)

    @property
    def refusal(self) -> str | None:
        if not (refused := self._refused_messages()):
            return None
        if large := [message for message in refused if not self.limits.takes(message)]:
            return (
                f"takes packets of at most {self.limits.packet_bytes} bytes, which is too few for "
                f"{_topics(large)}: raise its max_packet_size to {_kilobytes(large)}000 or more"
            )
        if not self._any_back:
            return f"passes on none of our messages: let this login read and write {self._base}/# in its ACL"
        size = f", and let it take messages of {_kilobytes(refused)} kB" if _kilobytes(refused) > 1 else ""
        return f"does not pass on {_topics(refused)}: let this login read and write there in its ACL{size}"

    def _refused_messages(self) -> list[Message]:
        return [awaited.message for topic, awaited in self._awaited.items() if topic in self._refused]


def _topics(messages: list[Message]) -> str:
    topics = sorted(message.topic for message in messages)
    return ", ".join(topics[:MAX_NAMED]) + (" and more" if topics[MAX_NAMED:] else "")


def _kilobytes(messages: list[Message]) -> int:
    return math.ceil(max(map(packet_bytes, messages)) / 1000)
