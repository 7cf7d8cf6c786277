"""Where a participant stands. Every page of theirs follows from this, so none can go stale."""

from typing import Literal

from trial_site.calls.preferences import pair_due
from trial_site.calls.questionnaires import questionnaire_due
from trial_site.studies.models import COMPLETE, Outcome, Participant, Study

Step = Literal[
    "consent",
    "questionnaire",
    "preference",
    "check",
    "call",
    "survey",
    "done",
    "screened",
    "left",
    "over",
    "withdrawn",
]


def next_step(participant: Participant) -> Step:
    study, plan = participant.study, participant.study.plan
    if participant.withdrawn_at:
        return "withdrawn"
    due = questionnaire_due(participant)
    # Each block is judged alone before the two are compared, and the whole study after that.
    if (not due or due.questionnaire.after == "study") and pair_due(participant):
        return "preference"
    if due:
        return "questionnaire"
    if participant.outcome == Outcome.SCREENED_OUT:
        return "screened"
    if participant.outcome in COMPLETE:
        return "survey" if plan.questions_after("study") and participant.answers is None else "done"
    if participant.outcome in (Outcome.DECLINED, Outcome.NO_DEVICE):
        return "left"
    if not participant.accepted_at:
        return "consent"
    if participant.outcome == Outcome.PART_PAID or study.state == Study.State.CLOSED:
        return "over"
    return "check" if plan.microphone_check and not participant.checked_at else "call"


def code_of(participant: Participant) -> str:
    """The code that they have earned, or "". Outside Prolific it also says who they are."""
    plan = participant.study.plan
    codes: dict[str, str] = dict.fromkeys(COMPLETE, plan.completion_code)
    codes |= {Outcome.DECLINED: plan.no_consent_code, Outcome.NO_DEVICE: plan.unusable_device_code}
    codes[Outcome.SCREENED_OUT] = plan.screened_out_code or ""
    code = codes.get(participant.outcome, "")
    if participant.withdrawn_at and plan.platform == "prolific":
        code = code or plan.no_consent_code
    return f"{code}-{participant.pseudonym}" if code and plan.platform == "generic" else code
