"""The embedded mode: one web server, with real Celery workers and the sweep's clock as threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn
from celery.worker import WorkController, state

from trial_site.calls.protocol import MAX_FRAME_BYTES
from trial_site.celery import JUDGING, LEARNING, QUEUES, app, make_app

_SWEEP_SECS = 2.0


def server_config(application: Any) -> uvicorn.Config:
    return uvicorn.Config(
        application,
        lifespan="off",
        log_config=None,
        access_log=False,
        ws_max_size=MAX_FRAME_BYTES,
        ws_ping_interval=5,
        ws_ping_timeout=15,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=5,
    )


@contextmanager
def workers() -> Iterator[None]:
    stopping = threading.Event()

    def tick() -> None:
        while not stopping.wait(_SWEEP_SECS):
            app.send_task("sweep", queue=QUEUES["sweep"], expires=5 * _SWEEP_SECS)

    state.should_stop = None
    jobs = [tick, *(_worker(queue).start for queue in (JUDGING, LEARNING))]
    threads = [threading.Thread(target=job, daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        state.should_stop = 0
        for thread in threads:
            thread.join(timeout=10)


def _worker(queue: str) -> WorkController:
    # An app remembers which queues were chosen, so each worker needs its own.
    return make_app().WorkController(
        hostname=f"{queue}@callroom",
        queues=[queue],
        pool="solo",
        concurrency=1,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
