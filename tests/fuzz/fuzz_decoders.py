"""Fuzzes one decoder with atheris, which is no part of the test suite.

pip install atheris
python -m tests.fuzz.fuzz_decoders TARGET -max_total_time=60 -artifact_prefix=/tmp/
"""

import sys
import tempfile
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["dfl_drivers", "dfl_daemon.sources"]):
    from dfl_daemon.errors import DflError
    from dfl_daemon.sources.files import open_recording
    from dfl_daemon.sources.live import make_decoder
    from dfl_drivers.errors import DriverError
    from dfl_drivers.esp32_csi.lines import MAX_LINE_BYTES
    from dfl_drivers.esp32_csi.port import LineStripper
    from dfl_drivers.files import recording
    from dfl_drivers.files.delimited import read_table
    from dfl_drivers.intel5300 import RecordDecoder, encode_frame
    from dfl_drivers.intel5300.privacy import Stripper
    from dfl_drivers.packets import tinyos
    from dfl_drivers.packets.esp32_ring import roster_id
    from dfl_firmware import wire
    from tests.support.csi import OURS, channel, csi_records, csi_site
    from tests.support.esp32_csi import FORMATS, board_site, decoded, line, spectrum
    from tests.support.rings import heard_dbm, packets_of, ring_site

SCRATCH = tempfile.TemporaryDirectory()
FILE = Path(SCRATCH.name) / "input"


def check(rounds):
    assert (np.diff([round_.t_s for round_ in rounds]) > 0).all()
    for round_ in rounds:
        assert np.isfinite(round_.t_s)
        assert round_.level_db.shape[1] == len(round_.channels)
        assert np.isfinite(round_.level_db).any()
        assert not np.isinf(round_.level_db).any()


def chunks(data):
    size = 1 + sum(data[:1]) + len(data) // 6
    return [data[at : at + size] for at in range(0, len(data), size)]


def live(config, data):
    decoder = make_decoder(config)
    check([round_ for n, chunk in enumerate(chunks(data)) for round_ in decoder.feed(n**2 / 50, chunk)])


def serial(config, data):
    live(config, data)
    whole, pieces = make_decoder(config).packets, make_decoder(config).packets
    assert whole.feed(data) == [packet for chunk in chunks(data) for packet in pieces.feed(chunk)]


def framed(config, data):
    """Mutations seldom get past a CRC, so each line is also given a good one."""
    serial(config, data + b"".join(map(tinyos.frame, data.split(b"\n"))))


def esp32_framed(config, data):
    frames = (wire.new_frame(line[0], line[1:256]) for line in data.split(b"\n") if line)
    serial(config, data + b"".join(frames))


def saved(config, data):
    FILE.write_bytes(data)
    with suppress(DflError), open_recording([FILE], config) as opened:
        check(list(opened.rounds()))


def table(data):
    FILE.write_bytes(data)
    with suppress(DriverError):
        assert all(np.isfinite(record.values[0]) for record in read_table(FILE, ("t", "x", "y"), ("x", "y")))


def csi(config, data):
    saved(config, data)
    live(config, data)
    live(config, Stripper({0: OURS}).feed(data))
    whole, decoder = RecordDecoder().feed(data, final=True), RecordDecoder()
    batches = [*map(decoder.feed, chunks(data)), decoder.feed(b"", final=True)]
    assert whole.headers.tobytes() == b"".join(batch.headers.tobytes() for batch in batches)
    whole.csi(), whole.rss_dbm()


def esp32_csi(config, data):
    saved(config, data)
    live(config, data)
    live(config, LineStripper([]).feed(data))
    if len(data) < MAX_LINE_BYTES:
        assert decoded([data]) == decoded(chunks(data))


def own_recording(config, data):
    """The first line is the description, and each further one a kind, a stream, a time and bytes."""
    saved(config, data)
    description, *lines = data.split(b"\n")
    events = [(1, 0, 0.0, description), (3, 0, 0.0, b"")]
    events += [(line[0], line[1], np.frombuffer(line[2:10])[0], line[10:]) for line in lines if line[10:]]
    saved(
        config, recording.MAGIC + b"\x01\x00" + b"".join(recording.encode_event(*event) for event in events)
    )


def targets():
    """Each with a valid input to start from."""
    ring = {format: packets_of(format, heard_dbm(3)) * 4 for format in ("tinyos", "bare", "multispin")}
    bodies = b"\n".join(b"\x45\0\xff\xff\0\0\x05\x22\x50" + packet for packet in ring["bare"])
    rows = "".join(f"{n % 3 + 1},-45,-45,-45,23,59,{n}\n" for n in range(9)).encode()
    log = csi_records(3, channel(chains=1), step_us=70_000) + csi_records(
        1, channel(0, 2, 2), start_us=250_000
    )
    description = (
        b'{"site": %s, "files": {}}'
        % ring_site(3, format="bare").model_dump_json(include={"nodes", "source"}).encode()
    )
    events = b"".join(b"\n\x04\0" + np.float64(n).tobytes() + b"".join(ring["bare"]) for n in range(2))
    head = b"\x01" + roster_id([1, 2, 3]).to_bytes(2, "little") + b"\0\0"
    reports = b"\n".join(head + bytes([n % 3, 1 + n // 3 % 3, 200, 200, 200]) for n in range(18))
    lines = b"".join(line(format, spectrum(16), 70_000 * n) for n, format in enumerate(FORMATS))
    return {
        "esp32-ring": (partial(esp32_framed, ring_site(3, format="esp32-ring")), reports),
        "tinyos": (partial(framed, ring_site(3)), bodies),
        "bare": (partial(serial, ring_site(3, format="bare")), b"".join(ring["bare"])),
        "multispin": (partial(serial, ring_site(3, format="multispin")), b"".join(ring["multispin"])),
        "packet-csv": (partial(saved, ring_site(3)), rows),
        "link-table": (partial(saved, ring_site(2)), b"-50 -60 100\n-51 127 200\n-52 -61 3e2\n"),
        "table": (table, b'Title\nT;x (m);"y"\n1,5;2;3\n2;;\n'),
        "intel5300": (partial(csi, csi_site()), b"".join(encode_frame(OURS) + record for record in log)),
        "esp32-csi": (partial(esp32_csi, board_site()), lines),
        "recording": (partial(own_recording, ring_site(3)), description + events),
    }


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)
    target, seed = targets()[sys.argv[1]]
    corpus = Path(SCRATCH.name) / "corpus"
    corpus.mkdir()
    (corpus / "seed").write_bytes(seed)
    atheris.Setup([sys.argv[0], str(corpus), *sys.argv[2:]], lambda data: target(data))
    atheris.Fuzz()
