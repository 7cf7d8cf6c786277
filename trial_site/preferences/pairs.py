"""Every pair that a worker began, with their choice or the reason that it has none."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from django.db.models import Value

from trial_site.analysis.counting import WALK_OUTS
from trial_site.calls.models import COUNTED_STAGES, Call, EndReason
from trial_site.calls.preferences import place_in_pairs
from trial_site.preferences.choices import Pair
from trial_site.preferences.models import Preference
from trial_site.store.database import stored_rows, uuid_text
from trial_site.studies.models import Learner, Study

SIDES = ("first", "second")


class Made(NamedTuple):
    """A credited call."""

    id: str
    learner: int
    # Among its learner's calls in the phase, as the main comparison's range counts them.
    number: int | None
    evaluation: bool
    counts: bool
    end_reason: str
    scenario: str


class _Worker(NamedTuple):
    pk: int
    pseudonym: str
    excluded_for: str
    arm_order: list[str]


def load_pairs(study: Study) -> list[Pair]:
    """Without those of excluded workers."""
    return [pair for pair, _ in pairs_with_calls(study) if not pair.excluded]


def pairs_with_calls(study: Study) -> Iterator[tuple[Pair, list[list[Made]]]]:
    """Each with the calls that count of its two sides. Withdrawn ones go before they are erased."""
    if not study.plan.asks_preference:
        return
    people = study.participants.filter(withdrawn_at=None).exclude(arm_order=None)
    workers = {row[0]: _Worker(*row) for row in people.values_list(*_Worker._fields)}
    given = Preference.objects.filter(participant__study=study)
    stored = stored_rows(given.values_list("participant", "pair", "choice"))
    choices, block_calls = {(who, n): each for who, n, each in stored}, study.plan.block_calls
    for (who, number), sides in sorted(_blocks(study, workers).items(), key=itemgetter(0)):
        counting = [[each for each in side if each.counts] for side in sides]
        worker, choice = workers[who], choices.get((who, number), "")
        order, at = worker.arm_order, 2 * (number - 1)
        first, second = (calls[-1] if calls else None for calls in counting)
        phases = {each.evaluation for each in sides[0] + sides[1]}
        pair = Pair(
            worker.pseudonym,
            bool(worker.excluded_for),
            number,
            "both" if len(phases) > 1 else "evaluation" if phases.pop() else "training",
            choice,
            "" if choice else _why_missing(sides, block_calls),
            order[at % len(order)],
            order[(at + 1) % len(order)],
            first.id if first else None,
            second.id if second else None,
            first.learner if first else None,
            second.learner if second else None,
            first.number if first else None,
            second.number if second else None,
            first.scenario if first else "",
            second.scenario if second else "",
        )
        yield pair, counting


def _blocks(
    study: Study, workers: dict[int, _Worker]
) -> dict[tuple[int, int], tuple[list[Made], list[Made]]]:
    """The two sides, by worker and pair."""
    learners = dict(Learner.objects.filter(arm__study=study).values_list("pk", "number"))
    calls = Call.objects.filter(learner__in=learners).exclude(credit_number=None)
    fields = ("pk", "participant", "credit_number", "learner", "evaluation", "stage", "end_reason")
    found = defaultdict[tuple[int, int], tuple[list[Made], list[Made]]](lambda: ([], []))
    numbers, block_calls = Counter[tuple[int, bool]](), study.plan.block_calls
    its_scenario = "task__scenario" if study.plan.has_scenarios else Value("")
    rows = stored_rows(calls.order_by("ended_at", "pk").values_list(*fields, its_scenario))
    for pk, who, credit_number, learner, evaluation, stage, reason, scenario in rows:
        if worker := workers.get(who):
            counts, number = stage in COUNTED_STAGES, None
            if counts and not worker.excluded_for:
                number = numbers[learner, evaluation] = numbers[learner, evaluation] + 1
            facts = (learners[learner], number, evaluation, counts, reason, scenario)
            pair, side = place_in_pairs(credit_number, block_calls)
            found[who, pair][side].append(Made(uuid_text(pk), *facts))
    return found


def _why_missing(sides: tuple[list[Made], list[Made]], block_calls: int) -> str:
    for name, calls in zip(SIDES, sides, strict=True):
        if len(calls) == block_calls and not any(each.counts for each in calls):
            return f"outage_in_{name}" if calls[-1].end_reason == EndReason.OUTAGE else "fault"
    last = (sides[1] or sides[0])[-1]
    if last.counts and last.end_reason in WALK_OUTS:
        return f"walked_out_of_{SIDES[bool(sides[1])]}"
    return "unanswered"
