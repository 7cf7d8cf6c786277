"""What comes before any money is spent on Prolific."""

from django.http import HttpRequest

from dialogue.errors import InputError
from trial_site.prolific.api import (
    Prolific,
    from_cents,
    is_mock,
)
from trial_site.review.models import Listing
from trial_site.studies import stale_forms as shown
from trial_site.studies.stale_forms import Confirmation


def confirm(request: HttpRequest, title: str, words: list[str], button: str) -> None:
    asides = ["This is the mock. No money moves."] * is_mock()
    shown.confirm(request, Confirmation(title, words, f"Confirm and {button}", asides))


def require_funds(api: Prolific, listing: Listing, total_cents: float) -> None:
    money, funds = listing.study.plan.money, api.balance(listing.workspace).available_balance
    if funds < total_cents:
        raise InputError(
            f"Nothing was changed: this takes {money(from_cents(total_cents))}, and the workspace "
            f"has {money(from_cents(funds))}. Add money on Prolific."
        )
