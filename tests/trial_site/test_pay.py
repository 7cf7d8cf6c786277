import re
from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from tests.trial_site.calling import joined, process, typed_call
from tests.trial_site.tabs import Tab
from trial_site.live.admission import admit
from trial_site.participants.earnings import price, settle
from trial_site.participants.places import take_place
from trial_site.privacy.withdrawal import withdraw
from trial_site.review import pay
from trial_site.studies.models import Participant, Payment

PAYMENTS = "/staff/studies/paid/payments/"
EDIT, REVIEW = "/staff/studies/paid/edit/", "/staff/studies/paid/review/pay/"


def worked(study, name, *ends, **fields):
    who = joined(study, platform_id=name, **fields)
    for end in ends:
        typed_call(who, end=end)
    return who


def everyone_leaves():
    Participant.objects.update(last_seen_at=timezone.now() - timedelta(hours=1))


def lists(admin_client):
    page = admin_client.get(PAYMENTS).text
    return dict(re.findall(r'<textarea id="(\w+)".*?>(.*?)</textarea>', page, re.DOTALL))


def agrees(study, name, **then):
    study.refresh_from_db()
    take_place(who := study.participants.create(platform_id=name))
    study.participants.filter(pk=who.pk).update(**then)
    return study.participants.get(pk=who.pk)


def mark_all(admin_client):
    while lists(admin_client):
        Tab(admin_client, PAYMENTS).press("as paid").press("Confirm")


def test_the_lists_pay_for_finished_lost_part_finished_and_withdrawn_work(paid_study, admin_client):
    study = paid_study()
    worked(study, "done", "hung_up", "hung_up")
    worked(study, "unlucky", "connection", "server_error")
    worked(study, "unplugged", "microphone", "microphone")
    worked(study, "waited", "hung_up", "hung_up", waited_secs=120)
    worked(study, "half", "page_closed")
    worked(study, "idle")
    worked(study, "refused", "hung_up", "hung_up", pay_refused_for="Played music")
    worked(study, "excluded", "hung_up", "hung_up", excluded_for="Odd")
    withdraw(worked(study, "withdrew", "hung_up"))
    assert lists(admin_client)["bonus"] == "waited,0.60\nwithdrew,1.50"
    everyone_leaves()
    assert "half" not in lists(admin_client)["bonus"]
    question = Tab(admin_client, PAYMENTS).press("List them")
    assert "1 worker (£1.50 in all)" in question.text and "half" not in lists(admin_client)["bonus"]
    question.press("Confirm")
    assert lists(admin_client) == {
        "approval": "done\nunlucky\nunplugged\nwaited\nexcluded",
        "bonus": "waited,0.60\nhalf,1.50\nwithdrew,1.50",
    }


def test_a_double_click_pays_once_and_marks_only_what_was_listed(paid_study, admin_client):
    study = paid_study()
    worked(study, "done", "hung_up", "hung_up", waited_secs=120)
    page = Tab(admin_client, PAYMENTS)
    worked(study, "later", "hung_up", "hung_up")
    questions = [page.press("as paid", nth) for nth in (0, 1)]
    assert "1 worker (£3.00 in all)" in questions[0].text and not Payment.objects.exists()
    for question in questions * 2:
        question.press("Confirm")
    assert sorted(Payment.objects.values_list("amount", flat=True)) == [Decimal("0.60"), 3]
    assert lists(admin_client) == {"approval": "later"}


def test_someone_listed_for_part_cannot_go_on_to_be_paid_for_the_whole(paid_study):
    study = paid_study()
    half = worked(study, "half", "hung_up")
    everyone_leaves()
    settle(study)
    assert admit(half, typed=True) is None
    assert [line.amount for line in pay.due(study)] == [Decimal("1.50")]


@pytest.mark.parametrize(
    ("first", "then", "published", "approvals", "bonuses"),
    [
        ("3.00", "4.00", "old_reward", "£6.00", "late,1.00"),
        ("3.00", "4.00", "new_reward", "£8.00", None),
        ("350", "3.50", "new_reward", "£7.00", "early,346.50"),
        ("4.00", "3.00", "old_reward", "£8.00", None),
    ],
)
def test_a_correction_is_for_workers_to_come_and_an_approval_pays_what_was_published(
    paid_study, admin_client, first, then, published, approvals, bonuses
):
    study = paid_study(pay=first)
    agrees(study, "early", outcome="finished")
    Tab(admin_client, EDIT).press("Save", pay=then).press("Confirm", choice=published)
    agrees(study, "late", outcome="finished")
    prices = [price(each) for each in study.participants.order_by("pk")]
    assert prices == [Decimal(first), Decimal(then)]
    assert f"To approve: 2, for {approvals}" in admin_client.get(PAYMENTS).text
    assert lists(admin_client).get("bonus") == bonuses


@pytest.mark.parametrize("platform", ["prolific", "generic"])
def test_no_change_of_pay_or_minutes_lists_a_paid_worker_again(paid_study, admin_client, platform):
    study = paid_study(platform=platform)
    agrees(study, "waited", outcome="finished", waited_secs=120)
    joined(study, outcome="part_paid", credited_calls=1)
    mark_all(admin_client)
    for change in ({"pay": "5"}, {"minutes": "5"}, {"minutes": "20"}, {"pay": "2"}):
        assert "are saved" in Tab(admin_client, EDIT).press("Save", **change).press("Confirm").text
        assert lists(admin_client) == {}
    assert sum(Payment.objects.values_list("amount", flat=True)) == Decimal("5.10")


def test_the_currency_and_the_number_of_calls_stay_once_a_worker_agrees(paid_study, admin_client):
    agrees(paid_study(), "first")
    page = Tab(admin_client, EDIT).press("Save", currency="$", calls_per_worker="9")
    assert "Currency: A worker has agreed" in page.text and "each worker: A worker" in page.text


@pytest.mark.parametrize("outcome", ["no_device", "declined"])
def test_who_gives_up_is_paid_for_part_and_only_the_rest_if_they_finish_after_all(
    paid_study, admin_client, outcome
):
    study = paid_study()
    agrees(study, "gone", outcome=outcome, credited_calls=1, accepted_at=None)
    assert lists(admin_client) == {"bonus": "gone,1.50"}
    page = Tab(admin_client, PAYMENTS)
    Participant.objects.update(outcome="finished", credited_calls=2)
    page.press("as paid").press("Confirm")
    assert lists(admin_client) == {"bonus": "gone,1.50"}
    assert "Do not approve" in admin_client.get(PAYMENTS).text


def test_refusing_and_marking_respect_each_other(paid_study, admin_client):
    study = paid_study()
    good, bad = (agrees(study, name, outcome="finished") for name in ("good", "bad"))
    question = Tab(admin_client, PAYMENTS).press("as paid")
    review_of_good = Tab(admin_client, f"{REVIEW}{good}/")
    Tab(admin_client, f"{REVIEW}{bad}/").press("Refuse", reason="Played music")
    again = question.press("Confirm")
    assert "bad is left out: their pay has been refused" in again.text
    assert not Payment.objects.exists()
    again.press("Confirm")
    assert "£3.00 is marked as paid" in review_of_good.press("Refuse", reason="Slip").text
    assert Payment.objects.get().participant == good
    assert Participant.objects.exclude(pay_refused_for="").get() == bad


def test_a_list_or_one_mark_can_be_undone_and_marked_anew(paid_study, admin_client):
    study = paid_study()
    first, _ = (agrees(study, name, outcome="finished") for name in ("a", "b"))
    marking = Tab(admin_client, PAYMENTS).press("as paid")
    undoing = marking.press("Confirm").press("Undo")
    assert "2 workers (£6.00 in all)" in undoing.text and lists(admin_client) == {}
    undoing.press("Confirm")
    assert "Nothing was changed" in marking.press("Confirm").text
    assert lists(admin_client) == {"approval": "a\nb"}
    mark_all(admin_client)
    assert "Nothing was changed" in undoing.press("Confirm").text
    Tab(admin_client, f"{REVIEW}{first}/").press("Undo").press("Confirm")
    assert lists(admin_client) == {"approval": "a"}


def test_an_old_undo_spares_another_payment_that_a_restore_gave_its_id(paid_study, admin_client):
    study = paid_study()
    agrees(study, "first", outcome="finished")
    mark_all(admin_client)
    old, (first,) = Tab(admin_client, PAYMENTS), Payment.objects.all()
    Payment.objects.update(id=first.pk + 1)
    agrees(study, "second", outcome="finished").payments.create(
        id=first.pk, kind="approval", amount=3
    )
    old.press("Undo").press("Confirm")
    assert lists(admin_client) == {"approval": "first"}


def test_a_worker_is_found_by_their_code_even_without_consent(paid_study, admin_client):
    study = paid_study(platform="generic", no_consent_code="NOPE")
    done, other = (agrees(study, "", outcome="finished") for _ in range(2))
    declined = study.participants.create(outcome="declined")

    def found(code):
        page = admin_client.get(REVIEW, {"q": code}).text
        return [each for each in (done, other, declined) if f">{each}</a>" in page]

    assert found(f" DONE42-{done} ") == [done] and found(f"NOPE-{declined}") == [declined]
    assert found("done42") == [done, other] and found("WRONG") == []


def test_flags_advise_and_each_review_hides_what_could_bias_it(paid_study, admin_client):
    study = paid_study(calls_per_worker=6, arms=["subjective"])
    lazy = joined(study)
    for _ in range(6):
        process(typed_call(lazy, "thai"), rating=True)
    pages = {
        purpose: "".join(
            admin_client.get(f"/staff/studies/paid/review/{purpose}/{rest}").text
            for rest in ("", f"{lazy}/")
        )
        for purpose in ("pay", "exclusion")
    }
    for page in pages.values():
        assert "6 of 6 calls very short" in page and "The same words in 6 of 6" in page
        assert "subjective" not in page
    assert "All 6 ratings the same" in pages["exclusion"] and "Rated: Yes" in pages["exclusion"]
    assert "ratings the same" not in pages["pay"] and "Rated" not in pages["pay"]
    assert [line.amount for line in pay.due(study)] == [3]
