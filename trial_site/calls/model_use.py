"""Recording requests to endpoints, against a study's budget of tokens."""

from collections.abc import Sequence
from dataclasses import asdict

from django.db import transaction
from django.db.models import F, Sum

from dialogue.responder import ModelRequest
from trial_site.calls.models import Call, ModelUse, StoredRequest
from trial_site.studies.models import Study, StudyArm


@transaction.atomic
def record_requests(call: Call, turn: int | None, requests: Sequence[ModelRequest]) -> None:
    if not requests:
        return
    participant, arm = call.participant.locked(), call.learner.arm
    # A request may outlast an erasure of its call or its words.
    if Call.objects.filter(pk=call.pk).exists() and not participant.withdrawn_at:
        erased = {"answer": "", "tool_calls": []} if call.turns.filter(redacted=True) else {}
        StoredRequest.objects.bulk_create(
            StoredRequest(
                call=call, turn=turn, **asdict(each) | {"model": each.model[:200]} | erased
            )
            for each in requests
        )
    add_to_bill(arm, requests)


def add_to_bill(arm: StudyArm, requests: Sequence[ModelRequest]) -> None:
    ModelUse.objects.get_or_create(arm=arm)
    ModelUse.objects.filter(arm=arm).update(
        tokens=F("tokens") + sum(each.tokens_in + each.tokens_out for each in requests),
        cost=F("cost") + sum(each.cost for each in requests),
    )


def is_over_budget(study: Study) -> bool:
    spent = ModelUse.objects.filter(arm__study=study).aggregate(all=Sum("tokens"))["all"]
    return (spent or 0) >= study.plan.token_budget
