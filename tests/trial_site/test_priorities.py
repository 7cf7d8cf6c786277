import threading
from concurrent.futures import ThreadPoolExecutor

from django.utils import timezone

from dialogue.speech.voice import pieces
from tests.conftest import eventually
from tests.trial_site.calling import process, typed_call
from trial_site.calls.models import Call
from trial_site.rehearsal.phone import Phone
from trial_site.web.priorities import few_pages_at_once


def test_a_crowd_gets_two_pages_at_once_and_holds_up_no_other_page(rf):
    inside, may_leave = [], threading.Event()

    def view(request):
        inside.append(request.path)
        return request.path == "/staff/" or may_leave.wait(30)

    serve = few_pages_at_once(view)
    with ThreadPoolExecutor(6) as pool:
        crowd = [pool.submit(serve, rf.get("/s/trial/")) for _ in range(5)]
        eventually(lambda: len(inside) >= 2)
        pool.submit(serve, rf.get("/staff/")).result()
        seen = list(inside)
        may_leave.set()
    assert seen == ["/s/trial/", "/s/trial/", "/staff/"] and all(each.result() for each in crowd)


def test_pages_that_wait_for_a_verdict_hold_up_no_other(
    site_without_workers, make_study, settings, monkeypatch
):
    settings.VERDICT_WAIT_SECS = 60
    # So that only a free turn, and no limit on the wait, lets the third page in.
    monkeypatch.setattr("trial_site.web.priorities._LONGEST_WAIT_SECS", 60)
    study = make_study()
    *waiting, other = (Phone(site_without_workers, study.slug) for _ in range(3))
    for phone in waiting:
        phone.get("/s/trial/")
        typed_call(study.participants.latest("pk"))
    seen = timezone.now()
    with ThreadPoolExecutor(2) as pool:
        pages = [pool.submit(phone.get, "/s/trial/") for phone in waiting]
        eventually(lambda: study.participants.filter(last_seen_at__gt=seen).count() == 2)
        try:
            assert "Start call" in other.get("/s/trial/").text
            assert not any(page.done() for page in pages)
        finally:
            for call in Call.objects.all():
                process(call)
    assert all("Did you find all" in page.result().text for page in pages)


def test_a_reply_breaks_between_facts_and_before_a_code():
    assert pieces("Sure. It is at 4 A Road, and its postcode is Z Q 5, 8 J P.") == [
        "Sure.",
        "It is at 4 A Road,",
        "and its postcode is,",
        "Z Q 5, 8 J P.",
    ]
