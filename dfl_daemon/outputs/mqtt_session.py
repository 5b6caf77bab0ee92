"""One connection to the broker: keeps its retained state true, and listens."""

import asyncio
import time
from collections import deque
from contextlib import suppress

import aiomqtt

from dfl_daemon.outputs import broker, home_assistant, payloads
from dfl_daemon.outputs.report import Report
from dfl_daemon.outputs.responder import Responder
from dfl_daemon.outputs.topics import AREA_TOPICS, Message, Topics, base_topic
from dfl_daemon.site.config import Config

HEARTBEAT_S = 2.0
FAREWELL_S = 1.0
MAX_UNSENT = 10_000


class Session:
    """It ends with an error, or when a reload changes how we connect."""

    def __init__(
        self,
        client: aiomqtt.Client,
        config: Config,
        report: Report,
        events: deque[Message],
        responder: Responder,
    ) -> None:
        self._client, self._config, self._report = client, config, report
        self._events, self._responder = events, responder
        self._topics = Topics(config)
        self._unsent: list[Message] = []
        self._wake = asyncio.Event()
        self._greeted: Config | None = None

    def update(self, report: Report) -> None:
        self._report = report
        self.send(self._topics.changes(report) if report.config is self._greeted else [])

    def send(self, messages: list[Message]) -> None:
        self._unsent += messages
        if len(self._unsent) > MAX_UNSENT:  # a greeting makes up for what is dropped
            self._unsent, self._greeted = [], None
        self._wake.set()

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                listener = tasks.create_task(self._listen())
                await self._speak()
                listener.cancel()
        finally:
            # An orderly disconnection cancels the will, so we must say it ourselves.
            farewell = self._unsent + self._topics.farewell(self._report)
            with suppress(aiomqtt.MqttError):
                await broker.publish(self._client, farewell, FAREWELL_S)

    async def _speak(self) -> None:
        base, beat_s = base_topic(self._config), 0.0
        await self._subscribe(
            [f"{base}/request/+", *self._if_discovery(home_assistant.birth_topic(self._config))]
        )
        while True:
            self._wake.clear()
            if self._greeted is not self._report.config:
                if _connection(self._report.config) != _connection(self._config):
                    return
                await self._greet()
            elif time.monotonic() >= beat_s:
                beat_s = time.monotonic() + HEARTBEAT_S
                await self._beat()
            elif self._unsent or self._events:
                await self._flush()
            else:
                with suppress(TimeoutError):
                    async with asyncio.timeout(beat_s - time.monotonic()):
                        await self._wake.wait()

    async def _greet(self) -> None:
        config = self._report.config
        await self._subscribe(self._own_topics())  # to learn what an earlier configuration left behind
        if config is not self._report.config:
            return
        self._greeted, self._topics = config, Topics(config)
        discovery = home_assistant.announcement(config) if config.home_assistant.enabled else []
        greeting = discovery + self._topics.greeting(self._report)
        self._unsent += greeting
        await self._flush()

    async def _beat(self) -> None:
        if self._report.snapshot.sensing:
            now = payloads.iso_time(time.time())
            self._unsent.append(Message(f"{base_topic(self._config)}/heartbeat", now, qos=0))
        # A broker must answer this even if there is nothing to undo, which shows up a frozen one
        # in half the time that the keepalive takes.
        await asyncio.gather(self._client.unsubscribe(self._own_topics()))

    async def _flush(self) -> None:
        messages, self._unsent, events = self._unsent, [], list(self._events)
        await broker.publish(self._client, messages + events)
        sent = set(map(id, events))
        while self._events and id(self._events[0]) in sent:
            self._events.popleft()

    async def _subscribe(self, topics: list[str]) -> None:
        await asyncio.gather(self._client.subscribe([(topic, 0) for topic in topics]))

    async def _listen(self) -> None:
        base = base_topic(self._config)
        async for message in self._client.messages:
            config, topic, payload = self._report.config, message.topic.value, message.payload
            if topic.startswith(f"{base}/request/"):
                self._responder.take(config, topic.rpartition("/")[2], payload, message.retain)
            elif topic == home_assistant.birth_topic(config) and payload == b"online" and not message.retain:
                self._greeted = None
                self._wake.set()
            elif message.retain and topic in self._if_discovery(home_assistant.config_topic(config)):
                if len(renewal := home_assistant.announcement(config, before=payload)) > 1:
                    self.send(renewal)
            elif message.retain and topic.startswith(f"{base}/zone/"):
                zone = topic.split("/")[-2]
                if zone not in self._report.snapshot.zones:
                    self.send([Message(f"{base}/zone/{zone}/{name}", "", True) for name in AREA_TOPICS])

    def _own_topics(self) -> list[str]:
        zones = f"{base_topic(self._config)}/zone/+/occupancy"
        return [zones, *self._if_discovery(home_assistant.config_topic(self._config))]

    def _if_discovery(self, topic: str) -> list[str]:
        return [topic] if self._config.home_assistant.enabled else []


def _connection(config: Config) -> object:
    """The settings that cannot change within a connection."""
    return config.mqtt.model_dump(exclude={"max_positions_hz", "allow_commands"}), config.home_assistant
