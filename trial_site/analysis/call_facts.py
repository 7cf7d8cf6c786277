"""What the figures need to know of each call. The names are those of an export's columns."""

from collections.abc import Sequence
from operator import or_
from typing import Any

from django.db.models import (
    BigIntegerField,
    BooleanField,
    ExpressionWrapper,
    FloatField,
    OuterRef,
    Q,
    Subquery,
    Sum,
)
from django.db.models.functions import Cast, Substr
from orjson import loads

from dialogue.scoring.notes import is_blank
from trial_site.calls.models import COUNTED_STAGES, FAULTS, Call, EndReason, Stage, StoredRequest
from trial_site.recordings.facts import BY_SOUND, TURN_TAKING
from trial_site.store.database import stored_rows
from trial_site.studies.endpoints import endpoint_names
from trial_site.studies.models import Learner, Study

# The request of a `remote` agent that names its version has that after this, as its model.
VERSIONED = "remote/"
SPENDING = ("tokens_in", "tokens_out", "cost")
_STORED: dict[str, Any] = {
    "caller": "participant",
    "counted": ExpressionWrapper(Q(stage__in=COUNTED_STAGES), BooleanField()),
    "asked": "verdict__asked",
    "verdict_success": "verdict__success",
    "verdict_probability": "verdict__probability",
    "rating_chance": "verdict__rating_chance",
    "predicted_rating": "verdict__predicted_rating",
    "rating": "rating__success",
    "quality": "rating__quality",
} | {
    name: name
    for name in (
        *("learner", "evaluation", "end_reason", "credited", "spot_check", "timed_out", "scorer"),
        *("objective_success", "turn_count", "typed_turns", "cut_replies", "reply_secs"),
    )
}


def uses_endpoints(study: Study) -> bool:
    return any(arm.agent for arm in study.plan.arms) or any(endpoint_names(study.plan))


def spent(field: str) -> Subquery:
    """Over a call's requests to endpoints. Null if it made none."""
    own = StoredRequest.objects.filter(call=OuterRef("pk")).order_by().values("call")
    # PostgreSQL's sum of whole numbers would come back as a Decimal.
    total = Cast(Sum(field), FloatField() if field == "cost" else BigIntegerField())
    return Subquery(own.annotate(total=total).values("total"))


def agent_version() -> Subquery:
    """What a call's `remote` agent last called itself. Null if it never said."""
    named = StoredRequest.objects.filter(call=OuterRef("pk"), model__startswith=VERSIONED)
    return Subquery(named.order_by("-pk").values(own=Substr("model", len(VERSIONED) + 1))[:1])


def note_is_blank(scorer: str, entries: str | None) -> bool | None:
    """None unless the call is scored by its note. `entries` are JSON."""
    # A scenario that asks nothing has no note.
    is_noted = scorer.startswith("note/") or (scorer.startswith("scenario/") and entries)
    return is_blank(loads(entries or "{}")) if is_noted else None


def got_no_answer(end_reason: str, to_agent: bool, turns: int, reply_secs: float | None) -> bool:
    """The endpoint was down, or the caller spoke and no reply ever came."""
    return end_reason == EndReason.OUTAGE or (to_agent and turns > 0 and reply_secs is None)


def why_left_out(counted: bool, end_reason: str, excluded: bool) -> str | None:
    if excluded or counted:
        return "excluded" if excluded else None
    if end_reason == EndReason.OUTAGE:
        return "outage"
    return "fault" if end_reason in FAULTS else "nothing_said"


def load_facts(study: Study, with_ids: bool = False) -> dict[str, Sequence[Any]]:
    """Of each call that has ended, in that order. Withdrawn ones go before they are erased."""
    learners = Learner.objects.filter(arm__study=study).select_related("arm").in_bulk()
    leaving = study.participants.filter(withdrawn_at__isnull=False, erased_at=None)
    calls = Call.objects.filter(learner__in=learners).exclude(stage=Stage.OPEN)
    calls = calls.exclude(participant__in=list(leaving)).order_by("ended_at", "pk")
    stored = _STORED | ({"call": "pk"} if with_ids else {})
    stored |= {name: spent(name) for name in SPENDING if uses_endpoints(study)}
    if any(each.arm.parts.get("agent", {}).get("name") == "remote" for each in learners.values()):
        stored["agent_version"] = agent_version()
    stored |= {"scenario": "task__scenario"} if study.plan.has_scenarios else {}
    stored |= {"note": "note__entries"} if study.plan.scorer != "acts" else {}
    # Every arm is then counted and timed in one way, by the sound.
    stored |= BY_SOUND | TURN_TAKING if study.plan.streams else {}
    rows = stored_rows(calls.values_list(*stored.values()))
    facts: dict[str, Sequence[Any]] = dict.fromkeys(
        (*stored, *SPENDING, *TURN_TAKING, "note_is_blank", "agent_version"), [None] * len(rows)
    )
    facts.update(zip(stored, zip(*rows, strict=True), strict=False))
    excluded = set(study.participants.exclude(excluded_for="").values_list("pk", flat=True))
    always = {pk for pk, each in learners.items() if each.arm.always_asks}
    agents = {pk for pk, each in learners.items() if "agent" in each.arm.parts}
    to_agent, asks = ([each in some for each in facts["learner"]] for some in (agents, always))
    answers = (facts["end_reason"], to_agent, facts["turn_count"], facts["reply_secs"])
    if notes := facts.pop("note", None):
        facts["note_is_blank"] = list(map(note_is_blank, facts["scorer"], notes))
    return facts | {
        "scenario": facts.get("scenario", [""] * len(rows)),
        "agent_version": [each or "" for each in facts["agent_version"]],
        "excluded": [each in excluded for each in facts["caller"]],
        "fault": [each in FAULTS for each in facts["end_reason"]],
        "rating_is_unbiased": list(map(or_, asks, facts["spot_check"])),
        "got_no_answer": facts.get("got_no_answer") or list(map(got_no_answer, *answers)),
    }
