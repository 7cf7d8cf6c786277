"""Sending each call's reward to a `remote` agent that learns. `docs/reward.md` has the protocol."""

import time
from collections.abc import Iterable

from django.db.models import Q, QuerySet
from django.utils import timezone

from dialogue.agents import transport
from dialogue.agents.endpoints import Endpoint
from dialogue.agents.progress import Progress
from dialogue.agents.refusals import Refused
from dialogue.errors import InputError, Outage, PartFailure
from trial_site.calls.models import Call
from trial_site.celery import wake
from trial_site.learning.models import SentReward, Update
from trial_site.studies.models import Learner, Study

_LIMIT_SECS, _MOST_BYTES = 10.0, 100_000
# Other jobs get their turn after this long.
_AT_A_STRETCH_SECS = 5.0
# A rebuild moves nearly every later reward a little.
_WORTH_TELLING = 0.01


def _is_sent_rewards(learner: Learner) -> bool:
    return learner.arm.learns and "agent" in learner.arm.parts


def queue_reward(update: Update) -> None:
    """Call it in the transaction that stores the update."""
    learner = update.call.learner
    if update.reward is not None and _is_sent_rewards(learner):
        _revise(SentReward(call_id=update.call_id, learner=learner), update.reward)
        wake("send_rewards", learner.pk)


def queue_changes(learner: Learner, updates: Iterable[Update]) -> None:
    """`updates` are all that a rebuild has kept. Call it in the transaction that stores them."""
    if not _is_sent_rewards(learner):
        return
    wanted = {update.call_id: update.reward for update in updates}
    sent = learner.sent_rewards.in_bulk()
    for call_id in sent.keys() | wanted.keys():
        reward = wanted.get(call_id)
        row = sent.get(call_id) or SentReward(call_id=call_id, learner=learner)
        if _differ(row.reward, reward):
            _revise(row, reward)
    _forget_erased_calls(learner.pk)
    wake("send_rewards", learner.pk)


def _revise(row: SentReward, reward: float | None) -> None:
    """A revision goes by the clock, so that it rises even after a restore has lost some."""
    row.reward, row.due_since = reward, timezone.now()
    row.revision = max(row.revision + 1, time.time_ns() // 1_000_000)
    row.save()


def _differ(first: float | None, second: float | None) -> bool:
    if first is None or second is None:
        return first != second
    return abs(first - second) > _WORTH_TELLING


def _forget_erased_calls(learner_id: int) -> None:
    settled = SentReward.objects.filter(learner=learner_id, reward=None, due_since=None)
    settled.exclude(call_id__in=Call.objects.filter(learner=learner_id).values("pk")).delete()


def sendable() -> QuerySet[SentReward]:
    """Nothing goes during an evaluation, nor while a rebuild may yet take it back."""
    free = Q(learner__arm__study__evaluating=False)
    free |= Q(learner__arm__study__state=Study.State.CLOSED)
    due = SentReward.objects.filter(free, due_since__isnull=False)
    return due.exclude(learner__in=Learner.stale())


def send_due(learner_id: int) -> bool:
    """Whether the service accepted all that it was sent."""
    stop_at = time.monotonic() + _AT_A_STRETCH_SECS
    # One that the service refuses goes to the back, so that it holds up no other.
    due = sendable().filter(learner=learner_id).order_by("last_error", "due_since")
    while time.monotonic() < stop_at and (row := due.select_related("learner__arm__study").first()):
        unchanged = SentReward.objects.filter(pk=row.pk, revision=row.revision)
        if error := _post(row):
            unchanged.update(last_error=error[:200])
            return False
        unchanged.update(due_since=None, last_error="")
        if row.reward is None:
            _forget_erased_calls(learner_id)
    return True


def _post(row: SentReward) -> str:
    """What went wrong; or "" if the service has it."""
    arm, call = row.learner.arm, str(row.call_id)
    message: dict[str, object] = {
        "id": f"{call}/{row.revision}",
        "call": call,
        "revision": row.revision,
    }
    # Bots and people never share a learner, so a service need not listen to a rehearsal.
    is_rehearsal = arm.study.is_rehearsal
    path = "/rehearsal-rewards" if is_rehearsal else "/rewards"
    message |= {"reward": row.reward, "rehearsal": is_rehearsal}
    try:
        endpoint = Endpoint.named(arm.choices["agent"].options["endpoint"])
        progress = Progress(_LIMIT_SECS, "The service")
        transport.fetch(endpoint, path, message, progress, _MOST_BYTES)
    except Refused as error:
        is_settled = 200 <= error.status < 300 or (is_rehearsal and error.status == 404)
        return "" if is_settled else f"It answered with status {error.status}."
    except (transport.Unreachable, transport.Dropped):
        return "It could not be reached, or it hung up."
    except (InputError, Outage, PartFailure) as error:
        return str(error)
    return ""
