from django.db import models
from django.utils import timezone

from trial_site.studies.models import Participant


class Preference(models.Model):
    """A worker's choice in one pair of blocks. A pair with no answer has no row."""

    class Choice(models.TextChoices):
        FIRST = "first"
        SECOND = "second"
        NEITHER = "neither"

    participant = models.ForeignKey(Participant, models.CASCADE, related_name="preferences")
    # A worker's first is 1.
    pair = models.PositiveIntegerField()
    choice = models.CharField(max_length=10, choices=Choice)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["participant", "pair"], name="one_choice_a_pair")
        ]

    def __str__(self) -> str:
        return f"{self.participant} on pair {self.pair}"
