"""What is wrong with a ring of ESP32 boards, from its gateway's bytes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from dfl_daemon.commissioning.findings import Finding, named
from dfl_daemon.errors import DflError
from dfl_daemon.flashing.key import KEY_FILE, maybe_key
from dfl_daemon.flashing.plan import RingPlan
from dfl_daemon.site.config import Config
from dfl_daemon.site.firmware_settings import ESP32_RING
from dfl_drivers.packets.esp32_ring import Esp32RingDecoder, Status, maybe_error, maybe_status
from dfl_firmware import wire

MOST_STRAGGLERS = 18  # the passes for which nodes may go on after their gateway has restarted
FLASH_ALL = "run `dfl flash` for every board."
SILENT_FIX = (
    "Check each one's power, and that the gateway is in its range. If both are right, flash it again."
)


def maybe_readable_key(config: Config) -> bytes | None:
    """The boards may have been flashed on another machine, and the doctor does without their key."""
    with suppress(DflError, OSError):
        return maybe_key(config.site.state_dir)
    return None


def maybe_format_findings(config: Config, data: bytes) -> list[Finding] | None:
    """None unless the bytes are from one of our boards."""
    if not maybe_status(data):
        return None
    fix = f'Set [source] format = "{ESP32_RING}", and leave baud out.'
    wrong = config.source.format != ESP32_RING
    return [Finding("framing", "The gateway is an ESP32 board with dfl's firmware.", fix)] if wrong else []


class Boards:
    def __init__(self, config: Config, data: bytes, site_key: bytes | None) -> None:
        self._config, self._data = config, data
        self._plan = RingPlan.of(config, site_key) if site_key else None
        self._ids = [node.id for node in config.nodes]
        self._decoder = Esp32RingDecoder(self._ids)
        self.packets = self._decoder.feed(data)

    def findings(self, usual: Sequence[Finding]) -> list[Finding]:
        """`usual` are those of any ring. They are left out after a fault that would make them wrong."""
        crashes = list(self._crashes())
        if not (status := self._decoder.status):
            return crashes or [self._no_firmware()]
        faults = list(self._wrong_board(status)) or [*self._duplicates(), *self._callers(status)]
        usual = [replace(each, fix=SILENT_FIX) if each.code == "silent_nodes" else each for each in usual]
        if len({slot for slot, _, _ in self.packets}) < 2:
            usual = [Finding("silent_nodes", "The gateway runs, and hears no other node.", SILENT_FIX)]
        return [*crashes, *(faults or [*usual, *self._unlike_the_site(status)]), *self._neighbours(status)]

    def _crashes(self) -> Iterator[Finding]:
        if b"rownout detector was triggered" in self._data:
            fix = "Use a shorter cable or a powered hub, or lower [firmware] power_dbm and flash again."
            yield Finding("brownout", "The board restarts because its supply sags.", fix)
        if error := maybe_error(self._data):
            fix = "Flash it again, with a current MicroPython image for its chip."
            yield Finding("firmware", f"The board's program stops with this error: {error}", fix)

    def _no_firmware(self) -> Finding:
        fix = "Check that this is the port of the board that is labelled gateway, and press its reset button."
        if not self._data:
            return Finding("no_bytes", "No bytes came.", fix)
        if (baud := self._config.ring.baud) != wire.BAUD:
            return Finding(
                "baud", f"The boards send at {wire.BAUD} baud, not {baud}.", "Remove [source] baud."
            )
        cause = "The bytes are not from dfl's firmware."
        return Finding("firmware", cause, f"{fix} If that does not help, run `dfl flash`.")

    def _wrong_board(self, status: Status) -> Iterator[Finding]:
        if not status.is_gateway:
            cause = f"This board is node {status.node_id}, which is not the gateway."
            yield Finding("not_gateway", cause, "Plug in the board that is labelled gateway.")
        elif list(status.node_ids) != self._ids:
            cause = (
                f"The boards were flashed for the ids {', '.join(map(str, status.node_ids))}, in that order."
            )
            yield Finding("node_ids", cause, f"Make [[nodes]] the same, or {FLASH_ALL}")

    def _duplicates(self) -> Iterator[Finding]:
        # One change is a board that was replaced.
        if ids := sorted(self._ids[slot] for slot, times in self._decoder.board_changes.items() if times > 1):
            cause = f"Two boards were flashed as {named('node', ids)}, so dfl uses neither."
            fix = "Find the two with one label. Unplug one, or flash it again as a node that is missing."
            yield Finding("duplicate_id", cause, fix)

    def _callers(self, gateway: Status) -> Iterator[Finding]:
        """A board that cannot join keeps calling, with its id and fingerprints of its key and settings."""
        silent = set(self._ids) - {self._ids[slot] for slot, _, _ in self.packets}
        calls = [
            each for each in self._decoder.strangers if each.kind == wire.CALL and each.node_id in silent
        ]
        keyed = [call for call in calls if call.key_id == gateway.key_id]
        deaf = {call.node_id for call in keyed if call.plan_id == gateway.plan_id}
        other_settings = {call.node_id for call in keyed} - deaf
        other_key = {call.node_id for call in calls} - other_settings - deaf
        for code, ids, what, is_outdated in (
            ("other_key", other_key, "another key", self._plan and self._plan.key_id != gateway.key_id),
            (
                "other_settings",
                other_settings,
                "other settings",
                self._plan and self._plan.plan_id != gateway.plan_id,
            ),
        ):
            if ids:
                cause = f"The gateway hears {named('node', sorted(ids))}, flashed with {what} than its own."
                nodes = " ".join(f"--node {id_}" for id_ in sorted(ids))
                fix = f"The gateway differs from the site's files too: {FLASH_ALL}"
                yield Finding(code, cause, fix if is_outdated else f"Run `dfl flash IMAGE {nodes}`.")
        if deaf:
            cause = (
                f"The gateway hears the calls of {named('node', sorted(deaf))}, but is not heard in return."
            )
            yield Finding("deaf_nodes", cause, "Move each clear of metal and of other radios, or replace it.")

    def _unlike_the_site(self, gateway: Status) -> Iterator[Finding]:
        if self._plan and self._plan.key_id != gateway.key_id:
            cause = f"The gateway has another key than {self._config.site.state_dir / KEY_FILE}."
            fix = f"If it is this site's gateway, restore that file, or {FLASH_ALL}"
            yield Finding("other_key", cause, fix, fault=False)
        elif self._plan and self._plan.plan_id != gateway.plan_id:
            cause = "[firmware] has changed since the boards were flashed."
            yield Finding("other_settings", cause, f"Change it back, or {FLASH_ALL}", fault=False)

    def _neighbours(self, gateway: Status) -> Iterator[Finding]:
        keys = Counter(each.key_id for each in self._decoder.strangers.elements() if each.kind == wire.TURN)
        if keys.pop(gateway.key_id, 0) > MOST_STRAGGLERS:
            cause = "Packets with this site's key belong to a second gateway, or someone is replaying them."
            yield Finding("second_ring", cause, "Unplug the other gateway, or flash it again as a node.")
        if keys:
            cause = "A ring with another key shares the air. Its packets are left out."
            fix = "If packets are lost, reverse the order of [firmware] channels in one ring, and flash it."
            yield Finding("second_ring", cause, fix, fault=False)
