"""Every URL against every role."""

import logging
import re

import pytest
from django.contrib.auth.models import Permission, User
from django.test import Client
from django.urls import get_resolver

from tests.trial_site.calling import process, spoken_call
from trial_site.recordings.models import Recording
from trial_site.studies.models import Participant
from trial_site.upkeep.sweep import run_job
from trial_site.web.logs import RedactingFormatter

ROLES = ("stranger", "worker", "other worker", "other researcher", "researcher", "admin")
EVERYONE, STAFF, OWNERS, ADMIN = ROLES, ROLES[3:], ROLES[4:], ROLES[5:]
WORKERS, CALLER = ROLES[1:3], ROLES[1:2]
# A URL that is missing here fails the test.
ALLOWED = {
    **dict.fromkeys(["home", "alive", "ready", "problem", "latest-problem", "study"], EVERYONE),
    **dict.fromkeys(["consent", "try-again", "beeps", "check", "start-call", "survey"], WORKERS),
    **dict.fromkeys(["call-result", "hang-up", "no-microphone", "note", "rate-call"], CALLER),
    **dict.fromkeys(["staff", "new-study", "domains", "domain-chat", "sign-in"], STAFF),
    **dict.fromkeys(["dashboard", "figure", "study-settings", "study-file", "edit-study"], OWNERS),
    **dict.fromkeys(["study-action", "preview", "review", "participant", "reports"], OWNERS),
    **dict.fromkeys(
        ["staff-calls", "staff-call", "turn-audio", "call-audio", "correct-turn"], OWNERS
    ),
    **dict.fromkeys(
        ["payments", "exports", "export-file", "erase", "redact-turn", "metrics"], ADMIN
    ),
    # By a forged token, someone else's upload, and a shipped domain.
    **dict.fromkeys(["return", "domain-columns", "change-domain"], ()),
    "prolific": ADMIN,
    **dict.fromkeys(["preregistration", "use-design"], OWNERS),
    **dict.fromkeys(["paper-report", "paper-report-file"], OWNERS),
    "own-data": WORKERS,
    "questionnaire": WORKERS,
    "preference": WORKERS,
    "questionnaires": OWNERS,
    "listeners": OWNERS,
    # For listeners alone. test_listening.py tries every other address as one.
    **dict.fromkeys(["listening", "listening-last", "listener-link"], ()),
    **dict.fromkeys(["label", "label-sound", "label-rows"], ()),
    "private-link": WORKERS,
    "withdraw": WORKERS,
}


def routes(patterns, prefix=""):
    for each in patterns:
        if not hasattr(each, "url_patterns"):
            yield each.name, prefix + str(each.pattern)
        elif each.namespace != "admin":
            yield from routes(each.url_patterns, prefix + str(each.pattern))


@pytest.fixture
def browsers(paid_study):
    study = paid_study(platform="generic", arms=["subjective"])
    browsers = {role: Client() for role in ROLES}
    for role in WORKERS:
        browsers[role].get("/s/paid/")
        browsers[role].post("/s/paid/consent/", {"agree": "yes", "text": "We record you."})
    for role in STAFF:
        user = User.objects.create(username=role, is_staff=True, is_superuser=role == "admin")
        user.user_permissions.set(Permission.objects.filter(codename__startswith="view_"))
        browsers[role].force_login(user)
    study.researchers.add(User.objects.get(username="researcher"))
    Participant.objects.filter(pk=Participant.objects.first().pk).update(platform_id="prolific123")
    return browsers


def test_every_url_admits_only_its_roles(browsers):
    who = Participant.objects.order_by("pk").first()
    call = process(spoken_call(who), rating=True)
    Recording.objects.create(call=call, audio=call.turns.get().audio)
    job = who.study.jobs.create(kind="export", arguments={"format": "csv"})
    run_job(job.pk)
    values = {"slug": "paid", "call_id": call.pk, "turn_id": call.turns.get().pk, "job_id": job.pk}
    values |= {"key": "arms", "kind": "csv", "purpose": "pay", "pseudonym": who, "name": "hotels"}
    values |= {"token": "forged", "user_id": 1, "label_id": call.pk, "number": 1}
    found = {name: route for name, route in routes(get_resolver().url_patterns) if name}
    assert found.keys() == ALLOWED.keys()
    # Opening the study's link makes anyone a worker, and a redaction removes the export.
    for name in sorted(found, key=lambda name: (name == "study", name == "redact-turn")):
        path = "/" + re.sub(r"<\w+:(\w+)>", lambda part: str(values[part[1]]), found[name])
        admitted = []
        for role, browser in browsers.items():
            response = browser.get(path, {"study": "paid"} if name == "staff-calls" else {})
            response = browser.post(path) if response.status_code == 405 else response
            assert response.status_code < 500
            # An upload that is not theirs leads back to the list of domains.
            is_sent_away = re.search(r"login|^/staff/domains/$", response.get("Location", ""))
            if response.status_code not in (403, 404) and not is_sent_away:
                admitted.append(role)
            if role != "admin" and not response.streaming:
                assert b"prolific123" not in response.content
                assert role in STAFF or b"subjective" not in response.content
        assert (name, tuple(admitted)) == (name, ALLOWED[name])


def test_the_record_in_the_admin_is_for_admins_whatever_others_were_granted(browsers):
    for path in ("studies/participant", "calls/turn", "learning/verdict"):
        statuses = [browser.get(f"/admin/{path}/").status_code for browser in browsers.values()]
        assert statuses == [302, 302, 302, 403, 403, 200]


def test_guessing_one_password_locks_out_nobody_else_at_the_address(db):
    for name in ("ann", "bo"):
        User.objects.create_user(name, password="right", is_staff=True)

    def sign_in(name, password):
        return Client().post("/admin/login/", {"username": name, "password": password}).status_code

    assert [sign_in("ann", "wrong") for _ in range(11)] == [200] * 10 + [429]
    assert sign_in(" ann", "right") == 429
    assert {sign_in("bo", "right") for _ in range(12)} == {302}


def test_a_log_line_holds_no_id_link_or_words_from_an_error():
    try:
        raise ValueError("zebediah".upper())
    except ValueError as error:
        failure = (ValueError, error, error.__traceback__)
    message = "Failed: /s/x/?PROLIFIC_PID=abc123 and /s/x/return/p-1:secret/"
    line = RedactingFormatter().format(logging.LogRecord("x", 40, "", 0, message, (), failure))
    assert "ValueError" in line and not re.search("abc123|secret/|ZEBEDIAH", line)


def ways_to_lose_the_role(user):
    own, role = f"/admin/auth/user/{user.pk}/", {"is_active", "is_staff", "is_superuser"}
    kept = [dict.fromkeys(role - {each}, "on") | {"username": user.username} for each in role]
    many = {"action": "delete_selected", "_selected_action": user.pk, "post": "yes"}
    changes = [(f"{own}change/", fields) for fields in kept]
    return [*changes, (f"{own}delete/", {"post": "yes"}), ("/admin/auth/user/", many)]


def test_the_only_admin_cannot_lose_the_role(admin_client, admin_user):
    User.objects.create(username="gone", is_superuser=True, is_staff=True, is_active=False)
    for path, fields in ways_to_lose_the_role(admin_user):
        page = admin_client.post(path, fields, follow=True).text
        assert "would have no admin" in page and "success" not in page.lower()
        assert User.objects.get(is_active=True, is_staff=True, is_superuser=True) == admin_user


@pytest.mark.parametrize("way", range(5))
def test_one_of_two_admins_can_give_the_role_up(admin_client, admin_user, way):
    other = User.objects.create_superuser("other")
    admin_client.post(*ways_to_lose_the_role(admin_user)[way])
    assert User.objects.get(is_active=True, is_staff=True, is_superuser=True) == other
