"""Publishing and paying through the staff page, against the mock over real HTTP."""

import os
import shutil
import threading
from collections import Counter, deque
from pathlib import Path

import pytest
from django.contrib.auth.models import User

from tests.conftest import eventually
from tests.trial_site.calling import joined
from tests.trial_site.prolific.steps import (
    PAGE,
    SCREENS,
    an_hour_passes,
    fail_once,
    paid,
    watch,
)
from tests.trial_site.tabs import Tab
from trial_site.design.rehearsal import rehearsal_of
from trial_site.participants.places import holders
from trial_site.prolific import drafts, transfers
from trial_site.prolific.api import NotNow, Prolific
from trial_site.prolific.mock.account import PROJECT, ROUTES, Payout
from trial_site.prolific.mock.crowd import follow_rehearsals
from trial_site.prolific.mock.server import FAULTS, TOKEN
from trial_site.prolific.syncing import read
from trial_site.review import pay
from trial_site.review.expiry import unpaid
from trial_site.review.models import Listing, Transfer
from trial_site.store.automatic_backups import backups_folder
from trial_site.studies.models import Participant, Payment, Study


def run_whole_study(study, mock, page, worker):
    worker("done", waited_secs=120)
    worker("early", "APPROVED")
    worker("late", "TIMED-OUT")
    worker("typing", "ACTIVE")
    worker("forged", None)
    worker("refused", pay_refused_for="Played music")
    worker("half", outcome="no_device", credited_calls=1)
    gone = worker("gone", "RETURNED", outcome="", credited_calls=1)
    slow = worker("slow", "TIMED-OUT", outcome="")
    mock.account.submit(*mock.account.studies, "stranger", "sstranger", "AWAITING REVIEW")
    assert set(holders(study)) == {gone, slow}
    shown = page().press("Read Prolific")
    assert set(holders(study)) == {slow}
    questions = [shown.press("Approve"), shown.press("Pay the bonuses")]
    assert "1 worker (£3.00 in all)" in questions[0].text and "£4.20 with" in questions[0].text
    assert "3 workers (£5.10 in all)" in questions[1].text and "£7.14 with" in questions[1].text
    watch()
    assert not paid(mock)
    for question in questions * 2:
        question.press("Confirm")
        watch()
    asking = page().press("Ask for returns")
    assert "Ask 3 workers" in asking.text and "Played music" in asking.text
    asking.press("Confirm")
    assert "nobody to ask" in asking.press("Confirm").text
    mock.account.submissions["shalf"]["status"] = "RETURNED"
    page().press("Read Prolific").press("Pay the bonuses").press("Confirm")
    watch()
    more = page().press("Set the places", places="12")
    assert "3 places at £3.00" in more.text
    more.press("Confirm").press("Pause").press("Resume")


def test_a_study_is_published_and_each_worker_is_paid_as_they_stand(study, mock, page, worker):
    run_whole_study(study, mock, page, worker)
    assert paid(mock) == [
        ("sdone", "approval", 300),
        ("sdone", "bonus", 60),
        ("sgone", "bonus", 150),
        ("shalf", "bonus", 150),
        ("slate", "bonus", 300),
    ]
    assert {line.payee for line in pay.due(study)} == {"typing", "forged"}
    (draft,) = mock.account.studies.values()
    assert (draft["reward"], draft["total_available_places"]) == (300, 12)
    assert "microphone" in draft["peripheral_requirements"]
    assert "/s/paid/?PROLIFIC_PID={{%PROLIFIC_PID%}}" in draft["external_study_url"]
    review = f"/staff/studies/paid/review/pay/{Participant.objects.get(platform_id='done')}/"
    assert "whose record decides" in Tab(page().client, review).text
    Study.objects.update(state="paused")
    watch()
    assert draft["status"] == "PAUSED" and "Open it first" in page().text


@pytest.mark.parametrize("study", [SCREENS], indirect=True)
def test_requests_and_answers_follow_prolifics_openapi_files(study, mock, page, worker):
    if not (folder := os.environ.get("CALLROOM_PROLIFIC_OPENAPI")):
        pytest.skip("Set CALLROOM_PROLIFIC_OPENAPI to the folder of Prolific's OpenAPI files.")
    import jsonschema
    import yaml

    run_whole_study(study, mock, page, worker)
    page().press("Set the screening places", places="12").press("Confirm")
    with Prolific() as session:
        session.choices_of("fluent-languages")
    ours = len(mock.exchanges)
    for method, path in ROUTES:
        for fault in ("", "busy", "error_before"):
            mock.fault = lambda path, fault=fault: fault
            address = f"{mock.url}/api/v1/{path.replace('{', '').replace('}', '')}"
            with Prolific() as session:
                session.request(method, address, json={"page": "x"})
    whole = Path(folder, "_original/prolific-openapi-original.yml").read_bytes()
    spec = yaml.load(whole, yaml.CSafeLoader)
    # Any filter fits two of these, so none could fit just one.
    kinds = spec["components"]["schemas"]["FilterListResultsItems"]
    kinds["anyOf"] = kinds.pop("oneOf")

    def check(value, described):
        schema = described["content"]["application/json"]["schema"]
        jsonschema.Draft202012Validator(schema | {"components": spec["components"]}).validate(value)
        return spec["components"]["schemas"].get(schema.get("$ref", "").split("/")[-1], schema)

    for number, each in enumerate(mock.exchanges):
        method, path = each.route
        call = spec["paths"][f"/api/v1/{path}"][method.lower()]
        check(each.answer, call["responses"][str(min(each.status, 400))])
        if number < ours and "requestBody" in call:
            assert each.given.keys() <= check(each.given, call["requestBody"])["properties"].keys()
        elif number < ours:
            query = {e["name"]: e.get("required") for e in call["parameters"] if e["in"] == "query"}
            # The files leave these out, though Prolific's own client sends them.
            paging = {"limit", "offset"} if path.startswith("workspaces/") else set()
            assert set(filter(query.get, query)) <= each.given.keys() <= query.keys() | paging
    assert {each.route for each in list(mock.exchanges)[:ours]} == ROUTES.keys()
    assert {each.status for each in mock.exchanges} == {200, 201, 202, 400, 404, 429, 502}


def test_a_bonus_is_paid_once_however_its_request_fails(mock, page, worker, settings, monkeypatch):
    real = Prolific.pay_bonuses

    def die(api, bulk):
        if fault == "dies_after":
            real(api, bulk)
        raise KeyboardInterrupt

    def stall(path):
        if path.endswith("/pay/"):
            gave_up.wait(5)
        return ""

    mock.account.bonus_delay_secs = 3600
    for fault in (*FAULTS, "dies_before", "dies_after", "timeout"):
        gave_up, name = threading.Event(), fault.replace("_", "")
        worker(name, "RETURNED", outcome="part_paid", credited_calls=1)
        page().press("Read Prolific").press("Pay the bonuses").press("Confirm")
        if fault.startswith("dies"):
            with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
                patch.setattr(Prolific, "pay_bonuses", die)
                watch()
        elif fault == "timeout":
            settings.PROLIFIC_TIMEOUT_SECS, mock.fault = 0.5, stall
        else:
            fail_once(mock, "/pay/", fault)
        watch()
        settings.PROLIFIC_TIMEOUT_SECS = 30
        gave_up.set()
        watch()
    mock.fault = lambda path: ""
    eventually(lambda: len(paid(mock)) == 5)
    assert "overdue" not in page().text and "Pay the bonuses" not in page().text
    mock.account.payouts = [Payout(e.submission, e.kind, e.cents) for e in mock.account.payouts]
    an_hour_passes()
    question = page().press("overdue")
    assert "3 workers (£4.50 in all)" in question.text
    question.press("Confirm").press("Pay the bonuses").press("Confirm")
    watch()
    assert list(Counter(paid(mock)).values()) == [1] * 8


def test_two_senders_pay_once_and_a_refusal_lists_it_again(study, mock, page, worker, monkeypatch):
    worker("gone", "RETURNED", outcome="part_paid", credited_calls=1)
    page().press("Read Prolific").press("Pay the bonuses").press("Confirm")
    funds, mock.account.funds_cents = mock.account.funds_cents, 0
    watch()
    assert "too little money" in page().text and len(pay.due(study)) == 1
    assert "Add money on Prolific" in page().press("Pay the bonuses").text
    mock.account.funds_cents = funds
    page().press("Pay the bonuses").press("Confirm")
    with Prolific() as api:
        account, real = read(api, listing := Listing.objects.get()), api.set_up_bonuses
        monkeypatch.setattr(api, "set_up_bonuses", lambda *given: watch() or real(*given))
        transfers.send_bonuses(api, listing, account)
    assert paid(mock) == [("sgone", "bonus", 150)]


def test_no_restore_sends_a_bonus_twice(study, mock, page, worker, command, tmp_path, admin_client):
    mock.account.bonus_delay_secs, backup = 3600, tmp_path / "backup.tar"
    for name in ("queued", "unmarked"):
        worker(name, "RETURNED", outcome="part_paid", credited_calls=1)
        question = page().press("Read Prolific").press("Pay the bonuses")
        if name == "unmarked":
            command("backup", backup)
        question.press("Confirm")
    watch()
    assert TOKEN.encode() not in backup.read_bytes()
    command("restore", backup, "--replace")
    watch()
    assert not pay.due(study) and Transfer.objects.filter(state="sent").count() == 2
    # As on another machine, which knows nothing of what came after the backup.
    Payment.objects.all().delete()
    Listing.objects.all().delete()
    command("restore", backup, "--replace", "--confirm")
    shutil.rmtree(backups_folder())
    admin_client.force_login(User.objects.get())
    watch()
    assert "restored from a backup" in page().press("Pay the bonuses").text
    mock.account.payouts = [Payout(e.submission, e.kind, e.cents) for e in mock.account.payouts]
    an_hour_passes()
    page().press("Pay the bonuses").press("Confirm")
    watch()
    page().press("it was their pay").press("Confirm")
    assert paid(mock) == [("squeued", "bonus", 150), ("sunmarked", "bonus", 150)]
    assert not pay.due(study)


def test_a_lost_answer_makes_one_draft_and_a_changed_one_is_not_published(study, mock, page):
    question = page().press("Make the draft", places="5")
    mock.account.currency = "USD"
    assert "pays in USD" in question.press("Confirm", choice=PROJECT).text
    mock.account.currency = "GBP"
    fail_once(mock, "v1/studies/", "cut_after")
    assert "did not answer" in question.press("Confirm", choice=PROJECT).text
    question.press("Confirm", choice=PROJECT)
    (draft,) = mock.account.studies.values()
    publishing = page().press("Publish")
    assert "£21.00 in all" in publishing.text
    draft["reward"] = 30
    stale = publishing.press("Confirm")
    assert "pays £0.30 on Prolific" in stale.text and draft["status"] == "UNPUBLISHED"
    stale.press("Update the draft")
    fail_once(mock, "/transition/", "error_after")
    assert "is published" in publishing.press("Confirm").text
    assert mock.account.funds_cents == 10_000_000 - 2100


def test_going_live_needs_a_public_address_and_stores_the_ids_for_a_secure_link(
    study, mock, page, settings, monkeypatch
):
    # The requests still go to the mock.
    monkeypatch.setattr(drafts, "is_mock", lambda: False)
    question = page().press("Make the draft", places="5")
    assert "Set CALLROOM_URL" in question.press("Confirm", choice=PROJECT).text
    settings.PUBLIC_URL = "https://calls.example.org"
    question.press("Confirm", choice=PROJECT)
    study.refresh_from_db()
    draft = mock.account.studies[study.plan.prolific_study]
    assert draft["external_study_url"].startswith("https://calls.example.org/s/paid/?")
    assert "only on the mock" in drafts.obstacle(rehearsal_of(study))


def test_a_study_made_on_prolific_is_linked_only_if_it_leads_here(paid_study, mock, page):
    paid_study(starting_policy="empty", prolific_study="made")
    remote = {"id": "made", "status": "ACTIVE", "project": PROJECT, "reward": 250}
    remote |= {"name": "Ours", "description": "Talk.", "estimated_completion_time": 10}
    remote |= {"total_available_places": 5, "external_study_url": "http://localhost/s/other/"}
    mock.account.studies["made"] = remote
    assert "does not lead to this one" in page().press("Link it").text
    remote["external_study_url"] = "http://localhost/s/paid/"
    mock.account.submit("made", "done", "sdone", "AWAITING REVIEW")
    joined(Study.objects.get(), platform_id="done", outcome="finished")
    assert "1 worker (£2.50 in all)" in page().press("Link it").press("Approve").text


def test_pages_are_read_to_the_end_through_a_rate_limit(mock, settings):
    mock.account.studies["x"] = {"id": "x"}
    for number in range(230):
        mock.account.submit("x", f"w{number}", f"s{number}", "TIMED-OUT")
    mock.latest = deque(maxlen=3)
    with Prolific() as api:
        assert len(api.submissions("x")) == 230
        settings.PROLIFIC_TOKEN = "wrong"
        with pytest.raises(NotNow, match="does not accept"):
            api.submissions("x")
    assert 429 in {each.status for each in mock.exchanges}


def test_only_a_rehearsals_workers_appear_on_the_mock(study, mock, worker, admin_client):
    copy = rehearsal_of(study)
    worker("real", None)
    joined(copy, platform_id="bot", outcome="finished")
    tab = Tab(admin_client, PAGE.replace("paid", copy.slug))
    tab.press("Make the draft", places="1").press("Confirm", choice=PROJECT).press("Publish").press(
        "Confirm"
    )
    follow_rehearsals(mock)
    assert list(mock.account.submissions) == ["bot"]


@pytest.mark.parametrize("study", [SCREENS], indirect=True)
def test_screening_pay_that_prolific_missed_goes_once_as_a_bonus(study, mock, page, worker):
    states = {"paid": "SCREENED OUT", "typing": "ACTIVE", "late": "TIMED-OUT"}
    for name, state in (states | {"nocode": "AWAITING REVIEW"}).items():
        worker(name, state, outcome="screened")
    mock.account.submit(*mock.account.studies, "paid", "again", "RETURNED")
    shown = page().press("Read Prolific")
    assert {each.platform_id for each in unpaid(study.participants.all())} == {"late", "nocode"}
    asking = shown.press("Ask for returns")
    assert "Ask 1 worker" in asking.text and "not a match" in asking.text
    for _ in range(2):
        page().press("Read Prolific").press("Pay the bonuses").press("Confirm")
        watch()
        mock.account.submissions["snocode"]["status"] = "RETURNED"
    watch()
    assert paid(mock) == [("slate", "bonus", 15), ("snocode", "bonus", 15)]
    assert "Bonuses: 0" in page().text and not unpaid(study.participants.all())


@pytest.mark.parametrize("study", [SCREENS], indirect=True)
def test_a_draft_with_other_screening_pay_is_not_published(study, mock, page):
    page().press("Make the draft", places="9").press("Confirm", choice=PROJECT)
    Study.objects.update(definition=study.definition | {"screening_pay": "0.25"})
    refused = page().press("Publish")
    assert "does not pay £0.25" in refused.text
    assert "is published" in refused.press("Update the").press("Publish").press("Confirm").text


def test_every_workspace_and_project_is_offered(mock):
    mock.account.workspace_titles |= {f"w{n}": f"Lab {n}" for n in range(25)}
    mock.account.project_places |= {f"p{n}": "w24" for n in range(130)}
    with Prolific() as api:
        assert api.projects().keys() == mock.account.project_places.keys()
