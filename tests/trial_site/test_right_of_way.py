import threading
from concurrent.futures import ThreadPoolExecutor

from dialogue.speech.voice import pieces
from tests.conftest import eventually
from trial_site.calls.right_of_way import few_pages_at_once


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


def test_a_reply_breaks_between_facts_and_before_a_code():
    assert pieces("Sure. It is at 4 A Road, and its postcode is Z Q 5, 8 J P.") == [
        "Sure.",
        "It is at 4 A Road,",
        "and its postcode is,",
        "Z Q 5, 8 J P.",
    ]
