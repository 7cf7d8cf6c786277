import pytest
from playwright.sync_api import expect

from tests.conftest import eventually
from trial_site.calls.models import Call
from trial_site.learning.models import Update

WISH = "I would like an Italian restaurant in the centre."


def assert_fault_taught_nothing(reason, turns):
    call = eventually(lambda: Call.objects.exclude(stage="open").first())
    assert (call.end_reason, call.stage, call.turns.count()) == (reason, "unused", turns)
    assert not Update.objects.exists()


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        ("NotAllowedError", "allow the microphone"),
        ("NotFoundError", "Plug in a microphone"),
        ("NotReadableError", "Close any other app"),
    ],
)
def test_a_microphone_that_will_not_open_gets_advice_and_a_second_try(
    make_study, arrive, error, advice
):
    worker = arrive(make_study())
    worker.page.evaluate("error => microphone.error = error", error)
    worker.button("Start call").click()
    worker.sees(advice)
    assert not Call.objects.exists()
    worker.page.evaluate("microphone.error = null")
    worker.start()


def test_the_browsers_own_refusal_is_explained(make_study, arrive):
    worker = arrive(make_study(), fake_microphone=False)
    worker.button("Start call").click()
    worker.sees("Your microphone is blocked|No microphone was found")


def test_hanging_up_on_a_microphone_that_was_never_heard_is_a_fault_and_keeps_the_task(
    make_study, arrive
):
    worker = arrive(make_study())
    task = worker.page.locator("#task").inner_text()
    worker.page.evaluate("microphone.noise = 0")
    worker.start()
    worker.take_turn()
    worker.sees("We can't hear anything from your microphone")
    worker.button("Hang up").click()
    worker.sees("We couldn't hear you")
    assert_fault_taught_nothing("microphone", turns=0)
    worker.page.get_by_role("link", name="Try again").click()
    assert worker.page.locator("#task").inner_text() == task


def test_an_unplugged_microphone_can_be_resumed_and_a_hang_up_then_counts(make_study, arrive):
    worker = arrive(make_study())
    worker.start()
    worker.say(WISH)
    for button in ("Resume call", "Hang up"):
        worker.page.evaluate("microphone.unplug()")
        worker.sees("Your microphone was disconnected")
        eventually(lambda: Call.objects.get().end_reason == "microphone")
        worker.button(button).click()
        worker.sees("is speaking|Did you find|Thank you")
    call = Call.objects.get()
    assert (call.end_reason, call.credited) == ("hung_up", True)


def test_a_muted_microphone_and_paused_sound_are_said_and_the_call_goes_on(make_study, arrive):
    worker = arrive(make_study())
    worker.page.evaluate("""() => {
        window.contexts = [];
        window.AudioContext = class extends AudioContext {
          constructor() { super(); contexts.push(this); }
          async resume() { if (!window.needsTap) await super.resume(); }
        };
    }""")
    worker.start()
    worker.page.evaluate("microphone.mute(true)")
    worker.sees("Your microphone is muted")
    worker.page.evaluate("microphone.mute(false)")
    expect(worker.page.locator("#alert")).to_be_hidden()

    worker.page.evaluate("contexts[0].suspend()")
    eventually(lambda: worker.page.evaluate("contexts[0].state") == "running")
    worker.page.evaluate("needsTap = true; contexts[0].suspend()")
    worker.sees("paused the sound")
    worker.page.evaluate("needsTap = false")
    worker.page.locator("#task").click()
    expect(worker.page.locator("#alert")).to_be_hidden()
    assert worker.say(WISH)


def test_a_reload_resumes_the_same_call_with_its_belief(make_study, arrive):
    worker = arrive(make_study())
    worker.start()
    worker.say(WISH)
    before = worker.transcript()
    worker.page.reload()
    worker.status_is("on hold")
    assert worker.transcript() == before
    worker.start("Resume call")
    worker.say("What is the phone number?")
    assert worker.transcript()[:3] == before
    state = Call.objects.get().turns.get(number=2).state
    assert state["belief"]["goals"]["food"]["italian"] > 0.5


def test_a_closed_page_is_judged_like_a_hang_up(make_study, arrive, settings):
    worker = arrive(make_study())
    worker.start()
    worker.say(WISH)
    # As a person's close does, this runs the page's unloading. Playwright's default skips it.
    worker.page.close(run_before_unload=True)
    eventually(lambda: not Call.objects.get().connection)
    settings.RESUME_SECS = 0
    call = eventually(lambda: Call.objects.filter(stage="judged").first())
    assert call.end_reason == "page_closed"


def test_the_newest_tab_takes_the_call_and_the_other_is_told(make_study, arrive):
    study = make_study()
    first = arrive(study)
    first.start("Type instead")
    first.type("thai food")
    second = arrive(study)
    second.start("Type instead")
    first.status_is("moved to another tab")
    second.type("what is the address")
    assert Call.objects.get().turns.count() == 2


@pytest.fixture
def cable(context):
    """Stands between the page and the real socket, and can be cut."""

    class Cable:
        is_cut = False

        def carry(self, route):
            self.page_end = route
            self.server_end = None if self.is_cut else route.connect_to_server()

        def cut(self):
            self.is_cut = True
            self.server_end.close(code=4999)
            self.page_end.close(code=4999)

    made = Cable()
    context.route_web_socket("**/socket/", lambda route: made.carry(route))
    return made


def test_a_dropped_connection_resumes_by_itself(make_study, cable, arrive):
    worker = arrive(make_study())
    worker.start()
    worker.say(WISH)
    cable.cut()
    worker.status_is("The connection dropped")
    cable.is_cut = False
    worker.status_is("is speaking|Your turn")
    worker.say("What is the phone number?")
    assert len(worker.transcript()) == 5
    assert Call.objects.get().turns.count() == 2


def test_a_connection_that_stays_down_is_a_fault(make_study, cable, arrive, settings):
    settings.RESUME_SECS = 5
    worker = arrive(make_study())
    worker.start()
    worker.say(WISH)
    cable.cut()
    worker.status_is("We couldn't reconnect")
    assert_fault_taught_nothing("connection", turns=1)
    worker.page.get_by_role("link", name="Reload the page").click()
    worker.status_is("Ready when you are")
