import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone

from trial_site.calls.models import Call
from trial_site.studies.models import Study


class Listener(models.Model):
    """Someone whom an owner has invited. They are no user of the site, and have only a link."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="listeners")
    # For the study's staff. Reports and exports give the number.
    name = models.CharField(max_length=60)
    number = models.PositiveIntegerField()
    # The SHA-256 of the key in their link. Blank while they have no access.
    key_hash = models.CharField(max_length=64, blank=True, db_index=True)

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["study", "number"], name="one_listener_by_number")
        ]

    def __str__(self) -> str:
        return self.name


class Round(models.Model):
    """One set of questions about the calls that had ended when it began."""

    class State(models.TextChoices):
        PREDICTING = "predicting", "The model is labelling"
        LISTENING = "listening", "Open to listeners"
        CLOSED = "closed", "Closed"

    study = models.ForeignKey(Study, models.CASCADE, related_name="rounds")
    number = models.PositiveIntegerField()
    state = models.CharField(max_length=20, choices=State, db_index=True)
    # Each is answered yes or no.
    questions = models.JSONField()
    evaluation = models.BooleanField()
    # How many calls of each arm people are to label, and the share of those to label twice.
    sample = models.PositiveIntegerField()
    twice = models.FloatField()
    # The model's name, parameters and prices. Null if no model labels first.
    labeller = models.JSONField(null=True)
    tokens = models.PositiveBigIntegerField(default=0)
    cost = models.FloatField(default=0)
    # Why the model is not getting on. No worker asks it again before `due_at`.
    trouble = models.TextField(blank=True)
    due_at = models.DateTimeField(default=timezone.now)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["study", "number"], name="one_round_by_number"),
            models.UniqueConstraint(
                fields=["study"], condition=~Q(state="closed"), name="one_round_at_a_time"
            ),
        ]

    def __str__(self) -> str:
        return f"round {self.number}"


class RoundCall(models.Model):
    """A call in a round, whether or not it is drawn for people."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="calls")
    call = models.ForeignKey(Call, models.CASCADE, related_name="in_rounds")
    # The model's probability of a yes to each question, or null for one that it did not answer.
    # Null until it has been asked.
    predictions = models.JSONField(null=True)
    # Of being drawn. Null until the draw, and never changed after it.
    chance = models.FloatField(null=True)
    # How many listeners are to label it: none if it was not drawn, and otherwise one or two.
    wanted = models.PositiveSmallIntegerField(default=0)
    # Random. Calls go to the model, and then to people, in this order.
    place = models.FloatField()

    class Meta:
        indexes = [models.Index(fields=["round", "place"])]
        constraints = [models.UniqueConstraint(fields=["round", "call"], name="once_in_a_round")]

    def __str__(self) -> str:
        return f"call in {self.round}"


class Label(models.Model):
    """One listener's answers about one call. It is made when the call is handed to them."""

    # All that a listener's pages say of which call it is.
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    subject = models.ForeignKey(RoundCall, models.CASCADE, related_name="labels")
    listener = models.ForeignKey(Listener, models.CASCADE, related_name="labels")
    # For each question true, false, or null for "can't tell". Null until they answer.
    answers = models.JSONField(null=True)
    shown_at = models.DateTimeField(default=timezone.now)
    given_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["subject", "listener"], name="one_label_each")
        ]

    def __str__(self) -> str:
        return f"label by {self.listener}"
