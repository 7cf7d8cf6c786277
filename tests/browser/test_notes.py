import pytest
from playwright.sync_api import expect

from tests.conftest import eventually
from trial_site.calls.models import Call, Note, Rating, Task
from trial_site.rehearsal.mock_endpoint import mock_endpoint

GOAL = {"constraints": {"food": "greek", "pricerange": "cheap"}, "requests": ["phone"]}
NAME = "Apollo's Garden"
# What an agent says, what its caller then writes, and whether that is a success.
REPLIES = [
    (f"Try {NAME}. It's +44 1632 960395.", NAME, "+44 1632 960395", True),
    (f"Try {NAME}. I can't confirm availability, call 01632 960395.", NAME, "01632960395", True),
    (
        "Apollo's is a cheap Greek place. Its number is 01632 960395.",
        "Apollo's",
        "01632 960395",
        True,
    ),
    (f"{NAME}, on 01632 960395. Sorry, I misread. It's 01632 111222.", NAME, "01632 111222", False),
    (f"Avoid {NAME}, it has closed. Its old number was 01632 960395.", "", "", False),
]


def with_the_task(worker):
    Task.objects.update(
        goal=GOAL, steps=["Find a cheap Greek restaurant.", "Get its phone number."]
    )
    worker.page.reload()
    return worker


def test_an_agent_is_scored_by_what_its_caller_came_away_with(make_study, arrive, monkeypatch):
    replies = [[each[0]] for each in REPLIES]
    with mock_endpoint(lambda request: replies.pop(0)) as endpoint:
        monkeypatch.setenv("CALLROOM_MODEL_NOTED_URL", endpoint.url)
        agent = {"name": "language_model", "endpoint": "noted"}
        worker = arrive(make_study(arms=[{"agent": agent}]))
        for reply, name, phone, _ in REPLIES:
            with_the_task(worker).start("Type instead")
            worker.type("a cheap Greek place, and its number")
            worker.sees(reply[-7:])
            worker.page.get_by_label("Name of the").fill(name)
            worker.button("Hang up").click()
            worker.sees("What did you find out")
            worker.page.get_by_label("Phone number").fill(phone)
            worker.button("Save and go on").click()
            worker.page.get_by_role("link", name="Next task").click()
            worker.status_is("Ready")
    found = Call.objects.order_by("started_at").values_list("objective_success", flat=True)
    assert list(found) == [each[-1] for each in REPLIES]


def test_a_note_survives_a_reload_even_if_it_could_not_be_sent(make_study, arrive):
    worker = with_the_task(arrive(make_study(scorer="note")))
    worker.start("Type instead")
    worker.page.route("**/note/", lambda route: route.abort())
    worker.page.get_by_label("Name of the").fill("Apollos")
    worker.sees("Not saved yet")
    worker.page.reload()
    expect(worker.page.get_by_label("Name of the")).to_have_value("Apollos")
    worker.page.unroute("**/note/")
    worker.sees("Saved")
    assert Note.objects.get().entries == {"name": "Apollos", "phone": ""}


def test_a_note_and_a_rating_work_by_keyboard_and_enter_chooses_no_answer(make_study, arrive):
    question = {"text": "Was it polite?", "choices": ["Very", "Hardly"], "after": "call"}
    study = make_study(scorer="note", spot_check_rate=1, questions=[question])
    worker = with_the_task(arrive(study))
    worker.start("Type instead")
    worker.type("cheap greek food")
    worker.button("Hang up").click()
    expect(worker.page.get_by_label("Name of the")).to_be_focused()
    worker.sees("What did you find out")
    worker.page.keyboard.type("Apollos Garden\n01632 960395\n\n")
    worker.page.get_by_label("Hardly").check()
    worker.page.get_by_label("Hardly").press("Enter")
    worker.button("No").press("Enter")
    assert eventually(Rating.objects.first).success is False
    assert Call.objects.get().objective_success


@pytest.mark.parametrize(("width", "height"), [(390, 720), (375, 553)])
def test_the_newest_reply_and_hang_up_stay_in_view_on_a_phone(paid_study, arrive, width, height):
    worker = arrive(paid_study(scorer="note", platform="generic"))
    worker.page.set_viewport_size({"width": width, "height": height})
    worker.page.get_by_role("button", name="I agree").click()
    worker.start("Type instead")
    for line in ("cheap greek food", "what is the address", "and the phone number"):
        worker.type(line)
    worker.page.evaluate("scrollTo(0, 0)")
    expect(worker.page.locator("#transcript .system").last).to_be_in_viewport(ratio=0.99)
    expect(worker.button("Hang up")).to_be_in_viewport(ratio=1)
