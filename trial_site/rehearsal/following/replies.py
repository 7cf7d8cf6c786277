"""How a simulated caller follows a call in words, and what they write down from it."""

from collections.abc import Iterable, Mapping, Sequence

from dialogue.acts import NAME, Act
from dialogue.domains.domain import Domain
from dialogue.domains.goals import Goal
from dialogue.domains.wishes import read_wish
from dialogue.pipeline.full_acts import SystemTurn, wishes_as
from trial_site.rehearsal.following.claims import OTHER, read_reply


def follow(domain: Domain, goal: Goal, earlier: Sequence[SystemTurn], text: str) -> SystemTurn:
    """The next reply, as acts."""
    row = next((each.row for each in reversed(earlier) if each.row is not None), None)
    return _as_taken(domain, goal, read_reply(domain, text, row))


def note_from(domain: Domain, goal: Goal, replies: Iterable[SystemTurn]) -> dict[str, str]:
    """The name and each detail, as last said. What was never said is blank."""
    told: dict[int, dict[str, str]] = {}
    for reply in replies:
        if reply.row is not None:
            said = {act.slot: act.value for act in reply.acts if act.kind == "inform"}
            told[reply.row] = told.pop(reply.row, {}) | said
    fitting = domain.matching(goal.constraints)
    # Of places that would do equally well, the latest.
    row = max(
        reversed(told),
        key=lambda row: (row in fitting, len(told[row].keys() & set(goal.requests))),
        default=None,
    )
    known = {} if row is None else told[row] | {NAME: domain.entities[row][NAME]}
    return {slot: known.get(slot, "") for slot in (NAME, *goal.requests)}


def _as_taken(domain: Domain, goal: Goal, turn: SystemTurn) -> SystemTurn:
    """As a caller with this goal takes it. Text seldom spells out the wishes that it went by."""
    if turn.row is not None:
        if turn.row not in domain.matching(goal.constraints):
            return turn
        entity, wishes = domain.entities[turn.row], goal.constraints
        implied = (
            Act("inform", slot, entity[slot]) for slot in wishes if slot not in goal.requests
        )
        return SystemTurn((*turn.acts, *implied, *wishes_as("went_by", wishes)), turn.row)
    refused = [act for act in turn.acts if act.kind == "canthelp"]
    if not refused:
        return turn
    rest = tuple(act for act in turn.acts if act.kind != "canthelp")
    meant = [each for each in (goal.constraints, goal.opening) if _could_mean(refused, each)]
    if true := [each for each in meant if rest or not domain.matching(each)]:
        return SystemTurn((*wishes_as("canthelp", true[0]), *rest))
    # It is untrue, or of other wishes. The caller says theirs again.
    wrong = [act for act in refused if act.slot and not _could_mean([act], goal.constraints)]
    return SystemTurn((*wrong, *rest) or (OTHER,))


def _could_mean(refused: Iterable[Act], wishes: Mapping[str, str]) -> bool:
    def values(slot: str) -> tuple[str, ...]:
        wish = read_wish(wishes.get(slot, ""))
        return (*wish.any_of, *wish.none_of, *wish.all_of)

    return all(act.slot in ("", NAME) or act.value in values(act.slot) for act in refused)
