"""Removing a domain that no study uses."""

import hashlib
from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.files.storage import default_storage
from django.db.models import QuerySet

from callroom.parts import catalogue
from dialogue.errors import InputError
from trial_site.domains.adding import is_own
from trial_site.operations.models import Job
from trial_site.store.database import has_database
from trial_site.studies.models import Study


def uploads_of(name: str) -> QuerySet[Job]:
    return Job.objects.filter(kind=Job.Kind.DOMAIN, arguments__name=name)


def studies_using(name: str) -> list[str]:
    return sorted(Study.objects.filter(domain=name, original=None).values_list("slug", flat=True))


def version_of(name: str) -> str:
    """It changes with any of the domain's files."""
    files = sorted(catalogue.own_folder(name).glob("*"))
    return hashlib.sha256(
        repr([(p.name, p.stat().st_mtime_ns) for p in files]).encode()
    ).hexdigest()


def remove_domain(name: str) -> None:
    if not is_own(name):
        is_shipped = name in catalogue.domain_names()
        raise InputError(
            f"'{name}' is a shipped domain." if is_shipped else f"There is no domain '{name}'."
        )
    if has_database():
        if studies := studies_using(name):
            raise InputError(f"'{name}' is used by these studies: {', '.join(studies)}.")
        if any(job.is_pending for job in uploads_of(name)):
            raise InputError(f"'{name}' is being updated. Try again when that is done.")
        for job in uploads_of(name):
            if job.file:
                default_storage.delete(job.file)
            job.delete()
    folder = catalogue.own_folder(name)
    with TemporaryDirectory(dir=folder.parent, prefix=".removing-") as scratch:
        folder.rename(Path(scratch, name))
