"""One member of the token ring. Pure: packets and times in, things to do out. Only `__init__` allocates.

A pass is a pause for the hop, and then one turn for each member, all on one channel. Every packet that
a member hears sets its timer. Passes are numbered within an epoch, which is one run of the gateway, so
a packet is valid at one moment only.
"""

import wire
from seal import Seal
from settings import Settings

CLOCK_MASK = 0xFFFFFF  # times are milliseconds, which wrap here
AIR_MS = 2  # from the start of a turn to the arrival of its packet: signing it, and 1 ms on the air
HOP_TURNS = 2
LOST_AFTER_ROUNDS = 3  # without word of the gateway, so that no part of the ring goes on by itself
DEAF_AFTER_MS = 60_000
LAST_PASS = 0x3FFF0000  # reached after two years

WAIT, SEND, HOP, CALL, RESTART = range(5)  # what `poll` asks for
IGNORED, ACCEPTED, STRANGE = range(3)  # what `receive` makes of a packet


def since_ms(now_ms: int, then_ms: int) -> int:
    """Negative if `then_ms` is still to come."""
    return ((now_ms - then_ms + 0x800000) & CLOCK_MASK) - 0x800000


class Ring:
    def __init__(self, settings: Settings, board: int, epoch: int, now_ms: int) -> None:
        """`board` tells apart two boards with one id. `epoch` is new for a gateway, and 0 for any other."""
        self._settings, self._board, self._epoch = settings, board, epoch
        self._seal = Seal(settings.key, wire.READINGS + settings.nodes)
        self._pass_ms = (HOP_TURNS + settings.members) * settings.turn_ms
        self._turn_at_ms = (HOP_TURNS + settings.slot) * settings.turn_ms
        # Over a round, so that the ring comes by; and out of step with it, so that some calls are heard.
        self._dwell_ms = self._pass_ms * len(settings.channels) + self._pass_ms // 3 + settings.slot
        self._pass = self._gateway_pass = 0  # the second is the last in which anyone heard the gateway
        self._began_ms = self._heard_ms = now_ms
        self._has_sent = False
        self._is_lost = not settings.is_gateway
        self._passes = [-2] * settings.members  # in which each member was last heard,
        self._boards = [0] * settings.members  # from which board,
        self._readings = bytearray(settings.members)  # and how strongly
        self.hop = 0  # an index into the channels

        self.packet = packet = bytearray(wire.READINGS + settings.nodes + wire.TAG_BYTES)
        packet[0], packet[wire.KIND] = wire.MAGIC, wire.TURN
        packet[wire.NODE], packet[wire.SLOT] = settings.node_id, settings.slot
        wire.put(packet, wire.KEY_ID, 2, settings.key_id)
        wire.put(packet, wire.PLAN_ID, 2, settings.plan_id)
        wire.put(packet, wire.BOARD, 2, board)
        self.call = packet[: wire.CALL_BYTES]
        self.call[wire.KIND] = wire.CALL

    def receive(self, packet: bytearray, size: int, rssi_dbm: int, at_ms: int) -> int:
        settings = self._settings
        if size < wire.CALL_BYTES or packet[0] != wire.MAGIC:
            return IGNORED
        if (
            size != len(self.packet)
            or wire.get16(packet, wire.KEY_ID) != settings.key_id
            or wire.get16(packet, wire.PLAN_ID) != settings.plan_id
            or not self._seal.is_signed(packet)
        ):
            return STRANGE
        slot, board = packet[wire.SLOT], wire.get16(packet, wire.BOARD)
        epoch, pass_ = wire.get32(packet, wire.EPOCH), wire.get32(packet, wire.PASS)
        if epoch != self._epoch and settings.is_gateway:  # of another gateway, or of an earlier run
            return STRANGE
        if epoch > self._epoch:
            self._enter(epoch)
        if epoch < self._epoch or pass_ < self._pass or (slot == settings.slot and board == self._board):
            return IGNORED
        if pass_ == self._passes[slot] and board == self._boards[slot]:
            return IGNORED

        self._passes[slot], self._boards[slot], self._readings[slot] = pass_, board, rssi_dbm & 0xFF
        self._gateway_pass = max(self._gateway_pass, pass_ - packet[wire.AGE])
        if pass_ > self._pass:
            self._pass, self._has_sent = pass_, False
        self.hop = pass_ % len(settings.channels)
        self._began_ms = (at_ms - AIR_MS - (HOP_TURNS + slot) * settings.turn_ms) & CLOCK_MASK
        self._heard_ms, self._is_lost = at_ms, False
        return ACCEPTED

    def poll(self, now_ms: int) -> int:
        """After SEND, broadcast `packet`; after CALL, `call`. Then tune to `hop`."""
        elapsed_ms = since_ms(now_ms, self._began_ms)
        if elapsed_ms >= (self._dwell_ms if self._is_lost else self._pass_ms):
            if since_ms(now_ms, self._heard_ms) > DEAF_AFTER_MS or self._pass > LAST_PASS:
                return RESTART
            return self._seek(now_ms) if self._is_lost else self._move_on(elapsed_ms // self._pass_ms)
        if self._is_lost or self._has_sent or elapsed_ms < self._turn_at_ms:
            return WAIT
        self._has_sent = True
        if elapsed_ms >= self._turn_at_ms + self._settings.turn_ms:  # it is the next member's by now
            return WAIT
        self._began_ms = (now_ms - self._turn_at_ms) & CLOCK_MASK  # as it will be for those who hear us
        self._fill_packet()
        return SEND

    def _enter(self, epoch: int) -> None:
        self._epoch, self._pass, self._gateway_pass = epoch, -1, 0
        for slot in range(len(self._passes)):
            self._passes[slot] = -2

    def _seek(self, now_ms: int) -> int:
        self._began_ms, self.hop = now_ms, (self.hop + 1) % len(self._settings.channels)
        return CALL

    def _move_on(self, passes: int) -> int:
        channels = len(self._settings.channels)
        self._began_ms = (self._began_ms + passes * self._pass_ms) & CLOCK_MASK
        self._pass += passes
        self.hop, self._has_sent = self._pass % channels, False
        if self._settings.is_gateway:
            self._gateway_pass = self._pass
        self._is_lost = self._pass - self._gateway_pass > LOST_AFTER_ROUNDS * channels
        return HOP

    def _fill_packet(self) -> None:
        packet, pass_, own = self.packet, self._pass, self._settings.slot
        packet[wire.AGE] = 0 if self._settings.is_gateway else pass_ - self._gateway_pass
        wire.put(packet, wire.EPOCH, 4, self._epoch)
        wire.put(packet, wire.PASS, 4, pass_)
        for slot in range(self._settings.nodes):
            # Earlier slots are due from this pass, and later ones from the last. No other has that channel.
            is_due = slot != own and self._passes[slot] == (pass_ if slot < own else pass_ - 1)
            packet[wire.READINGS + slot] = self._readings[slot] if is_due else wire.NOT_HEARD
        self._seal.sign(packet)
