"""A worker's whole path, at desktop and phone sizes, with axe on every page."""

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.worker import Worker
from tests.trial_site.calling import joined
from trial_site.calls.ending import end_call
from trial_site.calls.models import Call
from trial_site.design.lifecycle import act
from trial_site.live.admission import admit
from trial_site.participants.device_check import beep_count
from trial_site.studies.models import Participant

IDS = "?PROLIFIC_PID=ann&STUDY_ID=s&SESSION_ID=one"
SIZES = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 360, "height": 700}}


def assert_usable(page, fits=True):
    faults = Axe().run(page).response["violations"]
    serious = [each for each in faults if each["impact"] in ("serious", "critical")]
    assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []
    assert not fits or page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize(("size", "theme"), [("desktop", "light"), ("phone", "dark")])
def test_from_prolific_to_the_code_and_then_out(site, browser, voice, paid_study, size, theme):
    questions = [{"text": "Was it fun?", "choices": ["Very", "No"]}]
    contact = f"{'dialogue.systems.' * 4}group@example.org"
    paid_study(
        microphone_check=True,
        allow_typing=False,
        spot_check_rate=1,
        questions=questions,
        contact=contact,
    )
    with browser.new_context(viewport=SIZES[size], color_scheme=theme) as context:
        worker = Worker(context, f"{site}/s/paid/{IDS}", voice)
        page = worker.page
        assert page.url == f"{site}/s/paid/"
        assert_usable(page)
        page.get_by_label("Recordings of my voice").check()
        worker.button("I agree").dblclick()

        worker.button("Play the beeps").click()
        page.get_by_label(str(beep_count(Participant.objects.get()))).check()
        worker.button("Test my microphone").click()
        worker.sees("We could not hear you")
        assert_usable(page)
        worker.button("Test my microphone").click()
        worker.sees("Speak now")
        worker.play("Hello, I am ready to make my first call.")

        for number in (1, 2):
            worker.sees(f"call {number} of 2")
            worker.start()
            assert "Korean" in worker.say("I would like Korean food.")
            expect(page.locator("#task")).to_be_in_viewport()
            expect(page.locator("#transcript .system").last).to_be_in_viewport(ratio=0.99)
            assert_usable(page)
            worker.button("Hang up").click()
            worker.sees("Did you find all")
            assert_usable(page)
            # By keyboard from here.
            worker.button("Yes").press("Enter")
            worker.sees("your answer are saved")
            expect(page.locator(".button.primary")).to_be_focused()
            page.keyboard.press("Enter")

        page.get_by_label("Very").check()
        assert_usable(page)
        worker.button("Get my code").click()
        worker.sees("DONE42")
        assert_usable(page)
        page.go_back()
        worker.sees("DONE42")
        assert Participant.objects.get().voice_may_be_published and Call.objects.count() == 2

        page.get_by_role("link", name="Withdraw from the study").click()
        worker.sees("What cannot be recalled")
        assert_usable(page)
        worker.button("Withdraw and erase my calls").click()
        worker.sees("DONE42")
        assert not Call.objects.exists() and worker.errors == []


def test_the_waiting_room_shows_a_place_and_starts_the_call(
    site, context, voice, paid_study, settings
):
    settings.CORES = 0.01
    blocking = admit(joined(paid_study()), typed=True)
    worker = Worker(context, f"{site}/s/paid/{IDS}", voice)
    worker.button("I agree").click()
    worker.button("Type instead").click()
    worker.status_is("number 1 in the queue")
    assert_usable(worker.page)
    worker.status_is("10 more minutes,")
    context.set_offline(True)
    worker.status_is("can't reach the server")
    context.set_offline(False)
    end_call(blocking.pk, "hung_up")
    worker.status_is("Your turn")
    assert np.isclose(Participant.objects.get(platform_id="ann").waited_secs, 10, atol=9)


def test_a_waiting_page_follows_the_study_and_the_browser(
    site_without_workers, context, voice, paid_study, settings
):
    settings.CORES = 0.01
    study, link = paid_study(), f"{site_without_workers}/s/paid/{IDS}"
    admit(joined(study), typed=True)
    act(study, "pause")
    context.clock.install()
    worker = Worker(context, link, voice)
    worker.sees("is paused")
    act(study, "resume")
    context.clock.fast_forward("00:20")
    worker.button("I agree").click()
    worker.button("Type instead").click()
    worker.status_is("in the queue")
    context.request.get(link.replace("ann", "bo"))
    worker.sees("Someone else has opened the study")
    worker.page.get_by_role("link", name="Withdraw from the study").click()
    worker.sees("That changed nothing")
    assert_usable(worker.page)


def test_a_browser_without_cookies_is_told_before_it_consents(
    site_without_workers, context, voice, paid_study
):
    paid_study(platform="generic")
    link = f"{site_without_workers}/s/paid/"
    worker = Worker(context, link, voice)
    expect(worker.page.locator("#no-cookies")).to_be_hidden()
    context.add_init_script("Object.defineProperty(document, 'cookie', {get: () => '', set() {}})")
    worker.page.reload()
    worker.sees("This site needs cookies")


@pytest.mark.parametrize(("check", "name"), [(True, "Test my microphone"), (False, "Type instead")])
def test_a_button_waits_for_its_slow_script(site, context, voice, paid_study, check, name):
    paid_study(microphone_check=check)
    worker, held = Worker(context, f"{site}/s/paid/{IDS}", voice), []
    worker.page.route("**/call/microphone.js", lambda route: held.append(route))
    with worker.page.expect_request("**/call/microphone.js"):
        worker.button("I agree").click()
    expect(worker.button(name)).to_be_disabled()
    held[0].continue_()
    expect(worker.button(name)).to_be_enabled()
