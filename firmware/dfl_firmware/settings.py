"""A board's settings, which `dfl flash` writes from the site's file."""

import binascii
import json


class Settings:
    def __init__(self, text: str) -> None:
        given = json.loads(text)
        if given["version"] != 1:
            raise ValueError("settings.json is for other firmware")
        self.nodes: int = given["nodes"]
        self.members: int = given["members"]  # one more, if the gateway is no node
        self.slot: int = given["slot"]
        self.node_id: int = given["node_id"]
        self.is_gateway: bool = given["is_gateway"]
        self.channels: list[int] = given["channels"]
        self.turn_ms: int = given["turn_ms"]
        self.power_dbm: int = given["power_dbm"]
        self.key_id: int = given["key_id"]
        self.plan_id: int = given["plan_id"]
        self.roster_id: int = given["roster_id"]
        self.key = binascii.unhexlify(given["key"])
        self.status = binascii.unhexlify(given["status"])  # what the board says of itself over USB
