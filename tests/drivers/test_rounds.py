import numpy as np
import pytest

from dfl_daemon.sources.live import make_decoder
from dfl_drivers.packets import multispin
from tests.support.rings import ENCODERS, SLOT_S, as_links, heard_dbm, packets_of, play, ring_site

HEARD, OTHER = heard_dbm(8), heard_dbm(8, seed=1)


def passes(*slot_lists):
    return [packet for slots in slot_lists for packet in packets_of("tinyos", HEARD, slots)]


def without(*slots):
    return [slot for slot in range(8) if slot not in slots]


def interleaved(first, second):
    return [packet for pair in zip(first, second, strict=True) for packet in pair]


def masked(receiver=(), sender=()):
    heard = HEARD.copy()
    heard[list(receiver)] = heard[:, list(sender)] = np.nan
    return as_links(heard)


@pytest.mark.parametrize("format", ["tinyos", "bare"])
def test_a_round_closes_on_its_last_packet(format):
    [round_] = play(make_decoder(ring_site(8, format=format)), packets_of(format, HEARD))
    assert (round_.t_s, round_.channels) == (7 * SLOT_S, ("0",))
    np.testing.assert_equal(round_.level_db, as_links(HEARD))


def test_one_missed_packet_loses_only_what_it_reported():
    rounds = play(make_decoder(ring_site(8)), passes(without(), without(3), without(7), without()))
    np.testing.assert_equal([r.level_db for r in rounds], [masked(), masked([3]), masked([7]), masked()])


def test_a_dead_node_is_masked_and_not_waited_for_until_it_returns():
    decoder = make_decoder(ring_site(8))
    play(decoder, passes(without(), without(7), without(7)))
    [round_] = play(decoder, passes(without(7)), 0.3)[-1:]
    assert round_.t_s == 0.3 + 6 * SLOT_S
    np.testing.assert_equal(round_.level_db, masked([7], [7]))
    assert decoder.heard_slots() == set(range(7))
    [round_] = play(decoder, passes([7], without()), 0.4)
    np.testing.assert_equal(round_.level_db, masked())


def test_repeated_and_overtaken_packets_do_not_split_a_round():
    decoder = make_decoder(ring_site(8))
    rounds = play(decoder, passes(without(), [0, 1, 1, 2, 4, 3, 5, 6, 7, 7], without()))
    np.testing.assert_equal([r.level_db for r in rounds], [masked()] * 3)
    assert (decoder.counters()["repeated"], decoder.counters()["out_of_order"]) == (2, 1)


def test_a_timeout_closes_a_round_and_silence_forgets_the_nodes():
    decoder = make_decoder(ring_site(8))
    play(decoder, passes(without(), [0, 1, 2]))
    assert decoder.tick(0.3) == []
    [round_] = decoder.tick(1.0)
    assert round_.t_s == 10 * SLOT_S
    np.testing.assert_equal(round_.level_db, masked(range(3, 8)))
    assert decoder.tick(10.0) == []
    assert decoder.heard_slots() == set()


def test_a_lone_node_gives_no_rounds():
    decoder = make_decoder(ring_site(8))
    assert play(decoder, passes([2] * 2000)) == []


@pytest.mark.parametrize("format", ENCODERS)
def test_times_rise_within_one_read(format):
    rounds = make_decoder(ring_site(8, format=format)).feed(5.0, b"".join(packets_of(format, HEARD) * 4))
    assert len(rounds) == 4
    assert (np.diff([r.t_s for r in rounds]) > 0).all()


@pytest.mark.parametrize(
    ("settings", "ours", "theirs", "cause"),
    [
        ({}, {}, {"group": 0x7D}, "other_ring"),
        ({"group": 0x7D}, {"group": 0x7D}, {}, "other_group"),
        ({"type": 0x50}, {}, {"message_type": 7}, "other_type"),
    ],
)
def test_a_second_ring_is_left_out(settings, ours, theirs, cause):
    decoder = make_decoder(ring_site(8, **settings))
    both = interleaved(packets_of("tinyos", OTHER, **theirs), packets_of("tinyos", HEARD, **ours))
    np.testing.assert_equal([r.level_db for r in play(decoder, both * 4)], [masked()] * 4)
    assert decoder.counters()[cause] == 32


@pytest.mark.parametrize(("theirs", "lead"), [({"message_type": 7}, 0), ({}, 0), ({}, 3), ({}, 6)])
def test_two_rings_that_cannot_be_told_apart_give_no_rounds(theirs, lead):
    decoder = make_decoder(ring_site(8))
    both = interleaved(
        passes(without()), packets_of("tinyos", OTHER, np.roll(range(8), -lead).tolist(), **theirs)
    )
    play(decoder, both)
    assert play(decoder, both * 10, 16 * SLOT_S) == []
    assert decoder.counters()["two_rings"] > 0


def hops(order, cycles):
    """Each channel has its own level, and a node reports later slots from the channel before."""
    for _ in range(cycles):
        for index, channel in enumerate(order):
            for slot in range(4):
                heard = np.where(np.arange(4) < slot, -40 - channel, -40 - order[index - 1])
                yield multispin.encode(slot + 1, slot, heard, channel)


def test_a_multispin_round_holds_every_channel_in_its_own_column():
    rounds = play(make_decoder(ring_site(format="multispin")), hops([26, 11, 18], 4))
    assert [r.t_s for r in rounds] == [n * SLOT_S for n in (11, 23, 35, 47)]
    for round_ in rounds:
        assert round_.channels == ("11", "18", "26")
        np.testing.assert_equal(round_.level_db, [[-51, -58, -66]] * 12)


def test_a_lost_multispin_pass_puts_no_reading_on_the_wrong_channel():
    packets = list(hops([26, 11, 18], 6))
    rounds = play(make_decoder(ring_site(format="multispin")), packets[:28] + packets[32:])
    assert len(rounds) == 6
    for round_ in rounds:
        assert np.nanmax(np.abs(round_.level_db + 40 + np.array(round_.channels, int))) == 0
