"""Starting a call."""

import random
import shutil

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Q

from dialogue.generation import greeting
from trial_site.calls.models import Call, Stage
from trial_site.learning.versions import check_latest, latest_version
from trial_site.studies.models import Learner, Participant, Study
from trial_site.studies.participation import current_task
from trial_site.studies.pinned import Pinned, Unavailable


def obstacle(study: Study) -> str:
    """Why the study admits no new call, in words for staff; or "" if it does."""
    if not study.is_open:
        return "It is not marked as open."
    if shutil.disk_usage(settings.CALLROOM_HOME).free < settings.MIN_FREE_BYTES:
        return "The disk is nearly full."
    try:
        Pinned(study).check()
        check_latest(study)
    except Unavailable as error:
        return str(error)
    return ""


def open_call(participant: Participant) -> Call | None:
    return participant.calls.filter(stage=Stage.OPEN).first()


@transaction.atomic
def start_call(participant: Participant) -> Call:
    """A second click or a second tab gets the call that is already open."""
    if call := open_call(participant):
        return call
    study = participant.study
    learner = _least_used_learner(study)
    return participant.calls.create(
        task=current_task(participant),
        learner=learner,
        policy_version=latest_version(learner).number,
        greeting=greeting(Pinned(study).domain()).text,
        spot_check=random.random() < study.spot_check_rate,
    )


def _least_used_learner(study: Study) -> Learner:
    used = Count("calls", filter=~Q(calls__stage=Stage.UNUSED))
    learners = Learner.objects.filter(arm__study=study).annotate(used=used)
    return min(learners, key=lambda learner: (learner.used, random.random()))
