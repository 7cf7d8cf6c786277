"""What really happened in a study, in words."""

from collections import Counter

from django.db.models import Count

from dialogue.agents.speakable import MAX_REPLY_CHARACTERS
from trial_site.analysis.counting import CallColumns
from trial_site.analysis.methods import scoring_in_words
from trial_site.calls.models import Call, EndReason
from trial_site.dashboard.running_costs import running_costs
from trial_site.studies.costs import counted, listed
from trial_site.studies.models import Study


def what_happened(study: Study, kept: CallColumns) -> list[str]:
    lines = [*_scores(kept), _cut(study), _bill(study), *_outages(study), _exclusions(study)]
    return list(filter(None, lines))


def _scores(kept: CallColumns) -> list[str]:
    sizes = Counter(kept["scorer"].tolist())
    return [
        f"The scorer {scorer} scored {counted(sizes[scorer], 'call')}. "
        f"{scoring_in_words(scorer.partition('/')[0])}".strip()
        for scorer in kept.scorers
    ]


def _cut(study: Study) -> str:
    return any(arm.agent for arm in study.plan.arms) * (
        f"An agent's reply was cut after the last whole sentence within {MAX_REPLY_CHARACTERS} "
        f"characters, and had {study.plan.agent_limit_secs:g} s to be written."
    )


def _bill(study: Study) -> str:
    bills = [
        f"{row['Arm']} for {row['Tokens']:,} tokens, at a cost of {row['Cost']:g}"
        for row in running_costs(study).rows
    ]
    return f"With any calls that were erased, endpoints billed {listed(bills)}." if bills else ""


def _outages(study: Study) -> list[str]:
    lost = Call.objects.filter(learner__arm__study=study, end_reason=EndReason.OUTAGE)
    lost = lost.filter(ended_at__isnull=False, participant__excluded_for="")
    reasons = lost.values_list("learner__arm__name", "part_error").annotate(calls=Count("pk"))
    return [
        f"An outage left {counted(calls, 'call')} to {arm} with no answer. {reason}".strip()
        for arm, reason, calls in reasons.order_by("learner__arm__name", "-calls")
    ]


def _exclusions(study: Study) -> str:
    excluded = study.participants.filter(withdrawn_at=None).exclude(excluded_for="")
    reasons = Counter(excluded.values_list("excluded_for", flat=True)).most_common()
    words = [f"{counted(workers, 'worker')} for “{reason}”" for reason, workers in reasons]
    return f"The researchers excluded {listed(words)}." if words else ""
