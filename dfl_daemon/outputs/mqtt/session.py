"""One connection to the broker: keeps its retained state true, checks that it arrives, and listens."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import aiomqtt

from dfl_daemon.outputs import payloads
from dfl_daemon.outputs.mqtt import broker, home_assistant
from dfl_daemon.outputs.mqtt.delivery import Delivery, Limits
from dfl_daemon.outputs.mqtt.responder import Responder
from dfl_daemon.outputs.mqtt.topics import Message, Topics, base_topic
from dfl_daemon.outputs.report import Report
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
        limits: Limits,
    ) -> None:
        self._client, self._config, self._report = client, config, report
        self._events, self._responder = events, responder
        self._topics = Topics(config)
        self.delivery = Delivery(config, limits)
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

    async def run(self, on_greeted: Callable[[], None]) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                listener = tasks.create_task(self._listen())
                await self._speak(on_greeted)
                listener.cancel()
        finally:
            # An orderly disconnection cancels the will, so we must say it ourselves.
            farewell = self._unsent + self._topics.farewell(self._report)
            if _discovery(self._config) - _discovery(self._report.config):
                farewell.append(home_assistant.removal(self._config))
            with suppress(aiomqtt.MqttError):
                await self._publish(farewell, FAREWELL_S)

    async def _speak(self, on_greeted: Callable[[], None]) -> None:
        beat_s = 0.0
        while True:
            self._wake.clear()
            if self._greeted is not self._report.config:
                if _connection(self._report.config) != _connection(self._config):
                    return
                await self._greet()
                on_greeted()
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
        # Each subscription also brings what is retained, and so what an earlier configuration left behind.
        topics = [f"{base_topic(config)}/#", home_assistant.config_topic(config)]
        topics += [home_assistant.birth_topic(config)] * config.home_assistant.enabled
        await asyncio.gather(self._client.subscribe([(topic, 0) for topic in topics]))
        if config is not self._report.config:
            return
        self._greeted, self._topics = config, Topics(config)
        discovery = home_assistant.announcement(config) if config.home_assistant.enabled else []
        greeting = discovery + self._topics.greeting(self._report)
        self._unsent += greeting
        await self._flush()

    async def _beat(self) -> None:
        base, asked_s = base_topic(self._config), time.monotonic()
        # A broker must answer this even if there is nothing to undo, which shows up a frozen one
        # in half the time that the keepalive takes.
        await asyncio.gather(self._client.unsubscribe(f"{base}/none"))
        if not len(self._client.messages):  # or echoes are still to be read
            self.delivery.judge(asked_s)
        self._unsent[:0] = self.delivery.retries()
        if not self.delivery.limits.retain and self._greeted:  # this is how new subscribers learn the states
            self._unsent += self._topics.greeting(self._report)
        if self._report.snapshot.sensing and not self.delivery.misleads:
            self._unsent.append(Message(f"{base}/heartbeat", payloads.iso_time(time.time()), qos=0))

    async def _flush(self) -> None:
        messages, self._unsent, events = self._unsent, [], list(self._events)
        await self._publish(messages + events)
        sent = set(map(id, events))
        while self._events and id(self._events[0]) in sent:
            self._events.popleft()

    async def _publish(self, messages: list[Message], timeout_s: float = broker.TIMEOUT_S) -> None:
        await broker.publish(self._client, self.delivery.send(messages, time.monotonic()), timeout_s)

    async def _listen(self) -> None:
        base = base_topic(self._config)
        async for message in self._client.messages:
            config, topic, payload = self._report.config, message.topic.value, message.payload
            if topic.startswith(f"{base}/request/") and message.topic.matches(f"{base}/request/+"):
                self._responder.take(config, topic.rpartition("/")[2], payload, message.retain)
            elif message.retain:
                self.send(self._mending(topic, payload))
            elif topic == home_assistant.birth_topic(config) and payload == b"online":
                self._greeted = None
                self._wake.set()
            else:
                self.delivery.came_back(topic, payload, time.monotonic())

    def _mending(self, topic: str, retained: bytes) -> list[Message]:
        """What puts right a retained message from another configuration."""
        config = self._report.config
        if topic == home_assistant.config_topic(config):
            if not config.home_assistant.enabled:
                return [home_assistant.removal(config)]
            renewal = home_assistant.announcement(config, before=retained)
            return renewal if len(renewal) > 1 else []
        match topic.removeprefix(f"{base_topic(config)}/").split("/"):
            case ["zone", zone, _] if zone not in self._report.snapshot.zones:
                return [Message(topic, "", retain=True)]
        return []


def _discovery(config: Config) -> set[str]:
    return {home_assistant.config_topic(config)} if config.home_assistant.enabled else set()


def _connection(config: Config) -> object:
    """The settings that cannot change within a connection."""
    return config.mqtt.model_dump(exclude={"max_positions_hz", "allow_commands"}), config.home_assistant
