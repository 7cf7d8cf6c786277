"""Which questionnaire a participant has yet to answer, and keeping their answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.db import transaction

from trial_site.calls.models import COUNTED_STAGES, Call
from trial_site.questionnaires.definition import Answer, Questionnaire
from trial_site.studies.blocks import calls_in_block, finished_block
from trial_site.studies.models import COMPLETE, Outcome, Participant, Study
from trial_site.studies.plan_settings import StudyPlan


@dataclass(frozen=True)
class Occasion:
    questionnaire: Questionnaire
    call: Call | None = None

    @property
    def key(self) -> str:
        """A page names this, so that an old tab cannot answer about a later call."""
        return key_of(self.questionnaire.name, self.call and self.call.pk)


def key_of(name: str, call_id: object) -> str:
    return f"{name} {call_id or ''}".strip()


def only_arm(plan: StudyPlan, arm_order: Sequence[str] | None) -> str:
    """The arm that a worker's answers before and after the study go with. "" if they meet more."""
    if len(plan.arms) == 1:
        return plan.arms[0].label
    return arm_order[0] if arm_order and plan.assignment == "between" else ""


def may_be_questioned(participant: Participant) -> bool:
    at_work = not participant.outcome and participant.study.state != Study.State.CLOSED
    has_consented = bool(participant.accepted_at) and not participant.withdrawn_at
    return has_consented and (at_work or participant.outcome in COMPLETE)


def questionnaire_due(participant: Participant) -> Occasion | None:
    if not (participant.study.plan.questionnaires and may_be_questioned(participant)):
        return None
    answered = {key_of(*e) for e in participant.answer_sets.values_list("questionnaire", "call")}
    return next((each for each in _occasions(participant) if each.key not in answered), None)


def _occasions(participant: Participant) -> Iterator[Occasion]:
    plan = participant.study.plan

    def after(moment: str, call: Call | None = None) -> Iterator[Occasion]:
        listed = sorted(plan.questionnaires, key=lambda each: not each.screens)
        return (Occasion(each, call) for each in listed if each.after == moment)

    if not (participant.outcome or participant.credited_calls):
        yield from after("consent")
    ended = participant.calls.filter(credited=True, ended_at__isnull=False).order_by("-ended_at")
    # A call that the arm broke is asked about too: leaving it out would flatter that arm.
    latest = list(ended.select_related("learner")[: max(1, calls_in_block(plan))])
    if latest and latest[0].stage in COUNTED_STAGES:
        yield from after("call", latest[0])
    if any(call.stage in COUNTED_STAGES for call in latest) and finished_block(participant):
        yield from after("block", latest[0])
    # Someone who was let go before any call has nothing to judge.
    if participant.outcome and ended.filter(stage__in=COUNTED_STAGES).exists():
        yield from after("study")


@transaction.atomic
def keep_answers(participant: Participant, occasion: Occasion, answers: Sequence[Answer]) -> bool:
    """False if it is no longer due. Under their lock, so that none slips in behind an erasure."""
    participant, questionnaire = participant.locked(), occasion.questionnaire
    if not (due := questionnaire_due(participant)) or due.key != occasion.key:
        return False
    participant.answer_sets.create(
        questionnaire=questionnaire.name,
        call=due.call,
        arm_id=due.call.learner.arm_id if due.call else None,
        answers=list(answers),
    )
    if questionnaire.screens_out(answers):
        Participant.objects.filter(pk=participant.pk).update(outcome=Outcome.SCREENED_OUT)
    return True
