import html
import re
from datetime import timedelta
from decimal import Decimal

from django.utils import timezone

from tests.trial_site.calling import joined, process, typed_call
from trial_site.calls.admission import admit
from trial_site.studies import pay
from trial_site.studies.models import Participant, Payment
from trial_site.studies.withdrawal import withdraw

PAYMENTS = "/staff/studies/paid/payments/"


def worked(study, name, *ends, **fields):
    who = joined(study, platform_id=name, **fields)
    for end in ends:
        typed_call(who, end=end)
    return who


def everyone_leaves():
    Participant.objects.update(last_seen_at=timezone.now() - timedelta(hours=1))


def lists(admin_client):
    page = admin_client.get(PAYMENTS).text
    texts = dict(re.findall(r'<textarea id="(\w+)".*?>(.*?)</textarea>', page, re.DOTALL))
    return texts, [html.unescape(each) for each in re.findall(r'name="lines" value="(.*?)"', page)]


def test_the_lists_pay_for_finished_lost_part_finished_and_withdrawn_work(paid_study, admin_client):
    study = paid_study()
    worked(study, "done", "hung_up", "hung_up")
    worked(study, "unlucky", "connection", "server_error")
    worked(study, "waited", "hung_up", "hung_up", waited_secs=120)
    worked(study, "half", "page_closed", "microphone")
    worked(study, "idle")
    worked(study, "refused", "hung_up", "hung_up", pay_refused_for="Played music")
    worked(study, "excluded", "hung_up", "hung_up", excluded_for="Odd")
    withdraw(worked(study, "withdrew", "hung_up"))
    assert lists(admin_client)[0]["bonus"] == "waited,0.60\nwithdrew,1.50"
    everyone_leaves()
    assert "half" not in lists(admin_client)[0]["bonus"]
    admin_client.post(PAYMENTS, {"settle": ""})
    assert lists(admin_client)[0] == {
        "approval": "done\nunlucky\nwaited\nexcluded",
        "bonus": "waited,0.60\nhalf,1.50\nwithdrew,1.50",
    }


def test_a_double_click_pays_once_and_marks_only_what_was_listed(paid_study, admin_client):
    study = paid_study()
    worked(study, "done", "hung_up", "hung_up", waited_secs=120)
    _, signed = lists(admin_client)
    worked(study, "later", "hung_up", "hung_up")
    for lines in signed * 2:
        admin_client.post(PAYMENTS, {"lines": lines})
    assert sorted(Payment.objects.values_list("amount", flat=True)) == [Decimal("0.60"), 3]
    assert lists(admin_client)[0] == {"approval": "later"}


def test_someone_listed_for_part_cannot_go_on_to_be_paid_for_the_whole(paid_study):
    study = paid_study()
    half = worked(study, "half", "hung_up")
    everyone_leaves()
    pay.settle(study)
    assert admit(half, typed=True) is None
    assert [line.amount for line in pay.due(study)] == [Decimal("1.50")]


def test_the_median_time_and_the_hourly_rate(paid_study):
    study = paid_study()
    for minutes in (10, 15, 60):
        joined(study, outcome="finished", active_secs=60 * minutes + 30, waited_secs=30)
    assert pay.time_and_rate(study) == (15, 12)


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
