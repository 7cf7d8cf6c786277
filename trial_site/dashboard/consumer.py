"""The dashboard's socket. It says when a study has changed, and the page fetches what it shows.

It watches the database and not the workers' messages, so it can also say that a worker has died.
"""

import asyncio
from contextlib import suppress

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.db.models import Count, Max

from trial_site.calls.models import Call, Rating, Stage
from trial_site.learning.models import ModelVersion
from trial_site.operations.models import Heartbeat
from trial_site.store.database import OUTAGES
from trial_site.studies.access import studies_of
from trial_site.studies.models import Participant, ProblemReport, Study

_LOOK_SECS = 1.0
# Some figures change with time alone, as when a question expires.
_LONGEST_LOOKS = 15


class DashboardConsumer(AsyncJsonWebsocketConsumer):
    _watcher: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        own = studies_of(self.scope["user"]).filter(slug=self.scope["url_route"]["kwargs"]["slug"])
        if not await own.aexists():
            await self.close()
            return
        await self.accept()
        self._watcher = asyncio.create_task(self._watch())

    async def receive(self, *message: object, **parts: object) -> None:
        """The page has nothing to say."""

    async def disconnect(self, code: int) -> None:
        if self._watcher:
            self._watcher.cancel()

    async def _watch(self) -> None:
        seen, looks = None, 0
        while True:
            with suppress(OSError, *OUTAGES):
                now = await database_sync_to_async(_stamp, thread_sensitive=False)()
                if now != seen or looks >= _LONGEST_LOOKS:
                    await self.send_json({"type": "changed"})
                    seen, looks = now, 0
            looks += 1
            await asyncio.sleep(_LOOK_SECS)


def _stamp() -> list[object]:
    """It is of the whole site, which is quicker to find than one study's part."""
    active = Call.objects.filter(stage__in=(Stage.OPEN, Stage.ENDED, Stage.JUDGED)).order_by(
        "stage"
    )
    newest = (ModelVersion, Rating, Participant, ProblemReport)
    return [
        list(active.values_list("stage").annotate(Count("pk"))),
        Heartbeat.alive(),
        list(Study.objects.order_by("pk").values_list("state", "evaluating", "erasures")),
        Participant.objects.exclude(excluded_for="").count(),
        *(model._default_manager.aggregate(Max("pk")) for model in newest),
    ]
