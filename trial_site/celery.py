"""The Celery app and its queues. A message only wakes a worker: the database holds the work."""

import logging
import threading

from celery import Celery
from django.db import transaction

# Judging has its own queue, so that a caller never waits behind a kernel fit or an export.
JUDGING, LEARNING, JOBS = ALL_QUEUES = ("judging", "learning", "jobs")
_QUEUES = {
    "judge_call": JUDGING,
    "learn_calls": LEARNING,
    "run_job": JOBS,
    "watch_listing": JOBS,
    "expire": JOBS,
    "predict_labels": JOBS,
    "send_rewards": JOBS,
    "transcribe_recordings": JOBS,
}
# A verdict from an endpoint takes seconds, and must not hold up the others.
_QUEUES["judge_at_endpoint"] = JOBS
# By then the sweep has sent another.
_EXPIRES_SECS = 30
_LOG = logging.getLogger(__name__)
_Message = tuple[str, tuple[str | int, ...]]


def make_app() -> Celery:
    made = Celery("callroom", set_as_current=False)
    made.config_from_object("django.conf:settings", namespace="CELERY")
    return made


app = make_app()


class _Outbox:
    """Sends from a thread of its own, so that nobody waits for a broker that does not answer."""

    def __init__(self) -> None:
        # A set in order. However long an outage lasts, each message waits here once.
        self._waiting: dict[_Message, None] = {}
        self._changed = threading.Condition()
        self._sender = threading.Thread(target=self._send_all, daemon=True)

    def put(self, message: _Message) -> None:
        with self._changed:
            self._waiting[message] = None
            self._changed.notify()
            if not self._sender.is_alive():
                self._sender.start()

    def _send_all(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                messages, self._waiting = self._waiting, {}
            try:
                for task, arguments in messages:
                    app.send_task(task, arguments, queue=_QUEUES[task], expires=_EXPIRES_SECS)
            except Exception as error:  # Kombu passes on whatever its transport raises.
                _LOG.warning("Could not queue %s (%s). The sweep will.", task, type(error).__name__)


_OUTBOX = _Outbox()


def wake(task: str, *arguments: str | int) -> None:
    """Queue a task once the transaction commits."""
    transaction.on_commit(lambda: _OUTBOX.put((task, arguments)))
