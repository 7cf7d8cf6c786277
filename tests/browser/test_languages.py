import os
import re

from playwright.sync_api import expect

from callroom.parts import catalogue
from dialogue.languages.files import SHIPPED, catalogue_in
from tests.browser.test_paid_study import IDS
from tests.browser.worker import Worker
from tests.trial_site.in_german import CARD, fill_in, need_espeak
from tests.trial_site.scenario_calls import LAB, kept
from trial_site.calls.models import Call
from trial_site.participants.device_check import beep_count
from trial_site.rehearsal.mock_endpoint import mock_endpoint
from trial_site.studies.consent import USUAL_CONSENT, USUAL_TITLE
from trial_site.studies.models import Participant
from trial_site.studies.pinned_arm import PinnedArm

PHONE = {"viewport": {"width": 375, "height": 667}, "is_mobile": True, "has_touch": True}
REPLY = "Am 3. Mai 2027 ist ein Tisch auf der Terrasse frei. Er kostet 12,50 €."
# Every word that a page shows or a screen reader says, as it appears.
WATCH = """
new MutationObserver(() => {
  const named = [...document.querySelectorAll("[aria-label], [placeholder]")];
  const labels = named.map((each) => `${each.ariaLabel ?? ""} ${each.placeholder ?? ""}`);
  shown([document.title, document.body?.innerText, ...labels].join(" "));
}).observe(document, { subtree: true, childList: true, attributeFilter: ["hidden"] });
"""


def words_in(*texts):
    """Links and the completion code are in no language."""
    return set(
        re.findall(r"[^\W\d]+", re.sub(r"http\S+|DONE42", "", " ".join(map(str, texts))).lower())
    )


def look_at(page, name):
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    if folder := os.environ.get("CALLROOM_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def test_a_workers_whole_way_in_german_on_a_phone(site, browser, paid_study, models, monkeypatch):
    need_espeak()
    requests, seen = [], set()
    voice = catalogue.speech_models(catalogue.find_language("de")).voice("espeak")
    with (
        mock_endpoint(lambda request: requests.append(request) or [REPLY]) as endpoint,
        browser.new_context(**PHONE, locale="en-GB") as context,
    ):
        monkeypatch.setenv("CALLROOM_MODEL_LAB_URL", endpoint.url)
        plan = {"language": "de", "voice": "espeak", "title": USUAL_TITLE, "consent": USUAL_CONSENT}
        plan |= {"scenarios": kept(CARD), "arms": [{"agent": LAB}], "calls_per_worker": 1}
        plan |= {"microphone_check": True, "allow_typing": False, "spot_check_rate": 1}
        asked = {"name": "größe", "questions": [{"text": "Wie alt sind Sie?", "min": 18}]}
        study = paid_study(**plan, questionnaires=[asked], keep_recordings_days=30)
        PinnedArm(study.arms.get()).warm_up()
        context.expose_function("shown", lambda text: seen.update(words_in(text)))
        context.add_init_script(WATCH)
        worker = Worker(context, f"{site}/s/paid/{IDS}", voice)
        page = worker.page
        look_at(page, "1-consent")
        worker.button("Ich stimme zu").click()

        page.get_by_label(str(beep_count(Participant.objects.get()))).check()
        look_at(page, "2-check")
        worker.button("Mein Mikrofon testen").click()
        worker.sees("Sprechen Sie jetzt")
        worker.play("Guten Tag, ich bin bereit für meinen ersten Anruf.")

        worker.button("Anruf beginnen").click()
        worker.status_is("Das System spricht")
        worker.button("Unterbrechen").click()
        worker.status_is("Sie sind dran")
        worker.play("Guten Tag, ich möchte einen Tisch für Freitag reservieren.")
        worker.sees("Er kostet")
        page.get_by_label("Datum").fill("am dritten Mai")
        worker.sees("Gespeichert")
        look_at(page, "3-call")
        worker.button("Auflegen").click()

        worker.sees("Was haben Sie erfahren")
        page.get_by_label("Preis").fill("12,50 Euro")
        page.get_by_label("Ja", exact=True).check()
        look_at(page, "4-note")
        worker.button("Speichern und weiter").click()
        worker.button("Ja").click()
        page.get_by_role("link", name="Weiter").click()
        page.get_by_label("Wie alt").fill("7")
        worker.button("Speichern und weiter").click()
        worker.sees("Schreiben Sie eine Zahl ab 18")
        page.get_by_label("Wie alt").fill("40")
        worker.button("Speichern und weiter").click()
        worker.sees("Sie haben 3,00.£ verdient")
        look_at(page, "5-code")
        page.get_by_role("link", name="Teilnahme widerrufen").click()
        worker.sees("löscht 1 Anruf und")
    assert worker.errors == []
    messages = [each for each in catalogue_in(SHIPPED / "de.po") if each.id and not each.context]
    turn = (call := Call.objects.get()).turns.get()
    german = words_in(*(each.string for each in messages), CARD, REPLY, turn.said)
    english = {word for word in words_in(*(each.id for each in messages)) if word[2:]}
    assert seen & english - german == set()
    assert {"einwilligung", "dran", "gesprächsverlauf", "verdient"} <= seen
    assert {"möchte", "für"} & set(turn.said.split())
    assert "Speak only German" in requests[0]["messages"][0]["content"]
    assert turn.speech.startswith("Am dritten Mai 2027")
    assert (call.greeting, call.objective_success) == (
        "Guten Tag! Wie kann ich Ihnen helfen?",
        True,
    )


def test_a_page_runs_from_right_to_left(
    site_without_workers, browser, make_study, models, command, monkeypatch
):
    need_espeak()
    command("add_language", "ar", "--json")
    monkeypatch.setenv("CALLROOM_MODEL_LAB_URL", "http://127.0.0.1:9/v1")
    try:
        kept_parts = re.compile(r"(%\(\w+\)s|<[^>]*>)|[A-Za-z']+")
        fill_in(
            catalogue.own_language_file("ar"),
            lambda text: kept_parts.sub(lambda found: found[1] or "كلمة", text),
        )
        card = {"id": "a", "card": "اسأل عن الطلب رقم AB-1234.", "answers": {"السعر": "42"}}
        make_study(language="ar", voice="espeak", scenarios=kept(card), arms=[{"agent": LAB}])
        with browser.new_context(**PHONE) as context:
            page = Worker(context, f"{site_without_workers}/s/trial/", None).page
            expect(page.locator("#start")).to_be_enabled()
            look_at(page, "6-right-to-left")
            assert page.locator(".brand").bounding_box()["x"] > PHONE["viewport"]["width"] / 2
    finally:
        catalogue.own_language_file("ar").unlink()
