"""Which pair of blocks a participant has yet to choose between, and keeping their choice."""

from dataclasses import dataclass

from django.db import transaction

from trial_site.calls.models import COUNTED_STAGES, Call
from trial_site.calls.questionnaires import may_be_questioned
from trial_site.studies.models import Participant


@dataclass(frozen=True)
class DuePair:
    number: int
    # The calls that count, of each block.
    sides: tuple[list[Call], list[Call]]


def place_in_pairs(credit_number: int, block_calls: int) -> tuple[int, int]:
    """A call's pair, from 1, and its side: 0 for the first block and 1 for the second."""
    pair, side = divmod((credit_number - 1) // block_calls, 2)
    return pair + 1, side


def pair_due(participant: Participant) -> DuePair | None:
    plan, made = participant.study.plan, participant.credited_calls
    size = plan.block_calls
    if not (plan.asks_preference and made and may_be_questioned(participant)) or made % (2 * size):
        return None
    due = DuePair(made // (2 * size), ([], []))
    if participant.preferences.filter(pair=due.number).exists():
        return None
    # A call that the arm broke is among them: leaving it out would flatter that arm.
    calls = participant.calls.filter(credit_number__gt=made - 2 * size, stage__in=COUNTED_STAGES)
    for call in calls.select_related("task").order_by("credit_number"):
        due.sides[place_in_pairs(call.credit_number or 0, size)[1]].append(call)
    return due if all(due.sides) else None


@transaction.atomic
def keep_choice(participant: Participant, pair: int, choice: str) -> None:
    """If it is still due. Under their lock, so that none slips in behind an erasure."""
    participant = participant.locked()
    if (due := pair_due(participant)) and due.number == pair:
        participant.preferences.create(pair=pair, choice=choice)
