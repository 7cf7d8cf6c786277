import io
import re
from random import Random

import soundfile
from django.contrib.auth.models import User
from playwright.sync_api import expect

from callroom.lab.simulation import learn_from_simulation
from dialogue.pipeline.simulation.calls import Simulator
from tests.conftest import eventually
from trial_site.calls.models import Call
from trial_site.learning import steps, versions
from trial_site.studies.models import Learner, Task
from trial_site.web.sign_in import sign_in_path

QUESTION = "Did you find all the information you were looking for?"
WANTED = {"food": "italian", "pricerange": "cheap"}


def set_task(worker):
    Task.objects.update(
        goal={"constraints": WANTED, "requests": ["phone"]},
        steps=["Find a cheap restaurant serving Italian food.", "Get its phone number."],
    )
    worker.page.reload()


def complete_task(worker, domain):
    """Like a person, it says a thing again if it was misheard."""
    fitting = [domain.entities[row] for row in domain.matching(WANTED)]
    worker.start()
    for _ in range(4):
        reply = worker.say("I am looking for a cheap restaurant that serves Italian food.")
        if venue := next((each for each in fitting if each["name"] in reply), None):
            break
    assert venue
    assert any(venue["phone"] in worker.say("What is the phone number?") for _ in range(3))


def test_a_spoken_call_is_rated_and_learned_and_the_next_has_a_newer_policy(
    make_study, arrive, domain, site
):
    worker = arrive(make_study(recogniser="whisper", allow_typing=False))
    set_task(worker)
    worker.sees("all invented")
    complete_task(worker, domain)
    worker.take_turn(patiently=True)
    worker.button("Hang up").click()
    worker.sees(QUESTION)
    worker.button("Yes").click()
    worker.sees("Thank you")

    call = eventually(lambda: Call.objects.filter(stage="learned").first())
    assert (call.policy_version, call.end_reason, call.objective_success) == (0, "hung_up", True)
    assert (call.verdict.asked, call.rating.success, call.update.reward_success) == (True,) * 3
    assert len(versions.load(call.update.version).arm.classifier.labels) == 1

    worker.page.get_by_role("link", name="Next task").click()
    worker.start()
    following = Call.objects.get(stage="open")
    assert (following.policy_version, following.task.number) == (1, 2)

    worker.page.goto(site + sign_in_path(User.objects.create_superuser("staff")))
    worker.page.goto(f"{site}/staff/calls/")
    worker.page.get_by_role("row").filter(has_text="Learned").get_by_role("link").click()
    worker.sees(re.escape(call.turns.last().reply))
    expect(worker.page.locator("audio")).to_have_count(call.turns.count())
    recording = worker.page.request.get(
        site + worker.page.locator("audio").first.get_attribute("src")
    )
    assert 2 < soundfile.info(io.BytesIO(recording.body())).duration < 10


def test_a_call_that_is_not_drawn_is_not_asked_about(
    make_study, arrive, domain, understanding, monkeypatch
):
    study, learner = make_study(), Learner.objects.get()
    trained = versions.load(versions.latest_version(learner))
    simulator = Simulator(domain, understanding.tracker)
    list(learn_from_simulation(trained, [simulator] * 300, "honest", seed=0))
    # Its first number is 0.84, which is above any chance that a sure call gets.
    monkeypatch.setattr(steps, "SystemRandom", lambda: Random(0))
    learner.versions.create(number=1, file=versions.write_file(learner, 1, trained.to_bytes()))

    worker = arrive(study)
    set_task(worker)
    complete_task(worker, domain)
    # The system asks before it hangs up, if it is unsure of the goodbye.
    assert any("bye" in worker.say("Thank you very much, goodbye.").lower() for _ in range(3))
    worker.sees("Your call is saved")
    expect(worker.page.get_by_text(QUESTION)).to_have_count(0)
    call = eventually(lambda: Call.objects.filter(stage="learned").first())
    assert (call.verdict.asked, call.timed_out, call.update.reward_success) == (False, False, True)


def test_without_downloaded_models_a_call_uses_pocketsphinx_and_a_local_browser_voice(
    make_study, arrive, context, domain, settings, tmp_path
):
    settings.CALLROOM_MODELS = tmp_path
    # Headless Chromium has no voices. This offers one remote and one local, and notes their use.
    context.add_init_script("""
        window.spoken = [];
        window.SpeechSynthesisUtterance = class extends EventTarget {
          constructor(text) { super(); this.text = text; }
        };
        speechSynthesis.getVoices = () => [
          {name: "remote", lang: "en-US", localService: false, default: true},
          {name: "local", lang: "en-GB", localService: true},
        ];
        speechSynthesis.speak = (said) => spoken.push([said.voice.name, said.text]);
    """)
    study = make_study()
    assert (study.recogniser, study.voice) == ("pocketsphinx", "")
    worker = arrive(study)
    complete_task(worker, domain)
    spoken = worker.page.evaluate("spoken")
    assert {name for name, _ in spoken} == {"local"}
    assert "zero one six three two" in spoken[-1][1].replace(",", "")


def test_on_loudspeakers_the_system_does_not_hear_itself_and_can_be_interrupted(make_study, arrive):
    worker = arrive(make_study(recogniser="whisper"))
    worker.page.evaluate("microphone.echo = {lateSecs: 0.6, gain: 0.7}")
    worker.start()
    worker.take_turn(patiently=True)
    worker.page.wait_for_timeout(2000)
    assert len(worker.transcript()) == 1

    worker.type("help")
    worker.status_is("speak to interrupt")
    worker.page.wait_for_timeout(1000)
    worker.play("I would like some Chinese food please.")
    expect(worker.page.locator("#transcript .caller").last).to_contain_text("chinese")
    call = Call.objects.get()
    assert (call.greeting_played, call.turns.count()) == (None, 2)
    assert 0.1 < call.turns.first().reply_played < 1


def test_typed_markup_stays_text(make_study, arrive):
    worker = arrive(make_study())
    worker.start("Type instead")
    markup = "<img src=x onerror=alert(1)> cheap"
    worker.type(markup)
    for _ in range(2):
        assert markup in worker.transcript()
        expect(worker.page.locator("#transcript img")).to_have_count(0)
        worker.page.reload()
