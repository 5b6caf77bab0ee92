"""dfl uninstall"""

import asyncio
from contextlib import suppress

import aiomqtt

from dfl_daemon.cli.options import ConfigOption, load_site
from dfl_daemon.errors import DflError
from dfl_daemon.outputs.mqtt import broker
from dfl_daemon.outputs.mqtt.home_assistant import config_topic
from dfl_daemon.outputs.mqtt.topics import Message, base_topic
from dfl_daemon.service.client import NoDaemonError, ask
from dfl_daemon.site.config import Config
from dfl_daemon.site.site_file import find_site_file

QUIET_S = 1.0  # MQTT does not mark the last retained message


def uninstall(config_file: ConfigOption = None) -> None:
    """Remove the site's retained topics from the broker, and its device from Home Assistant.

    The baseline and all other files stay. Stop the daemon first.

    \b
    Example:
      sudo systemctl disable --now dfl@lab && sudo dfl uninstall
    """
    config = broker.as_the_service(load_site(config_file), find_site_file(config_file))
    with suppress(NoDaemonError):
        ask(config.site.state_dir, "status")
        raise DflError("the daemon is running, and would announce the site again: stop it first")
    try:
        print(f"Removed {asyncio.run(_clear_retained(config))} retained topics.")
    except aiomqtt.MqttError as error:
        raise DflError(broker.explain(config.mqtt, error)) from None


async def _clear_retained(config: Config) -> int:
    base, found, limits = base_topic(config), set(), broker.ask_limits(config.mqtt)
    async with broker.make_client(config.mqtt) as client:
        await client.subscribe([(config_topic(config), 0), (f"{base}/+", 0), (f"{base}/request/+", 0)])
        await client.subscribe(f"{base}/zone/+/+")
        with suppress(TimeoutError):
            async with asyncio.timeout(QUIET_S) as quiet:
                async for message in client.messages:
                    if message.retain:
                        found.add(message.topic.value)
                        quiet.reschedule(asyncio.get_running_loop().time() + QUIET_S)
        first_the_device = sorted(found, key=lambda topic: topic != config_topic(config))
        await broker.publish(client, (limits.fit(Message(topic, "", True)) for topic in first_the_device))
    return len(found)
