"""A worker's page acts on what it showed, however long its tab has been open."""

from datetime import timedelta

from django.utils import timezone

from tests.trial_site.calling import click, form_of, process, step, submit, typed_call
from tests.trial_site.test_worker_path import PAGE, agree, arrive, at_work
from trial_site.calls.models import Call, Rating
from trial_site.privacy.withdrawal import withdraw
from trial_site.studies.models import Participant, ProblemReport, Study

WORDS = "zebediah <b>"
SHOWN = "zebediah &lt;b&gt;"


def record():
    kept = ("accepted_at", "checked_at", "outcome", "answers", "withdrawn_at")
    counts = [model.objects.count() for model in (Call, Rating, ProblemReport)]
    return list(Participant.objects.order_by("pk").values_list(*kept)), counts


def question(paid_study):
    paid_study(spot_check_rate=1, questions=[{"text": "Why?", "after": "call"}])
    browser, ann = at_work()
    call = process(typed_call(ann))
    return call, browser.get(f"/calls/{call.pk}/")


def test_no_form_or_link_in_an_earlier_workers_tab_acts_on_the_next(paid_study):
    paid_study(microphone_check=True, calls_per_worker=1, questions=[{"text": "Age?"}])
    browser, consent = arrive()
    left = submit(consent, "consent", agree="no")
    check = submit(submit(left, "again"), "consent", agree="yes")
    call = submit(check, "check", typing="")
    process(typed_call(Participant.objects.get()))
    rating = browser.get(PAGE, follow=True)
    Call.objects.update(ended_at=timezone.now() - timedelta(minutes=3))
    survey = browser.get(PAGE)
    withdrawal, problem = click(call, "Withdraw from the study"), click(call, "Report a problem")

    _, own = arrive("bo", browser)
    before = record()
    refused = [
        submit(withdrawal, "withdraw"),
        submit(consent, "consent", agree="yes"),
        submit(consent, "consent", agree="no"),
        submit(left, "again"),
        submit(check, "check", give_up=""),
        browser.post(f"{PAGE}calls/", form_of(call, "#hang-up")[1] | {"task": 1}),
        submit(rating, "rating", answer="yes"),
        submit(survey, "survey", **{"question-1": WORDS}),
        submit(problem, "problem", text=WORDS),
        click(call, "Withdraw from the study"),
        click(call, "Your private link"),
        browser.post(f"{PAGE}withdraw/"),
    ]
    assert [(page.status_code, step(page)) for page in refused] == [(409, "stale")] * len(refused)
    assert record() == before and SHOWN in refused[7].text and SHOWN in refused[8].text

    page = click(submit(own, "consent", agree="yes"), "Withdraw from the study")
    assert step(submit(page, "withdraw")) == "withdrawn"
    assert Participant.objects.exclude(withdrawn_at=None).get().platform_id == "bo"


def test_consent_is_to_the_pay_and_time_that_were_shown(paid_study):
    study = paid_study()
    browser, page = arrive()
    for change in ({"pay": "2.50"}, {"minutes": 30}):
        study.definition |= change
        Study.objects.update(definition=study.definition)
        stale, page = page, submit(page, "consent", agree="yes")
        assert step(page) == step(submit(stale, "consent", agree="yes")) == "consent"
        assert "have changed" in page.text
    Study.objects.update(definition=study.definition | {"pay": "2.75"})
    page = agree(browser)
    assert step(page) == "consent" and step(submit(page, "consent", agree="yes")) == "call"


def test_a_later_refusal_of_consent_is_honoured(paid_study):
    plan = paid_study(arms=["objective"], calls_per_worker=3).plan
    _, consent = arrive()
    submit(consent, "consent", agree="yes", publish_voice="on")
    left = submit(consent, "consent", agree="no")
    ann = Participant.objects.get()
    assert f"cc={plan.no_consent_code}" in left.text
    assert (ann.accepted_at, ann.consent_text, ann.voice_may_be_published) == (None, "", False)

    submit(submit(left, "again"), "consent", agree="yes", publish_voice="on")
    submit(consent, "consent", agree="yes")
    assert not Participant.objects.get().voice_may_be_published
    process(typed_call(ann))
    page = submit(consent, "consent", agree="no")
    assert step(page) == step(submit(left, "again")) == "left" and "£1.00" in page.text
    assert step(submit(page, "again", agree="yes")) == "call"
    submit(click(page, "Erase my calls"), "withdraw")
    assert not Call.objects.exists()


def test_a_refusal_after_finishing_offers_erasure_and_keeps_the_code(paid_study):
    paid_study(arms=["objective"], calls_per_worker=1)
    browser, ann = at_work()
    process(typed_call(ann))
    assert step(agree(browser, agree="no")) == "withdraw" and "DONE42" in browser.get(PAGE).text


def test_a_late_answer_is_kept_with_its_words_but_is_no_rating(paid_study):
    call, page = question(paid_study)
    Call.objects.update(ended_at=timezone.now() - timedelta(minutes=3))
    for _ in range(2):
        answered = submit(page, "rating", answer="no", **{"question-1": WORDS})
        assert answered.status_code == 200 and "after the question had closed" in answered.text
    call = process(call)
    assert (call.late_answer.success, call.late_answer.answers) == (False, {"Why?": WORDS})
    assert not Rating.objects.exists() and call.update.rating is None
    withdraw(call.participant)
    assert not type(call.late_answer).objects.exists()


def test_a_second_different_answer_is_told_that_the_first_stands(paid_study):
    _, page = question(paid_study)
    assert all("answer are saved" in submit(page, "rating", answer="yes").text for _ in range(2))
    for fields in ({"answer": "no"}, {"answer": "yes", "question-1": WORDS}):
        second = submit(page, "rating", **fields)
        assert "already answered" in second.text and "saved" not in second.text
    assert SHOWN in second.text
    assert (Rating.objects.get().success, Rating.objects.get().answers) == (True, {})


def test_a_second_different_survey_is_told_that_the_first_stands(paid_study):
    paid_study(arms=["objective"], calls_per_worker=1, questions=[{"text": "Age?"}])
    browser, ann = at_work()
    process(typed_call(ann))
    page = browser.get(PAGE)
    steps = [step(submit(page, "survey", **{"question-1": age})) for age in ("30", "30", "40")]
    assert steps == ["done", "done", "stale"]
    assert Participant.objects.get().answers == {"Age?": "30"}


def test_after_withdrawing_elsewhere_old_tabs_lead_to_that_page_and_store_nothing(paid_study):
    call, page = question(paid_study)
    problem = click(page, "Report a problem")
    withdraw(call.participant)
    pages = [
        page.client.get(f"/calls/{call.pk}/", follow=True),
        page.client.post(f"/calls/{call.pk}/hang-up/", follow=True),
        submit(page, "rating", answer="yes", **{"question-1": WORDS}),
    ]
    assert [step(each) for each in pages] == ["withdrawn"] * 3
    reported = submit(problem, "problem", text=WORDS)
    assert not ProblemReport.objects.exists()
    assert SHOWN in reported.text and "lab@example.org" in reported.text
