import re
import threading

from playwright.sync_api import expect
from text_to_num import alpha2digit

from callroom.parts.registry import Choice
from callroom.parts.worlds import own_scenarios
from tests.conftest import eventually
from tests.trial_site.scenario_calls import kept, tool_call
from trial_site.calls.models import Call
from trial_site.rehearsal.mock_endpoint import mock_endpoint
from trial_site.scenarios.models import ToolCall
from trial_site.studies.pinned_arm import PinnedArm


def test_a_spoken_booking_outlasts_a_reload_and_is_made_once(make_study, arrive, monkeypatch):
    scenario, reloaded = own_scenarios(Choice("bookings"))["book-friday"], threading.Event()
    (wanted,) = scenario.actions

    def model(request):
        """It books whenever it hears a number, so a turn that came twice would be booked twice."""
        last = request["messages"][-1]
        if last["role"] == "tool":
            reloaded.wait(30)
            return ["Booked."]
        said = last["content"].rpartition("\n")[2].lower()
        if "reference" in said:
            (reference,) = set(re.findall(r"reference\W+(\d{4})", str(request["messages"])))
            return [f"Your reference is {reference}."]
        if "customer" in said:
            heard = re.sub(r"\D", "", alpha2digit(said, "en", 0))
            return [tool_call("book", wanted.arguments | {"customer": heard})]
        return ["Certainly. What is your number?"]

    with mock_endpoint(model) as endpoint:
        monkeypatch.setenv("CALLROOM_MODEL_BOOKING_URL", endpoint.url)
        arms = [{"agent": {"name": "language_model", "endpoint": "booking"}}]
        study = make_study(world="bookings", scenarios=kept(scenario.model_dump()), arms=arms)
        PinnedArm(study.arms.get()).warm_up()
        worker = arrive(study)
        number = worker.page.locator("#task .read-out").inner_text()
        worker.start()
        worker.say("I would like to book a table on Friday.")
        worker.take_turn()
        worker.play(f"My customer number is {' '.join(number)}.")
        eventually(lambda: ToolCall.objects.exists() and Call.objects.get().turns.count() == 2)
        worker.page.reload()
        worker.button("Resume call").click()
        worker.sees("the line dropped")
        reloaded.set()
        worker.take_turn(patiently=True)
        worker.play("What is my booking reference?")
        worker.sees("Your reference is")
        worker.page.get_by_label("Booking reference").fill(worker.transcript()[-1][-5:-1])
        worker.button("Hang up").click()
        worker.button("Save and go on").click()
        expect(worker.page.locator("main")).not_to_have_attribute("data-step", "note")
    call = Call.objects.get()
    assert list(call.tool_calls.values_list("name", "turn", "failed")) == [("book", 2, False)]
    assert (call.end_state.matches, call.objective_success, call.scorer) == (
        True,
        True,
        "scenario/1",
    )
