from collections.abc import Iterable
from datetime import timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone

from trial_site.studies.models import Study

_ALIVE = timedelta(seconds=15)


class Heartbeat(models.Model):
    """When a worker process for a queue last showed that it runs."""

    queue = models.CharField(max_length=20, primary_key=True)
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.queue

    @staticmethod
    def beat(queues: Iterable[str]) -> None:
        Heartbeat.objects.bulk_create(
            [Heartbeat(queue, timezone.now()) for queue in sorted(queues)],
            update_conflicts=True,
            update_fields=["seen_at"],
            unique_fields=["queue"],
        )

    @staticmethod
    def alive() -> set[str]:
        recent = Heartbeat.objects.filter(seen_at__gte=timezone.now() - _ALIVE)
        return set(recent.values_list("queue", flat=True))


class Attempt(models.Model):
    """One use of something that is rate limited. The key is a keyed hash, never an address."""

    key = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        indexes = [models.Index(fields=["key", "at"])]

    def __str__(self) -> str:
        return self.key[:8]


class Job(models.Model):
    """Long work that staff ask for. The row is the work item."""

    class Kind(models.TextChoices):
        EXPORT = "export"
        REPORT = "report"
        DOMAIN = "domain"

    class State(models.TextChoices):
        DRAFT = "draft"
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    kind = models.CharField(max_length=10, choices=Kind)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    study = models.ForeignKey(Study, models.CASCADE, null=True, related_name="jobs")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    arguments = models.JSONField()
    # In the storage: an export's archive, a report, or an uploaded table.
    file = models.CharField(max_length=300, blank=True)
    progress = models.FloatField(default=0)
    message = models.TextField(blank=True)
    # Each start takes the next number, so that a run which was given up for dead changes nothing.
    run = models.PositiveIntegerField(default=0)
    seen_at = models.DateTimeField(default=timezone.now)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.kind} {self.pk}"

    @property
    def is_pending(self) -> bool:
        return self.state in (self.State.QUEUED, self.State.RUNNING)


class UnconfirmedRestore(models.Model):
    """A restore that could not know what was decided since its backup. It holds the site."""

    # The last activity that the backup shows.
    known_until = models.DateTimeField()

    def __str__(self) -> str:
        return (
            "This site was restored without a record of what happened after "
            f"{self.known_until:%Y-%m-%d %H:%M} UTC. Since then, workers may have withdrawn or "
            "been paid, studies closed, and staff removed. So nobody is admitted, nothing is paid, "
            "and staff sign in only by `admin_link`. Restore again with `--replace --later "
            "RECORD`, or make those changes again and run `restore --confirm`."
        )
