"""Whether a trial is healthy, and what to do where it is not."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from django.conf import settings
from django.db.models import Count, Q, QuerySet
from django.template.defaultfilters import pluralize
from django.utils import timezone

from trial_site.analysis.call_columns import load_columns
from trial_site.analysis.counting import CallColumns
from trial_site.analysis.standings import STANDINGS, count_standings, with_standing
from trial_site.calls.models import (
    COUNTED_STAGES,
    FAULTS,
    RATED_STAGES,
    Call,
    Stage,
    Turn,
    backlog,
    backlog_secs,
    question_is_over,
)
from trial_site.celery import ALL_QUEUES
from trial_site.dashboard.hearing import hearing_tables
from trial_site.dashboard.tables import FigureTable, Rows
from trial_site.learning.mending import mending_notice
from trial_site.learning.sending import sendable
from trial_site.learning.versions import out_of_rotation
from trial_site.live.admission import obstacle
from trial_site.live.assignment import fills
from trial_site.live.waiting_room import queue
from trial_site.operations.models import Heartbeat
from trial_site.participants.places import is_full
from trial_site.prolific.attention import pay_troubles
from trial_site.studies.models import Learner, Study

_RECENT_CALLS, _FEWEST = 100, 10
_SLOW_SECS, _BEHIND_SECS = 1.5, 30
_PUT = Q(verdict__asked=True) | Q(spot_check=True) | Q(timed_out=True)
_END_TITLES = {
    "goodbye": "Goodbye",
    "hung_up": "Hung up",
    "page_closed": "Closed the page",
    "caller_silent": "Fell silent",
    "turn_limit": "Turn limit",
    "time_limit": "Time limit",
    "arm_failure": "The arm failed",
    "microphone": "Fault: microphone",
    "connection": "Fault: connection",
    "server_error": "Fault: server",
    "outage": "Fault: outage",
    "upgrade": "Fault: upgrade",
}


@dataclass(frozen=True)
class Health:
    troubles: list[str]
    figures: dict[str, str]
    tables: list[FigureTable]


def health_of(study: Study, columns: CallColumns | None = None) -> Health:
    """`columns` save reading the calls again."""
    every = (load_columns(study) if columns is None else columns).all_ended()
    columns = every.where(every["counted"])
    learners, workers = fills(study), Heartbeat.alive()
    calls = Call.objects.filter(learner__in=[each.learner for each in learners])
    # Learner by learner, since an index has each one's calls in this order.
    ended = (
        Call.objects.filter(ended_at__isnull=False)
        .order_by("-ended_at")
        .values_list("ended_at", "pk")
    )
    latest = (row for e in learners for row in ended.filter(learner=e.learner)[:_RECENT_CALLS])
    recent = [pk for _, pk in sorted(latest)[-_RECENT_CALLS:]]
    # An agent's time is part of what the study measures, and no trouble of the server's.
    agents = [arm for arm in study.arms.all() if "agent" in arm.parts]
    turns = Turn.objects.filter(call__in=recent).exclude(call__learner__arm__in=agents).order_by()
    replies = [each["reply"] for each in turns.values_list("timings", flat=True) if "reply" in each]
    usual, slow = np.percentile(replies, [50, 95]) if replies else (0, 0)
    waiting = queue().filter(study=study).count()
    counted, quota = (
        sum(getattr(each, name) for each in learners) for name in ("counted", "quota")
    )
    endings = _endings(study, calls, columns)
    progress = f"{counted:,}" + (f" / {quota:,}" if all(each.quota for each in learners) else "")
    figures = {"Calls": progress}
    if study.evaluating:
        training = calls.filter(evaluation=False, stage__in=COUNTED_STAGES).count()
        figures = {"Training calls": f"{training:,}", "Evaluation calls": progress}
    figures |= {
        "In progress": str(sum(each.open for each in learners)),
        "Waiting room": str(waiting),
        "Reply ms, 50 / 95%": f"{1000 * usual:.0f} / {1000 * slow:.0f}" if replies else "–",
        "Faults": str(sum(int(str(row[_END_TITLES[k]])) for row in endings.rows for k in FAULTS)),
        "To be learned": str(backlog(calls).count()),
        "Worker process": "Alive" if workers.issuperset(ALL_QUEUES) else "Missing",
    }
    troubles = _troubles(study, calls, Call.objects.filter(pk__in=recent), workers)
    troubles += _unanswered(calls, every) + pay_troubles(study)
    if slow > _SLOW_SECS and len(replies) >= _FEWEST:
        troubles.append(
            f"One reply in twenty takes over {slow:.1f} s, and slow replies change the experiment. "
            "Stop other work on the server, or lower CALLROOM_CORES to admit fewer calls."
        )
    if waiting:
        troubles.append(
            f"{waiting} waiting for a line, and the wait is paid. If it lasts, "
            "let fewer workers in at once on the platform."
        )
    return Health(troubles, figures, [_funnel(study), endings, *hearing_tables(study)])


def _troubles(
    study: Study, calls: QuerySet[Call], recent: QuerySet[Call], workers: set[str]
) -> list[str]:
    expired = _PUT & Q(stage__in=RATED_STAGES) & question_is_over()
    counts = recent.aggregate(
        all=Count("pk"),
        microphone=Count("pk", filter=Q(end_reason="microphone")),
        lost=Count("pk", filter=Q(end_reason__in=("connection", "server_error"))),
        late=Count("pk", filter=Q(timed_out=True)),
        put=Count("pk", filter=expired),
        unanswered=Count("pk", filter=expired & Q(rating=None)),
    )

    def often(name: str, among: str = "all", share: float = 0.1) -> bool:
        return counts[among] >= _FEWEST and counts[name] > share * counts[among]

    missing = ", ".join(each for each in ALL_QUEUES if each not in workers)
    reason, behind = obstacle(study), backlog_secs(calls)
    set_aside = calls.filter(stage=Stage.SET_ASIDE)
    why = set_aside.values_list("last_error", flat=True).first()
    reports = study.reports.filter(read=False).count()
    stale = Learner.stale().filter(arm__study=study).count()
    damaged, notice = len(out_of_rotation(study)), mending_notice(study)
    unsent = sendable().filter(learner__arm__study=study)
    refusal = unsent.exclude(last_error="").values_list("last_error", flat=True).first()
    last = f"of the last {counts['all']} calls"
    signs = {
        f"No call can start. {reason}": reason,
        f"{damaged} learner{pluralize(damaged, ' takes,s take')} no calls, because of a damaged "
        f"file. Run `callroom rebuild {study}`.": damaged,
        notice: notice,
        f"No worker process is alive for: {missing}. Calls are kept until one is. "
        "Start `callroom worker`, or restart the site.": missing,
        f"Learning is {behind:.0f} s behind. Check that Redis is up and the disk has room, "
        "or start another worker.": behind > _BEHIND_SECS and not missing,
        f"{set_aside.count()} could not be learned from. {why} An admin can try again under "
        "Admin, Calls.": set_aside.exists(),
        f"{counts['lost']} {last} lost their connection or met an error. "
        "Read the server's log, and check that the proxy passes WebSockets.": often("lost"),
        f"{counts['microphone']} {last} ended with a dead microphone. "
        "Ask for a headset in the study's description.": often("microphone", share=0.2),
        f"{counts['late']} {last} got their verdict late, so the caller was asked anyway. "
        "Give judging a worker of its own.": often("late"),
        f"{counts['unanswered']} of {counts['put']} recent questions went unanswered. "
        "Preview the study to see what workers see.": often("unanswered", "put", 0.2),
        f"An agent's service has yet to accept {unsent.count()} of its rewards, which are kept and "
        f"tried again. {refusal}": refusal,
        f"Workers have sent {reports} unread report{pluralize(reports)}. See Reports.": reports,
        f"{stale} learner{pluralize(stale, ' is,s are')} being rebuilt after an exclusion or a "
        "withdrawal. This passes by itself.": stale,
        "The quota is taken, so newcomers are turned away. Stop recruiting, or start the "
        "evaluation.": study.state == Study.State.OPEN and is_full(study),
    }
    return [text for text, holds in signs.items() if holds] + _arm_failures(calls)


def _arm_failures(calls: QuerySet[Call]) -> list[str]:
    failed, found = calls.filter(stage=Stage.FAILED), []
    for name, count in failed.order_by().values_list("learner__arm__name").annotate(Count("pk")):
        last = failed.filter(learner__arm__name=name).latest("ended_at")
        found.append(
            f"{count} call{pluralize(count)} to '{name}' failed, and count{pluralize(count, 's,')} "
            f"against it. The last was {last}: {last.part_error} {last.part_error_detail}"
        )
    return found


def _unanswered(calls: QuerySet[Call], every: CallColumns) -> list[str]:
    found = []
    for name in every.arms if every["got_no_answer"].any() else ():
        arm = every.of_arm(name)
        if outages := int(arm["outage"].sum()):
            lost = calls.filter(learner__arm__name=name, end_reason="outage", stage=Stage.UNUSED)
            last = lost.latest("ended_at")
            found.append(
                f"{outages} call{pluralize(outages)} to '{name}' got no answer, because of an "
                f"outage. Such calls do not count against it, except in the result with outages as "
                f"failures. The last was {last}: {last.part_error}"
            )
        if waited := int(arm["got_no_answer"][~arm["broken"]].sum()):
            found.append(
                f"{waited} call{pluralize(waited)} to '{name}' ended before its first reply, and "
                "got no answer. Check how long its endpoint takes."
            )
    return found


def _funnel(study: Study) -> FigureTable:
    """The report's standings, with those who left told apart by where they did."""
    workers = study.participants.all()
    at_check = Q(checked_at=None, credited_calls=0) if study.plan.microphone_check else Q(pk=None)
    asks_first = any(each.after == "consent" for each in study.plan.questionnaires)
    places = {
        f"…at the {'first questions or the ' * asks_first}device check": at_check,
        "…before a first call": ~at_check & Q(credited_calls=0),
        "…between calls": Q(credited_calls__gt=0),
    }
    left = with_standing(workers).filter(standing="left")
    standings = count_standings(workers)
    counts = {"Arrived": sum(standings.values())}
    for standing, count in standings.items():
        if standing != "screened_out" or study.plan.screens:
            counts[STANDINGS[standing]] = count
        if standing == "left":
            counts |= {title: count and left.filter(at).count() for title, at in places.items()}
    rows: Rows = [{"Workers": name, "Count": count} for name, count in counts.items()]
    return FigureTable("funnel", "Where workers drop out", rows)


def _endings(study: Study, calls: QuerySet[Call], counted: CallColumns) -> FigureTable:
    arms = dict(Learner.objects.filter(arm__study=study).values_list("pk", "arm__name"))
    ended = calls.exclude(stage=Stage.OPEN).order_by().values_list("learner", "end_reason")
    totals: Counter[tuple[str, str]] = Counter()
    for learner, reason, count in ended.annotate(count=Count("*")):
        totals[arms[learner], _END_TITLES[reason]] += count
    put = (counted["asked"] == 1) | (counted["spot_check"] + counted["timed_out"] > 0)
    put &= ~counted["failed"]
    for learner, arm in arms.items():
        ratings = counted["rating"][put & (counted["learner"] == learner)]
        totals[arm, "Questions put"] += len(ratings)
        totals[arm, "Unanswered"] += int(np.isnan(ratings).sum())
    # A question that still stands may yet be answered.
    lately = timezone.now() - timedelta(seconds=settings.NOTE_SECS + settings.QUESTION_SECS)
    standing = calls.filter(_PUT, ~question_is_over(), rating=None, ended_at__gte=lately)
    for learner, stage in standing.order_by().values_list("learner", "stage"):
        if stage in RATED_STAGES and totals[arms[learner], "Unanswered"]:
            totals[arms[learner], "Unanswered"] -= 1
    titles = (*_END_TITLES.values(), "Questions put", "Unanswered")
    names = dict.fromkeys(arms.values())
    rows: Rows = [{"Arm": arm} | {title: totals[arm, title] for title in titles} for arm in names]
    shown: Rows = [
        {"Ending": title} | {arm: totals[arm, title] for arm in names} for title in titles
    ]
    return FigureTable("endings", "How calls end, over all calls", rows, shown)
