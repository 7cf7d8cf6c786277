"""What staff are asked before an act that costs money or cannot be undone, with its size."""

from collections.abc import Sequence
from decimal import Decimal

from trial_site.analysis.call_columns import load_columns
from trial_site.analysis.main_comparison import main_comparison_of, main_result
from trial_site.calls.models import Call
from trial_site.design import lifecycle
from trial_site.design.forecast import warnings_about
from trial_site.live.assignment import fills
from trial_site.participants import former_workers
from trial_site.participants.earnings import earned, left_part_way, price, workers
from trial_site.participants.places import holders
from trial_site.privacy.retention import losses
from trial_site.studies import costs
from trial_site.studies.costs import counted
from trial_site.studies.models import Learner, Study
from trial_site.studies.plan import CODES
from trial_site.studies.plan_settings import StudyPlan
from trial_site.studies.stale_forms import Confirmation

# The settings that can change here after Prolific has published them, and its words for each.
_ON_PROLIFIC = {
    "title": "title",
    "contact": "description",
    "pay": "reward",
    "minutes": "minutes",
    "max_wait_minutes": "time limit",
    "secure_link": "link",
    "screening_places": "screening places",
} | dict.fromkeys((*CODES, "screened_out_code"), "codes")


def about_creating(plan: StudyPlan) -> Confirmation | None:
    terms = costs.in_words(plan)
    return (
        Confirmation("Is this pay right?", terms, "Confirm and create", slow=True)
        if terms
        else None
    )


def about_revising(study: Study, plan: StudyPlan) -> Confirmation | None:
    old, terms, asides = study.plan, [], []
    reward = lifecycle.published_reward(study)
    plan = lifecycle.with_published_reward(plan, reward)
    if costs.in_words(plan) != costs.in_words(old):
        terms += costs.in_words(plan) or ["The work becomes unpaid."]
    if (plan.pay, plan.minutes) != (old.pay, old.minutes):
        terms.append(f"Until now it was {old.money(old.pay)} for {counted(old.minutes, 'minute')}.")
        if agreed := [price(each) for each in workers(study)]:
            asides.append(
                f"Those who have agreed keep their terms: {people(study, agreed)}. "
                "The change is for workers yet to come."
            )
    title = "Is this pay right?" if terms else "Save, and let this be erased?"
    changed = (
        words for name, words in _ON_PROLIFIC.items() if getattr(plan, name) != getattr(old, name)
    )
    if reward and (stays := list(dict.fromkeys(changed))):
        title = title if terms else "Change it here alone?"
        terms.append(f"The study is published, so Prolific keeps its own {costs.listed(stays)}.")
    lost = _rehearsal(study) if lifecycle.redefines(old, plan) else []
    lost += losses(study, plan)
    if not (terms or lost):
        return None
    options = {}
    if lifecycle.leaves_reward_in_doubt(study, plan):
        was, new = old.money(old.approval_pay), old.money(plan.pay)
        effect = (
            "The rest goes as a bonus" if plan.pay > old.approval_pay else "The cut saves nothing"
        )
        options = {
            "old_reward": f"{was}. Every approval goes on paying that. {effect}.",
            "new_reward": f"{new}, or none yet. Whoever agreed to more gets the rest as a bonus.",
        }
    return Confirmation(
        title,
        terms + lost,
        "Confirm and save",
        asides,
        destroys=bool(lost),
        slow=bool(lifecycle.redefines(old, plan)),
        choice="Which reward is published on Prolific?" if options else "",
        options=options,
    )


def about_action(study: Study, action: str) -> Confirmation | None:
    if action == "open" and study.state == Study.State.DRAFT:
        return _about_opening(study)
    if action == "open" and (erased := former_workers.without_ids(study).count()):
        terms = [
            f"The ids of {counted(erased, 'worker')} are erased, so they could take part again."
        ]
        return Confirmation("Open the study again?", terms, "Confirm and open")
    if action == "close":
        return _about_closing(study)
    if action == "evaluate":
        return _about_evaluating(study)
    if action == "discard_rehearsal" and (lost := _rehearsal(study)):
        return Confirmation("Discard the rehearsal?", lost, "Confirm and discard", destroys=True)
    if action == "delete":
        terms = ["Its settings and its link go for good. No worker has taken part."]
        if reports := study.reports.count():
            terms.append(f"This deletes {counted(reports, 'report')}.")
        terms += _rehearsal(study)
        return Confirmation(
            f"Delete the draft '{study}'?", terms, "Confirm and delete", destroys=True
        )
    return None


def _about_opening(study: Study) -> Confirmation | None:
    terms = warnings_about(study)
    if main := main_comparison_of(study):
        terms.append(f"This locks and dates the main comparison: the {main.in_words}.")
        terms += [f"Its hypothesis: {study.plan.hypothesis}"] * bool(study.plan.hypothesis)
    return Confirmation("Open the study?", terms, "Confirm and open") if terms else None


def _about_evaluating(study: Study) -> Confirmation:
    learners = Learner.objects.filter(arm__study=study).count()
    terms = [f"This freezes {counted(learners, 'learner')} for good. Training cannot start again."]
    asides = [f"The study has made {counted(_calls(study), 'call')}."]
    if warning := cut_short_by_evaluating(study):
        terms.append(warning[0])
        asides.insert(0, warning[1])
    return Confirmation("Start the evaluation?", terms, "Confirm and freeze", asides, destroys=True)


def cut_short_by_evaluating(study: Study) -> tuple[str, str] | None:
    """What an evaluation that starts now does to the preregistered plan, and its size."""
    result = main_result(study, load_columns(study)) if study.preregistered_at else None
    if not result or study.evaluating:
        return None
    if result.comparison.evaluation:
        learning = [each for each in fills(study) if each.learner.arm.learns and each.quota]
        planned = sum(each.quota for each in learning)
        lacking = sum(max(0, each.quota - each.counted) for each in learning)
        what = "This cuts the preregistered training short for good."
        size = f"The learners lack {lacking:,} of their {counted(planned, 'planned call')}."
        return (what, size) if lacking else None
    if result.is_final:
        return None
    lacking = sum(result.lacking.values())
    planned = lacking + sum(len(arm["number"]) for arm in result.chosen.values())
    by_arm = costs.listed(f"{n:,} in {name}" for name, n in result.lacking.items() if n)
    return (
        "This cuts the preregistered comparison short for good: no evaluation call counts in it.",
        f"It lacks {lacking:,} of its {counted(planned, 'planned call')} ({by_arm}). So it can "
        "never be final, and keeps the wider interval of a study that stopped early.",
    )


def _about_closing(study: Study) -> Confirmation:
    terms = ["Newcomers are turned away."]
    if study.plan.calls_per_worker:
        at_work = people(study, [price(each) for each in holders(study)])
        terms.append(f"Those at work are let go, with their code and full pay: {at_work}.")
        if left := [earned(each) for each in left_part_way(study)]:
            terms.append(f"Those who left part-way are listed for pay: {people(study, left)}.")
        terms.append("If you open the study again, none of them can go on.")
    result = main_result(study, load_columns(study)) if study.preregistered_at else None
    asides = [result.standing] if result and not result.is_final else []
    return Confirmation("Close the study?", terms, "Confirm and close", asides, destroys=True)


def people(study: Study, amounts: Sequence[Decimal]) -> str:
    return (
        f"{counted(len(amounts), 'worker')} ({study.plan.money(sum(amounts, Decimal(0)))} in all)"
    )


def _calls(study: Study) -> int:
    return Call.objects.filter(participant__study=study).count()


def _rehearsal(study: Study) -> list[str]:
    copy = Study.objects.filter(original=study).first()
    return [f"This deletes the rehearsal, with {counted(_calls(copy), 'call')}."] if copy else []
