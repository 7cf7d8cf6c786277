"""Changing a study: its state, and its plan for as long as that is allowed."""

from dialogue.errors import InputError
from trial_site.database import one_at_a_time
from trial_site.studies import pay
from trial_site.studies.creation import add_arms, prepare
from trial_site.studies.models import Outcome, Study, Task
from trial_site.studies.places import holders
from trial_site.studies.plan import UNLOCKED, Mistakes, StudyPlan
from trial_site.studies.rehearsal import delete_arms, discard_rehearsal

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


def possible_actions(study: Study) -> list[str]:
    possible = [action for action, states in ACTIONS.items() if study.state in states]
    return [action for action in possible if not (action == "evaluate" and study.evaluating)]


def act(study: Study, action: str) -> None:
    with one_at_a_time():
        study.refresh_from_db()
        if action not in possible_actions(study):
            phase = " and in evaluation" if study.evaluating else ""
            raise InputError(f"Cannot {action} '{study.slug}': it is {study.state}{phase}.")
        if action == "close":
            # It was not their choice to stop, so those at work get their code and full pay.
            study.state = _State.CLOSED
            if study.plan.calls_per_worker:
                holders(study).update(outcome=Outcome.RELEASED, waiting_since=None)
                pay.settle(study)
        elif action == "evaluate":
            study.evaluating = True
        else:
            study.state = _LEADS_TO[action]
        study.save(update_fields=["state", "evaluating"])


def revise(study: Study, plan: StudyPlan) -> None:
    old = study.plan
    changed = {name for name in StudyPlan.model_fields if getattr(plan, name) != getattr(old, name)}
    if "name" in changed:
        raise Mistakes({"name": "Links depend on it. Clone the study for another name."})
    if plan.pay < old.pay and study.participants.exclude(accepted_at=None).exists():
        raise Mistakes({"pay": "Workers have agreed to this pay, so it can only rise."})
    if plan.pay / plan.minutes < old.pay / old.minutes and pay.owes_for_waiting(study):
        cause = "This would cut the pay for waits already made. Pay them first, or raise the pay."
        raise Mistakes({"minutes": cause})
    defining = sorted(changed.difference(UNLOCKED))
    if defining and study.locked_at:
        raise Mistakes(dict.fromkeys(defining, _LOCKED))
    arms = prepare(study, plan) if defining else []
    with one_at_a_time():
        if not defining:
            study.title, study.plan = plan.title, plan
            study.definition = plan.model_dump(mode="json")
            for copies in (Study.objects.filter(pk=study.pk), Study.objects.filter(original=study)):
                copies.update(title=study.title, definition=study.definition)
            return
        current = Study.objects.get(pk=study.pk)
        if current.locked_at:
            raise Mistakes(dict.fromkeys(defining, _LOCKED))
        discard_rehearsal(study)
        Task.objects.filter(participant__study=study).delete()
        delete_arms(study)
        study.state, study.evaluating = current.state, current.evaluating
        study.save()
        add_arms(study, arms)
