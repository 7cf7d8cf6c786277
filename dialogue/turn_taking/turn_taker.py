"""Who speaks when, in a call whose replies come as text. It blocks, so it runs in a thread."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import median
from typing import Literal

import soxr

from dialogue.acts import Act, TextHypothesis
from dialogue.responder import (
    MAX_TURNS,
    End,
    Heard,
    Hush,
    Noticed,
    Opening,
    Played,
    Playing,
    Prompt,
    Reply,
    ReplyGrew,
    ReplyHeard,
    Speaking,
    Spoken,
    SystemEvent,
    Thinking,
    Turn,
    TurnTaken,
    Typed,
)
from dialogue.speech.aloud import read_aloud
from dialogue.speech.audio import SAMPLE_RATE, from_pcm
from dialogue.speech.floor import Floor, Released, Taken
from dialogue.speech.levels import is_too_loud
from dialogue.speech.listener import Ended, Listener, Paused
from dialogue.turn_taking.answerer import Answerer, Waiting
from dialogue.turn_taking.drafting import Asked, Drafting
from dialogue.turn_taking.silence import SilenceWatch
from dialogue.turn_taking.speaker import Speaker, VoicePart

Events = Iterator[SystemEvent]
# After this long without a word, the caller is told that the system is thinking.
THINKING_SECS = 1.5
_RECENT_TURNS = 3


@dataclass
class _Pending:
    """The last turn's reply, until it is whole."""

    asked: Asked
    ended: Ended | None
    # When the caller stopped, by `time.perf_counter`.
    since: float
    has_cued: bool = False


class TurnTaker:
    def __init__(
        self,
        opening: Opening,
        waiting: Waiting,
        answerer: Answerer,
        listener: Listener | None,
        voice: VoicePart | None,
        may_join: bool = True,
    ) -> None:
        """Unless `may_join`, a caller who goes on after a turn was sent begins another."""
        self._may_join = may_join
        self._opening, self._answerer, self._turns = opening, answerer, list(opening.turns)
        has_spoken, now = any(not turn.typed for turn in self._turns), time.monotonic()
        self._silence = SilenceWatch(now, not listener, has_spoken, opening.has_noise_gate)
        self._floor = None
        if listener:
            listener.caller_level, room_level = recent_levels(opening, self._turns)
            if not has_spoken and listener.caller_level is not None and room_level is not None:
                listener.after_sound_check(listener.caller_level, room_level)
            self._floor = Floor(
                listener, lambda heard: answerer.has_meaning(self._turns, heard), opening.language
            )
        self._rate = opening.sample_rate or SAMPLE_RATE
        self._resampler = soxr.ResampleStream(self._rate, SAMPLE_RATE, 1, quality="MQ")
        self._speaker = Speaker(voice, opening.is_aloud, self._floor)
        self.drafting = Drafting(answerer, waiting, self._speaker, opening.language)
        self._pending: _Pending | None = None
        # The share of the last reply that has been played.
        played = self._turns[-1].reply_played if self._turns else opening.greeting_played or 0.0
        self._played = 1.0 if played is None else played
        # When the audio heard so far would have arrived, had none of it been held up.
        self._due_at = math.inf

    @property
    def in_turn(self) -> bool:
        return bool(self._floor and self._floor.in_turn)

    @property
    def is_answering(self) -> bool:
        return self._pending is not None

    @property
    def cue_at(self) -> float | None:
        """When to `advance` even if a reply has no news."""
        # Where the time to answer is measured from the sound, a cue would pass for the answer.
        pending = None if self._opening.is_streamed else self._pending
        is_due = pending and not (pending.has_cued or self._turns[-1].reply.text)
        return pending.since + THINKING_SECS if pending and is_due else None

    @property
    def slack_secs(self) -> float:
        """How long more audio can wait without delaying a reply."""
        return self._floor.slack_secs if self._floor else 0.0

    def fault(self, caller_chose: bool) -> Literal["microphone", "outage"] | None:
        """A dead microphone is to blame, unless a caller who had been heard chose to leave."""
        if self._pending and self._pending.asked.draft.outage:
            return "outage"
        is_excused = caller_chose and any(turn.heard for turn in self._turns)
        is_dead = self._silence.doubts_microphone(time.monotonic())
        return "microphone" if is_dead and not is_excused else None

    def open(self) -> Events:
        """Say the greeting, or say the last reply again, in case it never arrived."""
        if self._turns and not self._turns[-1].reply.text:
            asked = self.drafting.ask(self._turns[:-1], self._turns[-1].heard)
            self._pending = _Pending(asked, None, time.perf_counter())
            yield Spoken()
        else:
            yield from self._speak(self._reply_before(len(self._turns)).speech, is_reply=True)

    def note(self, signal: Playing | Played) -> Events:
        playback = self._speaker.playback
        if signal.reply not in (None, playback.number):
            return
        self._due_at = math.inf
        if isinstance(signal, Playing):
            playback.is_followed = True
            if self._floor:
                self._floor.reply_sounds()
        elif signal.is_cut:
            if signal.secs is not None or not playback.is_over:
                yield from self._end_reply(signal.secs)
        elif not playback.is_over:
            yield from self._end_reply(math.inf)
        else:
            self._silence.reply_played(time.monotonic())

    def leave_reply(self) -> Events:
        """The caller has moved on or gone. That cuts a reply that the page was still playing."""
        self._drop()
        if self._speaker.playback.is_followed and not self._speaker.playback.is_over:
            yield from self._end_reply()

    def hear(self, pcm: bytes) -> Events:
        if not (floor := self._floor):
            return
        samples = from_pcm(pcm)
        if self._rate != SAMPLE_RATE:
            samples = self._resampler.resample_chunk(samples)
        if self._speaker.playback.is_over:
            self._silence.audio(samples, time.monotonic())
        start = time.perf_counter()
        self._due_at = min(start, self._due_at + len(samples) / SAMPLE_RATE)
        for event in floor.hear(samples):
            past, secs = self._past(floor.joins), time.perf_counter() - start
            match event:
                case Taken():
                    self._silence.caller_acted(time.monotonic(), typed=False)
                    if not self._speaker.playback.is_over:
                        yield from self._end_reply()
                    # If the turn comes to nothing, the caller is prompted in the end.
                    self._silence.reply_played(time.monotonic())
                    floor.expect(self._reply_before(len(past)).asks)
                    yield Hush()
                case Released():
                    yield Noticed("listening")
                case Paused(heard):
                    self.drafting.ask_early(past, heard, secs)
                case Ended():
                    self._silence.caller_acted(time.monotonic(), typed=False)
                    if self._silence.has_gate:
                        yield Noticed("noise_gate")
                    since = self._due_at - floor.lag_secs - event.quiet_secs
                    yield from self._take_turn(past, event.heard, since, event, secs)

    def read(self, typed: Typed) -> Events:
        yield from self.leave_reply()
        self._silence.caller_acted(time.monotonic(), typed=True)
        heard = (TextHypothesis(typed.text, 1.0),)
        yield from self._take_turn(self._past(joins=False), heard, typed.received_at)

    def tick(self) -> Events:
        match self._silence.due(time.monotonic()):
            case "microphone":
                yield Noticed("silent_microphone")
            case "prompt" if not (self.in_turn or self.is_answering):
                prompt = self._answerer.prompt(self._turns)
                yield Prompt(prompt.text)
                yield from self._speak(prompt.speech, is_reply=False)
            case "give_up":
                yield End("caller_silent")
        yield from self.advance()

    def hang_up(self) -> Events:
        # Whoever gives up on an endpoint that is down has not judged the arm.
        if self._pending and (outage := self._pending.asked.draft.outage):
            self._drop()
            raise outage
        yield from self.leave_reply()
        # Many hang up right on "goodbye". That turn is kept, unlike one that needs an answer.
        is_free = self.drafting.speculates and not self._answerer.thinking
        if self._floor and is_free and (ended := self._floor.finish()):
            past = self._past(self._floor.joins)
            asked = self.drafting.ask(past, ended.heard, 0.0)
            if asked.draft.reply.ends_call:
                yield TurnTaken(self._turn(past, asked, ended), ended.samples)

    def advance(self) -> Events:
        """Say what has become ready in the background."""
        if not (pending := self._pending):
            return
        draft = pending.asked.draft
        if self._turns[-1].reply.text and self._speaker.playback.is_over:
            # It was interrupted.
            self._drop()
            return
        draft.is_whole()
        if self.in_turn:
            return
        while self._pending and draft.grow():
            yield from self._say(pending, is_new=False)
        if self._pending and draft.is_whole():
            self._turns[-1] = replace(self._turns[-1], reply=draft.reply)
            yield ReplyGrew(self._turns[-1], is_whole=True)
            yield from self._finish()
        elif (cue_at := self.cue_at) and time.perf_counter() >= cue_at:
            # No `Spoken` follows, since it is not the caller's turn.
            pending.has_cued = True
            speech = read_aloud(self._answerer.thinking, language=self._opening.language)
            yield self._begin_speaking(speech, pending.ended, is_reply=False)
            yield Thinking(self._turns[-1])
            yield from self._speaker.say(speech)

    def _take_turn(
        self,
        past: list[Turn],
        heard: Heard,
        since: float,
        ended: Ended | None = None,
        recognition_secs: float | None = None,
    ) -> Events:
        self._drop()
        if len(past) >= MAX_TURNS:
            yield End("turn_limit")
            return
        asked = self.drafting.ask(past, heard, recognition_secs)
        self._pending, self._played = _Pending(asked, ended, since), 0.0
        self._turns = [*past, replace(self._turn(past, asked, ended), reply=Reply())]
        if asked.draft.grow():
            yield from self._say(self._pending, is_new=True)
        else:
            # Kept now, so that a caller who hangs up on a slow agent still counts against it.
            self._turns[-1] = replace(self._turns[-1], reply=asked.draft.reply)
            yield TurnTaken(self._turns[-1], ended.samples if ended else None, is_whole=False)
            self._silence.reply_begun()
            if self._floor:
                # A caller who goes on meanwhile is still taking the same turn.
                self._floor.begin_reply("", self._joinable(ended), True, self._room_is_too_loud)
        yield from self.advance()

    def _turn(self, past: list[Turn], asked: Asked, ended: Ended | None) -> Turn:
        turn = Turn(len(past) + 1, asked.heard, asked.draft.reply, not ended, asked.timings)
        if not ended:
            return turn
        return replace(
            turn,
            timings=asked.timings | {"quiet": ended.quiet_secs},
            cut_short=len(past) < len(self._turns),
            ran_to_limit=ended.ran_to_limit,
            voice_level=ended.level,
            room_level=ended.background,
        )

    def _say(self, pending: _Pending, is_new: bool) -> Events:
        """The reply's latest words. They are on record before they are heard."""
        turn, draft, ended = self._turns[-1], pending.asked.draft, pending.ended
        is_first, is_whole = not turn.reply.text, self.drafting.is_done(draft)
        speech, parts = self.drafting.new_speech(turn.reply, draft.reply)
        timings = {"reply": time.perf_counter() - pending.since} if is_first else {}
        self._turns[-1] = turn = replace(
            turn, reply=draft.reply, timings={**turn.timings, **timings}
        )
        samples = ended.samples if ended else None
        yield TurnTaken(turn, samples, is_whole) if is_new else ReplyGrew(turn, is_whole)
        if turn.reply.waits:
            self._silence.asked_to_wait()
        if is_first:
            yield self._begin_speaking(speech, ended, is_reply=True)
        elif self._floor:
            self._floor.add_speech(speech)
        if speech:
            yield from self._speaker.say(speech, parts)
        if is_whole:
            yield from self._finish()

    def _finish(self) -> Events:
        self._pending, turn = None, self._turns[-1]
        yield Spoken(is_last=turn.ends_call)
        if turn.ends_call:
            yield End("goodbye" if turn.reply.ends_call else "turn_limit")

    def _drop(self) -> None:
        if self._pending:
            self._pending.asked.draft.drop()
        self._pending = None

    def _past(self, joins: bool) -> list[Turn]:
        """A turn that was cut short gives way to the one that joins it."""
        return self._turns[:-1] if joins else self._turns[:]

    def _joinable(self, ended: Ended | None) -> Ended | None:
        return ended if self._may_join else None

    def _reply_before(self, turns: int) -> Reply:
        if turns:
            return self._turns[turns - 1].reply
        greeting = self._opening.greeting
        speech = read_aloud(greeting, language=self._opening.language)
        return Reply(greeting, speech, asks=(Act("welcomemsg"),))

    @property
    def _room_is_too_loud(self) -> bool:
        return is_too_loud(*recent_levels(self._opening, self._turns))

    def _speak(self, speech: str, is_reply: bool) -> Events:
        yield self._begin_speaking(speech, None, is_reply)
        yield from self._speaker.say(speech)
        yield Spoken()

    def _begin_speaking(self, speech: str, after: Ended | None, is_reply: bool) -> Speaking:
        last = self._reply_before(len(self._turns))
        self._silence.reply_begun()
        if self._floor:
            self._floor.expect(last.asks)
            is_known = bool(self._speaker.voice)
            self._floor.begin_reply(speech, self._joinable(after), is_known, self._room_is_too_loud)
        return self._speaker.begin(last.is_slow, self._played if is_reply else None)

    def _end_reply(self, secs: float | None = None) -> Events:
        reach = self._speaker.end(self._speaker.secs_played() if secs is None else secs)
        self._silence.reply_played(time.monotonic())
        if not reach:
            return
        self._played, characters = reach
        share, unheard = round(self._played, 3) if self._played < 1 else None, tuple[str, ...]()
        if self._turns:
            unheard = self._answerer.unheard(self._turns[-1].reply, characters)
            self._turns[-1] = replace(self._turns[-1], reply_played=share, unheard=unheard)
        yield ReplyHeard(len(self._turns), share, unheard)


def recent_levels(opening: Opening, turns: list[Turn]) -> tuple[float | None, float | None]:
    """Of the caller and of their room, in dBFS: by their last few turns, or the sound check."""
    both = [(opening.voice_level, opening.room_level)]
    both += [(turn.voice_level, turn.room_level) for turn in turns]
    recent = [(voice, room) for voice, room in both if voice is not None and room is not None]
    if not (recent := recent[-_RECENT_TURNS:]):
        return None, None
    return median(voice for voice, _ in recent), median(room for _, room in recent)
