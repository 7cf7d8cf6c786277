"""A listener's page and a worker's choice, by keyboard."""

import pytest
from django.urls import reverse

from tests.browser.test_paid_study import SIZES, assert_usable
from tests.trial_site.calling import joined, process, spoken_call
from trial_site.listening.invitations import invite
from trial_site.listening.models import Label
from trial_site.listening.rounds import RoundPlan, start_round
from trial_site.studies.sessions import return_token


@pytest.fixture
def worker(paid_study):
    plan = {"arms": ["hand_written", "eager"], "starting_policy": "empty"}
    study = paid_study(**plan, listeners=True, ask_preference=True)
    who = joined(study, consent_text=study.plan.consent_in_full)
    for _ in range(2):
        process(spoken_call(who, "cheap korean food", "what is the phone number"))
    return who


def test_a_listener_needs_only_the_keys(site_without_workers, context, worker):
    start_round(worker.study, RoundPlan())
    page = context.new_page()
    page.goto(site_without_workers + invite(worker.study, "Ann")[1])
    with page.expect_response("**/2.wav"):
        page.keyboard.press("p")
    page.keyboard.type("/greek cheap\n")
    page.wait_for_selector("#found summary")
    assert_usable(page)
    page.keyboard.press("Escape")
    for keys in ("yc\n", "b", "ny\n", "nn\n"):
        with page.expect_navigation():
            page.keyboard.type(keys)
    assert page.locator("main").get_attribute("data-step") == "finished"
    answers = Label.objects.order_by("given_at").values_list("answers", flat=True)
    assert list(answers) == [[False, True], [False, False]]


def test_a_worker_chooses_on_a_phone(site_without_workers, browser, worker):
    with browser.new_context(viewport=SIZES["phone"], color_scheme="dark") as context:
        page = context.new_page()
        page.goto(site_without_workers + reverse("return", args=["paid", return_token(worker)]))
        assert_usable(page)
        for key in ("Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        page.wait_for_selector("[data-step=done]")
    assert worker.preferences.get().choice == "second"
