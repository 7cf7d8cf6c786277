"""Giving a worker their arm or their order of arms, and their list of tasks."""

import random
from collections import Counter

from django.db.models import Count, Q, QuerySet

from trial_site.live.assignment import in_rotation
from trial_site.store.database import one_at_a_time
from trial_site.studies.models import COMPLETE, Participant, Study
from trial_site.studies.orders import balanced_orders, paired_orders
from trial_site.studies.presence import places_lapsed_before

_Order = tuple[str, ...]


def seat(participant: Participant) -> None:
    """Once, at their first task: those who leave before that unbalance nothing."""
    if participant.arm_order or not participant.study.plan.fixes_order:
        return
    with one_at_a_time():
        study = Study.objects.get(pk=participant.study_id)
        if study.plan.fixes_order and not participant.locked().arm_order:
            between = study.plan.assignment == "between"
            order, square = _emptiest_arm(study) if between else _rarest_order(study)
            earlier = _by_order(study.participants.all())[order]
            # The workers of one Latin square share a list, so each arm meets each task once.
            task_list = 2 * earlier + square if study.plan.balanced else None
            study.participants.filter(pk=participant.pk).update(
                arm_order=list(order), task_list=task_list
            )
        seated = study.participants.values_list("arm_order", "task_list").get(pk=participant.pk)
    participant.arm_order, participant.task_list = seated


def _at_work() -> Q:
    """Someone who has gone stops counting, so that the next worker takes their place."""
    return Q(outcome="", last_seen_at__gte=places_lapsed_before())


def _kept(study: Study) -> QuerySet[Participant]:
    return study.participants.filter(withdrawn_at=None, excluded_for="", arm_order__isnull=False)


def _by_order(workers: QuerySet[Participant]) -> Counter[_Order]:
    rows = workers.values_list("arm_order").annotate(count=Count("*"))
    return Counter({tuple(order or ()): count for order, count in rows})


def _rarest_order(study: Study) -> tuple[_Order, int]:
    """With the number of its Latin square."""
    names = [arm.label for arm in study.plan.arms]
    design = (paired_orders if study.plan.asks_preference else balanced_orders)(len(names))
    orders = [tuple(names[arm] for arm in order) for order in design]
    taken = _by_order(_kept(study).filter(_at_work() | Q(outcome__in=COMPLETE)))
    order = min(orders, key=lambda each: (taken[each], random.random()))
    # It takes all the orders of pairs to give each arm each task equally often.
    return order, 0 if study.plan.asks_preference else orders.index(order) // len(names)


def _emptiest_arm(study: Study) -> tuple[_Order, int]:
    """By the calls that it has, and those that its workers have yet to make."""
    plan, calls, sizes = study.plan, Counter[str](), Counter[str]()
    fills = in_rotation(study)
    for each in fills:
        calls[each.learner.arm.name] += each.counted
        sizes[each.learner.arm.name] += each.quota if all(fill.quota for fill in fills) else 1
    for order, made in _kept(study).filter(_at_work()).values_list("arm_order", "credited_calls"):
        calls.update(dict.fromkeys(order or (), max(1, plan.calls_per_worker - made)))
    names = list(sizes) or [arm.label for arm in plan.arms]
    return (min(names, key=lambda name: (calls[name] / (sizes[name] or 1), random.random())),), 0
