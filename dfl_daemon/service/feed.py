"""Live data for a command: from the running daemon, or else from the port itself."""

import queue
import time
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace

from dfl_daemon.errors import DflError
from dfl_daemon.service.client import Json, NoDaemonError, ask, replies
from dfl_daemon.site.config import Config
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.live import make_decoder, open_inputs
from dfl_drivers.files.recording import Input, Kind
from dfl_drivers.rounds import Round

TICK_S = 0.1
MAX_QUEUED_READS = 65_536
GIVE_UP_S = 10.0
RETRY_S = 0.5


def to_wire(event: Input) -> Json:
    return {"event": (event.kind, event.stream, event.t_s, b64encode(event.data).decode())}


@dataclass(frozen=True)
class Feed:
    """`config` has the nodes and source that are in force. Use `events` or `rounds`, once."""

    config: Config
    events: Iterator[Input]  # ticks keep coming while no bytes do
    through_daemon: bool

    @property
    def mesh(self) -> Mesh:
        return Mesh.of(self.config)

    def rounds(self) -> Iterator[Round]:
        """Endless, with `t_s` from the feed's opening. Raises `DflError` if the rounds stop."""
        decoder, first_s, last_s = make_decoder(self.config), None, 0.0
        for event in self.events:
            first_s = event.t_s if first_s is None else first_s
            for round_ in event.give_to(decoder):
                last_s = round_.t_s - first_s
                yield replace(round_, t_s=last_s)
            if event.t_s > max(first_s + last_s + GIVE_UP_S, decoder.due_s()):
                raise DflError(f"no round came for {GIVE_UP_S:g} s: check the nodes, or run `dfl doctor`")


@contextmanager
def open_feed(config: Config, on_problem: Callable[[str], None] = lambda problem: None) -> Iterator[Feed]:
    """A port that cannot be opened is an error. One that fails later is reopened, after `on_problem`."""
    with ExitStack() as stack:
        try:
            feed = _from_daemon(config, stack)
        except NoDaemonError:
            feed = _from_port(config, stack, on_problem)
        yield feed


def lasting_events(
    config: Config, feed: Feed, stack: ExitStack, on_news: Callable[[str], None]
) -> Iterator[tuple[Input, Config]]:
    """The events of `feed`, which `stack` holds open, and then those of each daemon that follows it.

    The port is the daemon's: it is given up to one that starts, and never taken from one that has stopped.
    """
    asked_s = time.monotonic()
    for event in _until_it_ends(feed, on_news) if feed.through_daemon else feed.events:
        yield event, feed.config
        if not feed.through_daemon and event.t_s > asked_s + RETRY_S:
            asked_s = event.t_s
            if _daemon_runs(config):
                break
    stack.close()
    while True:
        yield Input(Kind.TICK, 0, time.monotonic(), b""), feed.config
        time.sleep(RETRY_S)
        with stack, suppress(DflError):
            feed = _from_daemon(config, stack)
            on_news("Recording through the daemon.")
            for stream in range(feed.config.source.streams):
                yield Input(Kind.REOPENED, stream, time.monotonic(), b""), feed.config
            yield from ((event, feed.config) for event in _until_it_ends(feed, on_news))


def _until_it_ends(feed: Feed, on_news: Callable[[str], None]) -> Iterator[Input]:
    """Each daemon counts time from its own start."""
    offset_s = None
    try:
        for event in feed.events:
            offset_s = time.monotonic() - event.t_s if offset_s is None else offset_s
            yield event._replace(t_s=event.t_s + offset_s)
    except DflError as error:
        on_news(f"Waiting for the daemon: {error}.")


def _daemon_runs(config: Config) -> bool:
    with suppress(DflError):
        return bool(ask(config.site.state_dir, "status"))
    return False


def _from_daemon(config: Config, stack: ExitStack) -> Feed:
    lines = (reply["progress"] for reply in replies(config.site.state_dir, "feed"))
    config = config.with_wiring(next(stack.enter_context(closing(lines))))
    wire = (line["event"] for line in lines)
    events = (Input(Kind(kind), stream, t_s, b64decode(data)) for kind, stream, t_s, data in wire)
    return Feed(config, events, through_daemon=True)


def _from_port(config: Config, stack: ExitStack, on_problem: Callable[[str], None]) -> Feed:
    inbox: queue.Queue[Input | str] = queue.Queue(MAX_QUEUED_READS)

    def on_bytes(stream: int, t_s: float, data: bytes) -> None:
        inbox.put(Input(Kind.BYTES, stream, t_s, data))

    def on_state(stream: int, problem: str | None) -> None:
        inbox.put(problem or Input(Kind.REOPENED, stream, time.monotonic(), b""))

    def events() -> Iterator[Input]:
        opened = False
        while True:
            item: Input | str | None = None
            with suppress(queue.Empty):
                item = inbox.get(timeout=TICK_S)
            if not isinstance(item, str):
                opened |= item is not None
                yield item or Input(Kind.TICK, 0, time.monotonic(), b"")
            elif opened:
                on_problem(item)
            else:
                raise DflError(item)

    stack.enter_context(open_inputs(config, on_bytes, on_state))
    return Feed(config, events(), through_daemon=False)
