"""Blocks: the calls that a worker makes in a row on one arm.

They are counted in credited calls, as the work is, so a worker's last call ends a block.
"""

from dataclasses import dataclass

from trial_site.studies.models import Participant, StudyArm
from trial_site.studies.plan_settings import StudyPlan


@dataclass(frozen=True)
class Block:
    # A worker's first is 1.
    number: int
    arm: StudyArm


def calls_in_block(plan: StudyPlan) -> int:
    """Between workers, the whole of the work. That is zero where the work has no end."""
    return plan.calls_per_worker if plan.assignment == "between" else plan.block_calls


def finished_block(participant: Participant) -> Block | None:
    """The block that their last credited call completed, until another call is credited."""
    size, made = calls_in_block(participant.study.plan), participant.credited_calls
    if not (size and made) or made % size:
        return None
    ended = participant.calls.filter(credited=True, ended_at__isnull=False)
    last = ended.select_related("learner__arm").order_by("ended_at").last()
    return Block(made // size, last.learner.arm) if last else None


def next_arm(participant: Participant) -> str | None:
    """The name of the arm that their next call goes to. None if any may take it."""
    return arm_after(participant.credited_calls, participant.arm_order, participant.study.plan)


def arm_after(calls: int, order: list[str] | None, plan: StudyPlan) -> str | None:
    return order[calls // plan.block_calls % len(order)] if order else None
