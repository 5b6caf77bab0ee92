"""Runs Home Assistant's core with its MQTT integration, in Home Assistant's own Python.

    python home_assistant_core.py CONFIG_FOLDER BROKER_PORT

Each line on stdin is JSON: null, or a service call [domain, service, data]. The answer is one line
with every state. The `hass` command is avoided, since it calls out to the internet.
"""

import asyncio
import json
import sys
from unittest.mock import MagicMock

from homeassistant import bootstrap, config, config_entries, core, loader
from homeassistant.setup import async_setup_component


async def main(folder, port):
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await loader.async_get_custom_components(hass)
    await bootstrap.async_load_base_functionality(hass)
    hass.config.components.update(["http", "file_upload"])
    hass.http = MagicMock()

    if hass.config_entries.async_entries("mqtt"):
        assert await async_setup_component(hass, "mqtt", {})
    else:
        flow = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
        other = {"set_client_cert": False, "set_ca_cert": "off", "transport": "tcp"}
        answers = {"broker": "127.0.0.1", "port": port, "other_settings": other}
        assert (await hass.config_entries.flow.async_configure(flow["flow_id"], answers))[
            "type"
        ] == "create_entry"
    yaml = await config.async_hass_config_yaml(hass)
    for domain in ("template", "automation"):
        assert await async_setup_component(hass, domain, yaml), domain
    for state in ("on", "off"):  # a lamp
        hass.services.async_register(
            "light",
            f"turn_{state}",
            lambda call, state=state: hass.states.set(call.data["entity_id"][0], state),
        )
    await hass.async_start()

    while line := await asyncio.to_thread(sys.stdin.readline):
        if call := json.loads(line):
            await hass.services.async_call(*call, blocking=True)
        states = {s.entity_id: s.attributes.get("event_type") or s.state for s in hass.states.async_all()}
        print(json.dumps(states), flush=True)
    await hass.async_stop()


asyncio.run(main(sys.argv[1], int(sys.argv[2])))
