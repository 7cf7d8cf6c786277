import numpy as np

from dialogue.responder import Audio, Played, Playing, Speaking, Spoken
from dialogue.turn_taking.playout import Frame, Playout

RATE, SIZE = 8000, 320
RAMP = np.arange(1, 3 * RATE + 1, dtype="<i2").tobytes()


def replying():
    playout = Playout(RATE, is_telephone=False)
    for event in (Speaking(1), Audio(RAMP, RATE), Spoken(), Speaking(2), Spoken()):
        playout.add(event)
    return playout, playout.due()


def played(playout, position, count=SIZE, offset=0):
    return playout.heard_during(Frame(bytes(2 * SIZE), RATE, position, offset, count))


def test_under_a_second_is_sent_ahead_of_the_playing():
    playout, sent = replying()
    assert sent == RAMP[: len(sent)] and 0.5 < len(sent) / 2 / RATE <= 1
    assert playout.due() == b""


def test_the_system_channel_has_what_was_played_where_it_was_played():
    playout, _ = replying()
    assert played(playout, 0, count=20, offset=100) == bytes(200) + RAMP[:40] + bytes(400)


def test_sound_that_was_never_sent_is_not_recorded():
    assert played(replying()[0], 2 * RATE) == bytes(2 * SIZE)


def test_a_reply_is_played_only_once_the_page_has_reached_its_end():
    (playout, _), signals = replying(), {}
    for position in range(0, 3 * RATE, SIZE):
        played(playout, position)
        playout.due()
        signals |= dict.fromkeys(playout.progress(), position + SIZE)
    assert signals == {Playing(1): SIZE, Played(1): 3 * RATE, Played(2): 3 * RATE}


def test_a_hush_cuts_each_reply_at_what_was_played():
    playout, _ = replying()
    played(playout, 0)
    assert playout.hush() == [Played(1, True, 0.04), Played(2, True, 0.0)]
    assert playout.is_empty and playout.due() == b""


def test_what_plays_while_a_hush_is_on_its_way_is_recorded():
    playout, _ = replying()
    playout.hush()
    assert played(playout, 0) == RAMP[: 2 * SIZE]
