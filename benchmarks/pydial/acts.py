"""PyDial's dialogue acts as Callroom's, and Callroom's as PyDial's."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from dialogue.acts import DONTCARE, NAME, SLOTLESS_KINDS, THIS, Act, ActHypothesis, Acts
from dialogue.domains.domain import Domain
from dialogue.domains.wishes import read_wish

# Its callers answer a greeting with the next thing on their agenda.
GREETING = "hello()"
_BARE = {"repeat": "repeat()", "reqmore": "reqmore()", "bye": "bye()"}
_QUESTIONS = {"expl-conf": "confirm", "select": "select"}


class Interpreter:
    """A PyDial act has a kind, `act`, and `items`, each with a `slot`, an `op` and a `val`."""

    def __init__(self, domain: Domain) -> None:
        self._requestable = domain.requestable
        # PyDial writes every value in lower case.
        self._spellings = {
            (slot, value.lower()): value
            for slot, values in {**domain.informable, NAME: domain.names}.items()
            for value in (*values, DONTCARE)
        }

    def hypotheses(self, scored: Iterable[Any]) -> list[ActHypothesis]:
        """Those that come to the same acts are added up."""
        chances: Counter[Acts] = Counter()
        for each in scored:
            chances[self.acts(each)] += each.P_Au_O
        return [ActHypothesis(acts, min(chance, 1.0)) for acts, chance in chances.most_common()]

    def acts(self, said: Any) -> Acts:
        kind = "negate" if said.act == "deny" and not said.items else str(said.act)
        acts = [Act(kind)] if kind in SLOTLESS_KINDS else []
        acts += self._about_slots(kind, said.items)
        # "I want a restaurant" opens a call, and states no wish.
        if kind == "inform" and said.contains_slot("type") and not acts:
            return (Act("hello"),)
        return tuple(dict.fromkeys(acts))

    def _about_slots(self, kind: str, items: list[Any]) -> Iterator[Act]:
        for place, item in enumerate(items):
            slot, value = str(item.slot or ""), str(item.val).lower()
            # In deny(food=thai, food=greek), the second is the correction.
            rules_out = item.op == "!=" or (kind, place) == ("deny", 0)
            own_kind = "confirm" if kind == "confirm" else "deny" if rules_out else "inform"
            if item.val is None:
                if kind == "request" and slot in self._requestable:
                    yield Act("request", slot)
            elif (slot, value) == ("", DONTCARE) and kind not in ("deny", "confirm"):
                yield Act("inform", THIS, DONTCARE)
            elif (slot, value) in self._spellings and (value != DONTCARE or own_kind == "inform"):
                yield Act(own_kind, slot, self._spellings[slot, value])


def for_pydial(reply: Acts) -> str:
    first, kinds = reply[0], [act.kind for act in reply]
    if "offer" in kinds:
        facts = (act for act in reply if act.kind in ("offer", "inform", "unknown"))
        return _written("inform", (_item(act.slot, act.value or "not available") for act in facts))
    if first.kind.startswith("canthelp"):
        others = [_item(NAME, a.value, "!=") for a in reply if a.kind == "canthelp.exception"]
        unmet = (act for act in reply if act.kind == "canthelp" and act.slot != NAME)
        return _written("inform", ["name=none", *others, *_wishes(unmet)])
    if first.kind == "request":
        return _written("request", [first.slot])
    if first.kind in _QUESTIONS:
        return _written(_QUESTIONS[first.kind], _wishes(a for a in reply if a.kind == first.kind))
    return _BARE.get(first.kind, GREETING)


def _wishes(acts: Iterable[Act]) -> Iterator[str]:
    """PyDial cannot say "either of two", so the first stands for both."""
    for act in acts:
        wish = read_wish(act.value)
        if wish.any_of or not wish.none_of:
            yield _item(act.slot, next(iter(wish.any_of), act.value))
        else:
            yield from (_item(act.slot, value, "!=") for value in wish.none_of)


def _item(slot: str, value: str, relation: str = "=") -> str:
    return slot + relation + '"' + value.replace('"', "'") + '"'


def _written(kind: str, items: Iterable[str]) -> str:
    return f"{kind}({','.join(items)})"
