"""Real Celery workers as threads, one for each queue, with the sweep beside them."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from celery.signals import task_postrun, task_prerun
from celery.worker import WorkController, state
from django.db import close_old_connections, connection

from trial_site.celery import ALL_QUEUES, make_app
from trial_site.operations.models import Heartbeat
from trial_site.store.database import OUTAGES
from trial_site.upkeep.sweep import sweep

_BEAT_SECS = _SWEEP_SECS = 2.0
_LOG = logging.getLogger(__name__)


@task_prerun.connect
@task_postrun.connect
def _drop_dead_connection(**_: Any) -> None:
    close_old_connections()


@contextmanager
def workers(queues: Sequence[str] = ALL_QUEUES) -> Iterator[None]:
    stopping = threading.Event()

    def work(queue: str) -> None:
        while not stopping.is_set():
            try:
                _worker(queue).start()
            except Exception:
                _LOG.exception("The %s worker failed, and will start again", queue)
            stopping.wait(1)
        connection.close()

    def beat() -> None:
        while not stopping.is_set():
            with suppress(*OUTAGES):
                Heartbeat.beat(queues)
            connection.close()
            stopping.wait(_BEAT_SECS)

    def keep_house() -> None:
        """On no queue: it holds up no verdict, and goes on while the broker is away."""
        while not stopping.wait(_SWEEP_SECS):
            sweep()
            connection.close()

    state.should_stop = None
    threads = [threading.Thread(target=work, args=[queue], daemon=True) for queue in queues]
    threads += [threading.Thread(target=each, daemon=True) for each in (beat, keep_house)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        state.should_stop = 0
        for thread in threads:
            thread.join(timeout=10)
        # Another worker that is still alive says so again within two seconds.
        with suppress(*OUTAGES):
            Heartbeat.objects.filter(queue__in=queues).delete()


def _worker(queue: str) -> WorkController:
    # An app remembers which queues were chosen, so each worker needs its own.
    return make_app().WorkController(
        hostname=f"{queue}@callroom",
        queues=[queue],
        # Threads can hang in a forked child, and Celery's event loop is one for a whole process.
        pool="solo",
        use_eventloop=False,
        concurrency=1,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
