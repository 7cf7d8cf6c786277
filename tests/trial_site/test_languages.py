import json
import shutil

import pytest
from django.contrib.auth.models import User
from django.test import Client

from callroom.parts import catalogue
from dialogue.errors import InputError
from dialogue.languages.language import Language
from tests.trial_site.in_german import CARD, fill_in, need_espeak
from tests.trial_site.scenario_calls import LAB, kept
from tests.trial_site.tabs import Tab
from trial_site.calls.corrections import word_errors
from trial_site.calls.traces import trace_fields
from trial_site.design.lifecycle import check_revision
from trial_site.listening.permitted import for_listeners, for_the_model
from trial_site.live.admission import admit
from trial_site.participants.answers import asked
from trial_site.participants.former_workers import before_erasing_ids, has_taken_part
from trial_site.participants.places import take_place
from trial_site.questionnaires.definition import Item
from trial_site.studies.consent import USUAL_CONSENT
from trial_site.studies.pinned import Pinned, Unavailable
from trial_site.studies.plan import Mistakes, parse_plan
from trial_site.web.translation import in_language


@pytest.fixture
def german(make_study, models, monkeypatch):
    need_espeak()
    monkeypatch.setenv("CALLROOM_MODEL_LAB_URL", "http://127.0.0.1:9/v1")

    def make(**plan):
        usual = {"language": "DE", "voice": "espeak", "scenarios": kept(CARD)}
        usual |= {"arms": [{"agent": LAB}], "consent": USUAL_CONSENT, "contact": "a@example.org"}
        return make_study(**usual | plan)

    return make


@pytest.fixture
def own_files():
    yield catalogue.HOME / "languages"
    shutil.rmtree(catalogue.HOME / "languages", ignore_errors=True)


@pytest.mark.parametrize(
    ("plan", "place", "words"),
    [
        ({"scenarios": "", "arms": ["active_gp"]}, "language", "papers' system"),
        ({"arms": ["active_gp"]}, "arms.1.agent", "papers' system"),
        ({"scenarios": "", "world": "bookings"}, "scenarios", "are in English"),
        ({"language": "fr"}, "language", "`add_language fr`"),
        ({"language": "Deutsch"}, "language", "no language's code"),
        ({"recogniser": "pocketsphinx"}, "recogniser", "Only whisper hears German"),
        ({"voice": "piper-john"}, "voice", "speaks only English"),
        ({"questionnaires": [{"use": "sus"}]}, "questionnaires.1", "shipped only in English"),
    ],
)
def test_what_is_only_in_english_is_refused_by_name(german, plan, place, words):
    with pytest.raises(Mistakes) as refused:
        german(**plan)
    assert words in refused.value.by_field[place]


def test_a_language_with_no_models_says_what_to_fetch(german, settings, tmp_path):
    settings.CALLROOM_MODELS = tmp_path
    with pytest.raises(Mistakes) as refused:
        german(voice="")
    for part in ("recogniser", "voice"):
        assert "`fetch_models --language de`" in refused.value.by_field[part]


def test_the_usual_texts_follow_the_language_and_a_labs_own_stay(db):
    given = {"name": "a", "contact": "a@example.org"}
    plan = parse_plan(given | {"language": "de"})
    assert plan.title == "Sprechen Sie mit einem Sprachassistenten"
    assert "mindestens 18 Jahre" in plan.consent
    clone = parse_plan(given | {"language": "es", "consent": plan.consent, "title": "Größe"})
    assert (clone.title, "18 años" in clone.consent) == ("Größe", True)


def test_a_workers_pages_are_german_and_the_staffs_stay_english(german):
    german(pay="1000", currency="€", minutes=600, calls_per_worker=1)
    client = Client(headers={"accept-language": "es"})
    assert "1.000,00 €" in " ".join(Tab(client, "/s/trial/").text.split())
    assert "Diese Seite gibt es nicht" in client.get("/s/trial/nichts/").text
    assert "Diese Seite gibt es nicht" in client.get(f"/calls/{'0' * 32}/").text
    client.force_login(User.objects.create_superuser("admin"))
    staff = client.get("/staff/studies/trial/settings/").text
    assert '<html lang="en">' in staff
    assert "€1,000.00" in staff


def test_the_promises_of_a_german_consent_are_kept(german):
    plan = {"listeners": True, "labeller_endpoint": "lab", "labeller_run_by": "Universität Köln"}
    study = german(**plan, keep_platform_ids_days=1000, keep_recordings_days=30)
    take_place(worker := study.participants.create(platform_id="w"))
    assert "Plattformkennung 1.000 Tage" in worker.consent_text
    assert list(for_listeners(study)) == list(for_the_model(study)) == [worker]
    with pytest.raises(Mistakes, match="promised 1,000 days"):
        check_revision(study, study.plan.model_copy(update={"keep_platform_ids_days": 1001}))
    # Nobody told them of a hash.
    before_erasing_ids(study, [worker])
    assert not has_taken_part(study, "w")


def test_a_number_is_read_with_the_languages_own_comma():
    item = Item(text="Wie viel?", kind="number", min=0.5)
    with in_language("de"):
        read = [asked([item], {"question-1": each})[0] for each in ("1,500", "1.500", "0")]
    assert [each.answer for each in read] == [1.5, 1500, None]
    assert read[2].problem == "Schreiben Sie eine Zahl ab 0,5."


def test_errors_go_by_characters_where_words_are_not_spaced(german):
    worker = german().participants.create()
    take_place(worker)
    call = admit(worker, typed=True)
    heard = [{"text": "我要定两个位子", "probability": 1}]
    turn = {"heard": heard, "transcription": "我要订两个位子。", "timings": {}}
    call.turns.create(number=1, typed=False, **turn, **trace_fields(None))
    assert word_errors(call.turns.all(), Language("zh")) == (1, 7, 1)


def test_a_lab_adds_a_language_with_one_file(german, command, own_files):
    (drafted,) = command("add_language", "pt_BR", "--json")
    assert "I agree" in drafted["untranslated"]
    with pytest.raises(InputError, match="still to translate"):
        german(language="pt-BR")
    path = own_files / "pt-br.po"
    fill_in(path, lambda text: text.replace("Contact: %(contact)s", "Contato: %(contato)s"))
    assert command("add_language", "pt-br", "--json")[0]["untranslated"] == ["Contact: %(contact)s"]
    path.write_text(path.read_text().replace("contato)", "contact)").replace(" fuzzy,", ""))
    study = german(language="pt-BR")
    assert "Contato: a@example.org" in Client().get("/s/trial/").text
    path.unlink()
    with pytest.raises(Unavailable, match=r"pt-br\.po, is missing"):
        Pinned(study).check()


def test_score_reads_a_note_in_the_language_that_it_is_told(command, tmp_path):
    (cards := tmp_path / "cards.jsonl").write_text(json.dumps(CARD))
    note = {"Datum": "am dritten Mai", "Preis": "zwölf Euro fünfzig", "Mit Terrasse?": "yes"}
    (calls := tmp_path / "calls.jsonl").write_text(
        json.dumps({"scenario": "öffnung", "note": note})
    )
    (line,) = command("score", calls, "--scenarios", cards, "--language", "de", "--json")
    assert line["success"]
