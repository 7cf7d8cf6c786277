"""What the pipeline adds to a turn: the acts and the belief, and any action that it chose."""

from dataclasses import dataclass, field

from dialogue.acts import ActHypothesis, Action, top_acts
from dialogue.pipeline.full_acts import SystemTurn
from dialogue.pipeline.loop import Exchange
from dialogue.pipeline.state import PastTurn, Situation, State
from dialogue.pipeline.unheard import still_owing
from dialogue.responder import Reply
from dialogue.turn_taking.answerer import Past

_NO_ACTS = SystemTurn(())


@dataclass(frozen=True)
class Following:
    """A turn in which the pipeline only followed the caller, and an agent answered."""

    before: State
    caller: tuple[ActHypothesis, ...]
    situation: Situation
    state: State
    system: SystemTurn = _NO_ACTS


@dataclass(frozen=True)
class Trace:
    caller: tuple[ActHypothesis, ...]
    # After the reply.
    state: State
    system: SystemTurn
    action: Action | None
    # All that led to it. A turn that has been read back from the record has none.
    exchange: Exchange | Following | None = field(default=None, compare=False)

    @staticmethod
    def of(exchange: Exchange | Following) -> "Trace":
        action = exchange.decision.action if isinstance(exchange, Exchange) else None
        return Trace(exchange.caller, exchange.state, exchange.system, action, exchange)

    def reply(self, text: str, speech: str, cut: str = "", ends_call: bool = False) -> Reply:
        waits = any(act.kind == "wait" for act in self.system.acts[:1])
        state = self.state
        return Reply(text, speech, cut, ends_call, state.system_acts, state.slow, waits, self)


def state_after(past: Past) -> State:
    return past[-1].reply.trace.state if past else State()


def standing(past: Past) -> State:
    """What the caller's next words answer. A detail that was cut off is still owed."""
    return still_owing(state_after(past), past[-1].unheard if past else ())


def history_of(past: Past) -> tuple[PastTurn, ...]:
    traced = ((turn, turn.reply.trace) for turn in past)
    return tuple(
        PastTurn(turn.said, top_acts(own.caller), own.action, own.system.acts, turn.reply.text)
        for turn, own in traced
    )
