"""The Celery app and its queues. A message only wakes a worker: the database holds the work."""

import logging

from celery import Celery
from django.db import transaction

# Judging has its own queue, so that a caller never waits behind a kernel fit or an export.
JUDGING, LEARNING, JOBS = ALL_QUEUES = ("judging", "learning", "jobs")
_QUEUES = {"judge_call": JUDGING, "sweep": JUDGING, "learn_calls": LEARNING, "run_job": JOBS}
# By then the sweep has sent another.
_EXPIRES_SECS = 30
_LOG = logging.getLogger(__name__)


def make_app() -> Celery:
    tasks = ["trial_site.learning.tasks", "trial_site.operations.tasks"]
    made = Celery("callroom", include=tasks, set_as_current=False)
    made.config_from_object("django.conf:settings", namespace="CELERY")
    return made


app = make_app()


def send(task: str, *arguments: str | int) -> None:
    try:
        app.send_task(task, arguments, queue=_QUEUES[task], expires=_EXPIRES_SECS)
    except Exception as error:  # Kombu passes on whatever its transport raises.
        _LOG.warning("Could not queue %s (%s). The sweep will.", task, type(error).__name__)


def wake(task: str, *arguments: str | int) -> None:
    """Queue a task once the transaction commits."""
    transaction.on_commit(lambda: send(task, *arguments))
