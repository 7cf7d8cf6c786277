"""Policies that don't learn: a careful one, an eager one, and a random one as the floor."""

from collections.abc import Iterator, Sequence
from random import Random

from dialogue.acts import Action, slots_asked_about
from dialogue.domains.domain import Domain
from dialogue.pipeline.actions import allowed_actions
from dialogue.pipeline.loop import Decision
from dialogue.pipeline.state import Situation

_ACCEPT = 0.7
_DOUBT = 0.3
# With more matches than this, it is worth a question to narrow them down.
_FEW_MATCHES = 8


class HandWritten:
    def choose(self, situation: Situation, allowed: Sequence[Action], rng: Random) -> Decision:
        allowed = _sensible(situation, allowed)
        preferred = (action for action in self._preferences(situation) if action in allowed)
        return Decision(next(preferred, allowed[0]), probability=1.0)

    def _preferences(self, situation: Situation) -> Iterator[Action]:
        belief, state = situation.belief, situation.state
        slots = list(situation.domain.informable)
        if belief.method.get("restart", 0.0) > _ACCEPT:
            yield Action("restart")
        if belief.heard.get("repeat", 0.0) > 0.5:
            yield Action("repeat")
        if not situation.caller_acts and not slots_asked_about(state.system_acts):
            yield Action("help")

        wants_another = belief.heard.get("reqalts", 0.0) > 0.5
        if situation.requested or not situation.current_fits or belief.heard.get("inform", 0) > 0.5:
            yield Action("inform_byname")
        if situation.current_fits and not wants_another:
            yield Action("inform_requested")

        for slot in slots:
            first, second, *_ = (*belief.goals.get(slot, {}).values(), 0.0, 0.0)
            if _DOUBT < first < _ACCEPT:
                yield Action("select" if second > _DOUBT else "confirm", slot)
        if _DOUBT < situation.doubted_amount[1] < _ACCEPT:
            yield Action("confirm_amount")
        unknown = [slot for slot in slots if _is_open(situation, slot)]
        unknown.sort(key=state.asked.count)
        searching = situation.current is None and not situation.requested
        if searching and len(situation.matches) > _FEW_MATCHES:
            yield from (Action("request", slot) for slot in unknown if slot not in state.asked)

        if wants_another or any(act.kind == "negate" for act in situation.caller_acts):
            yield Action("inform_alternative")
        if situation.current_fits and belief.heard.get("inform", 0.0) < 0.5:
            yield Action("reqmore")
        yield Action("inform")
        yield from (Action("request", slot) for slot in unknown)
        yield Action("pardon")


def _sensible(situation: Situation, allowed: Sequence[Action]) -> Sequence[Action]:
    """The usual mask is part of the rules, so they lose nothing where it is lifted."""
    return [action for action in allowed_actions(situation) if action in allowed] or allowed


def _is_open(situation: Situation, slot: str) -> bool:
    """Whoever has named a price limit need not be asked for a price range."""
    return all(situation.belief.best(each)[1] <= _DOUBT for each in situation.domain.twins(slot))


class Eager:
    """It offers as soon as it can, and never confirms."""

    _ORDER = ("inform_byname", "inform_requested", "inform_alternative", "inform", "request")

    def choose(self, situation: Situation, allowed: Sequence[Action], rng: Random) -> Decision:
        allowed = _sensible(situation, allowed)
        preferred = (action for kind in self._ORDER for action in allowed if action.kind == kind)
        return Decision(next(preferred, allowed[0]), probability=1.0)


class AtRandom:
    def choose(self, situation: Situation, allowed: Sequence[Action], rng: Random) -> Decision:
        return Decision(rng.choice(allowed), probability=1 / len(allowed))


def hand_written(domain: Domain) -> HandWritten:
    return HandWritten()


def eager(domain: Domain) -> Eager:
    return Eager()


def at_random(domain: Domain) -> AtRandom:
    return AtRandom()
