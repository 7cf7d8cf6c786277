import secrets

from django.db import models


class Study(models.Model):
    """One trial. What defines it is pinned when it is created, and no upgrade changes that."""

    class StartingPolicy(models.TextChoices):
        EMPTY = "empty", "From nothing"
        SIMULATED = "simulated", "Trained on simulated callers"

    slug = models.SlugField("name in links", unique=True)
    title = models.CharField(max_length=100, help_text="Participants see this.")
    is_open = models.BooleanField("open", default=True, help_text="Untick to admit no new calls.")
    allow_typing = models.BooleanField(default=False)
    spot_check_rate = models.FloatField(
        default=0.0,
        help_text="The share of calls that are rated whatever the verdict, from 0 to 1.",
    )
    starting_policy = models.CharField(max_length=20, choices=StartingPolicy, default="empty")

    domain = models.CharField(max_length=50)
    recogniser = models.CharField(max_length=30)
    voice = models.CharField(max_length=30, blank=True, help_text="Empty for the browser's voice.")
    turn_settings = models.JSONField()
    # The SHA-256 of each stored component, and the fingerprint of each speech model.
    components = models.JSONField()
    fingerprints = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name_plural = "studies"
        constraints = [
            models.CheckConstraint(
                condition=models.Q(spot_check_rate__range=(0, 1)),
                name="spot_check_rate_is_a_share",
                violation_error_message="The spot check rate must be between 0 and 1.",
            )
        ]

    def __str__(self) -> str:
        return self.slug


class Arm(models.Model):
    study = models.ForeignKey(Study, models.PROTECT, related_name="arms")
    name = models.CharField(max_length=40)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_arm_by_name")]

    def __str__(self) -> str:
        return f"{self.study} / {self.name}"


class Learner(models.Model):
    arm = models.ForeignKey(Arm, models.PROTECT, related_name="learners")
    number = models.PositiveSmallIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["arm", "number"], name="one_learner_by_number")
        ]

    def __str__(self) -> str:
        return f"{self.arm} {self.number}"


def new_pseudonym() -> str:
    return f"p-{secrets.token_hex(6)}"


class Participant(models.Model):
    study = models.ForeignKey(Study, models.PROTECT, related_name="participants")
    pseudonym = models.CharField(max_length=20, unique=True, default=new_pseudonym)
    joined_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.pseudonym


class Task(models.Model):
    """A goal in words. It stands until a call of it counts, so a fault costs no task."""

    participant = models.ForeignKey(Participant, models.PROTECT, related_name="tasks")
    number = models.PositiveIntegerField()
    goal = models.JSONField()
    steps = models.JSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["participant", "number"], name="one_task_by_number")
        ]

    def __str__(self) -> str:
        return f"{self.participant} task {self.number}"
