"""Keeps a source of bytes open from a thread, for ever."""

import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager

from dfl_drivers.errors import DriverError

POLL_S = 0.2
RETRY_S = 0.5
READ_BYTES = 1 << 16

# Opens an input and yields what arrives. It yields None each time that the stream starts anew, and
# b"" at least every POLL_S. It raises DriverError with the cause if the input fails.
Reads = Generator[bytes | None, None, None]


@contextmanager
def reading(
    open_input: Callable[[], Reads],
    on_bytes: Callable[[float, bytes], None],
    on_state: Callable[[str | None], None],
) -> Iterator[None]:
    """`on_state` gets each new problem once, and None when the input has opened."""
    stop = threading.Event()

    def run() -> None:
        problem = None
        while not stop.is_set():
            try:
                with closing(open_input()) as reads:
                    for data in reads:
                        if stop.is_set():
                            return
                        if data is None:
                            on_state(problem := None)
                        elif data:
                            on_bytes(time.monotonic(), data)
            except DriverError as error:
                if str(error) != problem and not stop.is_set():
                    on_state(problem := str(error))
            stop.wait(RETRY_S)

    # A connection attempt can block for seconds, which must not hold up an exit.
    thread = threading.Thread(target=run, name="dfl-input", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(5 * POLL_S)
