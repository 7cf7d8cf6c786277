"""What a reader must know beside a study's results, on the dashboard and in the report."""

from django.db.models import Count, F, Min

from trial_site.analysis.counting import CallColumns
from trial_site.analysis.main_comparison import MainResult, stopped_short
from trial_site.calls.models import COUNTED_STAGES, Call
from trial_site.studies.costs import counted, listed
from trial_site.studies.models import Learner, Study


def cautions_about(study: Study, calls: CallColumns, main: MainResult | None) -> list[str]:
    lines = [_early_end(study), _changed_policies(study), *_about_scores(study, calls)]
    if main and main.locked_version == 1:
        lines.append(
            "This study locked its analysis before that was corrected, so both are given. The "
            "locked one leaves out the rating of a worker who walked out, takes a broken call's "
            "own turns, can be too narrow with few learners, and does not hold for early looks at "
            "an arm that learns."
        )
    elif main and main.departs_from(main.locked_version):
        lines.append(
            "This study locked its analysis before ratings were weighted by their chances, so both "
            "are given. The locked one goes by the spot checks alone."
        )
    return list(filter(None, lines))


def _early_end(study: Study) -> str:
    if not (lacking := stopped_short(study)):
        return ""
    closed = study.state == Study.State.CLOSED
    event = "The study was closed early" if closed else "The evaluation cut the training short"
    return f"{event}: it lacks {counted(lacking, 'planned call')}, after any exclusions."


def _changed_policies(study: Study) -> str:
    """Once the evaluation has begun, only an erasure rebuilds a learner."""
    if not study.evaluating:
        return ""
    learners = Learner.objects.filter(arm__study=study, arm__learns=True, rebuilds_wanted__gt=0)
    calls = Call.objects.filter(learner__in=learners, evaluation=True, stage__in=COUNTED_STAGES)
    first = dict(calls.order_by().values_list("learner").annotate(Min("policy_version")))
    later = calls.filter(policy_version__gte=F("learner__rebuilt_as")).order_by()
    since = dict(later.values_list("learner").annotate(Count("pk")))
    changes = []
    for each in learners.filter(pk__in=first).select_related("arm"):
        is_rebuilt = each.rebuilt_as > first[each.pk]
        if is_rebuilt or each.rebuilds_done < each.rebuilds_wanted:
            after, every = since.get(each.pk, 0) * is_rebuilt, calls.filter(learner=each).count()
            changes.append(
                f"{each.arm.name} {each.number} ({counted(every - after, 'call')} before the "
                f"change, and {after:,} after)"
            )
    if not changes:
        return ""
    return (
        "A withdrawal or another erasure changed a frozen policy after its evaluation had begun, "
        f"since it had learned from the erased calls: {listed(changes)}. The figures pool these."
    )


def _about_scores(study: Study, calls: CallColumns) -> list[str]:
    lines, names = [], {scorer.partition("/")[0] for scorer in calls.scorers}
    if len(calls.scorers) > 1:
        lines.append(
            f"Calls were scored by {listed(calls.scorers)}. No figure pools them: each scorer has "
            f"its own, and the main comparison goes by the latest unless it was locked earlier."
        )
    if "text" in names:
        lines.append(
            "The scorer 'text' read success from the system's words, by rules that were fitted to "
            "Callroom's own wording. It can be unfair to an agent, in either direction."
        )
    if "note" in names and (study.is_rehearsal or study.participants.filter(is_bot=True).exists()):
        lines.append("A bot's note tests the path, and is no evidence of how well an arm does.")
    return lines
