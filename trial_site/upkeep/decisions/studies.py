"""Studies keep their settings, their state and their bills. Only their calls go back."""

from collections.abc import Callable
from contextlib import suppress
from itertools import count

from trial_site.calls.models import ModelUse
from trial_site.design.lifecycle import redefines
from trial_site.design.rehearsal import (
    DEFINING_FIELDS,
    delete_arms,
    delete_study,
    discard_rehearsal,
)
from trial_site.learning import versions
from trial_site.learning.models import ModelVersion
from trial_site.studies.models import (
    DEMO,
    FormerWorkers,
    Learner,
    Participant,
    Payment,
    Study,
    StudyArm,
    Task,
)
from trial_site.studies.pinned import Unavailable
from trial_site.studies.plan import UNLOCKED
from trial_site.upkeep.decisions.record import Decisions, has_agreed, own_fields

_Report = Callable[[str], None]


def delete_again(later: Decisions, report: _Report) -> None:
    """Only rehearsals and drafts can have been deleted."""
    if later.lacks_some(Study):
        return
    gone = Study.objects.exclude(created_at__in=[each.created_at for each in later[Study]])
    for rehearsal in gone.exclude(original=None):
        delete_study(rehearsal)
    for draft in gone.filter(state=Study.State.DRAFT):
        report(f"The draft '{draft}' was deleted after the backup, and stays deleted.")
        delete_study(draft)


def keep_studies(record: Decisions, is_later: bool, report: _Report) -> dict[int, Study]:
    """It returns the restored studies, by their keys in the record."""
    studies = {}
    for known in record[Study]:
        if study := Study.objects.filter(created_at=known.created_at).first():
            if is_later:
                _keep_settings(study, known, record)
        elif not known.is_rehearsal and (is_later or _pays(known, record)) and known.slug != DEMO:
            study = _add(known, record)
            if known.locked_at:
                report(f"'{study}' is not in the backup. Its pay records stay, and it is closed.")
        if study:
            studies[known.pk] = study
    return studies


def _keep_settings(study: Study, later: Study, record: Decisions) -> None:
    """Restored calls keep the experiment that they were made in."""
    fields = own_fields(later, but=("slug", "evaluating"))
    definition = later.definition | {"name": study.definition["name"]}
    if study.locked_at:
        fields |= {name: getattr(study, name) for name in (*DEFINING_FIELDS, "locked_at")}
        definition = study.definition | {n: v for n, v in definition.items() if n in UNLOCKED}
    elif redefines(study.plan, later.plan) or study.components != later.components:
        discard_rehearsal(study)
        Task.objects.filter(participant__study=study).delete()
        delete_arms(study)
        _add_arms(study, later, record)
    fields |= {"title": later.title, "definition": definition}
    Study.objects.filter(pk=study.pk).update(**fields)
    study.refresh_from_db()


def _pays(study: Study, record: Decisions) -> bool:
    workers = {e.pk for e in record[Participant] if e.study_id == study.pk and has_agreed(e)}
    has_terms = study.plan.pay or study.plan.calls_per_worker
    return bool(workers and has_terms) or any(e.participant_id in workers for e in record[Payment])


def _add(known: Study, record: Decisions) -> Study:
    """With its learners as they began. If it had calls, they are lost, and so it is closed."""
    names = (f"{known.slug}-{n}" if n > 1 else known.slug for n in count(1))
    slug = next(name for name in names if not Study.objects.filter(slug=name).exists())
    changes = {"slug": slug, "definition": known.definition | {"name": slug}}
    changes |= {"state": Study.State.CLOSED} if known.locked_at else {}
    study = Study.objects.create(**own_fields(known) | changes)
    _add_arms(study, known, record)
    return study


def _add_arms(study: Study, known: Study, record: Decisions) -> None:
    own = (each for each in record[StudyArm] if each.study_id == known.pk)
    arms = {each.pk: study.arms.create(**own_fields(each)) for each in own}
    firsts = {version.learner_id: version for version in record[ModelVersion]}
    for old in (each for each in record[Learner] if each.arm_id in arms):
        learner, content = arms[old.arm_id].learners.create(number=old.number), b""
        # If it is lost, the restore goes on to repair it.
        with suppress(KeyError, Unavailable):
            content = versions.read_version(firsts[old.pk])
        versions.store_first_version(learner, content)


def keep_evaluations(record: Decisions, studies: dict[int, Study]) -> None:
    """This comes after the exclusions, which would change no frozen policy."""
    frozen = [
        studies[each.pk].pk for each in record[Study] if each.evaluating and each.pk in studies
    ]
    Study.objects.filter(pk__in=frozen).update(evaluating=True)


def keep_bills(record: Decisions, studies: dict[int, Study]) -> None:
    spent = {each.arm_id: each for each in record[ModelUse]}
    for known in (e for e in record[StudyArm] if e.pk in spent and e.study_id in studies):
        for arm in studies[known.study_id].arms.filter(name=known.name):
            use = ModelUse.objects.get_or_create(arm=arm)[0]
            most = {n: max(v, getattr(use, n)) for n, v in own_fields(spent[known.pk]).items()}
            ModelUse.objects.filter(arm=arm).update(**most)


def keep_former_workers(record: Decisions, studies: dict[int, Study], is_later: bool) -> None:
    """A later list replaces the backup's, since closing a study empties it."""
    lists = {each.study_id: each.hashes for each in record[FormerWorkers]}
    for pk, study in studies.items():
        restored, hashes = FormerWorkers.objects.filter(study=study).first(), set(lists.get(pk, ()))
        if restored and (not is_later or record.lacks_some(FormerWorkers)):
            hashes.update(restored.hashes)
        if restored or hashes:
            kept = [] if study.state == Study.State.CLOSED else sorted(hashes)
            FormerWorkers.objects.update_or_create({"hashes": kept}, study=study)
