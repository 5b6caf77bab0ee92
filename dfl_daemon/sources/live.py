"""A site's live source: its inputs, and the decoder for their bytes."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from dfl_daemon.errors import ConfigError
from dfl_daemon.site.config import Config
from dfl_daemon.site.csi_settings import CsiSource
from dfl_daemon.site.ring_settings import SERIAL_FORMATS, LogSource, RingSource
from dfl_daemon.site.source_settings import SourceSettings
from dfl_drivers.csi.live import CsiDecoder
from dfl_drivers.errors import DriverError
from dfl_drivers.packets import PacketDecoder
from dfl_drivers.packets.bare import BareDecoder
from dfl_drivers.packets.esp32_ring import Esp32RingDecoder
from dfl_drivers.packets.multispin import MultiSpinDecoder
from dfl_drivers.packets.rss import RssEncoding
from dfl_drivers.packets.tinyos import TinyOsDecoder
from dfl_drivers.ports.inputs import Reads, reading
from dfl_drivers.ports.serial_port import read_port
from dfl_drivers.ring.decoder import RingDecoder, RoundAssembler
from dfl_drivers.rounds import RoundDecoder

__all__ = ["RoundDecoder", "make_decoder", "open_inputs", "rss_encoding"]


def make_decoder(config: Config) -> RoundDecoder:
    source, node_ids = config.source, [node.id for node in config.nodes]
    _require_live_format(source)
    if isinstance(source, CsiSource):
        link_slots = [(node_ids.index(link.tx), node_ids.index(link.rx)) for link in source.links]
        return CsiDecoder(source.RADIO, source.all_senders, link_slots, source.rate_hz)
    rss = rss_encoding(source)
    packets: PacketDecoder
    try:
        if source.format == "tinyos":
            packets = TinyOsDecoder(node_ids, source.group, source.type, source.end_byte)
        elif source.format == "bare":
            packets = BareDecoder(node_ids, rss, source.end_byte)
        elif source.format == "esp32-ring":
            packets, rss = Esp32RingDecoder(node_ids), RssEncoding("dbm")
        else:
            packets = MultiSpinDecoder(node_ids)
    except DriverError as error:
        raise ConfigError(f"[[nodes]]: {error}") from error
    hopping = source.format in ("multispin", "esp32-ring")
    return RingDecoder(packets, RoundAssembler(len(node_ids), rss.decode, source.timeout_s, hopping))


def rss_encoding(source: RingSource) -> RssEncoding:
    return RssEncoding(
        source.rss or ("cc2420" if source.format in ("tinyos", "bare") else "dbm"), source.not_heard
    )


@contextmanager
def open_inputs(
    config: Config,
    on_bytes: Callable[[int, float, bytes], None],
    on_state: Callable[[int, str | None], None],
) -> Iterator[None]:
    """Reads each stream in a thread of its own, and reopens it for ever.

    From those threads, `on_bytes` gets the stream, the monotonic time and the bytes. `on_state` gets
    the stream and each new problem, or None when the stream has just opened. CSI logs are stripped
    of other people's frames before `on_bytes` sees them.
    """
    with ExitStack() as threads:
        for stream, open_input in enumerate(_inputs(config.source)):
            threads.enter_context(reading(open_input, partial(on_bytes, stream), partial(on_state, stream)))
        yield


def _inputs(source: SourceSettings) -> list[Callable[[], Reads]]:
    _require_live_format(source)
    if isinstance(source, CsiSource):
        return source.inputs()
    if source.port is None:
        raise ConfigError('[source] needs the gateway\'s port, such as port = "/dev/serial/by-id/..."')
    return [partial(read_port, source.port, source.baud)]


def _require_live_format(source: SourceSettings) -> None:
    if isinstance(source, LogSource):
        raise ConfigError(
            f"[source] format {source.format} is for files, which `dfl replay` reads. "
            f"A gateway sends one of: {', '.join(SERIAL_FORMATS)}"
        )
