"""Which calls may leave the study's staff. Each worker's own stored consent decides."""

from django.db.models import Q, QuerySet

from trial_site.calls.models import COUNTED_STAGES, Call
from trial_site.operations.restore_hold import unconfirmed_restore
from trial_site.studies.consent import LABELLER_SENTENCE, LISTENERS_SENTENCE
from trial_site.studies.models import Outcome, Participant, Study


def for_listeners(study: Study) -> QuerySet[Participant]:
    return _agreed_to(study, LISTENERS_SENTENCE)


def for_the_model(study: Study) -> QuerySet[Participant]:
    return _agreed_to(study, LABELLER_SENTENCE % {"receiver": study.plan.labeller_run_by})


def calls_for_listeners(study: Study) -> QuerySet[Call]:
    return Call.objects.filter(participant__in=for_listeners(study), stage__in=COUNTED_STAGES)


def _agreed_to(study: Study, sentence: str) -> QuerySet[Participant]:
    # Until a restore is confirmed, the site may not know who has withdrawn.
    if not study.plan.listeners or unconfirmed_restore():
        return Participant.objects.none()
    staying = study.participants.filter(withdrawn_at=None, excluded_for="")
    agreed = Q(consent_text__contains=sentence) | Q(promises_in_english__contains=sentence)
    return staying.filter(agreed).exclude(outcome=Outcome.DECLINED)
