import uuid
from datetime import datetime, timedelta

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from trial_site.studies.models import Learner, Participant, Task


class EndReason(models.TextChoices):
    HUNG_UP = "hung_up", "The caller hung up"
    GOODBYE = "goodbye", "The system said goodbye"
    TURN_LIMIT = "turn_limit", "The call reached its limit of turns"
    PAGE_CLOSED = "page_closed", "The caller closed the page"
    CALLER_SILENT = "caller_silent", "The caller fell silent"
    MICROPHONE = "microphone", "The microphone failed"
    CONNECTION = "connection", "The connection or the server was lost"
    SERVER_ERROR = "server_error", "The server failed"


# These say nothing about the policy, so they teach nothing.
FAULTS = (EndReason.MICROPHONE, EndReason.CONNECTION, EndReason.SERVER_ERROR)


class Stage(models.TextChoices):
    OPEN = "open", "In progress"
    ENDED = "ended", "To be judged"
    JUDGED = "judged", "To be learned"
    LEARNED = "learned", "Learned"
    SET_ASIDE = "set_aside", "Set aside"
    # A fault, or a call in which the caller said nothing.
    UNUSED = "unused", "Not counted"


COUNTED_STAGES = (Stage.ENDED, Stage.JUDGED, Stage.LEARNED, Stage.SET_ASIDE)


class Call(models.Model):
    """One dialogue. Its row is also the work item for judging and learning."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    participant = models.ForeignKey(Participant, models.PROTECT, related_name="calls")
    task = models.ForeignKey(Task, models.PROTECT, related_name="calls")
    learner = models.ForeignKey(Learner, models.PROTECT, related_name="calls")
    policy_version = models.PositiveIntegerField()
    greeting = models.TextField()
    stage = models.CharField(max_length=20, choices=Stage, default=Stage.OPEN, db_index=True)
    started_at = models.DateTimeField(default=timezone.now, db_index=True)

    # The one socket that may add turns, and when the caller was last known to be there.
    connection = models.CharField(max_length=100, blank=True)
    last_seen_at = models.DateTimeField(default=timezone.now)
    # While the call is open, this is how it will end unless it is resumed.
    end_reason = models.CharField(max_length=20, choices=EndReason, default=EndReason.CONNECTION)
    ended_at = models.DateTimeField(null=True)
    objective_success = models.BooleanField(null=True)

    # Two reasons to put the question besides the arm's own. Neither makes a rating train.
    spot_check = models.BooleanField(default=False)
    timed_out = models.BooleanField(default=False)

    failures = models.PositiveSmallIntegerField(default=0)
    last_error = models.TextField(blank=True)

    class Meta:
        ordering = ["-started_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["participant"], condition=Q(stage=Stage.OPEN), name="one_open_call_each"
            ),
            models.CheckConstraint(
                condition=Q(stage=Stage.OPEN, ended_at=None)
                | (~Q(stage=Stage.OPEN) & Q(ended_at__isnull=False)),
                name="ended_calls_have_an_end",
            ),
            models.CheckConstraint(
                condition=~Q(stage__in=COUNTED_STAGES, end_reason__in=FAULTS),
                name="faults_never_count",
            ),
        ]

    def __str__(self) -> str:
        return f"call {str(self.id)[:8]}"

    @property
    def is_fault(self) -> bool:
        return self.stage != Stage.OPEN and self.end_reason in FAULTS


def questions_expired_before() -> datetime:
    """The question of a call that ended before this can no longer be answered."""
    return timezone.now() - timedelta(seconds=settings.QUESTION_SECS)


def ready_to_learn() -> Q:
    """Judged calls that wait for no answer."""
    settled = (
        Q(verdict__asked=False)
        | Q(rating__isnull=False)
        | Q(ended_at__lt=questions_expired_before())
    )
    return Q(stage=Stage.JUDGED) & settled


class Turn(models.Model):
    call = models.ForeignKey(Call, models.PROTECT, related_name="turns")
    number = models.PositiveSmallIntegerField()
    created_at = models.DateTimeField(default=timezone.now)
    typed = models.BooleanField()
    audio = models.CharField(max_length=200, blank=True)
    heard = models.JSONField()
    caller_acts = models.JSONField()
    action = models.CharField(max_length=200)
    q_mean = models.FloatField(null=True)
    q_deviation = models.FloatField(null=True)
    system_turn = models.JSONField()
    reply = models.TextField()
    speech = models.TextField()
    # After the reply: the belief, and all else that is needed to resume.
    state = models.JSONField()
    policy_features = models.JSONField()
    reward_features = models.JSONField()
    timings = models.JSONField()

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["call", "number"], name="one_turn_by_number")
        ]

    def __str__(self) -> str:
        return f"{self.call} turn {self.number}"

    @property
    def said(self) -> str:
        return self.heard[0]["text"] if self.heard else ""


class Rating(models.Model):
    """The caller's own answer. An unanswered question has no row."""

    call = models.OneToOneField(Call, models.PROTECT, related_name="rating")
    success = models.BooleanField()
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return "Yes" if self.success else "No"
