"""Who has the floor: whether a sound around a reply is the caller taking a turn.

Times are in seconds of the microphone's audio, so a busy server decides as an idle one does.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from dialogue.acts import Acts, TextHypothesis, top_text
from dialogue.languages.language import ENGLISH, Language
from dialogue.speech import overlap
from dialogue.speech.audio import SAMPLE_RATE
from dialogue.speech.detector import FRAME, SPEECH, VoiceDetector
from dialogue.speech.echo import LATEST_SECS, RING_SECS, EchoFilter
from dialogue.speech.levels import level_of
from dialogue.speech.listener import Dropped, Ended, Event, Listener, Paused, Started

_STEP = 2 * FRAME
# The listener notices speech, and a pause, about this much later.
_ONSET_SECS, _PAUSE_SECS = 0.1, 0.2
# Speech that begins this soon in a reply is the rest of the turn before.
_JOIN_SECS = 0.9
# Speech over a reply is recognised after this long, if it has not paused by then.
_PATIENCE_SECS = 0.6
# A shorter reply shows nothing about its echo.
_TELLING_SECS = 1.5
# Nobody answers this soon after a reply, but an echo is already under way.
_REACTION_SECS = 0.2
# Over a reply, sound this far below the caller is not listened to. In dB.
_FAINT, _USUAL_LEVEL, _PAUSING = 25, -35, 12
# Of a voice, in characters a second.
_SLOWEST_PACE, _FASTEST_PACE = 8, 22
# A scrap of echo is within so many dB of its loudest in its first samples, and fades this soon.
_FIRST_SAMPLES, _UNDER_WAY, _SCRAP_SECS = 160, 12, 0.3
_WAKE_SECS, _LEAD_IN_STEPS = 0.5, 6
_IDLE_SLACK_SECS, _SPEAKING_SLACK_SECS = 0.16, 0.1


@dataclass(frozen=True)
class Taken:
    """The caller has the floor. A reply that is playing must stop."""


@dataclass(frozen=True)
class Released:
    """What took the floor was no turn after all."""


FloorEvent = Taken | Paused | Ended | Released


@dataclass
class _Reply:
    speech: str = ""
    # The turn that it answers, while that may yet go on.
    after: Ended | None = None
    # Whether its audio is known. That of a browser's own voice is not.
    is_known: bool = True
    in_loud_room: bool = False
    begun_at: float = 0.0
    sounds_at: float = math.inf
    over_at: float = math.inf
    # When a voice was first heard over it, where nothing else can show its echo.
    voice_at: float | None = None
    # Where audio began only as it ended: the level at that moment, and the sound since.
    first_level: float = -math.inf
    loudest: float = -math.inf
    loud_until: float = 0.0

    def note_sound(self, level: float, now: float) -> None:
        self.loudest = max(self.loudest, level)
        if level > self.loudest - _UNDER_WAY:
            self.loud_until = now

    @property
    def ends_in_scrap(self) -> bool:
        is_brief = self.loud_until - self.over_at < _SCRAP_SECS
        return is_brief and self.first_level > self.loudest - _UNDER_WAY


class Floor:
    def __init__(
        self,
        listener: Listener,
        has_meaning: Callable[[tuple[TextHypothesis, ...]], bool],
        language: Language = ENGLISH,
    ) -> None:
        self._has_meaning, self._language = has_meaning, language
        self._listener, self._echo, self._detector = listener, EchoFilter(), VoiceDetector()
        self._reply = _Reply()
        self._asked: Acts = ()
        # What is not yet a whole frame, and what was too faint to pass on.
        self._waiting = np.zeros(0, dtype=np.float32)
        self._skipped: deque[np.ndarray] = deque(maxlen=_LEAD_IN_STEPS)
        self._now = self._awake_until = 0.0
        self._is_loud = False
        # The page sends audio during replies.
        self._is_duplex = False
        # What replies have shown: how late an echo comes that no filter stops, or that none does.
        self._echo_secs: float | None = None
        self._is_clear = self._has_leaked = False
        # Of the turn in progress: when it began, and when to judge it, until it has the floor.
        self._onset, self._judge_at = 0.0, math.inf
        self._is_taken = False
        # Whether it began with the turn before, which was cut short.
        self.joins = False

    @property
    def in_turn(self) -> bool:
        return self._is_taken and self._listener.in_turn

    @property
    def is_interruptible(self) -> bool:
        return self._is_echo_safe and not self._reply.in_loud_room

    @property
    def reply_secs(self) -> float | None:
        """How long the reply has been playing, if audio has come meanwhile."""
        secs = self._received - self._reply.sounds_at
        return secs if secs > 0 else None

    @property
    def lag_secs(self) -> float:
        """Of audio that has come, and that the listener has not had yet."""
        return self._received - self._now

    @property
    def slack_secs(self) -> float:
        """How long more audio can wait. Nothing is decided until a pause has lasted longer."""
        if not self._listener.in_turn:
            return _IDLE_SLACK_SECS
        return _SPEAKING_SLACK_SECS if self._is_loud else 0.0

    @property
    def _received(self) -> float:
        return self._echo.position / SAMPLE_RATE

    @property
    def _is_echo_safe(self) -> bool:
        return self._is_clear or (self._reply.is_known and not self._has_leaked)

    def expect(self, system_acts: Acts) -> None:
        self._asked = system_acts
        self._listener.expect(system_acts)

    def begin_reply(
        self, speech: str, after: Ended | None, is_known: bool, in_loud_room: bool
    ) -> None:
        after = None if after and after.ran_to_limit else after
        self._reply = _Reply(speech, after, is_known, in_loud_room, self._now)
        self._echo.begin_reply()
        self._drop()

    def add_speech(self, speech: str) -> None:
        """More words of a reply that is still being written."""
        self._reply.speech += f" {speech}"

    def add_reply(self, samples: np.ndarray) -> None:
        self._echo.add(samples)

    def reply_sounds(self) -> None:
        """The page begins to play it, and goes on sending audio."""
        self._is_duplex = True
        self._reply.sounds_at = min(self._reply.sounds_at, self._received)

    def end_reply(self, stopped: bool) -> None:
        reply = self._reply
        reply.over_at = self._received
        reply.sounds_at = min(reply.sounds_at, reply.over_at)
        self._echo.end_reply(stopped)
        if reply.voice_at is not None:
            self._echo_secs = min(LATEST_SECS, reply.voice_at - reply.sounds_at)
        elif reply.over_at - reply.sounds_at > _TELLING_SECS and not self._has_leaked:
            self._is_clear, self._echo_secs = True, None

    def hear(self, samples: np.ndarray) -> Iterator[FloorEvent]:
        reply = self._reply
        if reply.sounds_at == reply.over_at == self._received and len(samples):
            reply.first_level = level_of(samples[:_FIRST_SAMPLES])
        cleaned = self._echo.clean(samples)
        for start in range(0, len(cleaned), _STEP):
            yield from self._step(cleaned[start : start + _STEP])

    def finish(self) -> Ended | None:
        """End the caller's turn now, if they are taking one."""
        return self._listener.finish() if self.in_turn else None

    def _step(self, samples: np.ndarray) -> Iterator[FloorEvent]:
        listener, start = self._listener, self._now
        self._now += len(samples) / SAMPLE_RATE
        usual = _USUAL_LEVEL if listener.caller_level is None else listener.caller_level
        level = level_of(samples)
        self._is_loud = level > usual - _PAUSING
        if start >= self._reply.over_at - _ONSET_SECS:
            self._reply.note_sound(level, self._now)
        if not listener.in_turn and start < self._reply.over_at - 1e-6:
            if not self._listens_over_reply():
                return self._watch_for_echo(samples)
            if level > usual - _FAINT:
                self._awake_until = self._now + _WAKE_SECS
            if self._now > self._awake_until:
                return self._skipped.append(samples)
        samples = np.concatenate([*self._skipped, samples])
        self._skipped.clear()
        for event in list(listener.hear(samples)):
            yield from self._follow(event)
        if listener.in_turn and not self._is_taken and self._now >= self._judge_at:
            yield from self._judge_so_far()

    def _listens_over_reply(self) -> bool:
        reply = self._reply
        if self._is_duplex and (self.is_interruptible or self._now <= reply.sounds_at):
            return True
        return self._is_echo_safe and self._goes_on(self._now - _ONSET_SECS)

    def _goes_on(self, onset: float) -> bool:
        reply = self._reply
        since = reply.sounds_at if self._is_duplex else reply.begun_at
        return bool(reply.after) and onset < min(since + _JOIN_SECS, reply.over_at - _ONSET_SECS)

    def _watch_for_echo(self, samples: np.ndarray) -> None:
        if self._is_echo_safe or self._reply.voice_at is not None:
            return
        samples = np.concatenate([self._waiting, samples])
        whole = len(samples) - len(samples) % FRAME
        self._waiting, frames = samples[whole:], samples[:whole].reshape(-1, FRAME)
        if self._is_duplex and any(self._detector.probability(each) > SPEECH for each in frames):
            self._reply.voice_at = self._now

    def _follow(self, event: Event) -> Iterator[FloorEvent]:
        if isinstance(event, Started):
            self._onset, self._is_taken, self.joins = self._now - _ONSET_SECS, False, False
            self._judge_at = self._now + _PATIENCE_SECS
            # Before the reply has made a sound, this is neither its echo nor a nod to it.
            unprompted = self._is_duplex and self._now <= self._reply.sounds_at
            if unprompted or not (self._overlaps or self._may_be_echo):
                yield from self._take()
            return
        if isinstance(event, Dropped):
            yield from [Released()] if self._is_taken else []
            self._is_taken = self.joins = False
            return
        if not self._is_taken:
            if not self._is_callers(event.heard, has_paused=True):
                return self._drop()
            if isinstance(event, Ended) and self._goes_on(self._onset):
                self._listener.resume(event.samples)
            yield from self._take()
            if self.joins:
                return
        yield replace(event, heard=self._without_echo(event.heard))

    def _judge_so_far(self) -> Iterator[Taken]:
        listener, level = self._listener, self._listener.caller_level
        so_far = listener.finish()
        listener.resume(so_far.samples)
        listener.caller_level, self._judge_at = level, self._now + _PATIENCE_SECS
        if self._is_callers(so_far.heard, has_paused=False):
            yield from self._take()

    def _take(self) -> Iterator[Taken]:
        reply, self._is_taken, self.joins = self._reply, True, self._goes_on(self._onset)
        if self.joins and reply.after:
            self._listener.resume(reply.after.samples)
        reply.after = None
        yield Taken()

    def _drop(self) -> None:
        self._listener.reset()
        self._skipped.clear()
        self._is_taken = self.joins = False

    @property
    def _overlaps(self) -> bool:
        return self._onset < self._reply.over_at - _ONSET_SECS

    @property
    def _may_be_echo(self) -> bool:
        """Whether the turn began while an echo that cannot be filtered was due."""
        late = _REACTION_SECS + (self._echo_secs or 0.0)
        unfiltered = not self._is_echo_safe or self._was_under_way
        return unfiltered and self._onset < self._reply.over_at + late

    @property
    def _was_under_way(self) -> bool:
        """Audio that begins in the last scrap of an echo has too little for the filter to find."""
        return not self._echo.has_echo and self._reply.ends_in_scrap

    def _is_callers(self, heard: tuple[TextHypothesis, ...], has_paused: bool) -> bool:
        reply, text = self._reply, top_text(heard)
        if self._overlaps:
            # A hum may be heard as any word or two.
            if overlap.is_backchannel(text, self._language) or (
                overlap.is_scrap(text) and not self._has_meaning(heard)
            ):
                kinds = {act.kind for act in self._asked}
                # An agent's reply has no acts to go by.
                asks = bool(kinds & {"expl-conf", "reqmore"}) or (
                    kinds == {"other"} and "?" in reply.speech
                )
                is_over = self._now > reply.over_at
                agrees = overlap.says_yes(text, self._language)
                return asks and (agrees or (is_over and has_paused and bool(text)))
            is_trusted = reply.is_known and self._is_clear
            if not is_trusted and overlap.quotes(text, self._lately_played(), fewest=3):
                # It got past the filter, or the caller has taken their headphones off.
                self._has_leaked |= has_paused
                self._is_clear &= not has_paused
                self._echo_secs = LATEST_SECS if has_paused else self._echo_secs
                return False
        if not self._may_be_echo:
            return True
        late = LATEST_SECS if self._echo_secs is None else self._echo_secs
        if self._now - _PAUSE_SECS > reply.over_at + late + RING_SECS:
            return True
        under_way = self._echo_secs is not None and self._onset < reply.over_at + _REACTION_SECS
        under_way |= self._was_under_way and not overlap.is_yes_or_no(text, self._language)
        is_echo = under_way or not text or overlap.is_ending_of(text, reply.speech)
        return has_paused and not is_echo

    def _lately_played(self) -> str:
        """The words of the reply whose echo this turn could be."""
        reply = self._reply
        since = reply.begun_at if reply.sounds_at == math.inf else reply.sounds_at
        first = _SLOWEST_PACE * max(0.0, self._onset - since - LATEST_SECS - RING_SECS)
        return reply.speech[int(first) : int(_FASTEST_PACE * max(0.0, self._now - since))]

    def _without_echo(self, heard: tuple[TextHypothesis, ...]) -> tuple[TextHypothesis, ...]:
        if self.joins or not self._may_be_echo:
            return heard
        fewest = 3 if self._echo_secs is None else 1
        return overlap.without_ending(heard, self._reply.speech, fewest)
