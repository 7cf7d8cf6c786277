"""An export as a job: written, packed, and kept in the storage for an admin to download."""

import os
import shutil
import tarfile
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from trial_site.exports.selection import Selection
from trial_site.exports.writing import Erased, export, summary
from trial_site.operations.jobs import JobRun
from trial_site.operations.models import Job
from trial_site.privacy.held_exports import erasures
from trial_site.studies.models import Study


def export_name(job: Job) -> str:
    """Of its archive, and of the folder in that."""
    selection = Selection.model_validate(job.arguments)
    assert job.study
    return f"{job.study.slug}-{selection.format}-{selection.audience}-{job.pk}"


def make_export(run: JobRun) -> None:
    study, selection = run.job.study, Selection.model_validate(run.job.arguments)
    assert study
    name = export_name(run.job)
    # By a fixed name, so that what a killed run left is cleared by the next.
    scratch = settings.CALLROOM_HOME / "scratch" / name
    shutil.rmtree(scratch, ignore_errors=True)
    before = erasures(study)
    try:
        counts = export(
            study, selection, scratch / name, lambda share: setattr(run, "progress", 0.8 * share)
        )
        with _packed(scratch / name).open("rb") as archive:
            hold(run, File(archive, f"{name}.tar.gz"), before, summary(counts))
    except Erased:
        run.row.update(state=Job.State.QUEUED, progress=0)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def hold(run: JobRun, file: File, erasures_before: int, message: str = "") -> None:
    """Keep a job's file where an erasure finds it. If one came meanwhile, the job runs again."""
    stored = default_storage.save(f"exports/{run.job.study_id}/{file.name}", file)
    is_held = False
    try:
        with transaction.atomic():
            study = Study.objects.select_for_update(no_key=True).get(pk=run.job.study_id or 0)
            if erasures(study) == erasures_before:
                done = {"state": Job.State.DONE, "progress": 1, "seen_at": timezone.now()}
                is_held = bool(run.row.update(**done, file=stored, message=message))
            else:
                run.row.update(state=Job.State.QUEUED, progress=0)
    finally:
        if not is_held:
            default_storage.delete(stored)


def remove(job: Job) -> None:
    if job.file:
        default_storage.delete(job.file)
    job.delete()


def _packed(folder: Path) -> Path:
    """A tar file, since a zip file's index would grow in memory with every recording."""
    path = folder.with_name("archive.tar.gz")
    with tarfile.open(path, "w:gz", compresslevel=3) as archive:
        for root, _, files in os.walk(folder):
            for file in (Path(root, name) for name in files):
                entry = tarfile.TarInfo(str(file.relative_to(folder.parent)))
                entry.size, entry.mtime = file.stat().st_size, int(file.stat().st_mtime)
                with file.open("rb") as content:
                    archive.addfile(entry, content)
                archive.members.clear()  # type: ignore[attr-defined]
    return path
