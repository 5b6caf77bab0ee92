"""The MQTT output: connects for ever, and keeps the events while the broker is away."""

import asyncio
import math
import time
from collections import deque
from dataclasses import replace

import aiomqtt
import structlog

from dfl_daemon.errors import DflError
from dfl_daemon.outputs import payloads
from dfl_daemon.outputs.mqtt import broker
from dfl_daemon.outputs.mqtt.delivery import Limits
from dfl_daemon.outputs.mqtt.responder import Responder
from dfl_daemon.outputs.mqtt.session import Session
from dfl_daemon.outputs.mqtt.topics import Message, base_topic, will
from dfl_daemon.outputs.report import Report
from dfl_daemon.outputs.requests import Handler
from dfl_daemon.site.config import Config

RETRY_S = 1.0
ASK_AGAIN_S = 10.0  # while a limit is in the way; a broker can lift it without a restart
UNTRIED = "not connected yet"
MAX_EVENTS = 1000  # kept while the broker is away; the oldest go first
BRIEF_S, BRIEF_CONNECTIONS = 3.0, 3  # so many in a row, each cut so soon, mean a namesake

log = structlog.get_logger()


class MqttOutput:
    def __init__(self, handle: Handler) -> None:
        self._failure: str | None = UNTRIED
        self._limits = Limits()
        self._brief = 0
        self._logged_in_s = self._connected_s = -math.inf  # the second once the broker has taken a greeting
        self._responder = Responder(handle, self._send)
        self._events: deque[Message] = deque(maxlen=MAX_EVENTS)
        self._session: Session | None = None

    @property
    def problem(self) -> str | None:
        return self.namesake or self._failure or self._refusal

    @property
    def trouble(self) -> str | None:
        """The problem, once the broker has been tried, and unless it is a namesake."""
        return None if self.namesake or self._failure == UNTRIED else self.problem

    @property
    def _refusal(self) -> str | None:
        refusal = self._session and self._session.delivery.refusal
        return f"{broker.name(self._report.config.mqtt)} {refusal}" if refusal else None

    @property
    def namesake(self) -> str | None:
        """Subscribers can be told of it between two drops."""
        if self._brief < BRIEF_CONNECTIONS or time.monotonic() - self._connected_s > BRIEF_S:
            return None
        return (
            "the broker keeps dropping the connection, as it does when another daemon has the id "
            f"{self._report.config.site.id!r}: give each site its own [site] id"
        )

    def update(self, report: Report) -> None:
        # Whoever gets our messages knows that the broker is not away.
        self._report = report = report.with_problems({"broker": self._refusal})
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
                self._limits = Limits()  # the settings have changed, and with them perhaps the broker
            except* (aiomqtt.MqttError, DflError, OSError) as errors:
                brief = self._connected_s > max(began_s, time.monotonic() - BRIEF_S)
                self._brief = self._brief + 1 if brief else 0
                self._failure = self._explain(config, errors.exceptions[0], began_s)
            if self._failure and not task.cancelling():
                asking = asyncio.to_thread(broker.ask_limits, config.mqtt)
                self._limits, _ = await asyncio.gather(asking, asyncio.sleep(RETRY_S))

    def _explain(self, config: Config, error: Exception, began_s: float) -> str:
        if self._connected_s < began_s < self._logged_in_s and "timed out" not in str(error):
            return (
                f"{broker.name(config.mqtt)} hangs up on our first messages: check that its ACL allows "
                f"{base_topic(config)}/#, and its limits on packet size, QoS and retained messages"
            )
        return broker.explain(config.mqtt, error)

    async def _connect(self, config: Config) -> None:
        def on_greeted() -> None:
            if self._connected_s < self._logged_in_s:
                if self._brief < BRIEF_CONNECTIONS:
                    log.info("broker connected", host=config.mqtt.host, port=config.mqtt.broker_port)
                self._failure, self._connected_s = None, time.monotonic()

        # Under a fixed name, the broker drops our old connection, and its will, before it takes a new one.
        client_id = base_topic(config).replace("/", "-")
        async with broker.make_client(config.mqtt, client_id, self._limits.fit(will(config))) as client:
            self._logged_in_s = time.monotonic()
            self._session = Session(client, config, self._report, self._events, self._responder, self._limits)
            watcher = asyncio.create_task(self._follow_limits(config, self._session))
            try:
                await self._session.run(on_greeted)
            finally:
                self._session = None
                watcher.cancel()

    async def _follow_limits(self, config: Config, session: Session) -> None:
        while session.delivery.limits.packet_bytes < math.inf:
            await asyncio.sleep(ASK_AGAIN_S)
            if session.delivery.refusal:
                asked = await asyncio.to_thread(broker.ask_limits, config.mqtt)
                session.delivery.limits = replace(self._limits, packet_bytes=asked.packet_bytes)

    def _send(self, message: Message) -> None:
        if self._session:
            self._session.send([message])
