"""The rest of a real call: questions that have one sensible answer, whatever the policy.

What the system cannot do is said in notices, which may go with any reply. So "cheap Thai, and
book it" leaves the search to the policy, and still gets its "I can't".
"""

from dataclasses import replace

from dialogue.acts import (
    ABOUT_SYSTEM_KINDS,
    ANSWERED_KINDS,
    BEYOND_KINDS,
    NAME,
    QUESTION_KINDS,
    Act,
    Acts,
)
from dialogue.domains.wishes import without_extremes
from dialogue.pipeline.full_acts import SystemTurn, facts_of, offer, refusal, tell, wishes_as
from dialogue.pipeline.references import wishes_of
from dialogue.pipeline.state import LIKELY, Situation

# A caller cannot hold a longer list in mind.
_ROWS_LISTED, _VALUES_LISTED, _SLOTS_COMPARED = 3, 5, 4
_ASIDES = frozenset({*ABOUT_SYSTEM_KINDS, *BEYOND_KINDS, "frustrated", "wait", "slower"})
_SEARCHING = ("inform", "deny", "reqalts", "request", "confirm", "bye", "restart", "choose")


def needs_answer(situation: Situation) -> bool:
    heard = situation.belief.heard
    if heard.get("inform", 0.0) > LIKELY and len(_named(situation)) > 1:
        return True
    if not (asked := situation.said(*ANSWERED_KINDS)):
        return False
    # A search that left out the area that was asked for would mislead.
    if any(act.kind not in _ASIDES or act.slot for act in asked):
        return True
    answers_check = situation.state.system_acts[0].kind == "expl-conf"
    steering = (*_SEARCHING, *(("affirm", "negate") if answers_check else ()))
    return not any(heard.get(kind, 0.0) > LIKELY for kind in steering)


def notices(situation: Situation) -> Acts:
    asked = situation.said(*BEYOND_KINDS, *ABOUT_SYSTEM_KINDS, "frustrated", "slower", "next")
    notes = (
        Act("cannot", act.kind, act.slot) if act.kind in BEYOND_KINDS else Act("note", act.kind)
        for act in asked
    )
    return (*notes, *wishes_as("later", wishes_of(situation.said("later"))))


def answer(situation: Situation) -> SystemTurn:
    state, said = situation.state, situation.said
    if said("compare") or len(_named(situation)) > 1 or len(_referred(situation)) > 1:
        return _compare(situation)
    if said("refer") and not _referred(situation):
        return _only_these(situation)
    row = next(iter([*_referred(situation), *_named(situation)]), situation.current)
    if said("spell") and row is not None:
        return _spell(situation, row)
    if said("refer") and row is not None:
        asked = situation.requested
        return replace(tell(situation, row, asked) if asked else offer(situation, row), chosen=True)
    for act in said("choices", "unlisted"):
        if act.slot:
            return _choices(situation, act.slot, narrowed=act.kind == "choices")
    if said("count") or (said("list") and situation.constraints):
        return _count(situation, _ROWS_LISTED * bool(said("list")))
    if said("slower", "spell"):
        return SystemTurn(_without_notices(state.system_acts), _row_spoken_of(situation))
    if said("book", "errand", "hours", "unlisted_detail") and row is not None:
        for slot, topic in situation.domain.topics.items():
            known = slot in situation.domain.entities[row] and slot in situation.domain.requestable
            if known and topic == "phone":
                return tell(situation, row, (slot,))
    if said("wait"):
        return SystemTurn((Act("wait"),))
    question = tuple(act for act in state.system_acts if act.kind in QUESTION_KINDS)
    if said("frustrated") and situation.constraints:
        return SystemTurn((Act("help"), *wishes_as("so_far", situation.constraints)))
    return SystemTurn(question if question and said(*ABOUT_SYSTEM_KINDS) else (Act("help"),))


def repeated(situation: Situation) -> SystemTurn:
    return SystemTurn(situation.state.system_acts, _row_spoken_of(situation))


def _named(situation: Situation) -> list[int]:
    return situation.state.offers(situation.domain).named(situation.caller_acts)


def _referred(situation: Situation) -> list[int]:
    rows = situation.state.offers(situation.domain).referred(situation.said("refer"))
    return list(dict.fromkeys(rows))


def _row_spoken_of(situation: Situation) -> int | None:
    offers = any(act.kind == "offer" for act in situation.state.system_acts)
    return situation.current if offers else None


def _without_notices(acts: Acts) -> Acts:
    return tuple(act for act in acts if act.kind not in ("cannot", "note", "later"))


def _names(situation: Situation, kind: str, rows: tuple[int, ...]) -> Acts:
    return tuple(Act(kind, NAME, situation.domain.entities[row][NAME]) for row in rows)


def _only_these(situation: Situation) -> SystemTurn:
    """The caller speaks of an offer that was never made."""
    return SystemTurn((Act("only"), *_names(situation, "only", situation.state.in_order)))


def _count(situation: Situation, listing: int) -> SystemTurn:
    rows = situation.matches
    if not rows:
        return refusal(situation)
    heard = rows.intersection(situation.state.offered)
    unheard_first = sorted(rows - heard) + sorted(heard)
    listed = tuple(unheard_first[:listing])
    count = Act("count", "count", str(len(rows)))
    acts = (count, *wishes_as("went_by", situation.constraints), *_names(situation, "list", listed))
    return SystemTurn(acts, listed=listed)


def _choices(situation: Situation, slot: str, narrowed: bool) -> SystemTurn:
    """The commonest values among the rows that meet the other wishes. Asked again, it goes on."""
    domain = situation.domain
    wishes = without_extremes(situation.constraints) if narrowed else {}
    others = {each: text for each, text in wishes.items() if each != slot}
    if not (counts := domain.counts(slot, domain.matching(others))):
        others, counts = {}, domain.counts(slot, domain.matching({}))
    values, measure = [value for value, _ in counts.most_common()], domain.measures.get(slot)
    if measure:
        values = sorted(measure.numbers.keys() & counts, key=measure.numbers.__getitem__)
    scope = wishes_as("went_by", others)
    if measure and len(values) > _VALUES_LISTED + 1:
        return SystemTurn((Act("range", slot, values[0]), Act("range", slot, values[-1]), *scope))
    last = (a.value for a in situation.state.system_acts if (a.kind, a.slot) == ("choices", slot))
    start = max((values.index(value) + 1 for value in last if value in values), default=0)
    left = values[start:] or values
    shown = left if len(left) <= _VALUES_LISTED + 1 else left[:_VALUES_LISTED]
    counted = (
        Act("count", "count", str(len(values))),
        Act("count", "more", str(len(left) - len(shown))),
    )
    return SystemTurn((*(Act("choices", slot, value) for value in shown), *counted, *scope))


def _spell(situation: Situation, row: int) -> SystemTurn:
    """What is asked for, or else the details that have just been given, or else the name."""
    domain, entity = situation.domain, situation.domain.entities[row]
    just_told = [
        act.slot
        for act in situation.state.system_acts
        if act.kind == "inform" and act.slot not in domain.wishable and row == situation.current
    ]
    slots = situation.requested or just_told or [NAME]
    if not (spelt := [Act("spell", slot, entity[slot]) for slot in slots if slot in entity]):
        return tell(situation, row, tuple(slots))
    told = tell(situation, row, tuple(slots)).acts
    return SystemTurn(
        (*spelt, *told), row, chosen=row != situation.current or situation.state.chosen
    )


def _compare(situation: Situation) -> SystemTurn:
    domain, acts = situation.domain, situation.caller_acts
    rows = situation.state.offers(domain).compared(acts)
    if len(rows) < 2:
        return _only_these(situation)
    verdict, slots = Act("compare"), situation.requested
    for act in (act for act in acts if act.kind == "compare" and act.value):
        end = "lowest" if act.value in ("less", "lowest") else "highest"
        best = domain.at_extreme(rows, act.slot, end)
        rows.sort(key=lambda row: row not in best)
        if all(domain.number(row, act.slot) is not None for row in rows):
            verdict = Act("compare", act.slot, "same" if len(best) == len(rows) else end)
        slots = (act.slot,)
    if not slots:
        first, second = (domain.entities[row] for row in rows[:2])
        differing = [slot for slot in domain.wishable if first.get(slot) != second.get(slot)]
        by_interest = sorted(differing, key=lambda slot: slot not in domain.amounts)
        verdict = verdict if differing else Act("compare", NAME, "same")
        slots = tuple(by_interest[:_SLOTS_COMPARED]) or tuple(domain.informable)[:_SLOTS_COMPARED]
    others = [
        Act("versus", act.slot, act.value)
        for row in rows[1:_ROWS_LISTED]
        for act in facts_of(domain, row, slots)
    ]
    about_first = facts_of(domain, rows[0], slots)
    listed = tuple(rows) if set(rows) - set(situation.state.offered) else ()
    return SystemTurn((verdict, *about_first, *others), rows[0], listed, chosen=True)
