import secrets
from decimal import Decimal
from functools import cached_property
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from callroom.parts.registry import OWN_PACKAGE, USUAL, Choice
from dialogue import behaviour
from trial_site.studies.plan_settings import StudyPlan

DEMO = "demo"


class Study(models.Model):
    """One trial. What defines it is pinned when it is created, and no upgrade changes that."""

    class State(models.TextChoices):
        DRAFT = "draft"
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    slug = models.SlugField("name in links", unique=True, max_length=70)
    title = models.CharField(max_length=100)
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT)
    # Set when the site itself paused it. No call starts while it is set.
    paused_because = models.TextField(blank=True)
    evaluating = models.BooleanField(default=False)
    # Set by the first real call.
    locked_at = models.DateTimeField(null=True)
    # The main comparison in words, as it was locked when the study opened.
    preregistration = models.TextField(blank=True)
    preregistered_at = models.DateTimeField(null=True)
    # The behaviour that it runs on: set by its first call, and then by its admin's choice to go on.
    behaviour_version = models.PositiveSmallIntegerField(null=True)
    researchers = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="studies")
    # Set on a rehearsal, the copy that bots and previews use.
    original = models.OneToOneField("self", models.PROTECT, null=True, related_name="rehearsal")
    # A `StudyPlan`, with every field written out.
    definition = models.JSONField(default=dict)

    # Empty in a study with scenarios.
    domain = models.CharField(max_length=50)
    recogniser = models.CharField(max_length=40)
    voice = models.CharField(max_length=40, blank=True, help_text="Empty for the browser's voice.")
    turn_settings = models.JSONField()
    # The SHA-256 of each stored component, and the fingerprint of each speech model.
    components = models.JSONField()
    fingerprints = models.JSONField()
    # Counts withdrawals and redactions, so that an export can tell if one overtook it.
    erasures = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return self.slug

    @cached_property
    def plan(self) -> StudyPlan:
        return StudyPlan.model_validate(self.definition)

    def refresh_from_db(self, *args: Any, **options: Any) -> None:
        super().refresh_from_db(*args, **options)
        vars(self).pop("plan", None)

    @property
    def subject(self) -> str:
        """What its calls are about, in a few words."""
        if self.domain:
            return self.domain
        world, file = Choice.of(self.plan.world).name, self.plan.scenarios.rpartition(" ")[0]
        own = "its own scenarios" if file == world else f"the scenarios of {file}"
        return f"the world '{world}', with {own}" if world else own

    @property
    def is_rehearsal(self) -> bool:
        return self.original_id is not None

    @property
    def is_frozen(self) -> bool:
        return self.evaluating and self.state != self.State.CLOSED

    @property
    def is_held(self) -> bool:
        """Whether an upgrade has paused it. A closed study is held once it is reopened."""
        return (
            self.behaviour_version not in (None, behaviour.VERSION)
            and self.state != self.State.CLOSED
            and not (self.slug == DEMO or self.is_rehearsal)
            and self.participants.filter(calls__isnull=False).exists()
        )

    @property
    def effective_state(self) -> str:
        """`state` is what its admin chose, and a hold leaves that alone."""
        return self.State.PAUSED if self.is_held else self.state


class StudyArm(models.Model):
    study = models.ForeignKey(Study, models.PROTECT, related_name="arms")
    name = models.CharField(max_length=40)
    # Its reward's name, if it has one.
    method = models.CharField(max_length=40)
    # For each kind of part: its `name`, `options`, `package` and `version`.
    parts = models.JSONField(default=dict)
    # Whether its policy changes with its calls, and whether its reward asks about every call.
    learns = models.BooleanField(default=True)
    always_asks = models.BooleanField(default=False)
    # Training calls for each of its learners. Zero is no limit.
    quota = models.PositiveIntegerField(default=0)
    # The SHA-256 of each network that it has in place of the study's.
    components = models.JSONField(default=dict)

    class Meta:
        db_table = "studies_arm"
        verbose_name = "arm"
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_arm_by_name")]

    def __str__(self) -> str:
        return f"{self.study} / {self.name}"

    @property
    def choices(self) -> dict[str, Choice]:
        return {kind: Choice(each["name"], each["options"]) for kind, each in self.parts.items()}

    @property
    def own_kinds(self) -> list[str]:
        """The kinds of its parts, without the parts that nearly every arm has."""
        plain = {*USUAL.items(), ("recogniser", self.study.recogniser), ("voice", self.study.voice)}
        return [
            kind
            for kind, each in self.parts.items()
            if kind != "world" and (each["options"] or (kind, each["name"]) not in plain)
        ]

    @property
    def in_words(self) -> str:
        own = (f"{kind} {self.parts[kind]['name']}" for kind in self.own_kinds)
        return ", ".join([*own, *["does not learn"] * (not self.learns)])

    @property
    def has_outside_code(self) -> bool:
        return any(each["package"] != OWN_PACKAGE for each in self.parts.values())


class Learner(models.Model):
    arm = models.ForeignKey(StudyArm, models.PROTECT, related_name="learners")
    number = models.PositiveSmallIntegerField()
    # While fewer are done than are wanted, it still holds calls that it should not, or lacks some.
    rebuilds_wanted = models.PositiveIntegerField(default=0)
    rebuilds_done = models.PositiveIntegerField(default=0)
    # The version that the last rebuild made. Those before it may hold erased calls.
    rebuilt_as = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["arm", "number"], name="one_learner_by_number")
        ]

    def __str__(self) -> str:
        return f"{self.arm} {self.number}"

    @staticmethod
    def stale() -> "models.QuerySet[Learner]":
        return Learner.objects.filter(rebuilds_done__lt=models.F("rebuilds_wanted"))


def new_pseudonym() -> str:
    return f"p-{secrets.token_hex(6)}"


class Outcome(models.TextChoices):
    FINISHED = "finished", "Finished"
    RELEASED = "released", "Let go early, on full pay"
    PART_PAID = "part_paid", "Stopped part-way"
    DECLINED = "declined", "Did not consent"
    NO_DEVICE = "no_device", "Unusable device"
    SCREENED_OUT = "screened", "Screened out"


COMPLETE = (Outcome.FINISHED, Outcome.RELEASED)


class Participant(models.Model):
    study = models.ForeignKey(Study, models.PROTECT, related_name="participants")
    pseudonym = models.CharField(max_length=20, unique=True, default=new_pseudonym)
    is_bot = models.BooleanField(default=False)
    # For admins alone. They outlive a withdrawal, because the pay does.
    platform_id = models.CharField(max_length=64, blank=True)
    submission_id = models.CharField(max_length=64, blank=True)
    # On Prolific: as last read, or as an admin said. Blank if it is not known.
    submission_state = models.CharField(max_length=30, blank=True)
    return_requested = models.BooleanField(default=False)
    # Bonuses on Prolific that no mark here stands for: those that an admin has said were for
    # something else, and those that an admin has yet to be asked about.
    other_bonuses = models.DecimalField(max_digits=8, decimal_places=2, default=Decimal(0))
    unexplained_bonuses = models.DecimalField(max_digits=8, decimal_places=2, default=Decimal(0))

    joined_at = models.DateTimeField(default=timezone.now)
    # When they took a place: by consenting to this text, in a study that has one.
    accepted_at = models.DateTimeField(null=True)
    consent_text = models.TextField(blank=True)
    # What the settings added to a consent in another language. Rules search both.
    promises_in_english = models.TextField(blank=True, default="", db_default="")
    # The terms that they agreed to, which no later edit changes. Null until then.
    agreed_pay = models.DecimalField(max_digits=8, decimal_places=2, null=True)
    agreed_minutes = models.PositiveSmallIntegerField(null=True)
    voice_may_be_published = models.BooleanField(default=False)
    checked_at = models.DateTimeField(null=True)
    # At the sound check, in dBFS.
    voice_level = models.FloatField(null=True)
    room_level = models.FloatField(null=True)
    # Blank while they are still at work, or have left without a word.
    outcome = models.CharField(max_length=10, choices=Outcome, blank=True)
    # To the study's closing questions, by their text.
    answers = models.JSONField(null=True)

    # The names of their arms, in the order of their blocks. Null where the study fixes no order.
    arm_order = models.JSONField(null=True)
    # Workers with the same number get the same tasks, each on other arms.
    task_list = models.PositiveIntegerField(null=True)

    credited_calls = models.PositiveIntegerField(default=0)
    last_seen_at = models.DateTimeField(default=timezone.now)
    active_secs = models.FloatField(default=0)
    waited_secs = models.FloatField(default=0)
    waiting_since = models.DateTimeField(null=True, db_index=True)
    waits_for_capacity = models.BooleanField(default=False)

    # Two separate decisions, each with its reason. Blank is "not decided against".
    pay_refused_for = models.CharField(max_length=200, blank=True)
    excluded_for = models.CharField(max_length=200, blank=True)
    withdrawn_at = models.DateTimeField(null=True, db_index=True)
    erased_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["study", "platform_id"],
                condition=~Q(platform_id=""),
                name="one_participant_by_platform_id",
            )
        ]

    def __str__(self) -> str:
        return self.pseudonym

    @property
    def may_type(self) -> bool:
        return self.is_bot or self.study.plan.allow_typing

    def locked(self) -> "Participant":
        """A fresh copy, held until the transaction ends."""
        fresh = Participant.objects.select_for_update(no_key=True).get(pk=self.pk)
        fresh.study = self.study
        return fresh


class FormerWorkers(models.Model):
    """Keyed hashes of a study's erased platform ids. They are sorted, so none leads to a row."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="+")
    hashes = models.JSONField(default=list)

    class Meta:
        verbose_name_plural = "former workers"

    def __str__(self) -> str:
        return f"former workers of {self.study}"


class Task(models.Model):
    """A goal in words, or a scenario's card. A goal stands until a call of it counts."""

    participant = models.ForeignKey(Participant, models.PROTECT, related_name="tasks")
    number = models.PositiveIntegerField()
    # Null in a scenario, and where callers are left to their own goals.
    goal = models.JSONField(null=True)
    # The id of its scenario, in a study that has them.
    scenario = models.CharField(max_length=100, blank=True, default="")
    steps = models.JSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["participant", "number"], name="one_task_by_number")
        ]

    def __str__(self) -> str:
        return f"{self.participant} task {self.number}"


class Payment(models.Model):
    """An amount that an admin has marked as paid on the platform."""

    class Kind(models.TextChoices):
        APPROVAL = "approval"
        BONUS = "bonus"

    participant = models.ForeignKey(Participant, models.PROTECT, related_name="payments")
    kind = models.CharField(max_length=10, choices=Kind)
    amount = models.DecimalField(max_digits=8, decimal_places=2)
    # They had not finished. If they go on to, an approval would pay for this work again.
    for_part = models.BooleanField(default=False)
    marked_by = models.CharField(max_length=150)
    # The same for all the payments of one list.
    marked_at = models.DateTimeField(default=timezone.now)
    # An undone mark counts for nothing. It stays, so that no backup can bring it back.
    undone_by = models.CharField(max_length=150, blank=True)
    undone_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["participant"],
                condition=Q(kind="approval", undone_at=None),
                name="approved_once",
            ),
            models.CheckConstraint(condition=Q(amount__gt=0), name="payments_are_positive"),
        ]

    def __str__(self) -> str:
        return f"{self.kind} of {self.amount} to {self.participant}"


class ProblemReport(models.Model):
    study = models.ForeignKey(Study, models.PROTECT, related_name="reports")
    # Null if the problem was getting in at all.
    participant = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="reports")
    text = models.TextField()
    read = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"report {self.pk}"
