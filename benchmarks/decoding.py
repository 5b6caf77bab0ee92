"""Times the drivers, in CPU time: serial decoders, file readers, and CSI beside csiread.

python -m benchmarks.decoding [--data FOLDER] [--gigabyte]
"""

import argparse
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks.timed_site import peak_mb
from dfl_daemon.site.config import Config
from dfl_daemon.sources.files import open_recording
from dfl_daemon.sources.live import make_decoder, open_inputs
from dfl_daemon.sources.recorder import Recorder
from dfl_drivers import intel5300
from dfl_drivers.csi.logs import READ_BYTES
from dfl_drivers.packets import bare, multispin, tinyos
from tests.support.recordings import DATA

LINE_BYTES_PER_S = 5760  # 57,600 baud
SLOT_S = 0.009
PACKETS = 11_200
rng = np.random.default_rng(0)


def site(nodes, format, **source):
    places = [{"id": slot + 1, "x": slot, "y": slot % 2} for slot in range(nodes)]
    return Config.model_validate(
        {"site": {"id": "b"}, "source": {"format": format, **source}, "nodes": places}
    )


def csi_site(**link):
    return site(2, "intel5300", links=[{"tx": 1, "rx": 2, **link}])


def best_cpu_s(*works, repeats=5):
    """The best time of each, taken in turns so that all meet the same load."""
    times_s = []
    for _ in range(repeats):
        for work in works:
            start_s = time.process_time()
            work()
            times_s.append(time.process_time() - start_s)
    return np.reshape(times_s, (repeats, -1)).min(axis=0)


def ring_packets(nodes, format):
    for n in range(PACKETS):
        slot, heard_dbm = n % nodes, rng.integers(-90, -40, nodes)
        if format == "multispin":
            yield multispin.encode(slot + 1, slot, heard_dbm, 11 + n // nodes % 4, n)
        else:
            yield {"tinyos": tinyos, "bare": bare}[format].encode(slot + 1, slot, heard_dbm)


def feed_all(feed, chunks):
    for chunk in chunks:
        feed(chunk)


def serial_decoders():
    print("Times the line rate    to packets   to rounds   to rounds, a read for each packet")
    for format in ("tinyos", "bare", "multispin"):
        for nodes in (10, 28):
            packets, config = list(ring_packets(nodes, format)), site(nodes, format)
            data = b"".join(packets)
            blocks = [data[at : at + 4096] for at in range(0, len(data), 4096)]
            times_s = best_cpu_s(
                partial(feed_all, make_decoder(config).packets.feed, blocks),
                partial(feed_all, partial(make_decoder(config).feed, 0.0), blocks),
                partial(feed_all, partial(make_decoder(config).feed, 0.0), packets),
            )
            rates = "".join(f"{len(data) / LINE_BYTES_PER_S / time_s:12.0f}" for time_s in times_s)
            print(f"{format:10}{nodes:3} nodes  {rates}")


def replay(path, config):
    """The time of the last round."""
    with open_recording([path], config) as recording:
        return max(round_.t_s for round_ in recording.rounds())


def file_readers(folder):
    print("\nFiles to rounds, times real time")
    for nodes in (10, 28):
        config, n = site(nodes, "tinyos"), np.arange(PACKETS)
        readings = np.where(np.eye(nodes)[n % nodes], -45, rng.integers(-90, -40, (PACKETS, nodes)))
        ms = 9 * n
        rows = np.column_stack([n % nodes + 1, readings, 0 * n, ms // 60_000, ms // 1000 % 60, ms % 1000])
        np.savetxt(folder / f"packet-csv.{nodes}", rows, "%d", ", ")
        readings = rng.integers(-90, -40, (100, 8 * nodes * (nodes - 1)))
        np.savetxt(folder / f"link-table.{nodes}", np.column_stack([readings, ms[:100] * 8 * nodes]), "%d")
        recorder = Recorder(folder / f"dfl.{nodes}", config, None)
        for index, packet in enumerate(ring_packets(nodes, "tinyos")):
            recorder.write(0, index * SLOT_S, packet)
        recorder.close()
        for format in ("packet-csv", "link-table", "dfl"):
            work = partial(replay, folder / f"{format}.{nodes}", config)
            print(f"{format:10}{nodes:3} nodes  {work() / best_cpu_s(work, repeats=3)[0]:12.0f}")


def csi_records(count, streams, step_us):
    matrices = rng.normal(0, 25, (count, 3, streams, 30, 2)).view(complex)[..., 0]
    return [intel5300.encode(csi, n * step_us, count=n) for n, csi in enumerate(matrices)]


def decode_csi(path, as_complex=False):
    decoder = intel5300.RecordDecoder()
    with path.open("rb") as file:
        batches = [
            decoder.feed(data, final=not file.peek(1)) for data in iter(partial(file.read, READ_BYTES), b"")
        ]
    return [records.csi() for records in batches] if as_complex else batches


def csi_files(folder, data):
    if not find_spec("csiread"):
        print("\ncsiread is not installed, so CSI is not compared with it")
        return
    import csiread

    for streams in (1, 3):
        (folder / f"made-3x{streams}.dat").write_bytes(b"".join(csi_records(10_000, streams, 1000)))
    print("\nCSI, million records/s  csiread  dfl (8-bit pairs)  dfl (complex)")
    for path in [*sorted(folder.glob("made-*.dat")), *sorted(data.glob("csi-*/*.dat"))]:
        batches = decode_csi(path)
        records, streams = sum(map(len, batches)), max(batch.iq.shape[2] for batch in batches)
        theirs, ours, as_complex = (
            records
            / 1e6
            / best_cpu_s(
                lambda path=path, streams=streams: csiread.Intel(
                    str(path), 3, streams, if_report=False
                ).read(),
                partial(decode_csi, path),
                partial(decode_csi, path, as_complex=True),
                repeats=15,
            )
        )
        print(
            f"{path.name[:15]:16}{records:6}{theirs:9.2f}{ours:9.2f} ({ours / theirs:.2f} x)"
            f"{as_complex:9.2f} ({as_complex / theirs:.2f} x)"
        )


def write_at_a_kilohertz(path, log):
    with path.open("ab", buffering=0) as file:
        start_s = time.monotonic()
        for n, record in enumerate(log):
            time.sleep(max(0, start_s + n / 1000 - time.monotonic()))
            file.write(record)


def live_csi(folder):
    address, path = "02:00:00:00:00:01", folder / "live.dat"
    log = [
        intel5300.encode_frame(address, payload=bytes(100)) + record for record in csi_records(5000, 3, 1000)
    ]
    path.touch()
    config = csi_site(file=path, address=address)
    decoder = make_decoder(config)
    logger = multiprocessing.Process(target=write_at_a_kilohertz, args=(path, log))
    logger.start()
    start_s, start_cpu_s = time.monotonic(), time.process_time()
    with open_inputs(config, lambda stream, t_s, data: decoder.feed(t_s, data, stream), lambda *_: None):
        logger.join()
    share = (time.process_time() - start_cpu_s) / (time.monotonic() - start_s)
    packets = decoder.counters()["packets"]
    print(f"\nA live 3x3 link at 1,000 packets/s, file to rounds: {share:.1%} of a core ({packets} packets)")


def peak_of_replay(path):
    start_s = time.process_time()
    replay(path, csi_site())
    return time.process_time() - start_s, peak_mb()


def gigabyte(folder):
    block = np.array([np.frombuffer(record, np.uint8) for record in csi_records(1000, 2, 1000)])
    with (folder / "long.dat").open("wb") as file:
        while file.tell() < 1e9:
            file.write(block)
            block[:, 3:7].view("<u4")[:] += 1_000_000
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        cpu_s, memory_mb = fresh.submit(peak_of_replay, folder / "long.dat").result()
    print(f"A 1 GB log to rounds: {cpu_s:.0f} s, at most {memory_mb:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of real recordings")
    parser.add_argument("--gigabyte", action="store_true", help="also write and stream a 1 GB CSI log")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        serial_decoders()
        file_readers(Path(scratch))
        csi_files(Path(scratch), args.data)
        live_csi(Path(scratch))
        if args.gigabyte:
            gigabyte(Path(scratch))


if __name__ == "__main__":
    main()
