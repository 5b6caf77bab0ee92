"""What the doctor asks of others: the running daemon, and the broker."""

import asyncio
from contextlib import suppress

import aiomqtt

from dfl_daemon.commissioning.findings import Finding, from_message
from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.outputs.mqtt import broker, home_assistant
from dfl_daemon.outputs.mqtt.delivery import OVERDUE_S, Delivery
from dfl_daemon.outputs.mqtt.topics import Message, base_topic
from dfl_daemon.service.client import NoDaemonError, ask
from dfl_daemon.site.config import Config

BROKER_FIX = "Start the broker, and check [mqtt] host and port, and any firewall between."
SAME_AS = {"nodes_silent": "silent_nodes"}  # the daemon's code, and the doctor's own for that fault


def maybe_daemon_findings(config: Config) -> list[Finding] | None:
    """Each problem of the daemon, under its own code. None if no daemon runs."""
    try:
        status = ask(config.site.state_dir, "status")
    except NoDaemonError:
        return None
    except DflError as error:
        return [from_message("daemon", str(error), "Restart it.")]
    health = status["health"]
    problems = {SAME_AS.get(code, code): text for code, text in health["problems"].items()}
    if status["broker_problem"] and "same_id" not in problems:
        problems["broker"] = status["broker_problem"]
    if status["reload_problem"]:
        problems["reload"] = f"the daemon has refused the site's file. {status['reload_problem']}"
    if signs := [text for text in health["tamper"].values() if text not in problems.values()]:
        problems["tamper"] = f"the daemon reports tampering. {'; '.join(signs).capitalize()}"
    return [
        from_message(code, text, BROKER_FIX if code == "broker" else "See docs/troubleshooting.md.")
        for code, text in problems.items()
    ]


def broker_findings(config: Config) -> list[Finding]:
    """Logs in, and sees whether a message on a topic of its own comes back. Nothing is retained."""
    try:
        refusal = asyncio.run(_try_delivery(config))
    except ConfigError as error:
        return [from_message("broker", str(error), "Correct the file, or use sudo if only root may read it.")]
    except (aiomqtt.MqttError, OSError) as error:
        return [from_message("broker", broker.explain(config.mqtt, error), BROKER_FIX)]
    return [from_message("broker", f"{broker.name(config.mqtt)} {refusal}", BROKER_FIX)] if refusal else []


async def _try_delivery(config: Config) -> str | None:
    test = Message(f"{base_topic(config)}/doctor", "test")
    async with broker.make_client(config.mqtt) as client:
        delivery = Delivery(config, await asyncio.to_thread(broker.ask_limits, config.mqtt))
        discovery = home_assistant.announcement(config) if config.home_assistant.enabled else []
        delivery.send([message for message in discovery if not delivery.limits.takes(message)], 0.0)
        await client.subscribe(test.topic)
        await broker.publish(client, delivery.send([test], 0.0))
        with suppress(TimeoutError):
            async with asyncio.timeout(2 * OVERDUE_S):
                echo = await anext(client.messages)
                delivery.came_back(echo.topic.value, echo.payload, 0.0)
    delivery.judge(OVERDUE_S)
    return delivery.refusal
