import os
from dataclasses import replace
from functools import cache
from itertools import combinations, islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfl_daemon.commissioning.template import read_nodes
from dfl_daemon.doctor.diagnosis import diagnose
from dfl_daemon.doctor.levels import Levels, level_findings
from dfl_daemon.doctor.probes import Port, data_port_beside
from dfl_daemon.simulation import rooms
from dfl_daemon.simulation.csi import CsiScenario
from dfl_daemon.simulation.faults import Covered, Dead
from dfl_daemon.simulation.line_faults import as_tinyos_1, misread, through_queue, together
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.wire import Chunk, packets, reports
from dfl_daemon.site.config import Config
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.files import open_recording
from dfl_drivers.files.recording import Input, Kind
from dfl_drivers.packets import bare, tinyos
from dfl_drivers.packets.rss import RssEncoding
from tests.support.rings import shortened

LAB = rooms.laboratory()
FORMATS = ("tinyos", "bare", "multispin")
ENCODINGS = ("cc2420", "readrssi", "dbm", "magnitude")


def site(nodes_m=LAB.nodes_m, format="tinyos", ids=None, **source):
    ids = ids or range(1, len(nodes_m) + 1)
    nodes = [{"id": id_, "x": x, "y": y} for id_, (x, y) in zip(ids, nodes_m, strict=True)]
    return Config.model_validate(
        {"site": {"id": "a"}, "source": {"format": format, **source}, "nodes": nodes}
    )


@cache
def ring(format="tinyos", room=LAB, **scenario):
    scenario = Scenario(room, channels=3 if format == "multispin" else 1, **scenario)
    return list(packets(scenario, format, 8 * scenario.round_s))


def encoded(module=tinyos, late_s=0.0, seed=0, **options):
    found = reports(Scenario(LAB, seed=seed), 2)
    return [Chunk(r.t_s + late_s, module.encode(r.slot + 1, r.slot, r.heard_dbm, **options)) for r in found]


def findings(config, chunks):
    return diagnose(config, [Input(Kind.BYTES, c.stream, c.t_s, c.data) for c in chunks]).findings


def only(code, config, chunks):
    (finding,) = findings(config, chunks)
    assert finding.code == code
    return f"{finding.cause} {finding.fix}"


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("nodes", [2, 3, 12])
def test_a_healthy_ring_has_no_finding(nodes, format):
    for seed, surroundings in enumerate([rooms.OUTDOORS, rooms.INDOORS, rooms.THROUGH_WALLS]):
        room = rooms.random_room(seed, nodes, surroundings)
        first, *rest = ring(format, room, people=(Person.at(1, (1, 1)).walk((3, 3)),))
        assert not findings(site(room.nodes_m, format), [first._replace(data=first.data[3:]), *rest])


@pytest.mark.parametrize("sent", FORMATS)
@pytest.mark.parametrize("format", FORMATS)
def test_framing_and_node_count(sent, format):
    if sent != format:
        assert f'format = "{sent}"' in only("framing", site(format=format), ring(sent))
    for nodes_m in (LAB.nodes_m[:-1], rooms.outdoor().nodes_m):
        found = findings(site(nodes_m, format), ring(sent))
        assert [finding.code for finding in found] == ["framing"] * (sent != format) + ["node_count"]
        assert "slots for 20 nodes" in found[-1].cause


@pytest.mark.parametrize("format", FORMATS)
def test_ids_that_are_off_by_one(format):
    assert "ids 1 to 20" in only("node_ids", site(format=format, ids=range(20)), ring(format))


def test_other_firmware():
    assert "TinyOS 1.x" in only("tinyos1", site(), as_tinyos_1(ring("bare")))
    assert "end_byte = 0xaa" in only("framing", site(), encoded(end_byte=0xAA))
    assert "end_byte = 0xaa" in only("framing", site(format="bare"), encoded(bare, end_byte=0xAA))
    assert "group = 0x22" in only("framing", site(group=0x7D), ring())
    only("firmware", site(), [Chunk(n, tinyos.encode_message(bytes([0, n]), 1)) for n in range(20)])
    assert "nodes 1 and 2" in only("slot_order", site(ids=[2, 1, *range(3, 21)]), ring())


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("baud", [9600, 19_200, 38_400, 115_200, 230_400])
def test_a_wrong_baud_rate(format, baud):
    assert misread(ring(format)[0].data, baud, baud) == ring(format)[0].data
    garbled = [chunk._replace(data=misread(chunk.data, 57_600, baud)) for chunk in ring(format)]
    assert "57600" in only("baud", site(format=format, baud=baud), garbled)


def test_the_short_multispin_packet_is_recognised():
    short = [chunk._replace(data=shortened(chunk.data)) for chunk in ring("multispin")]
    assert not findings(site(format="multispin"), short)
    assert 'format = "multispin"' in only("framing", site(), short)
    assert "slots for 20 nodes" in only("node_count", site(LAB.nodes_m[:18], "multispin"), short)


@pytest.mark.parametrize("suffix", [b"\xef\xbe", b"\r\n", b"\x55"], ids=bytes.hex)
def test_an_unknown_layout_is_not_blamed_on_the_baud_rate(suffix):
    chunks = [chunk._replace(data=chunk.data[2:-3] + suffix) for chunk in ring("multispin")]
    said = only("layout", site(format="multispin"), chunks)
    assert f"packets of {41 + len(suffix)} bytes" in said and "baud" not in said


@pytest.mark.parametrize("sent", ENCODINGS)
def test_the_rss_encoding(sent):
    chunks = encoded(rss=RssEncoding(sent))
    assert not findings(site(rss=sent), chunks)
    for other in set(ENCODINGS) - {sent}:
        assert f'rss = "{sent}"' in only("rss_encoding", site(rss=other), chunks)


def test_a_second_ring():
    def both(module=tinyos, ours=None, **theirs):
        return list(together(encoded(module, **ours or {}), encoded(module, 0.031, 1, **theirs)))

    assert "cannot tell" in only("second_ring", site(), both())
    assert "cannot tell" in only("second_ring", site(format="bare"), both(bare))
    assert "cannot tell" in only("second_ring", site(), both(ours={"group": 1}, group=2))
    assert "left out" in only("second_ring", site(group=1), both(ours={"group": 1}, group=2))
    assert "left out" in only("second_ring", site(), both(group=0x7D))
    assert "left out" in only("second_ring", site(), together(ring(), ring(room=rooms.outdoor())))


@pytest.mark.parametrize("format", FORMATS)
def test_silent_weak_and_swapped_nodes(format):
    config = site(format=format)
    assert "nodes 7 and 20" in only("silent_nodes", config, ring(format, faults=(Dead(7), Dead(20))))
    assert "node 4 " in only("weak_nodes", config, ring(format, faults=(Covered(4, 20),)))
    nodes_m = LAB.nodes_m.copy()
    nodes_m[[2, 11]] = nodes_m[[11, 2]]
    assert "Nodes 3 and 12" in only("swapped_nodes", site(nodes_m, format), ring(format))


def test_healthy_rings_of_every_size_and_kind():
    for seed in range(2000, 2300, int(os.environ.get("DFL_RING_STEP", 15))):
        surroundings = [rooms.OUTDOORS, rooms.INDOORS, rooms.THROUGH_WALLS][seed // 15 % 3]
        room = rooms.random_room(seed, 4 + seed % 37, surroundings)
        assert not findings(site(room.nodes_m), ring(room=room)), seed


def test_lost_packets_by_cause():
    assert not findings(site(), through_queue(ring()))
    fast = packets(Scenario(LAB, slot_s=0.0035), seconds=2)
    assert "at least 6.7 ms" in only("overrun", site(), through_queue(fast))
    rng = np.random.default_rng(0)
    only("packet_loss", site(), [chunk for chunk in ring() if rng.random() > 0.3])
    without_xoff = [chunk._replace(data=chunk.data.translate(None, b"\x11\x13\xf0")) for chunk in ring()]
    only("damaged_bytes", site(), without_xoff)


def test_silence():
    only("no_bytes", site(), [])
    assert "TOSH_DATA_LENGTH=30" in only("payload", site(rooms.random_room(0, 28).nodes_m), [])
    ports = [Port(f"/dev/x{n}", "", f"1-{n // 2}:1", str(n % 2)) for n in range(4)]
    assert [data_port_beside(port.name, ports) for port in ports] == ["/dev/x1", None, "/dev/x3", None]


def test_csi_links():
    csi = CsiScenario(Scenario(LAB), [(1, 11), (2, 12)])
    records = list(csi.records(2))
    assert not findings(csi.config(), records)
    assert "2>12" in only("silent_links", csi.config(), [chunk for chunk in records if chunk.stream == 0])


@given(st.sampled_from(FORMATS), st.binary(max_size=40), st.integers(1, 40))
def test_any_bytes_get_a_finding(format, data, times):
    assert findings(site(format=format), [Chunk(0.0, data * times)])


def real_rounds(folder, path):
    nodes = read_nodes(folder / "nodes.csv")
    config = site([(node.x, node.y) for node in nodes], "packet-csv", [node.id for node in nodes])
    with open_recording([path], config) as recording:
        return Mesh.of(config), list(islice(recording.rounds(), 25))


def judged(mesh, rounds):
    levels = Levels(mesh)
    for round_ in rounds:
        levels.add(round_)
    return levels


@pytest.mark.parametrize("name", ["basement", "field", "field-sparse", "rooftop"])
def test_real_recordings_have_no_finding(data, name):
    paths = [path for path in (data / name).iterdir() if "truth" not in path.name and path.stem != "nodes"]
    assert paths
    for path in paths:
        assert not level_findings(judged(*real_rounds(data / name, path)), site().source), path


@pytest.mark.parametrize(
    ("file", "least"),
    [
        ("basement/walk-1.txt", 0.4),
        ("field/empty.csv", 0.7),
        ("field-sparse/empty.csv", None),
        ("rooftop/sep05-empty-1.csv", 0.85),
    ],
)
def test_swaps_in_real_recordings_are_named(data, file, least):
    mesh, rounds = real_rounds((data / file).parent, data / file)
    levels, named = judged(mesh, rounds), []
    for first, second in combinations(range(len(mesh.node_ids)), 2):
        nodes_m = mesh.nodes_m.copy()
        nodes_m[[first, second]] = nodes_m[[second, first]]
        levels.mesh = replace(mesh, nodes_m=nodes_m)
        found = level_findings(levels, site().source)
        assert all(f"Nodes {mesh.node_ids[first]} and {mesh.node_ids[second]} " in f.cause for f in found)
        named.append(bool(found))
    print(f"{file}: {sum(named)} of {len(named)} swaps named")
    if least:  # on the thinnest mesh, only that no wrong pair is named
        assert np.mean(named) >= least
