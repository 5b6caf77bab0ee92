"""Real Mosquitto on loopback, and a subscriber."""

import getpass
import json
import subprocess
import threading
import time
from dataclasses import dataclass

from paho.mqtt import client as paho

from tests.support.programs import free_port, is_listening, require, wait_for


class Broker:
    """`with Broker(tmp_path) as broker`. It forgets its retained messages when it is restarted."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self._program = require("mosquitto")
        self.port = free_port()
        self._file = folder / f"mosquitto-{self.port}.conf"
        self._file.write_text(
            f"user {getpass.getuser()}\nset_tcp_nodelay true\nlistener {self.port} 127.0.0.1\n{settings}\n"
        )
        self.process = None

    def start(self):
        self.process = subprocess.Popen([self._program, "-c", self._file], stderr=subprocess.DEVNULL)
        wait_for(lambda: is_listening(self.port), "Mosquitto")
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


@dataclass(frozen=True)
class Message:
    topic: str
    text: str
    retained: bool
    qos: int
    monotonic_s: float

    @property
    def json(self):
        return json.loads(self.text)


class Subscriber:
    """`with Subscriber(broker.port) as seen` keeps every message. Topics are relative to `base`."""

    def __init__(self, port, base="dfl/lab/", topic="#", prepare=None):
        self.messages = []
        self._base = base
        self._subscribed = threading.Event()
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, qos=1)
        self.client.on_subscribe = lambda *_: self._subscribed.set()
        self.client.on_message = self._keep
        if prepare:
            prepare(self.client)
        self.client.connect("127.0.0.1", port)

    def __enter__(self):
        self.client.loop_start()
        wait_for(self._subscribed.is_set, "the subscription")
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def _keep(self, _client, _data, message):
        topic, text = message.topic.removeprefix(self._base), message.payload.decode(errors="replace")
        self.messages.append(Message(topic, text, message.retain, message.qos, time.monotonic()))

    def on(self, topic, since=0):
        """The messages on a topic, from index `since` of `messages`."""
        return [message for message in self.messages[since:] if message.topic == topic]

    def latest(self, topic):
        return next((message.text for message in self.messages[::-1] if message.topic == topic), None)

    def wait_state(self, topic, text, timeout_s=40):
        wait_for(
            lambda: self.latest(topic) == text,
            lambda: f"{topic} = {text}, not {self.latest(topic)}",
            timeout_s,
        )

    def wait_json(self, topic, condition=bool, since=0, timeout_s=40):
        """The first message on a topic whose payload meets the condition."""
        return wait_for(
            lambda: next((m for m in self.on(topic, since) if m.text and condition(m.json)), None),
            lambda: f"a message on {topic}; the last was {self.latest(topic)}",
            timeout_s,
        )

    def publish(self, topic, payload, retain=False):
        self.client.publish(self._base + topic, payload, qos=1, retain=retain).wait_for_publish(10)
