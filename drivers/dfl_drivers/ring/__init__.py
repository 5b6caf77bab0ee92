"""From a token ring's packets to rounds."""

from dfl_drivers.ring.decoder import RingDecoder

__all__ = ["RingDecoder"]
