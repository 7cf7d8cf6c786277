"""Each arm's reply time, tokens and cost."""

from typing import Any

from django.db.models import Avg, Count, Q

from trial_site.calls.models import COUNTED_STAGES, Call, EndReason, ModelUse
from trial_site.dashboard.tables import FigureTable, Rows
from trial_site.studies.endpoints import endpoint_names
from trial_site.studies.models import Study


def running_costs(study: Study) -> list[FigureTable]:
    """Only for a study with an agent or an endpoint."""
    if not (any(arm.agent for arm in study.plan.arms) or any(endpoint_names(study.plan))):
        return []
    counted = Q(stage__in=COUNTED_STAGES)
    calls = Call.objects.filter(learner__arm__study=study).order_by().values("learner__arm")
    totals: Any = calls.annotate(
        calls=Count("pk", filter=counted),
        secs=Avg("reply_secs"),
        outages=Count("pk", filter=Q(end_reason=EndReason.OUTAGE)),
    )
    by_arm, rows = {each["learner__arm"]: each for each in totals}, Rows()
    used = {each.arm_id: each for each in ModelUse.objects.filter(arm__study=study)}
    for arm in study.arms.filter(pk__in=by_arm):
        own, use = by_arm[arm.pk], used.get(arm.pk, ModelUse())
        rows.append(
            {
                "Arm": arm.name,
                "Calls": own["calls"],
                "Mean reply, s": own["secs"] and round(own["secs"], 2),
                "Tokens": use.tokens,
                "Cost": round(use.cost, 4),
                "Lost to outages": own["outages"],
            }
        )
    return [FigureTable("running", "Speed and cost, over all calls", rows)]
