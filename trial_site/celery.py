"""The Celery app and its two queues. A message only wakes a worker: the database holds the work."""

from celery import Celery
from django.db import transaction

# Judging has its own queue, so that a caller never waits behind a kernel fit.
JUDGING, LEARNING = "judging", "learning"
QUEUES = {"judge_call": JUDGING, "sweep": JUDGING, "learn_calls": LEARNING}


def make_app() -> Celery:
    made = Celery("callroom", include=["trial_site.learning.tasks"], set_as_current=False)
    made.config_from_object("django.conf:settings", namespace="CELERY")
    return made


app = make_app()


def wake(task: str, *arguments: str | int) -> None:
    """Queue a task once the transaction commits. If that fails, the sweep finds the work."""
    transaction.on_commit(lambda: app.send_task(task, arguments, queue=QUEUES[task]), robust=True)
