"""Every pair that a worker began, with their choice or the reason that it has none."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple
from uuid import UUID

from trial_site.analysis.counting import WALK_OUTS
from trial_site.calls.models import COUNTED_STAGES, Call, EndReason
from trial_site.calls.preferences import place_in_pairs
from trial_site.preferences.choices import Pair
from trial_site.preferences.models import Preference
from trial_site.store.database import stored_rows
from trial_site.studies.models import Learner, Participant, Study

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


def load_pairs(study: Study) -> list[Pair]:
    """Without those of excluded workers."""
    return [pair for pair, _ in pairs_with_calls(study) if not pair.excluded]


def pairs_with_calls(study: Study) -> Iterator[tuple[Pair, list[list[Made]]]]:
    """Each with the calls that count of its two sides. Withdrawn ones go before they are erased."""
    if not study.plan.asks_preference:
        return
    people = study.participants.filter(withdrawn_at=None).exclude(arm_order=None)
    workers = people.only("study", "pseudonym", "excluded_for", "arm_order").in_bulk()
    given = Preference.objects.filter(participant__study=study)
    choices = {(who, n): e for who, n, e in given.values_list("participant", "pair", "choice")}
    for (who, number), sides in sorted(_blocks(study, workers).items()):
        counting = [[each for each in side if each.counts] for side in sides]
        worker, choice = workers[who], choices.get((who, number), "")
        order = worker.arm_order or []
        facts: dict[str, Any] = {}
        for side, (name, calls) in enumerate(zip(SIDES, counting, strict=True)):
            last = calls[-1] if calls else None
            facts |= {
                f"{name}_arm": order[(2 * (number - 1) + side) % len(order)],
                f"{name}_call": last and last.id,
                f"{name}_learner": last and last.learner,
                f"{name}_number": last and last.number,
                f"{name}_scenario": last.scenario if last else "",
            }
        phases = {each.evaluation for side in sides for each in side}
        phase = "both" if len(phases) > 1 else "evaluation" if phases.pop() else "training"
        missing = "" if choice else _why_missing(sides, study.plan.block_calls)
        excluded = bool(worker.excluded_for)
        yield Pair(worker.pseudonym, excluded, number, phase, choice, missing, **facts), counting


def _blocks(
    study: Study, workers: dict[int, Participant]
) -> dict[tuple[int, int], tuple[list[Made], list[Made]]]:
    """The two sides, by worker and pair."""
    learners = dict(Learner.objects.filter(arm__study=study).values_list("pk", "number"))
    calls = Call.objects.filter(learner__in=learners).exclude(credit_number=None)
    fields = ("pk", "participant", "credit_number", "learner", "evaluation", "stage", "end_reason")
    found = defaultdict[tuple[int, int], tuple[list[Made], list[Made]]](lambda: ([], []))
    numbers = Counter[tuple[int, bool]]()
    rows = stored_rows(calls.order_by("ended_at", "pk").values_list(*fields, "task__scenario"))
    for pk, who, credit_number, learner, evaluation, stage, reason, scenario in rows:
        if who in workers:
            counts = stage in COUNTED_STAGES
            is_numbered = counts and not workers[who].excluded_for
            numbers[learner, evaluation] += is_numbered
            number = numbers[learner, evaluation] if is_numbered else None
            facts = (learners[learner], number, evaluation, counts, reason, scenario)
            made = Made(str(UUID(str(pk))), *facts)
            pair, side = place_in_pairs(credit_number, study.plan.block_calls)
            found[who, pair][side].append(made)
    return found


def _why_missing(sides: tuple[list[Made], list[Made]], block_calls: int) -> str:
    for name, calls in zip(SIDES, sides, strict=True):
        if len(calls) == block_calls and not any(each.counts for each in calls):
            return f"outage_in_{name}" if calls[-1].end_reason == EndReason.OUTAGE else "fault"
    last = (sides[1] or sides[0])[-1]
    if last.counts and last.end_reason in WALK_OUTS:
        return f"walked_out_of_{SIDES[bool(sides[1])]}"
    return "unanswered"
