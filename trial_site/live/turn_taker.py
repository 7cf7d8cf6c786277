"""The turn-taking of a live call. It blocks, so the socket runs each step in a pool."""

import math
import time
from collections.abc import Iterator
from dataclasses import asdict, replace

import soxr

from dialogue.acts import TextHypothesis, top_text
from dialogue.pipeline.generation import Reply, prompt_after_silence
from dialogue.speech.audio import SAMPLE_RATE, from_pcm
from dialogue.speech.floor import Floor, Released, Taken
from dialogue.speech.listener import Ended, Paused
from dialogue.speech.voice import from_wav, pieces
from trial_site.calls.models import EndReason
from trial_site.live.conversation import Conversation, Prepared
from trial_site.live.playback import Playback
from trial_site.live.protocol import Signal
from trial_site.live.silence import SilenceWatch
from trial_site.operations.metrics import REPLY_SECONDS

# What to send to the page: JSON, or a piece of speech as a WAV file.
Outgoing = Iterator[dict[str, object] | bytes]
Heard = tuple[TextHypothesis, ...]


class TurnTaker:
    def __init__(self, conversation: Conversation, sample_rate: int | None) -> None:
        self.conversation = conversation
        self.sample_rate = sample_rate or SAMPLE_RATE
        self._silence = SilenceWatch(
            time.monotonic(),
            sample_rate is None,
            conversation.has_spoken,
            conversation.call.noise_gate,
        )
        self._floor = None
        if sample_rate:
            listener = conversation.arm.listener()
            listener.caller_level = conversation.caller_level
            self._floor = Floor(listener, conversation.has_meaning)
        self._resampler = soxr.ResampleStream(self.sample_rate, SAMPLE_RATE, 1, quality="MQ")
        self._playback = Playback(0, None)
        self._prepared: Prepared | None = None
        # When the audio heard so far would have arrived, had none of it been held up.
        self._due_at = math.inf

    @property
    def in_turn(self) -> bool:
        return bool(self._floor and self._floor.in_turn)

    @property
    def is_answering(self) -> bool:
        """Whether a reply is being written in the background."""
        return False

    @property
    def slack_secs(self) -> float:
        """How long more audio can wait without delaying a reply."""
        return self._floor.slack_secs if self._floor else 0.0

    def open(self) -> Outgoing:
        """Say the greeting, or say the last reply again, in case it never arrived."""
        greeting = self.conversation.visible(self.conversation.call.greeting)
        yield {"type": "history", "greeting": greeting, "turns": self.conversation.history}
        yield from self._say_last_reply()

    def _say_last_reply(self) -> Outgoing:
        yield from self._speak(self.conversation.last_reply)

    def note(self, signal: Signal) -> None:
        """What the page says of the reply that it is playing."""
        playback = self._playback
        if signal.reply not in (None, playback.number):
            return
        self._due_at = math.inf
        if signal.type == "listen":
            playback.is_followed = True
            if self._floor:
                self._floor.reply_sounds()
        elif signal.type == "interrupt":
            if signal.secs is not None or not playback.is_over:
                self._stop_reply(signal.secs)
        elif not playback.is_over:
            self._end_reply(math.inf)
        else:
            self._silence.reply_played(time.monotonic())

    def leave_reply(self) -> None:
        """The caller has moved on or gone. That cuts a reply that the page was still playing."""
        if self._playback.is_followed and not self._playback.is_over:
            self._stop_reply()

    def hear(self, pcm: bytes) -> Outgoing:
        if not (floor := self._floor):
            return
        samples = from_pcm(pcm)
        if self.sample_rate != SAMPLE_RATE:
            samples = self._resampler.resample_chunk(samples)
        if self._playback.is_over:
            self._silence.audio(samples, time.monotonic())
        start = time.perf_counter()
        self._due_at = min(start, self._due_at + len(samples) / SAMPLE_RATE)
        for event in floor.hear(samples):
            match event:
                case Taken():
                    self._silence.caller_acted(time.monotonic(), typed=False)
                    if not self._playback.is_over:
                        self._stop_reply()
                    # If the turn comes to nothing, the caller is prompted in the end.
                    self._silence.reply_played(time.monotonic())
                    floor.expect(self.conversation.standing(floor.joins).system_acts)
                    yield {"type": "hearing"}
                case Released():
                    yield {"type": "listening"}
                case Paused(heard) if self.conversation.speculates:
                    self._on_pause(heard, floor.joins, time.perf_counter() - start)
                case Ended():
                    self._silence.caller_acted(time.monotonic(), typed=False)
                    if self._silence.has_gate:
                        self.conversation.note_noise_gate()
                    since = self._due_at - floor.lag_secs - event.quiet_secs
                    yield from self._on_turn(event.heard, event, time.perf_counter() - start, since)

    def read(self, text: str, received_at: float) -> Outgoing:
        self.leave_reply()
        self._silence.caller_acted(time.monotonic(), typed=True)
        yield from self._on_turn((TextHypothesis(text, 1.0),), None, 0.0, received_at)

    def advance(self) -> Outgoing:
        """Send what has become ready in the background."""
        yield from ()

    def _on_pause(self, heard: Heard, joins: bool, recognition_secs: float) -> None:
        self._prepare(heard, joins, recognition_secs)

    def _on_turn(
        self, heard: Heard, ended: Ended | None, recognition_secs: float, since: float
    ) -> Outgoing:
        if ended and self._floor:
            prepared = self._prepare(heard, self._floor.joins, recognition_secs)
        else:
            prepared = self.conversation.prepare(heard)
        yield from self._answer(prepared, ended, since)

    def tick(self) -> Outgoing:
        self.conversation.keep_alive()
        yield {"type": "alive"}
        match self._silence.due(time.monotonic()):
            case "microphone":
                yield {"type": "silent_microphone"}
            case "prompt" if not (self.in_turn or self.is_answering):
                conversation = self.conversation
                prompt = prompt_after_silence(conversation.pinned.domain(), conversation.state)
                yield {"type": "prompt", "text": conversation.visible(prompt.text)}
                yield from self._speak(prompt, is_prompt=True)
            case "give_up":
                yield from self._end(EndReason.CALLER_SILENT)

    def hang_up(self) -> Outgoing:
        self.leave_reply()
        # Many hang up right on "goodbye". That turn is kept, unlike one that needs an answer.
        may_try = self.conversation.speculates and not self.conversation.agent
        if self._floor and may_try and (ended := self._floor.finish()):
            prepared = self._prepare(ended.heard, self._floor.joins, 0.0)
            if prepared.answer.exchange.said_goodbye:
                self.conversation.store(prepared, ended.samples, ended)
        yield from self._end(EndReason.HUNG_UP)

    def end_reason(self, reason: str) -> str:
        """A dead microphone is to blame, unless a caller who had been heard chose to leave."""
        chose = reason != EndReason.CALLER_SILENT and self.conversation.has_exchange
        is_dead = self._silence.doubts_microphone(time.monotonic())
        return EndReason.MICROPHONE if is_dead and not chose else reason

    def _end(self, reason: str) -> Outgoing:
        self.conversation.end(self.end_reason(reason))
        yield {"type": "ended"}

    def _stop_reply(self, secs: float | None = None) -> None:
        """Where the page does not say how far it got, the microphone's clock does, or ours."""
        if secs is None and self._floor and self._playback.is_followed:
            secs = self._floor.reply_secs
        self._end_reply(time.monotonic() - self._playback.begun_at if secs is None else secs)

    def _end_reply(self, secs: float) -> None:
        playback = self._playback
        if playback.played_before is not None:
            share, characters = playback.reach(secs)
            # The record takes a reply as played, unless it was cut: just now, or before a resume.
            is_news = share < 1 or playback.is_over or playback.number == 1
            if is_news and share >= playback.played_before:
                self.conversation.note_played(share, characters)
        if self._floor and not playback.is_over:
            self._floor.end_reply(stopped=secs < math.inf)
        playback.is_over = True
        self._silence.reply_played(time.monotonic())

    def _prepare(self, heard: Heard, joins: bool, recognition_secs: float) -> Prepared:
        known, state = self._prepared, self.conversation.standing(joins)
        if known and (known.answer.heard, known.answer.exchange.before) == (heard, state):
            return known
        prepared = self.conversation.prepare(heard, joins)
        timings = {"recognition": recognition_secs} | prepared.timings
        self._prepared = replace(prepared, timings=timings)
        return self._prepared

    def _answer(self, prepared: Prepared, ended: Ended | None, since: float) -> Outgoing:
        answer, self._prepared = prepared.answer, None
        timings = prepared.timings | {"reply": time.perf_counter() - since}
        timings |= {"quiet": ended.quiet_secs} if ended else {}
        samples = ended.samples if ended else None
        self.conversation.store(replace(prepared, timings=timings), samples, ended)
        REPLY_SECONDS.labels("spoken" if ended else "typed").observe(timings["reply"])
        said = top_text(answer.heard)
        shown = self.conversation.shown(
            answer.exchange.state.turns, said, answer.reply.text, asdict(answer.exchange.system)
        )
        if answer.exchange.system.acts[0].kind == "wait":
            self._silence.asked_to_wait()
        yield {"type": "turn", **shown, **({"joined": True} if prepared.joins else {})}
        yield from self._speak(answer.reply, after=ended)
        if answer.exchange.ends_call:
            yield {"type": "ended"}

    def _speak(self, reply: Reply, after: Ended | None = None, is_prompt: bool = False) -> Outgoing:
        yield self._begin_speaking(reply.speech, after, is_prompt)
        yield from self._voice(pieces(reply.speech))
        yield {"type": "spoken"}

    def _begin_speaking(
        self, speech: str, after: Ended | None, is_prompt: bool
    ) -> dict[str, object]:
        conversation, floor = self.conversation, self._floor
        is_recorded = conversation.is_aloud and not is_prompt
        played = conversation.played if is_recorded else None
        self._playback = Playback(self._playback.number + 1, played)
        self._silence.reply_begun()
        if floor:
            floor.expect(conversation.state.system_acts)
            floor.begin_reply(
                speech, after, bool(conversation.voice), conversation.room_is_too_loud
            )
        return {
            "type": "speaking",
            "reply": self._playback.number,
            "read_out": self._for_the_page_to_read(speech),
            "slow": conversation.state.slow,
            "interruptible": bool(floor and floor.is_interruptible),
        }

    def _for_the_page_to_read(self, speech: str) -> str:
        return speech if self.conversation.is_aloud and not self.conversation.voice else ""

    def _voice(self, parts: list[str]) -> Outgoing:
        voice, slow = self.conversation.voice, self.conversation.state.slow
        for piece in parts:
            if not voice:
                self._playback.add_read_out(piece, slow)
                continue
            wav = voice.wav(piece, slow)
            samples = from_wav(wav)
            self._playback.add(piece, len(samples) / SAMPLE_RATE)
            if self._floor:
                self._floor.add_reply(samples)
            yield wav
