"""One socket's hold on an open call: answering turns, and storing each before it is sent."""

import time
from dataclasses import asdict, dataclass
from statistics import median
from typing import Any

import numpy as np
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from callroom.parts.assembling import may_speculate
from dialogue.acts import TextHypothesis, top_acts
from dialogue.guard import Guard
from dialogue.pipeline.generation import Reply, read_aloud
from dialogue.pipeline.loop import Exchange
from dialogue.pipeline.state import PastTurn, State
from dialogue.pipeline.system import Answer
from dialogue.pipeline.unheard import still_owing, unheard_slots
from dialogue.speech.audio import to_wav
from dialogue.speech.levels import is_too_loud
from dialogue.speech.listener import Ended
from dialogue.speech.voice import pieces
from policy.learning import features_of
from reward.features import TurnView, turn_features
from trial_site.calls.ending import end_call
from trial_site.calls.models import Call, EndReason, Stage
from trial_site.learning.versions import policy_of
from trial_site.live.capacity import is_aloud, load_of
from trial_site.store.database import OUTAGES
from trial_site.studies.pinned import Pinned
from trial_site.studies.pinned_arm import PinnedArm

_NOTE_PRESENCE_SECS = 8
_RECENT_TURNS = 3
_GUARD = Guard("The system")


class Displaced(Exception):
    """The call has ended, or another socket holds it."""


@dataclass(frozen=True)
class Prepared:
    answer: Answer
    # In seconds.
    timings: dict[str, float]
    # It takes the place of the last turn, which was only its first part.
    joins: bool = False


class Conversation:
    def __init__(self, call: Call, connection: str, typed: bool = False) -> None:
        """Take the call over from any other socket, at its last stored turn."""
        if call.is_outdated:
            end_call(call.pk)
            raise Displaced
        self.call, self._connection = call, connection
        self.pinned = Pinned(call.participant.study)
        self.pinned.check()
        self.is_aloud = is_aloud(call.participant, typed)
        self.arm = PinnedArm(call.learner.arm)
        self.voice = self.arm.part("voice") if self.is_aloud else None
        if not Call.objects.filter(pk=call.pk, stage=Stage.OPEN).exists():
            raise Displaced
        self.agent = self.arm.agent_system()
        self._system = self.agent or self.arm.system(policy_of(call))
        self.speculates = may_speculate(self._system, self.voice)
        taken = Call.objects.filter(pk=call.pk, stage=Stage.OPEN).update(
            connection=connection,
            end_reason=EndReason.CONNECTION,
            last_seen_at=timezone.now(),
            load=load_of(call.participant, typed, self.arm.arm.choices["recogniser"].name),
        )
        if not taken:
            raise Displaced
        turns = list(call.turns.all())
        self.history = [
            self.shown(turn.number, turn.said, turn.reply, turn.system_turn) for turn in turns
        ]
        self._past = tuple(turn.as_past() for turn in turns)
        self._noted_at = time.monotonic()
        self.has_spoken = any(not turn.typed for turn in turns)
        self.state = turns[-1].next_state() if turns else State()
        greeting = Reply(call.greeting, read_aloud(call.greeting))
        self.last_reply = Reply(turns[-1].reply, turns[-1].speech) if turns else greeting
        self._state_before = turns[-2].next_state() if turns[1:] else State()
        self._last_audio = ""
        # The words of a turn that an agent had yet to answer.
        waits = turns and not turns[-1].reply
        self.unanswered = turns[-1].hypotheses() if waits else None
        self._unheard: list[str] = turns[-1].unheard if turns else []
        self._said = turns[-1].system_acts() if turns else ()
        # The share of the last reply that has been played.
        played = turns[-1].reply_played if turns else call.greeting_played or 0.0
        self.played = 1.0 if played is None else played
        levels = [(call.participant.voice_level, call.participant.room_level)]
        levels += [(turn.voice_level, turn.room_level) for turn in turns]
        self._levels = [
            (voice, room) for voice, room in levels if voice is not None and room is not None
        ]

    @property
    def caller_level(self) -> float | None:
        """In dBFS: by their last few turns, or the sound check."""
        return self._recent_levels()[0]

    @property
    def has_exchange(self) -> bool:
        return any(turn.said for turn in self._past)

    @property
    def room_is_too_loud(self) -> bool:
        return is_too_loud(*self._recent_levels())

    def _recent_levels(self) -> tuple[float | None, float | None]:
        if not (recent := self._levels[-_RECENT_TURNS:]):
            return None, None
        return median(voice for voice, _ in recent), median(room for _, room in recent)

    def standing(self, joins: bool) -> State:
        """What the caller's next words answer. A detail that was cut off is still owed."""
        return self._state_before if joins else still_owing(self.state, self._unheard)

    def past(self, joins: bool) -> tuple[PastTurn, ...]:
        return self._past[:-1] if joins else self._past

    def shown(
        self, number: int, said: str, reply: str, system_turn: dict[str, Any]
    ) -> dict[str, object]:
        """A turn as the page gets it. A bot cannot read, so it gets the acts too."""
        words = {"number": number, "caller": said, "system": self.visible(reply)}
        for_bots = {"acts": system_turn, "read_from_text": bool(self.agent), "reply": reply}
        return {**words, **for_bots} if self.call.participant.is_bot else {**words}

    def visible(self, reply: str) -> str:
        """In a study whose replies are only heard, the page never has their text."""
        return reply if self.pinned.study.plan.show_replies else ""

    def keep_alive(self) -> None:
        """Most checks only read, since every open call makes one every two seconds."""
        if time.monotonic() - self._noted_at > min(_NOTE_PRESENCE_SECS, settings.RESUME_SECS / 4):
            self._note_presence()
        elif not self._held().exists():
            raise Displaced

    def _note_presence(self) -> None:
        if not self._held().update(last_seen_at=timezone.now()):
            raise Displaced
        self._noted_at = time.monotonic()

    def note_noise_gate(self) -> None:
        if not self.call.noise_gate:
            self.call.noise_gate = True
            self._held().update(noise_gate=True)

    def has_meaning(self, heard: tuple[TextHypothesis, ...]) -> bool:
        if self.agent:
            return True
        acts = top_acts(self._system.understanding.decode(heard, self.state.system_acts))
        return any(act.kind != "ack" for act in acts)

    def note_played(self, share: float, characters: int) -> None:
        """How much of the last reply was played, and how much of its speech that is."""
        played = round(share, 3) if share < 1 else None
        with transaction.atomic():
            self._note_presence()
            if self.state.turns:
                domain, reply = self.pinned.domain(), self.last_reply
                self._unheard = unheard_slots(domain, self._said, reply, characters)
                last = self.call.turns.filter(number=self.state.turns)
                last.update(reply_played=played, unheard=self._unheard)
            else:
                self._held().update(greeting_played=played)
        self.played = share

    def prepare(self, heard: tuple[TextHypothesis, ...], joins: bool = False) -> Prepared:
        """Work out the answer and voice its first piece. It binds nothing until it is stored."""
        start = time.perf_counter()
        past = self.past(joins)
        answer = _GUARD.run(self._system.answer, self.standing(joins), heard, self.call.pk, past)
        repeats = answer.exchange.decision.action.kind == "repeat"
        if repeats and self._unheard and not joins and self.speculates:
            # They want all of it, not the part that they have had.
            answer = _GUARD.run(self._system.answer, self.state, heard, self.call.pk, past)
        answered = time.perf_counter()
        if self.voice:
            self.voice.wav(pieces(answer.reply.speech)[0], answer.exchange.state.slow)
        timings = {"dialogue": answered - start, "voice": time.perf_counter() - answered}
        return Prepared(answer, timings, joins)

    def store(
        self, prepared: Prepared, samples: np.ndarray | None, ended: Ended | None = None
    ) -> None:
        """`samples` is None for a typed turn. `ended` has what the listener measured."""
        answer, exchange = prepared.answer, prepared.answer.exchange
        audio, number = "", exchange.state.turns
        # An agent's turn is stored before it has a reply.
        ends_call = exchange.ends_call and bool(answer.reply.text)
        if samples is not None:
            # The first part keeps its recording until the joined turn has replaced it.
            stem = f"{number:02}-{len(samples)}" if prepared.joins else f"{number:02}"
            name = f"{self.call.audio_folder(self.pinned.study.pk)}/{stem}.wav"
            audio = default_storage.save(name, ContentFile(to_wav(samples)))
        try:
            with transaction.atomic():
                if ends_call:
                    self.call.participant.locked()
                self._note_presence()
                if prepared.joins:
                    self.call.turns.filter(number=number).delete()
                self.call.turns.create(
                    number=number,
                    typed=samples is None,
                    audio=audio,
                    heard=[asdict(each) for each in answer.heard],
                    caller_acts=[asdict(each) for each in exchange.caller],
                    **_reply_fields(answer),
                    allowed=list(map(str, exchange.allowed)),
                    probability=exchange.decision.probability,
                    q_mean=exchange.decision.q_mean,
                    q_deviation=exchange.decision.q_deviation,
                    policy_features=features_of(exchange).tolist(),
                    timings=prepared.timings,
                    cut_short=prepared.joins,
                    ran_to_limit=bool(ended and ended.ran_to_limit),
                    voice_level=ended.level if ended else None,
                    room_level=ended.background if ended else None,
                )
                if ends_call:
                    self._end_after(exchange)
        except Exception as error:
            # No voice may stay that the record does not know of. In an outage it may know.
            if audio and not isinstance(error, OUTAGES):
                default_storage.delete(audio)
            raise
        if prepared.joins and self._last_audio != audio:
            default_storage.delete(self._last_audio)
        if ended:
            self._levels.append((ended.level, ended.background))
        self._go_on_from(answer)
        self._last_audio, self._unheard, self.played = audio, [], 0.0

    def extend(self, answer: Answer, timings: dict[str, float], is_whole: bool) -> None:
        """Store more of an agent's reply to the last turn."""
        exchange = answer.exchange
        with transaction.atomic():
            self.call.participant.locked()
            self._note_presence()
            last = self.call.turns.filter(number=exchange.state.turns)
            last.update(**_reply_fields(answer), timings=timings)
            if is_whole and exchange.ends_call:
                self._end_after(exchange)
        self._go_on_from(answer)

    def _go_on_from(self, answer: Answer) -> None:
        exchange = answer.exchange
        self.state, self.last_reply, self._past = exchange.state, answer.reply, exchange.history
        self._state_before, self._said = exchange.before, exchange.system.acts

    def _end_after(self, exchange: Exchange) -> None:
        self.end(EndReason.GOODBYE if exchange.said_goodbye else EndReason.TURN_LIMIT)

    def end(self, reason: str) -> None:
        end_call(self.call.pk, reason, connection=self._connection)

    def _held(self) -> QuerySet[Call]:
        return Call.objects.filter(pk=self.call.pk, stage=Stage.OPEN, connection=self._connection)


def _reply_fields(answer: Answer) -> dict[str, Any]:
    exchange = answer.exchange
    return {
        "action": str(exchange.decision.action),
        "system_turn": asdict(exchange.system),
        "reply": answer.reply.text,
        "speech": answer.reply.speech,
        "reply_cut": answer.cut,
        "state": asdict(exchange.state),
        "reward_features": turn_features(TurnView.of(exchange)).tolist(),
    }
