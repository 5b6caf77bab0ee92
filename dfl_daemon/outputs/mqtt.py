"""The MQTT output: connects for ever, and keeps the events while the broker is away."""

import asyncio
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

log = structlog.get_logger()


class MqttOutput:
    def __init__(self, handle: Handler) -> None:
        self.problem: str | None = "not connected yet"
        self._responder = Responder(handle, self._send)
        self._events: deque[Message] = deque(maxlen=MAX_EVENTS)
        self._session: Session | None = None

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
            config = self._report.config
            try:
                await self._connect(config)
            except* (aiomqtt.MqttError, DflError, OSError) as errors:
                if (problem := broker.explain(config.mqtt, errors.exceptions[0])) != self.problem:
                    log.warning("broker unavailable", reason=problem)
                self.problem = problem
            if self.problem and not task.cancelling():
                await asyncio.sleep(RETRY_S)

    async def _connect(self, config: Config) -> None:
        # Under a fixed name, the broker drops our old connection, and its will, before it takes a new one.
        client = broker.make_client(config.mqtt, base_topic(config).replace("/", "-"), will(config))
        async with client:
            log.info("broker connected", host=config.mqtt.host, port=config.mqtt.broker_port)
            self.problem = None
            self._session = Session(client, config, self._report, self._events, self._responder)
            try:
                await self._session.run()
            finally:
                self._session = None

    def _send(self, message: Message) -> None:
        if self._session:
            self._session.send([message])
