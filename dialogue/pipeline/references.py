"""Acts that lean on the call so far: "cheaper than that", "the first one", "which is lighter?"."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dialogue.acts import NAME, POSITION, POSITIONS, RELATIVE_KINDS, Act, Acts
from dialogue.domains.domain import Domain
from dialogue.domains.wishes import number_text
from dialogue.pipeline.tracker import Belief

_LEANING = frozenset({"confirm", "compare", "refer", *RELATIVE_KINDS})


@dataclass(frozen=True)
class Offers:
    """The rows that the caller has heard of."""

    domain: Domain
    # By when each was last spoken of, and in the order that "the first one" counts.
    by_recency: Sequence[int]
    in_order: Sequence[int]

    def resolved(self, acts: Acts, belief: Belief) -> Acts:
        """The same meaning, in acts that the tracker can follow without the table."""
        if all(act.kind not in _LEANING for act in acts):
            return acts
        named = self.named(acts)
        if any(act.kind in RELATIVE_KINDS for act in acts):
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
            elif self._says_what_is_wanted(act, named):
                resolved.append(Act("inform", act.slot, act.value))
            else:
                resolved.append(act)
        if any(act.kind in RELATIVE_KINDS for act in acts):
            resolved = [act for act in resolved if act.kind != "refer"]
        return tuple(sorted(set(resolved)))

    def named(self, acts: Acts) -> list[int]:
        names = (act.value for act in acts if (act.kind, act.slot) == ("inform", NAME))
        found = (self.domain.matching({NAME: name}) for name in names)
        return [min(rows, key=lambda r: (r not in self.by_recency, r)) for rows in found if rows]

    def referred(self, acts: Acts) -> list[int]:
        """The earlier offers that the acts pick out, by position or else by description."""
        picks = [act for act in acts if act.kind == "refer"]
        places = dict(zip(POSITIONS[:3], self.in_order, strict=False))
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
