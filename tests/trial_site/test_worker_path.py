"""From the entry link to the code, and what goes wrong on the way in other tools."""

import json
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import jwt
import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError, connection
from django.test import Client
from django.utils import timezone

from dialogue.speech.audio import to_pcm
from tests.trial_site.calling import process, spoken_call, step, submit, typed_call
from trial_site.calls.models import Call
from trial_site.design.lifecycle import act
from trial_site.operations import rate_limits
from trial_site.rehearsal.synthetic_speech import speak
from trial_site.studies.models import Participant

PAGE = "/s/paid/"


def arrive(worker="ann", browser=None, **query):
    browser = browser or Client()
    query = {"PROLIFIC_PID": worker, "STUDY_ID": "s1", "SESSION_ID": f"session{worker}"} | query
    return browser, browser.get(PAGE, query, follow=True)


def agree(browser, **fields):
    fields = {"agree": "yes", "text": "We record you."} | fields
    return browser.post(f"{PAGE}consent/", fields, follow=True)


def at_work(worker="ann"):
    browser, _ = arrive(worker)
    assert step(agree(browser)) == "call"
    return browser, Participant.objects.get(platform_id=worker)


def test_the_entry_link_leads_to_a_clean_address_and_the_terms(paid_study):
    paid_study()
    _, page = arrive()
    assert page.redirect_chain == [(PAGE, 302)] and step(page) == "consent"
    assert all(words in page.text for words in ("£3.00", "About 10 min", "lab@example.org"))


def test_an_outage_while_a_session_is_saved_asks_for_a_reload_that_works(paid_study):
    def full_disk(execute, sql, *rest):
        if sql.startswith('UPDATE "django_session"'):
            raise OperationalError("database or disk is full")
        return execute(sql, *rest)

    paid_study()
    with connection.execute_wrapper(full_disk):
        browser, page = arrive(browser=Client(raise_request_exception=False))
    assert page.status_code == 500 and "Reload this page" in page.text
    assert step(browser.get(PAGE)) == "consent" and step(agree(browser)) == "call"


@pytest.mark.parametrize("worker", ["{{%PROLIFIC_PID%}}", "", "a,9.99"])
def test_a_link_without_a_real_id_makes_no_participant(paid_study, worker):
    paid_study()
    assert arrive(worker)[1].status_code == 400 and not Participant.objects.exists()


def test_consent_is_kept_with_its_text_and_publishing_the_voice_is_apart(paid_study):
    paid_study()
    browser, _ = arrive()
    assert browser.post(f"{PAGE}calls/", {"task": 1}).status_code == 409
    assert step(agree(browser, text="An older text.")) == "consent"
    agree(browser)
    agree(browser, publish_voice="on")
    kept = Participant.objects.get()
    assert (kept.consent_text, kept.voice_may_be_published) == ("We record you.", False)
    assert kept.accepted_at


def test_no_consent_and_an_unusable_device_have_their_own_codes(paid_study):
    plan = paid_study(microphone_check=True).plan
    browser, _ = arrive()
    assert f"cc={plan.no_consent_code}" in agree(browser, agree="no").text
    browser.post(f"{PAGE}again/")
    assert step(agree(browser)) == "check"
    assert browser.post(f"{PAGE}calls/", {"task": 1}).status_code == 409
    page = browser.post(f"{PAGE}check/", {"give_up": ""}, follow=True)
    assert f"cc={plan.unusable_device_code}" in page.text and "DONE42" not in page.text


def test_the_device_check_needs_both_the_beeps_and_a_voice(paid_study, voice):
    paid_study(microphone_check=True, allow_typing=False)
    browser, _ = arrive()
    agree(browser)

    def passes(samples, beeps):
        fields = {"beeps": beeps, "rate": 16000, "typing": ""}
        fields["recording"] = SimpleUploadedFile("pcm", to_pcm(samples))
        return browser.post(f"{PAGE}check/", fields).status_code == 200

    noise = np.random.default_rng(0).normal(0, 0.05, 48000)
    assert not any(passes(noise, beeps) for beeps in (2, 3, 4, 5))
    assert not passes(speak(voice, "Hello, I am ready."), 1)
    assert any(passes(speak(voice, "Hello, I am ready."), beeps) for beeps in (2, 3, 4, 5))
    assert step(browser.get(PAGE)) == "call"


def test_a_reload_the_back_button_and_another_browser_find_the_same_assignment(paid_study):
    paid_study(arms=["objective"])
    browser, ann = at_work()
    process(typed_call(ann))
    Participant.objects.update(last_seen_at=timezone.now() - timedelta(days=1))
    pages = [browser.get(PAGE), arrive(browser=browser)[1], arrive()[1], agree(browser)]
    assert all("call 2 of 2" in page.text for page in pages)
    assert (Participant.objects.count(), ann.tasks.count()) == (1, 2)
    assert not any("objective" in page.text for page in pages)


def test_knowing_a_workers_id_is_not_enough_to_become_them(paid_study):
    paid_study()
    at_work()
    assert arrive(SESSION_ID="guess")[1].status_code == 400


def test_tabs_that_race_make_one_participant_and_one_call(paid_study):
    paid_study()

    def race(_):
        browser, _ = arrive()
        agree(browser)
        answer = browser.post(f"{PAGE}calls/", {"task": 1}).json()
        connection.close()
        return answer["call"]

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(race, range(4)))) == 1
    assert (Participant.objects.count(), Call.objects.count()) == (1, 1)


def test_the_code_can_always_be_had_again(paid_study):
    study = paid_study(arms=["objective"], questions=[{"text": "Age?", "choices": ["Old"]}])
    browser, ann = at_work()
    process(typed_call(ann))
    # Our fault counts as a call, and no worker process is running to hold the code up.
    typed_call(ann, end="server_error")
    assert step(browser.get(PAGE)) == "survey"
    page = browser.post(f"{PAGE}survey/", {"question-1": "Old"}, follow=True)
    assert Participant.objects.get().answers == {"Age?": "Old"}
    act(study, "close")
    link = re.search(r'href="(http://testserver/s/paid/return/.*?)"', page.text)[1]
    for again in (page, browser.get(PAGE), arrive()[1], Client().get(link, follow=True)):
        assert "https://app.prolific.com/submissions/complete?cc=DONE42" in again.text
    assert Client().get(link[:-3] + "x/").status_code == 404


def test_a_worker_can_finish_when_the_study_fills_or_pauses(paid_study):
    study = paid_study(quota=2, arms=["objective"])
    browser, ann = at_work()
    assert "is full" in arrive("bo")[1].text
    act(study, "pause")
    assert "is paused" in arrive("cy")[1].text
    process(typed_call(ann))
    assert browser.post(f"{PAGE}calls/", {"task": 2}).status_code == 200


def test_a_place_that_was_abandoned_is_given_to_someone_else(paid_study):
    paid_study(quota=2)
    at_work()
    late, _ = arrive("bo")
    assert step(agree(late)) == "unavailable"
    Participant.objects.update(last_seen_at=timezone.now() - timedelta(minutes=31))
    assert step(agree(late)) == "call"


def test_closing_lets_those_at_work_go_with_their_code(paid_study):
    study = paid_study()
    browser, _ = at_work()
    act(study, "close")
    assert "DONE42" in browser.get(PAGE).text and "has closed" in arrive("bo")[1].text


def test_a_problem_can_be_reported_even_by_someone_who_cannot_get_in(paid_study, admin_client):
    paid_study()
    browser, page = arrive("")
    assert f"{PAGE}problem/" in page.text
    browser.post(f"{PAGE}problem/", {"text": "<b>No id</b>"})
    assert "&lt;b&gt;No id" in admin_client.get("/staff/studies/paid/reports/").text
    assert "1 unread report" in admin_client.get("/staff/studies/paid/").text


def test_a_class_at_one_address_gets_in_but_a_flood_does_not(paid_study, monkeypatch):
    paid_study()
    assert rate_limits.NEW_PARTICIPANTS.most >= 200
    limit = rate_limits.Limit("few", 3)
    monkeypatch.setattr("trial_site.participants.entry.NEW_PARTICIPANTS", limit)
    assert [arrive(name)[1].status_code for name in "abcda"] == [200, 200, 200, 429, 200]


@pytest.fixture
def prolific_key(settings):
    """Prolific's key, served from loopback."""
    key = rsa.generate_private_key(65537, 2048)
    public = jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "k"}

    class Keys(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"keys": [public]}).encode())

    with HTTPServer(("127.0.0.1", 0), Keys) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings.PROLIFIC_KEYS_URL = f"http://127.0.0.1:{server.server_port}/"
        yield key
        server.shutdown()


def signed(key, claims=None, **ids):
    ids = {"PROLIFIC_PID": "ann", "STUDY_ID": "s1", "SESSION_ID": "sessionann"} | ids
    usual = {
        "iss": "https://www.prolific.com",
        "exp": time.time() + 120,
        "aud": f"http://testserver{PAGE}?STUDY_ID=s1",
        "sub": ids["SESSION_ID"],
        "prolific": {"workspace_id": "w1"} | ids,
    }
    given = {name: each for name, each in (usual | (claims or {})).items() if each is not None}
    return jwt.encode(given, key, "RS256", {"kid": "k"})


def test_the_secure_link_is_checked_at_entry_only(paid_study, prolific_key):
    paid_study(secure_link=True, prolific_study="s1")
    browser, page = arrive(prolific_token=signed(prolific_key))
    _, again = arrive(browser=browser, prolific_token=signed(prolific_key, {"exp": 1}))
    assert step(page) == step(again) == "consent"


def test_a_secure_link_must_be_for_this_site_study_worker_and_submission(paid_study, prolific_key):
    paid_study(secure_link=True, prolific_study="s1")
    claims = [{"exp": 1}, {"iss": "https://example.org"}, {"prolific": None}, {"prolific": "ann"}]
    claims += [{"sub": each} for each in (None, "sessionbo")]
    places = ("http://example.org/s/paid/", "http://testserver:81/", "http://testserver/s/other/")
    claims += [{"aud": each} for each in (None, "x", 7, "http://[", *places)]
    ids = [{"PROLIFIC_PID": "bo"}, {"STUDY_ID": "s2"}, {"workspace_id": None}, {"group": "b"}]
    tokens = ["", signed(rsa.generate_private_key(65537, 2048))]
    tokens += [signed(prolific_key, each) for each in claims]
    tokens += [signed(prolific_key, **each) for each in ids]
    assert [arrive(prolific_token=each)[1].status_code for each in tokens] == [400] * len(tokens)
    assert arrive(STUDY_ID="s2", prolific_token=signed(prolific_key))[1].status_code == 400
    assert not Participant.objects.exists()


def test_a_token_for_another_submission_does_not_make_its_holder_a_worker(paid_study, prolific_key):
    paid_study(secure_link=True, prolific_study="s1")
    agree(arrive(prolific_token=signed(prolific_key))[0])
    token = signed(prolific_key, SESSION_ID="theirs")
    assert arrive(SESSION_ID="theirs", prolific_token=token)[1].status_code == 400


def test_only_the_studys_own_workspace_can_vouch_for_a_worker(paid_study, prolific_key):
    paid_study(secure_link=True, prolific_study="s1", prolific_workspace="w1")
    assert arrive(prolific_token=signed(prolific_key, workspace_id="w2"))[1].status_code == 400
    agree(arrive(prolific_token=signed(prolific_key))[0])
    token = signed(prolific_key, SESSION_ID="second")
    assert step(arrive(SESSION_ID="second", prolific_token=token)[1]) == "call"


def test_a_link_binds_a_worker_only_once_they_have_agreed(paid_study):
    paid_study()
    first, _ = arrive(SESSION_ID="returned")
    agree(first, agree="no")
    second, page = arrive(SESSION_ID="mistyped")
    assert step(page) == "consent"
    arrive(browser=second)
    assert step(agree(second)) == "call"
    assert Participant.objects.get().submission_id == "sessionann"
    # Whoever held the earlier link has not become the worker.
    assert first.post(f"{PAGE}withdraw/").status_code == 403


def test_checking_again_makes_no_new_participant(make_study, client):
    study = make_study()
    act(study, "pause")
    assert [step(client.get("/s/trial/")) for _ in range(3)] == ["unavailable"] * 3
    act(study, "resume")
    assert step(client.get("/s/trial/")) == "call" and Participant.objects.count() == 1


def test_a_browser_that_keeps_no_cookies_is_told_so(paid_study):
    paid_study()
    entry = Client().get(PAGE, {"PROLIFIC_PID": "ann", "STUDY_ID": "s1", "SESSION_ID": "one"})
    assert "cookies" in re.search(r"<section.*</section>", Client().get(entry.url).text, re.S)[0]


def test_the_device_code_can_be_had_past_the_check_with_pay_for_the_calls_made(paid_study):
    plan = paid_study(calls_per_worker=3, arms=["objective"], microphone_check=True).plan
    browser, _ = arrive()
    check = agree(browser)
    page = submit(check, "check", typing="")
    left = submit(page, "check", give_up="")
    assert f"cc={plan.unusable_device_code}" in left.text
    assert step(submit(left, "again")) == "call"

    ann = Participant.objects.get()
    process(typed_call(ann))
    assert step(submit(check, "check", give_up="")) == "call"
    typed_call(ann, end=None)
    page = submit(browser.get(PAGE), "check", give_up="")
    assert f"cc={plan.unusable_device_code}" in page.text and "£2.00" in page.text
    assert not ann.calls.filter(stage="open").exists()


def test_audio_is_served_in_the_ranges_that_are_asked_for(paid_study, admin_client):
    paid_study()
    browser, ann = at_work()
    recording = f"/staff/turns/{spoken_call(ann).turns.get().pk}/audio.wav"
    for who, path in ((browser, f"{PAGE}beeps.wav"), (admin_client, recording)):
        whole = who.get(path)
        size = len(whole.content)
        assert whole.headers["Accept-Ranges"] == "bytes"
        ranges = {"0-1": (0, 1), "44-": (44, size - 1), "-10": (size - 10, size - 1)}
        for asked, (first, last) in (ranges | {"0-99999999": (0, size - 1)}).items():
            part = who.get(path, headers={"Range": f"bytes={asked}"})
            assert (part.status_code, part.content) == (206, whole.content[first : last + 1])
            assert part.headers["Content-Range"] == f"bytes {first}-{last}/{size}"
            assert part.headers["Content-Length"] == str(last + 1 - first)
        for asked in (f"{size}-", "-0"):
            assert who.get(path, headers={"Range": f"bytes={asked}"}).status_code == 416
        for asked in ("5-2", "-", "x", "0-1,4-5"):
            assert who.get(path, headers={"Range": f"bytes={asked}"}).content == whole.content


def test_the_content_policy_names_the_sites_own_socket(client, db, settings):
    def policy():
        return client.get("/", headers={"Host": "localhost:8123"})["Content-Security-Policy"]

    assert "connect-src 'self' ws://localhost:8123;" in policy()
    settings.PUBLIC_URL = "https://calls.example.org"
    assert "connect-src 'self' wss://calls.example.org;" in policy()
