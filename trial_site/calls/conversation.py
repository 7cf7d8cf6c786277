"""One socket's hold on an open call: answering turns, and storing each before it is sent."""

import time
from dataclasses import asdict, dataclass

import numpy as np
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from pydantic import TypeAdapter

from dialogue.acts import TextHypothesis
from dialogue.generation import Reply
from dialogue.speech.audio import to_wav
from dialogue.speech.voice import sentences
from dialogue.state import State
from dialogue.system import Answer, DialogueSystem
from policy.features import state_features
from reward.features import TurnView, turn_features
from trial_site.calls.ending import end_call
from trial_site.calls.models import Call, EndReason, Stage
from trial_site.learning.versions import policy_at
from trial_site.studies.pinned import Pinned

_STATE = TypeAdapter(State)


class Displaced(Exception):
    """The call has ended, or another socket holds it."""


@dataclass(frozen=True)
class Prepared:
    answer: Answer
    # In seconds.
    timings: dict[str, float]


class Conversation:
    def __init__(self, call: Call, connection: str) -> None:
        """Take the call over from any other socket, at its last stored turn."""
        self.call, self._connection = call, connection
        self.pinned = Pinned(call.participant.study)
        self.pinned.check()
        self.voice = self.pinned.voice()
        policy = policy_at(call.learner_id, call.policy_version)
        self._system = DialogueSystem(self.pinned.domain(), self.pinned.understanding(), policy)
        taken = Call.objects.filter(pk=call.pk, stage=Stage.OPEN).update(
            connection=connection, end_reason=EndReason.CONNECTION, last_seen_at=timezone.now()
        )
        if not taken:
            raise Displaced
        turns = list(call.turns.all())
        self.history = [{"caller": turn.said, "system": turn.reply} for turn in turns]
        self.has_spoken = any(not turn.typed for turn in turns)
        self.state = _STATE.validate_python(turns[-1].state) if turns else State()
        greeting = Reply(call.greeting, call.greeting)
        self.last_reply = Reply(turns[-1].reply, turns[-1].speech) if turns else greeting

    def keep_alive(self) -> None:
        if not self._held().update(last_seen_at=timezone.now()):
            raise Displaced

    def prepare(self, heard: tuple[TextHypothesis, ...]) -> Prepared:
        """Work out the answer and voice its first sentence. It binds nothing until it is stored."""
        start = time.perf_counter()
        answer = self._system.answer(self.state, heard, seed=self.call.pk)
        answered = time.perf_counter()
        if self.voice:
            self.voice.wav(sentences(answer.reply.speech)[0])
        return Prepared(
            answer, {"dialogue": answered - start, "voice": time.perf_counter() - answered}
        )

    def store(self, prepared: Prepared, samples: np.ndarray | None) -> None:
        """`samples` is None for a typed turn."""
        answer, exchange = prepared.answer, prepared.answer.exchange
        audio = ""
        if samples is not None:
            name = f"audio/{self.pinned.study.pk}/{self.call.pk}/{exchange.state.turns:02}.wav"
            audio = default_storage.save(name, ContentFile(to_wav(samples)))
        try:
            with transaction.atomic():
                self.keep_alive()
                self.call.turns.create(
                    number=exchange.state.turns,
                    typed=samples is None,
                    audio=audio,
                    heard=[asdict(each) for each in answer.heard],
                    caller_acts=[asdict(each) for each in exchange.caller],
                    action=str(exchange.decision.action),
                    q_mean=exchange.decision.q_mean,
                    q_deviation=exchange.decision.q_deviation,
                    system_turn=asdict(exchange.system),
                    reply=answer.reply.text,
                    speech=answer.reply.speech,
                    state=asdict(exchange.state),
                    policy_features=state_features(exchange.situation).tolist(),
                    reward_features=turn_features(TurnView.of(exchange)).tolist(),
                    timings=prepared.timings,
                )
                if exchange.ends_call:
                    self.end(EndReason.GOODBYE if exchange.said_goodbye else EndReason.TURN_LIMIT)
        except Exception:
            # No voice may stay on disk that the record does not know of.
            if audio:
                default_storage.delete(audio)
            raise
        self.state, self.last_reply = exchange.state, answer.reply

    def end(self, reason: str) -> None:
        end_call(self.call.pk, reason, connection=self._connection)

    def _held(self) -> QuerySet[Call]:
        return Call.objects.filter(pk=self.call.pk, stage=Stage.OPEN, connection=self._connection)
