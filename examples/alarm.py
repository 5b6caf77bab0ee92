#!/usr/bin/env python3
"""An armed alarm: prints a line at motion, at tampering, and when the sensor or a zone of it is blind.

pip install paho-mqtt
python alarm.py localhost 1883 dfl/lab
"""

import sys
import time

from paho.mqtt import client as mqtt

HEARTBEAT_TIMEOUT_S = 6  # three missed beats

host, port, site = sys.argv[1:]
states = {}
last_beat_s = time.monotonic()


def on_message(client, userdata, message):
    global last_beat_s
    topic = message.topic.removeprefix(f"{site}/")
    states[topic] = message.payload.decode()
    if topic == "heartbeat":
        last_beat_s = time.monotonic()


def verdict():
    # The beat stops if the gateway, the daemon, the network or the broker dies, or the mesh is jammed.
    if time.monotonic() - last_beat_s > HEARTBEAT_TIMEOUT_S:
        return "ALARM: no heartbeat"
    if states.get("status") == "online":  # retained states count only then
        for topic in ("tamper", "motion"):
            if states.get(topic) == "ON":
                return f"ALARM: {topic}"
        if states.get("sensing") == "online":  # without it all zones are unknown, and the beat stops
            for topic, state in list(states.items()):
                if topic.startswith("zone/") and state == "None":
                    return f"ALARM: zone {topic.split('/')[1]} is unknown"
    return "quiet"


client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
names = "status", "sensing", "heartbeat", "tamper", "motion", "zone/+/occupancy"
topics = [(f"{site}/{name}", 1) for name in names]
client.on_connect = lambda *_: client.subscribe(topics)
client.on_message = on_message
client.connect_async(host, int(port))
client.loop_start()

said = None
while True:
    time.sleep(0.1)
    if (now := verdict()) != said:
        print(said := now, flush=True)
