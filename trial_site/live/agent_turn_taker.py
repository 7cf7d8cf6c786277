"""Turn-taking with an agent, whose reply comes late and a sentence at a time."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial

from django.db import connection

from dialogue.agents.interface import ModelRequest
from dialogue.agents.reply import AgentReply
from dialogue.agents.system import AgentSystem
from dialogue.pipeline.generation import read_aloud
from dialogue.pipeline.loop import OpenTurn
from dialogue.pipeline.state import MAX_TURNS
from dialogue.pipeline.system import Answer
from dialogue.speech.listener import Ended
from dialogue.speech.voice import pieces, with_quick_start
from trial_site.calls.model_use import record_requests
from trial_site.calls.models import Call, EndReason
from trial_site.live.conversation import Conversation, Prepared
from trial_site.live.turn_taker import Heard, Outgoing, TurnTaker
from trial_site.operations.metrics import REPLY_SECONDS

# After this long without a word, the caller is told that the system is thinking.
THINKING_SECS = 1.5
_LOG = logging.getLogger(__name__)


@dataclass
class _Pending:
    turn: OpenTurn
    reply: AgentReply
    ended: Ended | None
    since: float
    timings: dict[str, float]
    # Whether the page has this turn already, so that the next version replaces it.
    is_shown: bool
    text: str = ""
    has_cued: bool = False


class AgentTurnTaker(TurnTaker):
    def __init__(
        self, conversation: Conversation, sample_rate: int | None, wake: Callable[[], None]
    ) -> None:
        """`wake` has `advance` called soon. Any thread may call it."""
        super().__init__(conversation, sample_rate)
        assert conversation.agent
        self._agent: AgentSystem = conversation.agent
        self._wake = wake
        self._pending: _Pending | None = None
        # Asked for during a pause, where the agent allows that.
        self._early: tuple[OpenTurn, AgentReply] | None = None
        self._asked: list[AgentReply] = []

    @property
    def is_answering(self) -> bool:
        return self._pending is not None

    def _say_last_reply(self) -> Outgoing:
        if (heard := self.conversation.unanswered) is None:
            yield from super()._say_last_reply()
            return
        self._await(_Pending(*self._ask(heard, joins=True), None, time.perf_counter(), {}, True))
        yield {"type": "spoken"}

    def leave_reply(self) -> None:
        self._drop()
        super().leave_reply()

    def close(self) -> None:
        """No request outlives its call's socket, whether or not its reply was used."""
        for reply in self._asked:
            reply.cancel()

    def hang_up(self) -> Outgoing:
        """Whoever gives up on an endpoint that is down has not judged the arm."""
        if self._pending and (outage := self._pending.reply.outage):
            self._drop()
            raise outage
        yield from super().hang_up()

    def end_reason(self, reason: str) -> str:
        outage = self._pending.reply.outage if self._pending else None
        return EndReason.OUTAGE if outage else super().end_reason(reason)

    def tick(self) -> Outgoing:
        yield from super().tick()
        yield from self.advance()

    def _ask(self, heard: Heard, joins: bool) -> tuple[OpenTurn, AgentReply]:
        conversation, early, self._early = self.conversation, self._early, None
        state, call = conversation.standing(joins), conversation.call
        if early and (early[0].situation.heard, early[0].before) == (heard, state):
            return early
        if early:
            early[1].drop()
        turn = self._agent.open(state, heard, conversation.past(joins))
        given = self._agent.to_give(turn, str(call.pk), call.greeting)
        record = partial(_record, call, state.turns + 1)
        self._asked.append(AgentReply(self._agent, given, self._wake, record))
        return turn, self._asked[-1]

    def _on_pause(self, heard: Heard, joins: bool, recognition_secs: float) -> None:
        self._early = self._ask(heard, joins)

    def _on_turn(
        self, heard: Heard, ended: Ended | None, recognition_secs: float, since: float
    ) -> Outgoing:
        joins, conversation = bool(ended and self._floor and self._floor.joins), self.conversation
        is_shown = joins and (self._pending.is_shown if self._pending else True)
        self._drop()
        if conversation.state.turns >= MAX_TURNS and not joins:
            yield from self._end(EndReason.TURN_LIMIT)
            return
        turn, reply = self._ask(heard, joins)
        timings = {"recognition": recognition_secs, "quiet": ended.quiet_secs} if ended else {}
        self._await(_Pending(turn, reply, ended, since, timings, is_shown))
        # Stored now, so that a caller who hangs up on a slow agent still counts against it.
        prepared = Prepared(self._agent.with_reply(turn, ""), timings, joins)
        conversation.store(prepared, ended.samples if ended else None, ended)
        self._silence.reply_begun()
        if self._floor:
            # A caller who goes on meanwhile is still taking the same turn.
            self._floor.begin_reply("", ended, True, conversation.room_is_too_loud)
        yield from self.advance()

    def _await(self, pending: _Pending) -> None:
        self._pending = pending
        timer = threading.Timer(THINKING_SECS, self._wake)
        timer.daemon = True
        timer.start()

    def _drop(self) -> None:
        if self._pending:
            self._pending.reply.drop()
        self._pending = None

    def advance(self) -> Outgoing:
        if not (pending := self._pending):
            return
        if pending.text and self._playback.is_over:
            # It was interrupted.
            self._drop()
            return
        is_whole = pending.reply.is_whole()
        if self.in_turn:
            return
        while pending.reply.sentences:
            yield from self._say(pending, pending.reply.sentences.popleft())
            is_whole = pending.reply.is_whole()
        if is_whole:
            yield from self._finish(pending)
        elif (
            not (pending.text or pending.has_cued)
            and time.perf_counter() - pending.since >= THINKING_SECS
        ):
            yield from self._cue(pending)

    def _say(self, pending: _Pending, sentence: str) -> Outgoing:
        is_first, before = not pending.text, self.conversation.last_reply.speech
        pending.text = f"{pending.text} {sentence}".lstrip()
        answer = self._agent.with_reply(pending.turn, pending.text)
        if is_first:
            pending.timings["reply"] = secs = time.perf_counter() - pending.since
            REPLY_SECONDS.labels("spoken" if pending.ended else "typed").observe(secs)
        self.conversation.extend(answer, pending.timings, is_whole=False)
        whole = answer.reply.speech
        speech = whole[len(before) :].strip() if whole.startswith(before) else read_aloud(sentence)
        shown = {"type": "turn", **self._shown(pending, answer)}
        if is_first:
            yield shown
            yield self._begin_speaking(speech, pending.ended, is_prompt=False)
        else:
            yield shown | {"read_out": self._for_the_page_to_read(speech)}
            if self._floor:
                self._floor.add_speech(speech)
        if speech:
            yield from self._voice(with_quick_start(pieces(speech)) if is_first else pieces(speech))

    def _shown(self, pending: _Pending, answer: Answer) -> dict[str, object]:
        exchange, said = answer.exchange, pending.reply.given.said
        shown = self.conversation.shown(
            exchange.state.turns, said, pending.text, asdict(exchange.system)
        )
        joined, pending.is_shown = pending.is_shown, True
        return shown | ({"joined": True} if joined else {})

    def _cue(self, pending: _Pending) -> Outgoing:
        """It is no part of the reply. No `spoken` follows, since it is not the caller's turn."""
        pending.has_cued = True
        speech = read_aloud(self._agent.domain.replies["thinking"][0])
        yield self._begin_speaking(speech, pending.ended, is_prompt=True)
        yield {
            "type": "thinking",
            **self._shown(pending, self._agent.with_reply(pending.turn, "")),
        }
        yield from self._voice(pieces(speech))

    def _finish(self, pending: _Pending) -> Outgoing:
        self._pending = None
        answer = self._agent.with_reply(pending.turn, pending.text, pending.reply.given)
        self.conversation.extend(answer, pending.timings, is_whole=True)
        yield {"type": "spoken", **({"last": True} if answer.exchange.ends_call else {})}
        if answer.exchange.ends_call:
            yield {"type": "ended"}


def _record(call: Call, turn: int, requests: Sequence[ModelRequest]) -> None:
    try:
        record_requests(call, turn, requests)
    except Exception:
        _LOG.exception("Could not record the requests of call %s", call.pk)
    finally:
        connection.close()
