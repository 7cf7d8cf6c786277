"""Whatever has become of a submission, its work is paid once, and both pages agree."""

import pytest

from tests.trial_site.calling import joined
from tests.trial_site.prolific.steps import fail_once, paid, troubles, watch
from tests.trial_site.tabs import Tab
from tests.trial_site.test_pay import PAYMENTS, REVIEW, lists
from trial_site.prolific.mock.account import Payout
from trial_site.review import pay
from trial_site.review.models import Transfer
from trial_site.studies.models import Payment


def pay_bonuses(page):
    page().press("Read Prolific").press("Pay the bonuses").press("Confirm")
    watch()
    watch()


@pytest.fixture
def owed_with_bonus(mock, worker):
    """Adds a worker who is owed £1.50, and has had a bonus of so many pence on Prolific."""

    def add(name, pence):
        mock.account.payouts.append(Payout(f"s{name}", "bonus", pence))
        return worker(name, "RETURNED", outcome="part_paid", credited_calls=1)

    return add


@pytest.mark.parametrize("pence", [500, 150, 40])
def test_an_unmarked_bonus_is_asked_about_and_not_taken_for_pay(
    study, page, owed_with_bonus, pence
):
    who = owed_with_bonus("ann", pence)
    pay_bonuses(page)
    assert f"{who} is owed £1.50, and has had £{pence / 100:.2f}" in page().text
    assert not pay.paid(who)
    assert "waits for an admin's answer" in troubles()
    assert lists(page().client) == {}


def test_pay_goes_whole_once_the_bonus_is_said_to_be_for_something_else(
    mock, page, owed_with_bonus
):
    who = owed_with_bonus("ann", 500)
    pay_bonuses(page)
    asking = page()
    for _ in range(2):
        asking.press("something else")
    pay_bonuses(page)
    assert paid(mock) == [("sann", "bonus", 150), ("sann", "bonus", 500)]
    assert Transfer.objects.get(payment__undone_at=None, payment__participant=who).state == "paid"
    assert not troubles()


def test_a_bonus_that_was_part_of_the_pay_leaves_the_rest_to_send(
    study, mock, page, owed_with_bonus
):
    owed_with_bonus("ann", 40)
    pay_bonuses(page)
    page().press("it was their pay").press("Confirm")
    pay_bonuses(page)
    assert paid(mock) == [("sann", "bonus", 40), ("sann", "bonus", 110)]
    assert not pay.due(study)


def test_a_pasted_list_that_was_never_marked_is_asked_about_as_one(study, page, owed_with_bonus):
    for name, pence in {"ann": 150, "bob": 150, "cat": 500}.items():
        owed_with_bonus(name, pence)
    pay_bonuses(page)
    assert "2 of them have had exactly" in page().text
    page().press("it was their pay").press("Confirm")
    assert [line.payee for line in pay.due(study)] == ["cat"]


@pytest.mark.parametrize(("fault", "state"), [("cut_before", "sent"), ("cut_after", "paid")])
def test_a_gift_does_not_settle_a_bonus_that_is_in_doubt(mock, page, worker, fault, state):
    worker("ann", "RETURNED", outcome="part_paid", credited_calls=1)
    page().press("Read Prolific").press("Pay the bonuses").press("Confirm")
    fail_once(mock, "/pay/", fault)
    watch()
    mock.account.payouts.append(Payout("sann", "bonus", 500))
    watch()
    assert Transfer.objects.get().state == state


def test_both_pages_list_the_same_pay(page, worker):
    worker("done", waited_secs=120)
    for name in ("RETURNED", "TIMED-OUT", "ACTIVE", "REJECTED"):
        worker(name.lower().replace("-", ""), name)
    worker("half", outcome="no_device", credited_calls=1)
    for tab in (page().press("Read Prolific"), Tab(page().client, PAYMENTS)):
        assert "To approve: 1, for £3.00" in tab.text
        assert "Bonuses: 3, for £6.60" in tab.text
        assert "Their submission is rejected" in tab.text
    assert lists(page().client)["bonus"] == "done,0.60\nreturned,3.00\ntimedout,3.00"


def test_an_old_list_cannot_mark_an_approval_that_has_been_returned(mock, page, worker):
    worker("ann")
    watch()
    question = Tab(page().client, PAYMENTS).press("as paid")
    mock.account.submissions["sann"]["status"] = "RETURNED"
    watch()
    assert "their submission is returned" in question.press("Confirm").text
    assert not Payment.objects.exists()


def test_a_mark_is_undone_once_prolific_shows_that_it_could_not_approve(mock, page, worker):
    worker("ann")
    watch()
    mock.account.submissions["sann"]["status"] = "RETURNED"
    Tab(page().client, PAYMENTS).press("as paid").press("Confirm")
    pay_bonuses(page)
    assert paid(mock) == [("sann", "bonus", 300)]


def test_without_the_api_an_admin_says_that_a_submission_was_returned(study, admin_client):
    who = joined(study, platform_id="ann", outcome="finished")
    Tab(admin_client, PAYMENTS).press("as paid").press("Confirm")
    after = Tab(admin_client, f"{REVIEW}{who}/").press("It was returned")
    assert lists(admin_client) == {"bonus": "ann,3.00"}
    after.press("not returned after all")
    assert lists(admin_client) == {"approval": "ann"}


def test_an_approval_from_before_an_id_was_erased_is_not_booked_again(mock, worker):
    worker("ann", "APPROVED")
    mock.account.submissions["sann"]["completed_at"] = "2020-01-01T10:00:00Z"
    watch()
    assert not Payment.objects.exists()
