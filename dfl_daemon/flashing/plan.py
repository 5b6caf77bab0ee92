"""A site's ring of boards, and the files that each board gets."""

import hmac
import json
import math
from dataclasses import dataclass
from importlib.resources import files
from typing import Self

from dfl_daemon.site.config import Config
from dfl_drivers.packets.esp32_ring import Status, roster_id

FIRST_EPOCH_UNIX_S = 1_767_225_600  # the start of 2026


@dataclass(frozen=True)
class RingPlan:
    """Boards form a ring if they agree on all of this. A gateway that is no node has the last slot."""

    node_ids: tuple[int, ...]
    gateway_slot: int
    channels: tuple[int, ...]
    turn_ms: int
    power_dbm: int
    site_key: bytes

    @classmethod
    def of(cls, config: Config, site_key: bytes) -> Self:
        ids, given = tuple(node.id for node in config.nodes), config.firmware
        gateway_slot = 0 if given.gateway is None else (*ids, "separate").index(given.gateway)
        turn_ms = given.turn_ms or 4 + math.ceil(
            len(ids) / 16
        )  # longer reports take longer to check and pass on
        return cls(ids, gateway_slot, given.channels, turn_ms, given.power_dbm, site_key)

    @property
    def slots(self) -> range:
        return range(max(len(self.node_ids), self.gateway_slot + 1))

    @property
    def key_id(self) -> int:
        return int.from_bytes(self._derive("key id")[:2])

    @property
    def plan_id(self) -> int:
        return int.from_bytes(self._derive(f"plan id {self._shared}")[:2])

    def label(self, slot: int) -> str:
        if slot == len(self.node_ids):
            return "gateway"
        return f"node {self.node_ids[slot]}" + (" (gateway)" if slot == self.gateway_slot else "")

    def status(self, slot: int) -> Status:
        node_id, ids = (*self.node_ids, 0)[slot], bytes(self.node_ids)
        return Status(slot == self.gateway_slot, node_id, self.key_id, self.plan_id, self.turn_ms, ids)

    def board_files(self, slot: int, now_unix_s: float) -> dict[str, bytes]:
        """main.py is last, so that a board with only some of its files starts nothing."""
        status = self.status(slot)
        settings = {
            "version": 1,
            "nodes": len(self.node_ids),
            "members": len(self.slots),
            "slot": slot,
            "node_id": status.node_id,
            "is_gateway": status.is_gateway,
            "channels": self.channels,
            "turn_ms": self.turn_ms,
            "power_dbm": self.power_dbm,
            "key_id": self.key_id,
            "plan_id": self.plan_id,
            "roster_id": roster_id(self.node_ids),
            "key": self._derive(f"tag key {self._shared}")[:16].hex(),
            "status": status.encode().hex(),
        }
        # A gateway counts its starts from here. Each takes over a second, so a new one is ahead of the old.
        epoch = max(0, int(now_unix_s) - FIRST_EPOCH_UNIX_S)
        code = {file.name: file for file in files("dfl_firmware").iterdir() if file.name.endswith(".py")}
        names = sorted(code, key=lambda name: (name == "main.py", name))
        own = {"settings.json": json.dumps(settings).encode(), "epoch": str(epoch).encode()}
        return own | {name: code[name].read_bytes() for name in names}

    @property
    def _shared(self) -> str:
        return json.dumps([self.node_ids, self.gateway_slot, self.channels, self.turn_ms, self.power_dbm])

    def _derive(self, purpose: str) -> bytes:
        return hmac.digest(self.site_key, purpose.encode(), "sha256")
