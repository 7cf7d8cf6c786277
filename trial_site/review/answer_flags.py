"""What a participant's questionnaires show of their care. Their opinions never reach pay."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from trial_site.calls.models import AnswerSet
from trial_site.participants.earnings import left_to_prolific
from trial_site.questionnaires.definition import Answer, Questionnaire
from trial_site.studies.costs import counted
from trial_site.studies.models import Participant
from trial_site.studies.plan_settings import StudyPlan
from trial_site.studies.questionnaire_rules import checks_to_refuse_pay

_FEWEST_QUESTIONS = 6


def answer_flags(participants: Sequence[Participant], with_ratings: bool) -> dict[int, list[str]]:
    flags: dict[int, list[str]] = defaultdict(list)
    if not participants or not (plan := participants[0].study.plan).questionnaires:
        return flags
    by_name = {each.name: each for each in plan.questionnaires}
    # By their text: one check that is put again after each call is still one check.
    failed: dict[int, set[str]] = defaultdict(set)
    alike = Counter[int]()
    given = AnswerSet.objects.filter(participant__in=participants, questionnaire__in=by_name)
    for pk, name, answers in given.values_list("participant", "questionnaire", "answers"):
        failed[pk] |= {check.text for check in by_name[name].checks_failed(answers)}
        alike[pk] += with_ratings and _contradicts_itself(by_name[name], answers)
    for each in participants:
        if failed[each.pk]:
            flags[each.pk].append(_about_checks(plan, len(failed[each.pk])))
        if alike[each.pk]:
            flags[each.pk].append(
                f"One point throughout {counted(alike[each.pk], 'questionnaire')}"
            )
        if amount := left_to_prolific(each):
            flags[each.pk].append(f"Prolific pays them {plan.money(amount)} for their code")
    return flags


def _about_checks(plan: StudyPlan, failed: int) -> str:
    found = f"Failed {counted(failed, 'attention check')}"
    if plan.platform != "prolific":
        return found
    allowed = failed >= checks_to_refuse_pay(plan)
    return f"{found}: {'enough' if allowed else 'too few'} for a rejection on Prolific"


def _contradicts_itself(questionnaire: Questionnaire, answers: Sequence[Answer]) -> bool:
    """The same point, off the middle, for statements and for their opposites."""
    scored = [(i, a) for i, a in zip(questionnaire.items, answers, strict=True) if i.is_scored]
    if len(scored) < _FEWEST_QUESTIONS:
        return False
    first, point = scored[0]
    return (
        all(answer == point for _, answer in scored)
        and len({item.reversed for item, _ in scored}) == 2
        and bool(first.scale and point not in (None, sum(first.scale) / 2))
    )
