"""An uploaded table on its way to a domain. Its job holds the file and the user's choices."""

import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from dialogue.domains.domain import Domain
from dialogue.domains.importing import Choices
from trial_site.domains.adding import add_domain
from trial_site.domains.training import trained_understanding
from trial_site.operations.jobs import Run
from trial_site.operations.models import Job
from trial_site.storage import read_stored

_USUAL_SECS, _MOST_SECS = 60, 900


@contextmanager
def uploaded_table(job: Job) -> Iterator[Path]:
    with TemporaryDirectory() as scratch:
        path = Path(scratch, PurePosixPath(job.file).name)
        path.write_bytes(read_stored(job.file))
        yield path


def make_domain(run: Run) -> None:
    def train(domain: Domain) -> bytes:
        # In this process it would hold the interpreter's lock against live calls.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            result = pool.apply_async(trained_understanding, [domain])
            for secs in range(_MOST_SECS):
                result.wait(1)
                run.progress = 1 - 0.1 ** (secs / _USUAL_SECS)
            return result.get(0)

    given = run.job.arguments
    with uploaded_table(run.job) as path:
        choices = Choices(**given["choices"])
        add_domain(given["name"], path, choices, given.get("made", False), train, lambda _: None)
    run.row.update(arguments=given | {"made": True})
