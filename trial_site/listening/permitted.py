"""Which calls may leave the study's staff. Each worker's own stored consent decides."""

from django.db.models import QuerySet

from trial_site.calls.models import COUNTED_STAGES, Call
from trial_site.operations.restore_hold import unconfirmed_restore
from trial_site.studies.models import Outcome, Participant, Study
from trial_site.studies.plan_settings import LABELLER_SENTENCE, LISTENERS_SENTENCE


def for_listeners(study: Study) -> QuerySet[Participant]:
    return _agreed_to(study, LISTENERS_SENTENCE)


def for_the_model(study: Study) -> QuerySet[Participant]:
    return _agreed_to(study, LABELLER_SENTENCE.format(study.plan.labeller_run_by))


def calls_for_listeners(study: Study) -> QuerySet[Call]:
    return Call.objects.filter(participant__in=for_listeners(study), stage__in=COUNTED_STAGES)


def _agreed_to(study: Study, sentence: str) -> QuerySet[Participant]:
    # Until a restore is confirmed, the site may not know who has withdrawn.
    if not study.plan.listeners or unconfirmed_restore():
        return Participant.objects.none()
    staying = study.participants.filter(withdrawn_at=None, excluded_for="")
    return staying.filter(consent_text__contains=sentence).exclude(outcome=Outcome.DECLINED)
