"""Changing a study: its state, and its plan for as long as that is allowed."""

from collections.abc import Callable, Iterable
from decimal import Decimal

from django.conf import settings
from django.db.models import Q

from dialogue.errors import InputError
from trial_site.design.arm_parts import check_parts
from trial_site.design.creation import add_arms, prepare
from trial_site.design.preregistration import preregister
from trial_site.design.rehearsal import (
    DEFINING_FIELDS,
    delete_arms,
    delete_study,
    discard_rehearsal,
)
from trial_site.participants import former_workers
from trial_site.participants.earnings import settle, workers
from trial_site.participants.places import holders
from trial_site.privacy.retention import check_promises
from trial_site.store.database import one_at_a_time
from trial_site.studies.costs import check_minimum
from trial_site.studies.endpoints import require_endpoints
from trial_site.studies.models import Outcome, Study, Task
from trial_site.studies.plan import AGREED, PREREGISTERED, UNLOCKED, Mistakes
from trial_site.studies.plan_settings import StudyPlan

_State = Study.State
# From each action to the states that allow it.
ACTIONS = {
    "open": (_State.DRAFT, _State.CLOSED),
    "pause": (_State.OPEN,),
    "resume": (_State.PAUSED,),
    "evaluate": (_State.OPEN, _State.PAUSED),
    "close": (_State.OPEN, _State.PAUSED),
}
_LEADS_TO = {"open": _State.OPEN, "pause": _State.PAUSED, "resume": _State.OPEN}
_LOCKED = (
    "This defines the experiment, and a real call has been made. Clone the study to change it."
)
_STATED = "This was preregistered when the study opened. Clone the study to change it."
_CONSENTED = "A worker has agreed to this. Clone the study to change it."
_PUBLISHED_TERMS = ("calls_per_worker", "currency", "platform", "screening_pay")
_PUBLISHED = "This is published on Prolific, which cannot change it. Clone the study to change it."


def possible_actions(study: Study) -> list[str]:
    possible = [action for action, states in ACTIONS.items() if study.state in states]
    return [action for action in possible if not (action == "evaluate" and study.evaluating)]


def act(study: Study, action: str) -> None:
    with one_at_a_time():
        study.refresh_from_db()
        if action not in possible_actions(study):
            phase = " and in evaluation" if study.evaluating else ""
            raise InputError(f"Cannot {action} '{study.slug}': it is {study.state}{phase}.")
        if action == "open":
            require_endpoints(study.plan)
        if action == "close":
            # It was not their choice to stop, so those at work get their code and full pay.
            study.state = _State.CLOSED
            former_workers.forget(study)
            if study.plan.calls_per_worker:
                holders(study).update(outcome=Outcome.RELEASED, waiting_since=None)
                settle(study)
        elif action == "evaluate":
            study.evaluating = True
        else:
            if study.state == _State.DRAFT and not study.locked_at:
                preregister(study)
            study.state = _LEADS_TO[action]
        if action != "evaluate":
            study.paused_because = ""
        study.save(update_fields=["state", "evaluating", "paused_because"])


def may_delete(study: Study) -> bool:
    return study.state == _State.DRAFT and not workers(study).exists()


def delete_draft(study: Study) -> None:
    with one_at_a_time():
        study.refresh_from_db()
        if not may_delete(study):
            raise InputError(f"Only a draft can be deleted, and '{study}' has been opened.")
        discard_rehearsal(study)
        delete_study(study)


def redefines(old: StudyPlan, plan: StudyPlan) -> list[str]:
    """The changed settings that define the experiment, and so need new learners."""
    return _changed(old, plan, set(StudyPlan.model_fields).difference(UNLOCKED, PREREGISTERED))


def _changed(old: StudyPlan, plan: StudyPlan, names: Iterable[str]) -> list[str]:
    return sorted(name for name in names if getattr(plan, name) != getattr(old, name))


def published_reward(study: Study) -> Decimal | None:
    """As the site has read it from Prolific. None if it has not seen the study published."""
    listing = study.listings.filter(address=settings.PROLIFIC_URL).first()
    return listing.published_reward if listing else None


def with_published_reward(plan: StudyPlan, reward: Decimal | None) -> StudyPlan:
    """A published reward stays as it is, whatever this site's pay becomes."""
    if reward is None or plan.approval_pay == reward:
        return plan
    return plan.model_copy(update={"prolific_reward": reward})


def leaves_reward_in_doubt(study: Study, plan: StudyPlan) -> bool:
    """Whether the pay moves away from a reward that may have been published by hand."""
    old = study.plan
    is_read = study.listings.filter(address=settings.PROLIFIC_URL).exclude(state="").exists()
    return (
        plan.platform == "prolific"
        and plan.pay not in (old.pay, old.approval_pay)
        and plan.prolific_reward == old.prolific_reward
        and not published_reward(study)
        and (workers(study).exists() or not (is_read or study.state == _State.DRAFT))
    )


def check_revision(study: Study, plan: StudyPlan) -> None:
    defining = redefines(study.plan, plan)
    if "name" in defining:
        raise Mistakes({"name": "Links depend on it. Clone the study for another name."})
    stated = _changed(study.plan, plan, PREREGISTERED)
    if (defining or stated) and study.locked_at:
        raise Mistakes(dict.fromkeys(defining + stated, _LOCKED))
    if stated and study.preregistered_at:
        raise Mistakes(dict.fromkeys(stated, _STATED))
    if (shared := [name for name in defining if name in AGREED]) and workers(study):
        raise Mistakes(dict.fromkeys(shared, _CONSENTED))
    if reward := published_reward(study):
        if stated_there := [name for name in defining if name in _PUBLISHED_TERMS]:
            raise Mistakes(dict.fromkeys(stated_there, _PUBLISHED))
        if plan.prolific_reward not in (None, reward, study.plan.prolific_reward):
            raise Mistakes({"prolific_reward": f"Prolific shows {plan.money(reward)}."})
    check_minimum(plan, study.plan)
    check_promises(study, plan)


def revise(
    study: Study, plan: StudyPlan, approve: Callable[[Study], None] = lambda study: None
) -> None:
    """`approve` may object to the study as it stands: at first, and as the change is made."""
    study.refresh_from_db()
    check_revision(study, plan)
    if defining := redefines(study.plan, plan):
        check_parts(plan)
    approve(study)
    # The slow part comes first, since in SQLite a transaction holds up live calls.
    remade = Study()
    arms = prepare(remade, plan) if defining else []
    with one_at_a_time():
        study.refresh_from_db()
        check_revision(study, plan)
        approve(study)
        old, new = study.plan, remade.plan if defining else plan
        in_doubt = leaves_reward_in_doubt(study, plan)
        new = with_published_reward(new, old.approval_pay if in_doubt else published_reward(study))
        bare = workers(study).filter(agreed_pay=None)
        bare.update(agreed_pay=old.pay, agreed_minutes=old.minutes)
        changes = {"title": new.title, "definition": new.model_dump(mode="json")}
        if defining:
            changes = {name: getattr(remade, name) for name in DEFINING_FIELDS} | changes
            discard_rehearsal(study)
            Task.objects.filter(participant__study=study).delete()
            study.participants.update(arm_order=None, task_list=None)
            delete_arms(study)
            add_arms(study, arms)
        Study.objects.filter(Q(pk=study.pk) | Q(original=study)).update(**changes)
        if study.state != _State.DRAFT and (defining or _changed(old, new, PREREGISTERED)):
            # No call has been made, so the study can still be stated afresh, with a new date.
            study.refresh_from_db()
            preregister(study)
    study.refresh_from_db()
