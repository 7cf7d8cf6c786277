"""An uploaded table on its way to a domain. Its job holds the file and the user's choices.

An upload acts only on the rows that it knows: those that the domain had when it was uploaded, or
that it made. Once the domain has others, it could only put old rows back.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from django.core.files.storage import default_storage

from callroom.parts import catalogue
from dialogue.domains.proposal import Choices
from dialogue.errors import InputError
from trial_site.domains import proposing
from trial_site.domains.adding import check_name, folder_to_update, replacing
from trial_site.operations.jobs import JobRun
from trial_site.operations.models import Job
from trial_site.store.files import read_stored


def rows_of(name: str) -> str:
    """A digest of the domain's table. Empty if it has none."""
    try:
        return hashlib.sha256((catalogue.own_folder(name) / "table.csv").read_bytes()).hexdigest()
    except FileNotFoundError:
        return ""


def is_outdated(job: Job) -> bool:
    given = job.arguments
    return bool(given.get("made")) and given.get("rows") != rows_of(given["name"])


def remove_upload(job: Job) -> None:
    """The record of one that changes a domain stays, since it says whose that is."""
    default_storage.delete(job.file)
    if job.arguments.get("made"):
        job.file, job.state = "", Job.State.DONE
        job.save(update_fields=["file", "state"])
    else:
        job.delete()


@contextmanager
def _source(job: Job) -> Iterator[proposing.Source]:
    name, choices = job.arguments["name"], Choices(**job.arguments["choices"])
    earlier = folder_to_update(name) if job.arguments.get("made") else None
    with TemporaryDirectory() as scratch:
        path = Path(scratch, PurePosixPath(job.file).name)
        path.write_bytes(read_stored(job.file))
        yield proposing.Source(name, path, choices, earlier)


def described(job: Job) -> dict[str, object]:
    with _source(job) as source:
        return proposing.READING_TABLE.run(source.table.name, proposing.described, source)


def make_domain(run: JobRun) -> None:
    job, name = run.job, run.job.arguments["name"]
    _check_current(job)
    with _source(job) as source, replacing(name) as folder:
        proposing.READING_TABLE.run(source.table.name, proposing.build, source, folder)
        _check_current(job)
    # Its corrections are in the domain now, where they may be corrected further by hand.
    run.row.update(arguments=job.arguments | {"made": True, "choices": {}, "rows": rows_of(name)})


def _check_current(job: Job) -> None:
    check_name(job.arguments["name"], replace=job.arguments.get("made", False))
    if is_outdated(job):
        raise InputError("The domain has got other rows meanwhile, and it keeps them.")
