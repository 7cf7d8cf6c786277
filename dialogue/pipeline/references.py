"""Acts that lean on the call so far: "cheaper than that", "the first one", "which is lighter?"."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dialogue.acts import (
    AMENDING_KINDS,
    DONTCARE,
    NAME,
    ORDINALS,
    POSITION,
    RELATIVE_KINDS,
    Act,
    Acts,
)
from dialogue.domains.domain import Domain
from dialogue.domains.wishes import any_of, is_plain, number_text, read_wish
from dialogue.pipeline.tracker import Belief

_LEANING = frozenset({"confirm", "compare", "refer", "same", *RELATIVE_KINDS})
# What makes one row like another, where the table has such a column.
_DEFINING = ("food", "type", "brand")


def picked_from_values(acts: Acts, system: Acts) -> Acts:
    """After a column's values have been read out, "the second one" is one of those."""
    read = [Act("inform", act.slot, act.value) for act in system if act.kind == "choices"]
    if not read:
        return acts
    places = dict(zip(ORDINALS, read, strict=False)) | {"latest": read[-1]}
    return tuple(sorted({places.get(a.value, a) if a.slot == POSITION else a for a in acts}))


def on_to_next_goal(acts: Acts, waiting: Acts, belief: Belief, offered: bool) -> Acts:
    """The next goal starts afresh, from what was said of it before and what is said of it now."""
    if not waiting and Act("next") not in acts:
        return acts
    kinds, wishes = {act.kind for act in acts}, belief.likeliest_wishes()
    stated = {act.slot for act in acts if act.kind in ("inform", *AMENDING_KINDS)}
    is_done = bool(kinds) and kinds <= {"thankyou", "ack", "affirm"}
    means_it = any(a.slot == POSITION and a.value in ("second", "previous") for a in acts) or any(
        Act("inform", a.slot, a.value) in acts and wishes.get(a.slot) != a.value for a in waiting
    )
    if "next" not in kinds and not (offered and (is_done or means_it)):
        return acts
    if not (waiting or stated):
        return tuple(sorted({*acts, Act("reqalts")} - {Act("next")}))
    # Whoever did not mind about something the first time need not be asked again.
    goal = {slot: text for slot, text in wishes.items() if text == DONTCARE} | wishes_of(waiting)
    earlier = (a for slot in goal.keys() - stated for a in read_wish(goal[slot]).acts(slot))
    own = (act for act in acts if act.kind not in ("refer", "reqalts", "affirm"))
    return tuple(sorted({*own, *earlier, Act("next"), Act("restart")}))


def wishes_of(later: Acts) -> dict[str, str]:
    return {
        act.slot: any_of([a.value for a in later if a.slot == act.slot])
        if is_plain(act.value)
        else act.value
        for act in later
    }


@dataclass(frozen=True)
class Offers:
    """The rows that the caller has heard of."""

    domain: Domain
    # By when each was last spoken of, and in the order that "the first one" counts.
    by_recency: Sequence[int]
    in_order: Sequence[int]

    def resolved(self, acts: Acts, belief: Belief) -> Acts:
        """The same meaning, in acts that the tracker can follow without the table."""
        if any(act.value == DONTCARE and act.slot in self.domain.amounts for act in acts):
            acts = tuple(act for act in acts if not self._adds_nothing(act, acts, belief))
        if all(act.kind not in _LEANING for act in acts):
            return acts
        named = self.named(acts)
        measured = any(act.kind in (*RELATIVE_KINDS, "same") for act in acts)
        if measured:
            # In "cheaper than the Air 22", the name is only the yardstick.
            acts = tuple(act for act in acts if (act.kind, act.slot) != ("inform", NAME))
        comparable = len(self.compared(acts)) > 1
        yardsticks = [*self.by_recency, *self.referred(acts), *named]
        resolved: list[Act] = []
        for act in acts:
            if act.kind == "compare" and act.value and not comparable:
                # With nothing to compare, "which is cheapest?" is a search.
                act = Act(act.value, act.slot)
            if act.kind in RELATIVE_KINDS:
                resolved += self._beyond(act, yardsticks, belief)
            elif act.kind == "same":
                resolved += self._like(yardsticks[-1], act, acts) if yardsticks else ()
            elif self._says_what_is_wanted(act, named):
                resolved.append(Act("inform", act.slot, act.value))
            else:
                resolved.append(act)
        if measured:
            resolved = [act for act in resolved if act.kind != "refer"]
        return tuple(sorted(set(resolved)))

    def named(self, acts: Acts) -> list[int]:
        names = (act.value for act in acts if (act.kind, act.slot) == ("inform", NAME))
        found = (self.domain.matching({NAME: name}) for name in names)
        return [min(rows, key=lambda r: (r not in self.by_recency, r)) for rows in found if rows]

    def referred(self, acts: Acts) -> list[int]:
        """The earlier offers that the acts pick out, by position or else by description."""
        picks = [act for act in acts if act.kind == "refer"]
        places = dict(zip(ORDINALS, self.in_order, strict=False))
        places |= dict(zip(("latest", "previous"), reversed(self.by_recency), strict=False))
        if described := [act for act in picks if act.slot != POSITION]:
            if len({act.slot for act in described}) < len(described):
                return [row for act in described for row in self._described([act])]
            return self._described(described)
        return [places[act.value] for act in picks if act.value in places]

    def compared(self, acts: Acts) -> list[int]:
        """Those that are named or referred to, made up to two with the latest offers."""
        picked = dict.fromkeys([*self.named(acts), *self.referred(acts)])
        of_all = any(act.kind == "compare" and act.value in ("lowest", "highest") for act in acts)
        if of_all and not picked:
            return list(self.in_order)
        return list(picked | dict.fromkeys(reversed(self.by_recency)))[: max(2, len(picked))]

    def _described(self, acts: Sequence[Act]) -> list[int]:
        """The latest that fits. Nobody describes the one in hand if another fits too."""
        fitting = self.domain.matching({act.slot: act.value for act in acts})
        rows = [row for row in reversed(self.by_recency) if row in fitting]
        return rows[1:2] if len(rows) > 1 and rows[0] == self.by_recency[-1] else rows[:1]

    def _says_what_is_wanted(self, act: Act, named: Sequence[int]) -> bool:
        """With no offer to check or to go back to, "do they serve it?" and "the Thai one" do."""
        if act.kind == "refer" and act.slot != POSITION:
            return not self._described([act])
        return act.kind == "confirm" and not (self.by_recency or named)

    def _adds_nothing(self, act: Act, acts: Acts, belief: Belief) -> bool:
        """Not minding the price is about its range, and its amount only if that was limited."""
        if act.value != DONTCARE or act.slot not in self.domain.amounts or belief.best(act.slot)[0]:
            return False
        ranges = (slot for slot in self.domain.twins(act.slot) if slot not in self.domain.amounts)
        return any(Act("inform", slot, DONTCARE) in acts for slot in ranges)

    def _like(self, row: int, act: Act, acts: Acts) -> Iterator[Act]:
        """Another row with this one's value, in the column named or else the defining one."""
        domain = self.domain
        spoken_of = {
            twin for each in acts if each.slot in domain.slots for twin in domain.twins(each.slot)
        }
        free = [slot for slot in domain.spoken_values if slot not in spoken_of]
        free.sort(key=lambda s: (domain.topics[s] not in _DEFINING, s not in domain.measures))
        # The same price is the same price range, since no two prices are quite the same.
        named = sorted(domain.twins(act.slot), key=lambda slot: slot not in domain.informable)
        for slot in (named if act.slot else free)[:1]:
            yield from (Act("inform", slot, value) for value in domain.values_of(row, slot))
        if row in self.by_recency:
            yield Act("reqalts")
        else:
            yield Act("deny", NAME, domain.entities[row][NAME])

    def _towards_end(self, act: Act) -> Act:
        """With nothing to be cheaper than, "cheaper" is cheap, or else the cheapest."""
        for slot in self.domain.twins(act.slot):
            if (measure := self.domain.measures[slot]).is_scale:
                end = (min if act.kind == "less" else max)(
                    measure.numbers, key=measure.numbers.__getitem__
                )
                return Act("inform", slot, end)
        return Act("lowest" if act.kind == "less" else "highest", act.slot)

    def _beyond(self, act: Act, yardsticks: Sequence[int], belief: Belief) -> Iterator[Act]:
        measure, less = self.domain.measures[act.slot], act.kind == "less"
        limit = self.domain.number(yardsticks[-1], act.slot) if yardsticks else None
        if limit is None:
            limit = measure.numbers.get(belief.likeliest_goal().get(act.slot, ""))
        if limit is None:
            yield self._towards_end(act)
            return
        beyond = [v for v, n in measure.numbers.items() if (n < limit if less else n > limit)]
        if measure.is_scale and beyond:
            yield from (Act("inform", act.slot, value) for value in beyond)
        else:
            yield Act("under" if less else "over", act.slot, number_text(limit))
