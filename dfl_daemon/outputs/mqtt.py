"""The MQTT output: connects for ever, and keeps the events while the broker is away."""

import asyncio
import time
from collections import deque

import aiomqtt
import structlog

from dfl_daemon.errors import DflError
from dfl_daemon.outputs import broker, payloads
from dfl_daemon.outputs.mqtt_session import Session
from dfl_daemon.outputs.report import Report
from dfl_daemon.outputs.requests import Handler
from dfl_daemon.outputs.responder import Responder
from dfl_daemon.outputs.topics import Message, base_topic, will
from dfl_daemon.site.config import Config

RETRY_S = 1.0
MAX_EVENTS = 1000  # kept while the broker is away; the oldest go first
BRIEF_S, BRIEF_CONNECTIONS = 3.0, 3  # so many in a row, each cut so soon, mean a namesake

log = structlog.get_logger()


class MqttOutput:
    def __init__(self, handle: Handler) -> None:
        self._failure: str | None = "not connected yet"
        self._logged: str | None = None
        self._brief, self._connected_s = 0, float("-inf")
        self._responder = Responder(handle, self._send)
        self._events: deque[Message] = deque(maxlen=MAX_EVENTS)
        self._session: Session | None = None

    @property
    def problem(self) -> str | None:
        return self.namesake or self._failure

    @property
    def namesake(self) -> str | None:
        """The one trouble with the broker that subscribers can be told of, between two drops."""
        if self._brief < BRIEF_CONNECTIONS or time.monotonic() - self._connected_s > BRIEF_S:
            return None
        return (
            "the broker keeps dropping the connection, as it does when another daemon has the id "
            f"{self._report.config.site.id!r}: give each site its own [site] id"
        )

    def update(self, report: Report) -> None:
        self._report = report
        for event in report.snapshot.events:
            payload = payloads.encode(payloads.event(report.config, event, report.unix_s))
            self._events.append(Message(f"{base_topic(report.config)}/event", payload))
        if self._session:
            self._session.update(report)

    async def run(self) -> None:
        task = asyncio.current_task()
        while task and not task.cancelling():  # before Python 3.12, `wait_for` can swallow a cancellation
            config, began_s = self._report.config, time.monotonic()
            try:
                await self._connect(config)
            except* (aiomqtt.MqttError, DflError, OSError) as errors:
                brief = self._connected_s > max(began_s, time.monotonic() - BRIEF_S)
                self._brief = self._brief + 1 if brief else 0
                self._failure = broker.explain(config.mqtt, errors.exceptions[0])
                if self.problem != self._logged:
                    log.warning("broker unavailable", reason=self.problem)
                self._logged = self.problem
            if self._failure and not task.cancelling():
                await asyncio.sleep(RETRY_S)

    async def _connect(self, config: Config) -> None:
        # Under a fixed name, the broker drops our old connection, and its will, before it takes a new one.
        client = broker.make_client(config.mqtt, base_topic(config).replace("/", "-"), will(config))
        async with client:
            if self._brief < BRIEF_CONNECTIONS:
                log.info("broker connected", host=config.mqtt.host, port=config.mqtt.broker_port)
                self._logged = None
            self._failure, self._connected_s = None, time.monotonic()
            self._session = Session(client, config, self._report, self._events, self._responder)
            try:
                await self._session.run()
            finally:
                self._session = None

    def _send(self, message: Message) -> None:
        if self._session:
            self._session.send([message])
