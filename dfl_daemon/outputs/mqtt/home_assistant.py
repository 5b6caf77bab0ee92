"""Home Assistant's MQTT discovery: one device for the site, in one retained message."""

import json
from functools import cache
from importlib.metadata import version
from typing import get_args

from dfl_daemon.outputs.mqtt.topics import Message, base_topic
from dfl_daemon.outputs.payloads import encode
from dfl_daemon.outputs.requests import Json
from dfl_daemon.site.config import Config
from dfl_daemon.snapshot import EventType

BUTTON_DELAY_S = 60  # time to leave the area


def config_topic(config: Config) -> str:
    return f"{config.home_assistant.prefix}/device/dfl_{config.site.id}/config"


def birth_topic(config: Config) -> str:
    return config.home_assistant.birth_topic or f"{config.home_assistant.prefix}/status"


def announcement(config: Config, before: bytes = b"{}") -> list[Message]:
    """`before` is an earlier announcement, whose surplus entities are to go."""
    site = config.site
    components = _components(config)
    device = {
        "device": {
            "identifiers": [f"dfl_{site.id}"],
            "name": (site.name or site.id) + (" (simulated)" if site.simulated else ""),
            "manufacturer": "dfl",
            "model": "Radio mesh",
            "sw_version": _version(),
        },
        "origin": {"name": "dfl", "sw_version": _version()},
        "qos": 1,
    }
    versions = [components]
    # Leaving an entity out does not remove it. It must be named once more, with only its platform.
    if gone := {key: stub for key, stub in _stubs(before).items() if key not in components}:
        versions.insert(0, components | gone)
    return [Message(config_topic(config), encode(device | {"components": v}), retain=True) for v in versions]


def removal(config: Config) -> Message:
    return Message(config_topic(config), "", retain=True)


@cache
def _version() -> str:
    return version("dfl")


def _stubs(announced: bytes) -> Json:
    try:
        components = json.loads(announced)["components"]
        return {key: {"platform": str(entity["platform"])} for key, entity in components.items()}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return {}


def _components(config: Config) -> Json:
    base = base_topic(config)
    running = {"availability": [{"topic": f"{base}/status"}]}
    sensing = {
        "availability": [{"topic": f"{base}/status"}, {"topic": f"{base}/sensing"}],
        "availability_mode": "all",
    }
    entities = {key: entity | sensing for key, entity in _area(base, "", "").items()}
    if config.source.links:
        entities["breathing_rate"] = _breathing_rate(base) | sensing
    for zone in config.zones:
        area = _area(f"{base}/zone/{zone.id}", f"zone_{zone.id}_", zone.name or zone.id)
        entities |= {key: entity | sensing for key, entity in area.items()}
    system = _diagnostics(base) | (_buttons(base) if config.mqtt.allow_commands else {})
    entities |= {key: entity | running for key, entity in system.items()}
    return {key: entity | _ids(config.site.id, key, entity["platform"]) for key, entity in entities.items()}


def _ids(site_id: str, key: str, platform: str) -> Json:
    """They come from keys and never from names, so that a new name makes no new entity."""
    object_id = f"{_slug(site_id)}_{_slug(key)}"
    return {
        "unique_id": f"dfl:{site_id}:{key}",
        "default_entity_id": f"{platform}.{object_id}",
        "object_id": object_id,  # what Home Assistant reads in its place before 2025.10
    }


def _slug(key: str) -> str:
    return "_".join(key.lower().replace("-", " ").replace("_", " ").split()) or "x"


def _area(topic: str, key: str, name: str) -> Json:
    def entity(platform: str, what: str, **options: str) -> Json:
        label = f"{name} {what}" if name else what.capitalize()
        return {"platform": platform, "name": label, "state_topic": f"{topic}/{what}", **options}

    return {
        f"{key}occupancy": entity("binary_sensor", "occupancy", device_class="occupancy"),
        f"{key}motion": entity("binary_sensor", "motion", device_class="motion"),
        f"{key}count": entity("sensor", "count", state_class="measurement", icon="mdi:account-multiple"),
    }


def _breathing_rate(base: str) -> Json:
    return {
        "platform": "sensor",
        "name": "Breathing rate",
        "state_topic": f"{base}/breathing_rate",
        "unit_of_measurement": "breaths/min",
        "state_class": "measurement",
        "icon": "mdi:lungs",
        "enabled_by_default": False,
    }


def _diagnostics(base: str) -> Json:
    def flag(kind: str) -> Json:
        topic = f"{base}/{kind}"
        return {
            "platform": "binary_sensor",
            "name": kind.capitalize(),
            "state_topic": topic,
            "device_class": kind,
        }

    def reading(name: str, topic: str, value: str, **options: object) -> Json:
        return {
            "platform": "sensor",
            "name": name,
            "state_topic": f"{base}/{topic}",
            "value_template": f"{{{{ {value} }}}}",
            "entity_category": "diagnostic",
            **options,
        }

    return {
        "problem": flag("problem"),
        "tamper": flag("tamper"),
        "event": {
            "platform": "event",
            "name": "Event",
            "state_topic": f"{base}/event",
            "event_types": get_args(EventType),
        },
        "cause": reading("Cause", "health", "(value_json.problems.values() | join('; ') or 'OK')[:255]"),
        "nodes_heard": reading("Nodes heard", "health", "value_json.nodes_heard | count"),
        "coverage": reading(
            "Coverage",
            "health",
            "(100 * value_json.coverage) | round",
            unit_of_measurement="%",
            enabled_by_default=False,
        ),
        "calibration": reading("Calibration", "calibration", "value_json.state"),
        "calibrated": reading("Calibrated", "calibration", "value_json.taken", device_class="timestamp"),
    }


def _buttons(base: str) -> Json:
    def button(name: str, request: str, **body: object) -> Json:
        return {
            "platform": "button",
            "name": name,
            "command_topic": f"{base}/request/{request}",
            "payload_press": json.dumps({"id": "home-assistant", **body}),
            "entity_category": "config",
        }

    return {
        "recalibrate": button("Recalibrate", "calibrate", delay=BUTTON_DELAY_S),
        "clear": button("Clear presence", "clear"),
    }
