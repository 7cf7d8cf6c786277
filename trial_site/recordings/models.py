from itertools import zip_longest

from django.db import models
from django.db.models import Q
from django.utils import timezone

from dialogue.two_channels.timeline import Stretch, Timeline, parts_between
from trial_site.calls.models import Call


class Recording(models.Model):
    """Both sides of one call. Its row is also the work item for transcribing it."""

    class State(models.TextChoices):
        WAITING = "waiting", "To be transcribed"
        DONE = "done", "Transcribed"
        FAILED = "failed", "Could not be transcribed"

    call = models.OneToOneField(Call, models.CASCADE, primary_key=True, related_name="recording")
    # When its sound begins.
    created_at = models.DateTimeField(default=timezone.now)
    # A WAV file with the caller on the left and the system on the right. Blank once it is erased.
    audio = models.CharField(max_length=200, blank=True)
    # The start and end, in seconds, of each time when nothing was recorded, as before a resume.
    gaps = models.JSONField(default=list)

    state = models.CharField(max_length=10, choices=State, default=State.WAITING, db_index=True)
    # When a worker may take it. Null while a socket may still add to it.
    due_at = models.DateTimeField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)

    # What transcribed and measured it, such as "whisper/1".
    method = models.CharField(max_length=60, blank=True)
    secs = models.FloatField(null=True)
    # Each stretch of speech without its words, which stand apart so that they can be erased.
    stretches = models.JSONField(default=list)
    words = models.JSONField(default=list)

    # As `dialogue.two_channels.measures.TurnTaking` has them. Null until it is transcribed.
    turn_count = models.PositiveSmallIntegerField(null=True)
    chances_to_respond = models.PositiveSmallIntegerField(null=True)
    responses = models.PositiveSmallIntegerField(null=True)
    response_secs = models.FloatField(null=True)
    cut_ins = models.PositiveSmallIntegerField(null=True)
    interruptions = models.PositiveSmallIntegerField(null=True)
    yields = models.PositiveSmallIntegerField(null=True)
    yield_secs = models.FloatField(null=True)
    backchannels = models.PositiveSmallIntegerField(null=True)
    backchannels_talked_through = models.PositiveSmallIntegerField(null=True)

    def __str__(self) -> str:
        return f"recording of {self.call_id}"

    def timeline(self) -> Timeline:
        """Without its words."""
        names = ("speaker", "start_secs", "end_secs", "kind")
        stretches = tuple(Stretch(*map(each.get, names)) for each in self.stretches)
        return Timeline(stretches, parts_between(self.gaps, self.secs or 0))

    def transcript(self) -> list[dict[str, object]]:
        """Each stretch with its words, or with None if they have been erased."""
        return [each | {"text": text} for each, text in zip_longest(self.stretches, self.words)]


# Calls to a voice agent that have yet to get their turns, and so cannot be judged.
AWAITS_TURNS = Q(caller_spoke=True, recording__state=Recording.State.WAITING)
