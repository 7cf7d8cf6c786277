"""What staff are asked before they list, mark, undo or erase, with its size."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from trial_site.design.confirmations import people
from trial_site.participants.earnings import earned
from trial_site.review import pay
from trial_site.studies.costs import counted
from trial_site.studies.models import Participant, Payment, Study
from trial_site.studies.stale_forms import Confirmation


def about_settling(study: Study, left: Sequence[Participant]) -> Confirmation:
    size = people(study, [earned(each) for each in left])
    names = ", ".join(sorted(map(str, left)))
    terms = [f"This lists {size}: {names}.", "They can then never come back to finish."]
    return Confirmation("List them for part pay?", terms, "Confirm and list", destroys=True)


def about_marking(
    study: Study, lines: Sequence[pay.AmountDue], left_out: Sequence[str]
) -> Confirmation:
    size = people(study, [line.amount for line in lines])
    terms = [f"This marks {size} as paid. It sends no money, so pay them first.", *left_out]
    if lines[0].kind == Payment.Kind.APPROVAL and study.plan.platform == "prolific":
        terms.append("Prolific cannot approve a returned submission. Check that it took them all.")
    return Confirmation(f"Have you paid this {lines[0].kind} list?", terms, "Confirm as paid")


def about_undoing(study: Study, payments: Sequence[Payment]) -> Confirmation:
    terms = [
        f"This lists {people(study, [each.amount for each in payments])} as due again.",
        "It takes no money back. If they were paid, paying the new list pays them twice.",
    ]
    return Confirmation("Were they not paid after all?", terms, "Confirm and undo")


def about_erasing(participant: Participant) -> Confirmation:
    terms = [
        f"This erases {counted(participant.calls.count(), 'call')} for good, and ends their part.",
        pay.in_words(participant),
    ]
    return Confirmation(
        f"Erase the calls of {participant}?", terms, "Confirm and erase", destroys=True
    )


def about_erasing_ids(study: Study, owed: Mapping[Participant, Decimal]) -> Confirmation:
    terms = [
        f"Pay is still due to {people(study, list(owed.values()))}: "
        f"{', '.join(sorted(map(str, owed)))}.",
        "This erases their platform ids for good. The site can then never pay them.",
    ]
    return Confirmation("Erase their ids unpaid?", terms, "Confirm and erase", destroys=True)
