#!/usr/bin/env python3
"""Prints where people are.

pip install paho-mqtt
python subscriber.py localhost 1883 dfl/lab
"""

import json
import sys

from paho.mqtt import subscribe


def show(client, userdata, message):
    positions = json.loads(message.payload)
    people = [f"#{target['id']} at ({target['x']:.1f}, {target['y']:.1f})" for target in positions["targets"]]
    without_position = {None: "unknown", False: "nobody", True: "someone"}[positions["presence"]]
    print(positions["time"], ", ".join(people) or without_position, flush=True)


host, port, site = sys.argv[1:]
subscribe.callback(show, f"{site}/positions", hostname=host, port=int(port))
