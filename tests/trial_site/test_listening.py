"""Listeners: who may be given which call, what they see of it, and what comes of their labels."""

import html
import io
import json
import re
import subprocess
import sys
from datetime import timedelta
from html import escape
from zipfile import ZipFile

import numpy as np
import pytest
import soundfile
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.test import Client
from django.urls import get_resolver
from django.utils import timezone

from dialogue.errors import InputError
from tests.conftest import eventually
from tests.trial_site.calling import form_of, joined, process, spoken_call, step, typed_call
from tests.trial_site.scenario_calls import LAB, kept, obedient
from tests.trial_site.test_roles import ALLOWED, EVERYONE, routes
from tests.trial_site.test_scenario_studies import BOOKS, booking
from trial_site.calls.models import ModelUse, StoredRequest
from trial_site.design.lifecycle import revise
from trial_site.exports.selection import Selection
from trial_site.exports.writing import export
from trial_site.listening import invitations
from trial_site.listening.labeller import predict_some, probabilities_in
from trial_site.listening.models import Label, Round, RoundCall
from trial_site.listening.rounds import RoundPlan, draw_sample, start_round
from trial_site.privacy.redaction import redact
from trial_site.privacy.withdrawal import withdraw
from trial_site.recordings.models import Recording
from trial_site.rehearsal.mock_endpoint import Refusal, mock_endpoint
from trial_site.report.bundle import bundle
from trial_site.studies import pinned_arm
from trial_site.studies.models import Participant, Study
from trial_site.studies.plan import Mistakes, parse_plan

ARMS = [{"name": name, "policy": "hand_written"} for name in ("zebra", "yak")]
LABELLER = {"labeller_endpoint": "judge", "labeller_run_by": "our university"}
STAFF_PAGE = "/staff/studies/paid/listeners/"


@pytest.fixture
def heard(paid_study):
    def make(**plan):
        usual = {"arms": ARMS, "listeners": True, "starting_policy": "empty"}
        return paid_study(**usual | plan)

    return make


@pytest.fixture
def judge(monkeypatch):
    with mock_endpoint(lambda request: ["1: 90\n2: 5"]) as endpoint:
        monkeypatch.setenv("CALLROOM_MODEL_JUDGE_URL", endpoint.url)
        yield endpoint


def consenting(study):
    return joined(study, consent_text=study.plan.consent_in_full)


def calls_in(study, count, *lines):
    return [typed_call(consenting(study), *lines or ["korean food"]) for _ in range(count)]


def listener(study, name="Ann"):
    """Their first page."""
    return Client().get(invitations.invite(study, name)[1], follow=True)


def label(page, *answers):
    form, hidden = form_of(page, "#questions")
    fields = {f"question-{n}": each for n, each in enumerate(answers or ("yes", "no"), start=1)}
    return page.client.post(form["action"], hidden | fields, follow=True)


def label_all(page, answers=lambda page: ()):
    while step(page) == "label":
        page = label(page, *answers(page))


def sounds(page):
    return re.findall(r'<audio[^>]* src="(.*?)"', page.text)


def predict_all(started):
    while predict_some(started.pk):
        pass
    started.refresh_from_db()


def test_the_consent_names_listeners_and_whoever_runs_the_labeller():
    terms = {"name": "x", "contact": "me", "listeners": True}
    text = parse_plan(terms | LABELLER).consent_in_full
    assert "(listeners) may read and hear" in text
    assert "is sent to our university" in text
    with pytest.raises(Mistakes, match="labeller_run_by"):
        parse_plan(terms | {"labeller_endpoint": "judge"})


def test_only_calls_whose_own_consent_named_listeners_are_given_out(heard):
    study = heard(listeners=False)
    calls_in(study, 1)
    with pytest.raises(InputError, match="does not name listeners"):
        start_round(study, RoundPlan())
    revise(study, study.plan.model_copy(update={"listeners": True}))
    with pytest.raises(InputError, match="no call yet"):
        start_round(study, RoundPlan())
    later = calls_in(study, 1)
    assert [each.call for each in start_round(study, RoundPlan()).calls.all()] == later


def test_a_listener_gets_the_sound_and_the_true_row_and_nothing_that_tells_the_arm(heard, judge):
    study = heard(**LABELLER)
    call = process(spoken_call(consenting(study), "Korean food, please."), rating=True)
    predict_all(start_round(study, RoundPlan()))
    page, offered = listener(study), call.turns.get().given().acts
    name = escape(next(each.value for each in offered if each.slot == "name"))
    assert re.search(rf"Named in the call.*?<summary>{name}</summary>.*?01632", page.text, re.S)
    assert "korean food please" in page.text
    hidden = ("zebra", "yak", "paid", "hand_written", "mock", str(call.pk), str(call.participant))
    visible = re.sub(r'value="\w{64}"', "", page.text)
    assert not [each for each in hidden if each in visible]
    sound = page.client.get(sounds(page)[0])
    assert soundfile.info(io.BytesIO(sound.content)).frames == 1600
    assert "Content-Disposition" not in sound
    found = page.client.get(form_of(page, "#search")[0]["action"], {"words": "GREEK centre cheap"})
    assert "Apollo" in found.text


def test_where_both_sides_are_recorded_every_arm_shows_only_what_was_heard(heard):
    study = heard()
    call, wav = spoken_call(consenting(study)), io.BytesIO()
    soundfile.write(wav, np.zeros((24_000, 2)), 24_000, format="WAV")
    name = default_storage.save(f"{call.audio_folder(study.pk)}/b.wav", ContentFile(wav.getvalue()))
    stretches = [{"speaker": "system"}, {"speaker": "caller"}]
    Recording.objects.create(
        call=call, audio=name, state="done", stretches=stretches, words=["Hi there.", "a taxi"]
    )
    Study.objects.update(definition=study.definition | {"recording": "continuous"})
    start_round(study, RoundPlan())
    page = listener(study)
    assert "hi there" in page.text
    assert call.turns.get().reply not in page.text
    (sound,) = (soundfile.info(io.BytesIO(page.client.get(e).content)) for e in sounds(page))
    assert (sound.samplerate, sound.channels, sound.duration) == (16_000, 1, 1)


def test_with_scenarios_the_facts_are_the_scenario_and_what_the_tools_gave(heard, judge):
    pinned_arm._shared.cache_clear()
    arms = [{"name": "zebra", "agent": LAB | {"endpoint": "judge"}}]
    world = {"scenarios": kept(BOOKS), "world": "bookings", "calls_per_worker": 1}
    study = heard(**world, arms=arms, **LABELLER)
    labelling, judge.script = judge.script, obedient
    call = typed_call(consenting(study), booking(study))
    judge.script = labelling
    predict_all(start_round(study, RoundPlan()))
    page, prompt = listener(study), judge.requests[-1]["messages"][0]["content"]
    facts = ("Book it.", "ZQ1 4LT", '{"customer": "3514", "day"', call.tool_calls.get().answer)
    for shown in (html.unescape(page.text), prompt):
        assert [each for each in facts if each not in shown] == []
        assert "zebra" not in shown


def test_a_listener_reaches_nothing_else_of_the_site(heard):
    study = heard()
    call = spoken_call(consenting(study))
    start_round(study, RoundPlan())
    browser, other = listener(study).client, listener(study, "Bo").client
    values = {"slug": "paid", "call_id": call.pk, "turn_id": call.turns.get().pk}
    values |= {"label_id": Label.objects.get().pk}
    for name, route in routes(get_resolver().url_patterns):
        if name and ALLOWED[name] != EVERYONE and name not in ("listening", "listening-last"):
            path = "/" + re.sub(r"<\w+:(\w+)>", lambda m: str(values.get(m[1], 1)), route)
            who = other if name.startswith("label") else browser
            response = who.get(path)
            response = who.post(path) if response.status_code == 405 else response
            assert response.status_code in (403, 404) or "login" in response["Location"], name


def test_a_sample_has_its_size_and_a_part_of_it_goes_to_two_listeners(heard):
    study = heard(arms=ARMS[:1])
    calls_in(study, 14)
    started = start_round(study, RoundPlan(sample=10, twice=0.3))
    label_all(listener(study))
    assert Label.objects.count() == 10
    label_all(listener(study, "Bo"))
    assert Label.objects.filter(listener__name="Bo", subject__wanted=2).count() == 3
    assert Label.objects.count() == 13
    assert list(started.calls.values_list("chance", flat=True)) == [pytest.approx(10 / 14)] * 14


def test_a_call_is_held_for_its_listener_for_a_while(heard):
    study = heard()
    calls_in(study, 1)
    start_round(study, RoundPlan(twice=0))
    listener(study)
    assert step(listener(study, "Bo")) == "finished"
    Label.objects.update(shown_at=timezone.now() - timedelta(hours=1))
    assert step(listener(study, "Bo")) == "label"


def test_only_the_last_answers_can_be_changed_and_half_an_answer_is_refused(heard):
    study = heard()
    calls_in(study, 3)
    start_round(study, RoundPlan())
    first = listener(study)
    assert label(first, "yes").status_code == 400
    second = label(first, "yes", "no")
    label(second.client.get("/listening/last/"), "no", "cannot_tell")
    label(second)
    assert step(label(first, "yes", "yes")) == "gone"
    assert Label.objects.earliest("shown_at").answers == [False, None]


@pytest.mark.parametrize("event", ["withdrawal", "exclusion", "closing", "removal", "setting"])
def test_a_call_in_hand_is_taken_back(heard, event):
    study = heard()
    worker = spoken_call(consenting(study)).participant
    start_round(study, RoundPlan())
    page = listener(study)
    {
        "withdrawal": lambda: withdraw(worker),
        "exclusion": lambda: Participant.objects.update(excluded_for="Rushed"),
        "closing": lambda: Round.objects.update(state="closed"),
        "removal": lambda: invitations.end_access(study.listeners.get()),
        "setting": lambda: revise(study, study.plan.model_copy(update={"listeners": False})),
    }[event]()
    assert page.client.get(sounds(page)[0]).status_code in (403, 404)
    assert label(page).status_code in (403, 404)
    assert "korean" not in page.client.get("/listening/").text


def test_a_withdrawal_erases_labels_and_a_redaction_hides_words_and_sound(heard):
    study = heard()
    call = spoken_call(consenting(study), "i am zebediah")
    start_round(study, RoundPlan())
    address = sounds(page := listener(study))[0]
    redact(call.turns.get())
    assert "zebediah" not in page.client.get("/listening/").text
    assert page.client.get(address).status_code == 404
    label(page)
    withdraw(call.participant)
    assert not (Label.objects.exists() or RoundCall.objects.exists())


def test_a_restore_ends_every_link(heard, command, tmp_path):
    study = heard()
    link = invitations.invite(study, "Ann")[1]
    command("backup", tmp_path / "all.tar.gz")
    invitations.end_access(study.listeners.get())
    command("restore", tmp_path / "all.tar.gz", "--replace")
    assert Client().get(link).status_code == 403


@pytest.mark.parametrize(
    ("answer", "probabilities"),
    [
        ("1: 85\n2: 0", [0.85, 0]),
        ("**1.** 85%\n- Question 2 = no", [0.85, 0]),
        ('```json\n{"1": 0.85, "2": 1}\n```', [0.85, 0.01]),
        ("<think>1: 20 maybe\n2: 20</think>1: Yes", [1, None]),
        ("1: 850\n2: CHANCE", [None, None]),
        ("I cannot say.", [None, None]),
    ],
)
def test_a_models_answer_is_read_or_counts_as_none(answer, probabilities):
    assert probabilities_in(answer, 2) == probabilities


def test_the_workers_have_the_model_label_and_doubtful_calls_are_likelier(heard, judge, site):
    study = heard(arms=ARMS[:1], **LABELLER)
    judge.script = lambda request: ["1: 50\n2: 50" if "hmm" in str(request) else "1: 99\n2: 1"]
    calls_in(study, 11), calls_in(study, 3, "hmm")
    started = start_round(study, RoundPlan(sample=10))
    eventually(lambda: Round.objects.filter(state="listening").exists())
    chances = {e.predictions[0]: e.chance for e in started.calls.all()}
    assert chances == {0.5: 1, 0.99: pytest.approx(7 / 11)}
    assert len(judge.requests) == 14
    assert "zebra" not in json.dumps(judge.requests)


def test_the_model_gets_no_call_whose_consent_did_not_name_it(heard, judge):
    study = heard(**LABELLER)
    text = study.plan.consent_in_full.replace("our university", "another lab")
    typed_call(joined(study, consent_text=text), "zebediah"), calls_in(study, 1)
    predict_all(start_round(study, RoundPlan()))
    assert len(judge.requests) == 1
    assert "zebediah" not in json.dumps(judge.requests)


def test_the_model_spends_the_budget_and_no_calls_own_tokens(heard, judge):
    study = heard(token_budget=400, **LABELLER)
    calls_in(study, 6)
    predict_all(started := start_round(study, RoundPlan()))
    assert "budget" in started.trouble
    assert sum(ModelUse.objects.values_list("tokens", flat=True)) == started.tokens == 440
    assert not StoredRequest.objects.exists()
    draw_sample(started)
    assert started.calls.filter(wanted__gt=0).count() == 6


@pytest.mark.parametrize(
    ("script", "trouble"),
    [(Refusal(401), "'judge'"), (Refusal(400), "refused"), (["Who knows?"], "cannot be read")],
)
def test_a_model_that_gives_nothing_stops_and_says_why(heard, judge, command, script, trouble):
    study = heard(**LABELLER)
    calls_in(study, 9)
    judge.script = lambda request: script
    with pytest.raises(CommandError, match=trouble):
        command("listeners", "paid", "start", "--json")
    assert study.rounds.get().calls.filter(predictions__isnull=True).exists()
    (status,) = command("listeners", "paid", "draw", "--json")
    assert status["rounds"][0]["labels_wanted"] == 11


def test_an_owner_writes_questions_and_invites_on_the_page(heard, admin_client):
    calls_in(heard(), 1)
    form = {"action": "start", "sample": 10, "twice": 20}
    assert "twice." in admin_client.post(STAFF_PAGE, form | {"questions": "Rude?\nrude?"}).text
    admin_client.post(STAFF_PAGE, form | {"questions": " <b>Rude?</b>\r\n\r\n"})
    shown = admin_client.post(STAFF_PAGE, {"action": "invite", "name": "Ann"}, follow=True)
    link = re.search(r'id="new-link">(.*?)<', shown.text)[1]
    assert "<legend>&lt;b&gt;Rude?&lt;/b&gt;</legend>" in Client().get(link, follow=True).text
    assert link not in admin_client.get(STAFF_PAGE).text
    admin_client.post(STAFF_PAGE, {"action": "renew", "name": "Ann"})
    assert Client().get(link).status_code == 403


def test_the_report_corrects_a_wrong_model_and_its_script_recomputes_it(
    heard, judge, admin_client, tmp_path
):
    study = heard(**LABELLER)
    for number in range(14):
        worker = consenting(study)
        for _ in range(2):
            process(typed_call(worker, "korean food" if number % 2 else "hmm"))
    predict_all(start_round(study, RoundPlan(sample=12, twice=0.5)))
    for name in ("Ann", "Bo"):
        label_all(listener(study, name), lambda page: ("no" if "hmm" in page.text else "yes", "no"))
    Participant.objects.filter(pk=worker.pk).update(excluded_for="Rushed")
    content, report = bundle(study)
    for row in report["figures"]["round_1_rates"][:2]:
        assert (row["calls"], row["models_labels_alone"]) == (13, 100)
        assert row["low"] < 600 / 13 < row["high"] < 95
        assert row["model_accuracy"] == pytest.approx(row["mean"])
    assert report["figures"]["round_1_agreement"][0]["alpha"] == 1
    assert "labels alone" in admin_client.get("/staff/studies/paid/").text
    assert "alpha" in admin_client.get("/staff/studies/paid/figures/round_1_agreement.csv").text

    ZipFile(io.BytesIO(content)).extractall(tmp_path)
    export(study, Selection(format="csv", include_uncounted=True), tmp_path / "all", print)
    assert "Ann" not in (tmp_path / "all/labels/labels.csv").read_text()
    for source in ([], [tmp_path / "all"]):
        script = [sys.executable, "-E", tmp_path / "paid-report/recompute.py", *source]
        run = subprocess.run(script, capture_output=True, text=True, cwd=tmp_path)
        assert "values agree" in run.stdout, run.stdout[-2000:] + run.stderr
