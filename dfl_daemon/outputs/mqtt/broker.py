"""Connecting to the broker: login, TLS, its limits, and what went wrong."""

import asyncio
import logging
import math
import os
import socket
import ssl
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import aiomqtt
from aiomqtt.exceptions import MqttConnectError
from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion

from dfl_daemon.errors import ConfigError
from dfl_daemon.outputs.mqtt.delivery import Limits
from dfl_daemon.outputs.mqtt.topics import Message
from dfl_daemon.site.config import Config
from dfl_daemon.site.mqtt_settings import MqttSettings

KEEPALIVE_S = 10
TIMEOUT_S = 5.0
ASKING_S = 2
MAX_INCOMING = 5000  # room for the retained states of every zone, and for their echoes
CREDENTIAL = "mqtt-password"
LOGIN_REFUSED = (134, 135)  # bad user name or password, and not authorised

# The library's own log would repeat, at every attempt, what `explain` says once.
_SILENT = logging.Logger("mqtt", logging.CRITICAL)


def make_client(
    settings: MqttSettings, client_id: str | None = None, will: Message | None = None
) -> aiomqtt.Client:
    """Reads the secrets afresh, so that renewed ones are used. Raises `ConfigError` for a bad file."""
    return aiomqtt.Client(
        settings.host,
        settings.broker_port,
        username=settings.username,
        password=_password(settings),
        tls_context=_tls_context(settings),
        identifier=client_id,
        will=aiomqtt.Will(will.topic, will.payload, will.qos, will.retain) if will else None,
        clean_session=True,  # no queued request may be replayed at us
        keepalive=KEEPALIVE_S,
        timeout=TIMEOUT_S,
        max_inflight_messages=0,  # no limit, so that messages leave in their order
        max_queued_incoming_messages=MAX_INCOMING,
        socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        logger=_SILENT,
    )


def ask_limits(settings: MqttSettings) -> Limits:
    """Blocks. Only MQTT 5 has a broker state its limits, so this logs in with that, and out again.

    A broker that does not say is taken to have none. aiomqtt does not show the answer, and so paho is used.
    """
    answers: list[object] = []
    client = paho.Client(CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5, reconnect_on_failure=False)
    client.on_connect = lambda _client, _data, _flags, _reason, properties: answers.append(properties)
    client.connect_timeout = ASKING_S
    with suppress(OSError, ConfigError):
        client.username_pw_set(settings.username, _password(settings))
        if context := _tls_context(settings):
            client.tls_set_context(context)
        client.connect(settings.host, settings.broker_port, ASKING_S)
        end_s = time.monotonic() + ASKING_S
        while not answers and time.monotonic() < end_s and client.loop(0.1) == paho.MQTT_ERR_SUCCESS:
            pass
        client.disconnect()
    said = answers[0] if answers else None
    return Limits(
        bool(getattr(said, "RetainAvailable", True)),
        min(1, getattr(said, "MaximumQoS", 1)),
        getattr(said, "MaximumPacketSize", math.inf),
    )


def as_the_service(config: Config, site_file: Path) -> Config:
    """For a command: with the password that dfl@.service gives the daemon of this file, if there is one."""
    mqtt, credential = config.mqtt, site_file.with_suffix(".password")
    if not mqtt.username or mqtt.password_file or not credential.exists():
        return config
    return config.model_copy(update={"mqtt": mqtt.model_copy(update={"password_file": credential})})


def check_secrets(settings: MqttSettings) -> None:
    _password(settings)
    _tls_context(settings)


async def publish(client: aiomqtt.Client, messages: Iterable[Message], timeout_s: float = TIMEOUT_S) -> None:
    """Sends them in order, and waits for the broker once."""
    sends = [client.publish(m.topic, m.payload, m.qos, m.retain, timeout=timeout_s) for m in messages]
    for result in await asyncio.gather(*sends, return_exceptions=True):
        if result is not None:
            raise result


def name(settings: MqttSettings) -> str:
    return f"the broker at {settings.host}:{settings.broker_port}"


def explain(settings: MqttSettings, error: Exception) -> str:
    broker = name(settings)
    if isinstance(error, ConfigError):
        return str(error)
    if isinstance(error, MqttConnectError) and getattr(error.rc, "value", None) in LOGIN_REFUSED:
        return f"{broker} refused the login: check [mqtt] username and password_file"
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return f"the certificate of {broker} is not trusted: check [mqtt] host and ca_file. {error}"
    if "timed out" in str(error):
        return f"{broker} does not answer: check that it runs, and [mqtt] port, tls and cert_file"
    return f"no connection to {broker}: {error}"


def _password(settings: MqttSettings) -> str | None:
    path = settings.password_file
    if not path and settings.username and (folder := os.environ.get("CREDENTIALS_DIRECTORY")):
        path = Path(folder, CREDENTIAL) if Path(folder, CREDENTIAL).exists() else None
    if not path:
        return None
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.readline(1024).rstrip("\n") or None
    except OSError as error:
        raise ConfigError(f"[mqtt] password_file: cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"[mqtt] password_file: {path} is not UTF-8 text") from None


def _tls_context(settings: MqttSettings) -> ssl.SSLContext | None:
    if not settings.tls:
        return None
    keys = f"ca_file: cannot load {settings.ca_file}"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        # From 3.13 on, Python refuses a CA that lacks a key usage, as those made by Mosquitto's manual do.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if settings.cert_file:
            keys = f"cert_file: cannot load {settings.cert_file} with its key (PEM, with no passphrase)"
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")  # never prompt
    except OSError as error:
        raise ConfigError(f"[mqtt] {keys}: {error.strerror}") from None
    return context
