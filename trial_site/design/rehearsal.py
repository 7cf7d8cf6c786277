"""A study's rehearsal: a copy with learners of its own, for bots and previews."""

from django.db import transaction

from trial_site.design.creation import NewArm, add_arms
from trial_site.learning.models import ModelVersion
from trial_site.learning.versions import read_version
from trial_site.privacy.held_exports import delete_exports
from trial_site.privacy.withdrawal import delete_calls
from trial_site.store.database import one_at_a_time
from trial_site.store.files import delete_under
from trial_site.studies.models import DEMO, Learner, Payment, Study, StudyArm

DEFINING_FIELDS = (
    "title",
    "definition",
    "domain",
    "recogniser",
    "voice",
    "turn_settings",
    "components",
    "fingerprints",
)


def rehearsal_of(study: Study) -> Study:
    """The demo is its own rehearsal."""
    if study.slug == DEMO or study.is_rehearsal:
        return study
    with one_at_a_time():
        if existing := Study.objects.filter(original=study).first():
            return existing
        copied = Study.objects.values(*DEFINING_FIELDS).get(pk=study.pk)
        slug = f"{study.slug}--rehearsal"
        copy = Study.objects.create(slug=slug, original=study, state=Study.State.OPEN, **copied)
        add_arms(copy, [_from_the_start(arm) for arm in study.arms.all()])
    return copy


def _from_the_start(arm: StudyArm) -> NewArm:
    start = read_version(arm.learners.earliest("number").versions.get(number=0))
    copy = StudyArm.objects.get(pk=arm.pk)
    copy.pk, copy._state.adding = None, True
    return NewArm(copy, arm.learners.count(), start)


@transaction.atomic
def discard_rehearsal(study: Study) -> None:
    if copy := Study.objects.filter(original=study).first():
        delete_study(copy)


def delete_study(study: Study) -> None:
    """For a rehearsal or a draft, in which nobody real has worked."""
    for participant in study.participants.all():
        delete_calls(participant)
    Payment.objects.filter(participant__study=study).delete()
    study.reports.all().delete()
    study.participants.all().delete()
    delete_exports(study)
    delete_arms(study)
    study.delete()


def delete_arms(study: Study) -> None:
    learners = Learner.objects.filter(arm__study=study)
    folders = [f"learners/{pk}" for pk in learners.values_list("pk", flat=True)]
    ModelVersion.objects.filter(learner__in=learners).delete()
    learners.delete()
    study.arms.all().delete()
    transaction.on_commit(lambda: list(map(delete_under, folders)))
