"""An MQTT broker inside the demo, on loopback."""

import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from amqtt.broker import Broker

HOST = "127.0.0.1"


def free_port(preferred: int) -> int:
    """The preferred port, or another if that is taken."""
    try:
        probe = socket.create_server((HOST, preferred))
    except OSError:
        probe = socket.create_server((HOST, 0))
    with probe:
        return int(probe.getsockname()[1])


@asynccontextmanager
async def embedded_broker(preferred_port: int) -> AsyncIterator[int]:
    """Gives the port on which it listens."""
    for library in ("amqtt", "transitions"):  # they warn of every client that leaves
        logging.getLogger(library).setLevel(logging.CRITICAL)
    port = free_port(preferred_port)
    broker = Broker(
        {
            "listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}},
            "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
        }
    )
    await broker.start()
    try:
        yield port
    finally:
        await broker.shutdown()
