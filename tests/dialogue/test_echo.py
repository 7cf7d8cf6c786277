import numpy as np
import pytest

from dialogue.acts import Act, TextHypothesis
from dialogue.pipeline.generation import read_aloud
from dialogue.pipeline.generation.cells import spoken_cells
from dialogue.pipeline.unheard import unheard_slots
from dialogue.responder import Reply
from dialogue.speech import overlap
from dialogue.speech.audio import SAMPLE_RATE
from dialogue.speech.echo import EchoFilter
from tests.rooms import echo_of, mixed
from trial_site.rehearsal.synthetic_speech import speak


@pytest.fixture(scope="module")
def pieces(voice):
    return [speak(voice, "Sorry, which part of town?"), speak(voice, "The south, or the north?")]


def filtered(pieces, microphone):
    echo = EchoFilter()
    echo.begin_reply()
    for piece in pieces:
        echo.add(piece)
    return np.concatenate([echo.clean(each) for each in np.array_split(microphone, 100)])


@pytest.mark.parametrize(("late_secs", "level"), [(0.05, 0.1), (0.8, 0.1), (0.4, 0.005)])
def test_an_echo_is_removed_though_the_page_stalls_between_pieces(pieces, late_secs, level):
    reply = np.concatenate([pieces[0], np.zeros(5000), pieces[1]])
    microphone = mixed(6, (0, echo_of(reply, late_secs, level)))
    assert np.abs(filtered(pieces, microphone)).max() < 0.005 < np.abs(microphone).max()


def test_a_caller_is_kept_over_an_echo_as_loud(pieces, voice):
    own = speak(voice, "The north, please.")
    echo, start = echo_of(np.concatenate(pieces), 0.3, own.std()), 2 * SAMPLE_RATE
    left = filtered(pieces, mixed(6, (0, echo), (2, own)))[start : start + len(own)]
    assert (left - own).std() < own.std() / 2


def test_without_an_echo_nothing_is_changed(pieces, voice):
    microphone = mixed(5, (1, speak(voice, "The north, please.")))
    left = filtered(pieces, microphone)
    assert len(left) > 4.5 * SAMPLE_RATE and np.array_equal(left, microphone[: len(left)])


def test_only_nods_are_backchannels():
    assert all(map(overlap.is_backchannel, ["okay", "mm-hm", "mhm", "uh huh", "oh i see", ""]))
    assert not any(map(overlap.is_backchannel, ["no", "okay and the address", "home", "ham"]))


def test_the_end_of_a_reply_is_taken_off_the_callers_words():
    heard = (TextHypothesis("or the north the south please", 1.0),)
    (left,) = overlap.without_ending(heard, "The south, or the north?", fewest=1)
    assert left.text == "the south please"


def test_a_detail_is_heard_once_all_its_words_are(domain):
    row = domain.entities[0]
    acts = (
        Act("offer", "name", row["name"]),
        *(Act("inform", s, row[s]) for s in ("address", "phone")),
    )
    text = f"{row['name']} is at {row['address']}, and its phone number is {row['phone']}."
    reply = Reply(text, read_aloud(text, spoken_cells(domain, acts)))
    cuts = (2, reply.speech.index(" is at"), reply.speech.index("its phone"), len(reply.speech) - 5)
    assert [unheard_slots(domain, acts, reply, cut) for cut in (*cuts, len(reply.speech))] == [
        ["name", "address", "phone"],
        ["address", "phone"],
        ["phone"],
        ["phone"],
        [],
    ]
