from django.db import models
from django.db.models import Q
from django.utils import timezone

from callroom.learner import counts_as_success
from trial_site.calls.models import Call, Turn
from trial_site.studies.models import Learner, Participant


class StoredVerdict(models.Model):
    """What the arm decided about a call before any rating. It never changes."""

    call = models.OneToOneField(Call, models.PROTECT, related_name="verdict")
    # Null for an arm that makes no prediction.
    success = models.BooleanField(null=True)
    probability = models.FloatField(null=True)
    asked = models.BooleanField()
    reason = models.CharField(max_length=200, blank=True)
    # That the arm or a spot check would put the question. Null for a call from before it was kept.
    rating_chance = models.FloatField(null=True)
    # The probability of a yes, where the arm makes a prediction.
    predicted_rating = models.FloatField(null=True)
    read_words = models.BooleanField(default=False)
    judged_by_version = models.PositiveIntegerField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "learning_verdict"
        verbose_name = "verdict"

    def __str__(self) -> str:
        return f"verdict on {self.call}"


class ModelVersion(models.Model):
    """A learner after an update or a rebuild. Version 0 is where it began."""

    learner = models.ForeignKey(Learner, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    # How many calls its policy has learned from.
    calls = models.PositiveIntegerField(default=0)
    # Empty once the file has been pruned.
    file = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    # For version 0: when its owner had it replaced by one of the mended design.
    mended_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["learner"], condition=~Q(file=""), name="kept_versions")]
        constraints = [
            models.UniqueConstraint(fields=["learner", "number"], name="one_version_by_number")
        ]

    def __str__(self) -> str:
        return f"{self.learner} version {self.number}"


class Update(models.Model):
    """One step in a learner's history. Replaying them from version 0 rebuilds the learner."""

    version = models.OneToOneField(ModelVersion, models.PROTECT, related_name="update")
    call = models.OneToOneField(Call, models.PROTECT, related_name="update")
    # The rating that trained: null unless the arm asked and the caller answered in time.
    rating = models.BooleanField(null=True)
    # What the reward was worked out from: the verdict's, until ratings behind that are removed.
    probability = models.FloatField(null=True)
    # The share of the reward for success that the policy got: null if the arm skipped the call.
    reward = models.FloatField(null=True)
    # Left out of the latest version, because its participant is excluded or it came too late.
    withheld = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"{self.call} in {self.version}"

    @property
    def reward_success(self) -> bool | None:
        return counts_as_success(self.reward)


class SentReward(models.Model):
    """What a lab's own service is to hold as a call's reward. The row is the work item.

    It outlasts a withdrawn call until the service has taken that back.
    """

    call_id = models.UUIDField(primary_key=True)
    learner = models.ForeignKey(Learner, models.CASCADE, related_name="sent_rewards")
    # Null to take it back.
    reward = models.FloatField(null=True)
    # Each change is a message of its own, with a higher one.
    revision = models.PositiveBigIntegerField(default=0)
    # Null once the service has accepted this revision.
    due_since = models.DateTimeField(null=True, default=timezone.now)
    last_error = models.CharField(max_length=200, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["learner"], condition=Q(due_since__isnull=False), name="unsent")
        ]

    def __str__(self) -> str:
        return f"reward {self.call_id}/{self.revision}"


class Erasure(models.Model):
    """A withdrawal or a redaction whose copies may remain. The row is the work item."""

    participant = models.ForeignKey(Participant, models.CASCADE, related_name="+")
    # Null for a withdrawal.
    turn = models.ForeignKey(Turn, models.CASCADE, null=True, related_name="+")
    # A backup that cannot be read may hold it if it was made since. Null if none can.
    since = models.DateTimeField(null=True)
    backups_done = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"erasure {self.pk}"
