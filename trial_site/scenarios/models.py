import orjson
from django.db import models
from django.utils import timezone

from dialogue.worlds.tools import Outcome, ToolUse
from trial_site.calls.models import Call


class ToolCall(models.Model):
    """A call's state is its scenario's, with the changes of these rows in their order."""

    call = models.ForeignKey(Call, models.CASCADE, related_name="tool_calls")
    number = models.PositiveSmallIntegerField()
    # The turn that was being answered. The greeting's number is 0.
    turn = models.PositiveSmallIntegerField()
    name = models.CharField(max_length=64)
    # These two are JSON, as text because PostgreSQL would reorder its keys. Empty once erased.
    arguments = models.TextField(blank=True)
    changes = models.TextField(blank=True)
    answer = models.TextField(blank=True)
    failed = models.BooleanField()
    # The tool's own time.
    secs = models.FloatField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["call", "number"], name="one_tool_call_by_number")
        ]

    def __str__(self) -> str:
        return f"{self.call} tool call {self.number}"

    @property
    def is_erased(self) -> bool:
        return not self.arguments

    def as_use(self) -> ToolUse:
        outcome = Outcome(self.answer, self.failed, orjson.loads(self.changes or "[]"), self.secs)
        return ToolUse(self.turn, self.name, orjson.loads(self.arguments or "{}"), outcome)


class TurnInHand(models.Model):
    """The turn that an agent is answering. Its MCP calls may come before that turn is stored."""

    call = models.OneToOneField(Call, models.CASCADE, primary_key=True, related_name="+")
    number = models.PositiveSmallIntegerField()

    def __str__(self) -> str:
        return f"{self.call} at turn {self.number}"


class EndState(models.Model):
    """Whether a call left what its scenario's actions leave. No later erasure changes that."""

    call = models.OneToOneField(Call, models.CASCADE, primary_key=True, related_name="end_state")
    matches = models.BooleanField()

    def __str__(self) -> str:
        return f"end state of {self.call_id}"
