"""A study on Prolific, and the ends of its periods. No table holds a token or a worker's id."""

from decimal import Decimal

from django.conf import settings
from django.db import models
from django.utils import timezone

from trial_site.privacy.retention import Kept
from trial_site.studies.models import Participant, Payment, Study


class Listing(models.Model):
    """A study's counterpart on Prolific, as last read. The row is the work item for reading it."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="listings")
    # Of the API, so that a listing on the mock is never taken for one on Prolific.
    address = models.CharField(max_length=200)
    # Empty until the draft is made, and again if it is deleted there.
    prolific_id = models.CharField(max_length=64, blank=True)
    workspace = models.CharField(max_length=64, blank=True)
    state = models.CharField(max_length=30, blank=True)
    places = models.PositiveIntegerField(default=0)
    # How many workers the quota took when the places were last set. Zero is no limit.
    needed_places = models.PositiveIntegerField(null=True)
    # What workers are told there, as a `RemoteStudy`, and its workspace's currency.
    terms = models.JSONField(default=dict)
    currency = models.CharField(max_length=10, blank=True)
    # How many submissions have each state: in all, and of those that belong to nobody here.
    states = models.JSONField(default=dict)
    strangers = models.JSONField(default=dict)
    # When the submission that has awaited review longest was completed.
    awaiting_since = models.DateTimeField(null=True)
    # Of the completed submissions, by Prolific's clock.
    median_secs = models.FloatField(null=True)
    # The site lifts its own pause, and no other.
    paused_by_site = models.BooleanField(default=False)
    read_at = models.DateTimeField(null=True)
    # Why the last try failed.
    problem = models.TextField(blank=True)
    # Null once there is nothing left to watch.
    due_at = models.DateTimeField(null=True, default=timezone.now)
    busy_until = models.DateTimeField(default=timezone.now)
    # After a restore, a bonus that the backup lacks may still be on its way.
    no_bonuses_until = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "address"], name="one_listing_by_address")
        ]

    def __str__(self) -> str:
        return f"listing of {self.study}"

    @staticmethod
    def current() -> "models.QuerySet[Listing]":
        return Listing.objects.filter(address=settings.PROLIFIC_URL).exclude(prolific_id="")

    @staticmethod
    def of(study: Study) -> "Listing | None":
        if listing := Listing.current().filter(study=study).first():
            listing.study = study
        return listing

    @property
    def is_published(self) -> bool:
        return self.state not in ("", "unpublished")

    @property
    def published_reward(self) -> Decimal | None:
        known = self.is_published and self.terms
        return Decimal(round(self.terms["reward"])) / 100 if known else None


class Transfer(models.Model):
    """A payment that goes through the API. Its mark keeps it off every list, unless it fails."""

    class State(models.TextChoices):
        QUEUED = "queued", "To be sent"
        # Stored before the request leaves, so it may or may not have arrived.
        SENT = "sent", "Sent, and not yet shown by Prolific"
        PAID = "paid", "Shown by Prolific"
        FAILED = "failed", "Not paid"

    PENDING = (State.QUEUED, State.SENT)

    payment = models.OneToOneField(Payment, models.CASCADE, related_name="transfer")
    listing = models.ForeignKey(Listing, models.CASCADE, related_name="transfers")
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    # What the worker's bonuses on Prolific add up to once this one has arrived.
    expected_cents = models.PositiveIntegerField(default=0)
    sent_at = models.DateTimeField(null=True)
    note = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"transfer of {self.payment}"


class Notice(models.Model):
    """Tells a study's staff what is soon to be erased. Nothing is, until this has stood a day."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="notices")
    kept = models.CharField(max_length=20, choices=Kept)
    # The period that it announces. Another period needs another notice.
    days = models.PositiveIntegerField()
    posted_at = models.DateTimeField(default=timezone.now)
    text = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "kept"], name="one_notice_each")]

    def __str__(self) -> str:
        return self.text


class Expiry(models.Model):
    """Something of a participant's was erased on time. It is the work item for the copies."""

    participant = models.ForeignKey(Participant, models.CASCADE, related_name="expiries")
    kept = models.CharField(max_length=20, choices=Kept)
    erased_at = models.DateTimeField()
    copies_remain = models.BooleanField(default=True, db_index=True)

    class Meta:
        verbose_name_plural = "expiries"

    def __str__(self) -> str:
        return f"expiry of the {self.get_kept_display()} of {self.participant}"
