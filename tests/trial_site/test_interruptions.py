"""Echo, interruptions and turns that go on, through the socket."""

import io
from dataclasses import asdict

import numpy as np
import pytest
import soundfile
from django.core.files.storage import default_storage

from dialogue.domains.goals import Goal
from dialogue.errors import InputError
from dialogue.speech.audio import SAMPLE_RATE, to_pcm
from dialogue.speech.voice import from_wav
from dialogue.turn_taking.turn_taker import recent_levels
from tests.conftest import eventually
from tests.rooms import echo_of, mixed
from tests.trial_site.calling import joined
from trial_site.calls.models import Call, Turn
from trial_site.dashboard.health import health_of
from trial_site.live.lease import Lease
from trial_site.live.record import Record
from trial_site.participants.device_check import beep_count, check_devices
from trial_site.rehearsal.phone import Phone
from trial_site.rehearsal.synthetic_speech import speak
from trial_site.store.files import stored_under
from trial_site.studies.models import Participant, Study, Task

LEVEL = 0.08


class Caller:
    """A page whose microphone runs faster than real time."""

    def __init__(self, phone, voice):
        self.phone, self.voice = phone, voice
        self._note(phone.dial(spoken=True))

    def _note(self, messages):
        for message in messages:
            if message["type"] == "speaking":
                self.speaking, self.reply = message, np.zeros(0)
            elif message["type"] == "read_out":
                self.read_out = message["speech"]
            elif message["type"] == "audio":
                self.reply = np.concatenate([self.reply, from_wav(message["wav"])])
        return [message["type"] for message in messages if message["type"] != "alive"]

    @property
    def reply_secs(self):
        return len(self.reply) / SAMPLE_RATE

    def words(self, text):
        samples = speak(self.voice, text)
        return samples * LEVEL / samples.std()

    def stream(self, samples):
        """The kinds of message that it brings. A refusal shows that all of it has been heard."""
        self.phone.stream(samples)
        # A signal waits for the audio before it. This one is stale, and changes nothing.
        self.phone.send(type="listen", reply=-1)
        self.phone.socket.send("{")
        return self._note(self.phone.until("refused"))

    def send(self, kind, **more):
        self.phone.send(type=kind, reply=self.speaking["reply"], **more)

    def hear_out(self, microphone, secs=None, duplex=True):
        """`microphone` begins as the reply does."""
        end, kinds = round((secs or self.reply_secs) * SAMPLE_RATE), []
        if duplex:
            self.send("listen")
            kinds = self.stream(microphone[:end])
        self.send("played")
        return kinds + self.stream(microphone[end:])

    def type(self, text):
        self.phone.send(type="text", text=text)
        self._note(self.phone.until("spoken"))


@pytest.fixture
def dial(site_without_workers, make_study, voice):
    def start(browser_voice=False, **plan):
        make_study(recogniser="whisper", voice="browser" if browser_voice else "piper", **plan)
        return Caller(Phone(site_without_workers, "trial"), voice)

    return start


def caller_level():
    opening = Record(Lease(Call.objects.get())).opening(None)
    return recent_levels(opening, opening.turns)[0]


def said():
    return [turn.said for turn in Turn.objects.all()]


@pytest.mark.parametrize("duplex", [False, True])
def test_a_late_echo_makes_no_turn_and_a_caller_who_answers_into_it_is_heard(dial, duplex):
    caller = dial()
    for late, level in ((0.8, LEVEL), (0.3, LEVEL / 10)):
        echo = echo_of(caller.reply, late, level)
        kinds = caller.hear_out(mixed(caller.reply_secs + 3, (0, echo)), duplex=duplex)
        assert "hearing" not in kinds
        caller.type("korean food")
    echo, end = echo_of(caller.reply, 0.5, LEVEL / 2), caller.reply_secs
    microphone = mixed(end + 4, (0, echo), (end + 0.1, caller.words("Korean food in the north.")))
    caller.hear_out(microphone, duplex=duplex)
    assert said() == ["korean food", "korean food", "korean food in the north"]
    assert not Turn.objects.filter(reply_played__isnull=False).exists()


def test_the_echo_of_a_browsers_own_voice_is_known_by_its_words_and_its_time(dial):
    caller = dial(browser_voice=True)
    greeting = caller.words(caller.read_out)
    end = len(greeting) / SAMPLE_RATE
    kinds = caller.hear_out(mixed(end + 3, (0, echo_of(greeting, 0.7, LEVEL))), end)
    assert "hearing" not in kinds
    caller.stream(mixed(5, (0, caller.words("What are you looking for?"))))
    assert said() == ["what are you looking for"] and not caller.speaking["interruptible"]


def test_a_browsers_voice_can_be_interrupted_once_the_greeting_has_had_no_echo(dial):
    caller = dial(browser_voice=True)
    assert not caller.speaking["interruptible"]
    caller.hear_out(mixed(5), 4)
    caller.type("help")
    caller.send("listen")
    assert "turn" in caller.stream(mixed(5, (1.5, caller.words("I would like Korean food."))))


def test_okay_does_not_stop_a_reply_and_a_wish_does(dial):
    caller = dial()
    echo = echo_of(caller.reply, 0.2, LEVEL / 4)[: round(4.8 * SAMPLE_RATE)]
    wish = caller.words("I would like Korean food.")
    microphone = mixed(8, (0, echo), (1.2, caller.words("Okay, okay.")), (3.5, wish))
    caller.send("listen")
    whole = caller.reply_secs
    assert "hearing" not in caller.stream(microphone[: round(3.4 * SAMPLE_RATE)])
    assert "hearing" in caller.stream(microphone[round(3.4 * SAMPLE_RATE) :])
    assert said() == ["i would like korean food"]
    assert 3.5 < Call.objects.get().greeting_played * whole < 5.5


def test_a_caller_who_goes_on_as_the_reply_begins_has_made_one_turn(dial):
    caller = dial()
    caller.hear_out(mixed(0.2), 0.1)
    caller.stream(mixed(4, (0.5, caller.words("I would like Korean food."))))
    first = Turn.objects.get()
    caller.send("listen")
    echo = echo_of(caller.reply, 0.2, LEVEL / 4)[: round(1.5 * SAMPLE_RATE)]
    kinds = caller.stream(mixed(4, (0, echo), (0.3, caller.words("In the north of town."))))
    assert kinds[:2] == ["hearing", "turn"]
    turn = Turn.objects.get()
    assert (turn.number, turn.cut_short, first.cut_short) == (1, True, False)
    assert turn.next_state().belief.likeliest_goal() == {"food": "korean", "area": "north"}
    assert list(stored_under("audio")) == [turn.audio]
    assert soundfile.info(io.BytesIO(default_storage.open(turn.audio).read())).duration > 3
    hearing = next(each for each in health_of(Study.objects.get()).tables if each.key == "hearing")
    assert {"Hearing": "Turns cut short", "Count": 1} in hearing.rows


def ask_for_the_phone_number(caller):
    Task.objects.update(goal=asdict(Goal({"food": "korean"}, ("phone",))))
    for text in ("korean food", "what is the phone number"):
        caller.send("played")
        caller.type(text)
    caller.send("listen")


@pytest.mark.parametrize("then", ["hang up", "thank", "resume"])
def test_a_detail_that_was_cut_off_was_not_given_and_is_still_owed(dial, then):
    caller = dial(show_replies=False)
    ask_for_the_phone_number(caller)
    caller.send("interrupt", secs=caller.reply_secs - 1)
    turn = eventually(Turn.objects.filter(reply_played__isnull=False).first)
    assert (turn.number, turn.unheard) == (2, ["phone"])
    assert turn.reply_played == pytest.approx(1 - 1 / caller.reply_secs, abs=0.01)
    if then == "thank":
        caller.type("thank you")
    elif then == "resume":
        caller.phone.pick_up(spoken=True)
    caller.phone.send(type="played")
    caller.phone.hang_up()
    assert Call.objects.get().objective_success == (then != "hang up")


def test_a_detail_that_was_on_the_screen_was_given_although_its_sound_was_cut_off(dial):
    caller = dial()
    ask_for_the_phone_number(caller)
    caller.send("interrupt", secs=caller.reply_secs - 1)
    caller.phone.hang_up()
    assert Turn.objects.last().unheard == ["phone"]
    assert Call.objects.get().objective_success


def test_closing_the_page_cuts_off_the_reply_that_it_was_playing(dial):
    caller = dial()
    ask_for_the_phone_number(caller)
    caller.stream(mixed(0.5))
    caller.phone.socket.close(4001)
    assert "phone" in eventually(Turn.objects.filter(reply_played__isnull=False).first).unheard


def test_a_late_signal_does_not_cut_the_next_reply(dial):
    caller = dial()
    ask_for_the_phone_number(caller)
    caller.phone.send(type="interrupt", reply=caller.speaking["reply"] - 1, secs=0)
    caller.send("played")
    caller.phone.hang_up()
    assert Call.objects.get().objective_success


def test_the_sound_checks_level_starts_a_call_and_the_turns_level_resumes_it(dial):
    caller = dial()
    Participant.objects.update(voice_level=-24, room_level=-30)
    assert caller_level() == -24
    assert not caller.phone.pick_up(spoken=True)[1]["interruptible"]
    caller.phone.send(type="played")
    caller.stream(mixed(4, (0.5, 2 * caller.words("I would like Korean food."))))
    assert -22 < caller_level() < -14


def test_a_worker_in_a_loud_room_is_told_once_and_listed(make_study, voice):
    study, hello = make_study(), speak(voice, "Hello, I am ready to make my first call.")
    talk = speak(voice, "And now the weather, which will be wet and windy for most of the weekend.")
    quiet, loud = joined(study), joined(study)
    check_devices(quiet, str(beep_count(quiet)), to_pcm(mixed(4, (0.5, hello))), SAMPLE_RATE)
    noise = np.random.default_rng(0).normal(0, hello.std() / 4, 4 * SAMPLE_RATE)
    recording = to_pcm(mixed(4, (0.5, hello), (0, talk / 8), (0, noise)))
    with pytest.raises(InputError, match="too loud"):
        check_devices(loud, str(beep_count(loud)), recording, SAMPLE_RATE)
    check_devices(loud, str(beep_count(loud)), recording, SAMPLE_RATE)
    assert [row["Caller"] for row in health_of(study).tables[-1].rows] == [loud.pseudonym]
