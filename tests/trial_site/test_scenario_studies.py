"""A study with its own tasks, from its plan to its scores."""

import asyncio
import json
import re
from collections import Counter
from concurrent.futures import Future
from datetime import timedelta
from random import Random

import pytest
import requests
from bs4 import BeautifulSoup
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from dialogue.acts import TextHypothesis
from dialogue.errors import Unresponsive
from dialogue.turn_taking.answerer import Waiting
from tests.conftest import eventually
from tests.trial_site.calling import joined, process, step, submit, take_turn, typed_call
from tests.trial_site.scenario_calls import LAB, kept, obedient, order, tool_call
from trial_site.calls.ending import end_call
from trial_site.calls.models import Call
from trial_site.calls.notes import keep_note, note_fields, note_is_open
from trial_site.live.admission import admit, obstacle
from trial_site.live.current_task import current_task
from trial_site.privacy.redaction import redact
from trial_site.privacy.withdrawal import withdraw
from trial_site.rehearsal.mock_endpoint import mock_endpoint
from trial_site.scenarios.call_tools import tools_of
from trial_site.scenarios.models import ToolCall
from trial_site.scenarios.results import exported
from trial_site.studies import pinned_arm
from trial_site.studies.models import Study
from trial_site.studies.pinned import Pinned
from trial_site.studies.pinned_arm import PinnedArm
from trial_site.studies.plan import Mistakes

BOOKING = {"customer": "3514", "restaurant": "Casa Pablo", "day": "Friday", "time": "19:00"}
BOOK = {"name": "book", "arguments": BOOKING | {"people": 4}}
BOOKS = {"id": "books", "card": "Book it.", "actions": [BOOK], "answers": {"Postcode": "ZQ1 4LT"}}
CARDS = [{"id": f"s{n}", "card": f"Ask about parcel {n}."} for n in range(6)]


@pytest.fixture(autouse=True)
def endpoint(monkeypatch):
    # An agent keeps the address that it first found.
    pinned_arm._shared.cache_clear()
    with mock_endpoint(obedient) as server:
        monkeypatch.setenv("CALLROOM_MODEL_LAB_URL", server.url)
        yield server


@pytest.fixture
def with_scenarios(make_study):
    def make(*rows, arms=("a",), **plan):
        arms = [{"name": name, "agent": LAB} for name in arms]
        return make_study(scenarios=kept(*rows), arms=arms, **plan)

    return make


@pytest.fixture
def study(with_scenarios):
    return with_scenarios(BOOKS, world="bookings")


def booking(study):
    return order(Pinned(study).scenarios()["books"].actions[0])


def test_success_needs_both_the_state_and_the_answers(study):
    def scored(line, postcode):
        keep_note(call := typed_call(study, line), {"Postcode": postcode})
        call = Call.objects.get(pk=call.pk)
        return call.end_state.matches, call.objective_success

    assert scored(booking(study), "zq14lt") == (True, True)
    assert scored(booking(study), "zq1 5lt") == (True, False)
    assert scored("hello", "zq14lt") == (False, False)


def test_a_bad_tool_call_gets_an_error_and_is_logged(study):
    call = typed_call(study, f"do book {json.dumps(BOOKING | {'people': 'four'})}")
    (row,) = call.tool_calls.all()
    assert (row.failed, row.turn, row.changes) == (True, 1, "[]")
    assert "people: 'four' is not of type 'integer'" in row.answer


def test_a_resumed_call_has_its_state_and_another_call_does_not(study):
    first, second = typed_call(study, booking(study), end=None), admit(joined(study), typed=True)
    customer = {"customer": "3514"}
    assert "Casa Pablo" in tools_of(first).run("get_customer", customer)
    assert "Casa Pablo" not in tools_of(second).run("get_customer", customer)


def test_a_model_is_reminded_of_its_earlier_tool_calls(study, endpoint):
    typed_call(study, booking(study), "what did you do")
    assert "[You have called book(" in endpoint.requests[-1]["messages"][-1]["content"]


def test_a_model_that_is_interrupted_makes_no_further_tool_call(study, endpoint):
    endpoint.script = lambda request: ["I will book that now. Here", 1.0, tool_call(**BOOK)]
    call, billed = admit(joined(study), typed=True), Future()
    answerer = PinnedArm(call.learner.arm).answerer(None, tools_of(call))
    waiting = Waiting("call", "Hello.", bill=lambda *_: billed.set_result(None))
    draft = answerer.draft([], (TextHypothesis("book it", 1.0),), waiting)
    eventually(draft.grow)
    draft.drop()
    billed.result(30)
    assert not call.tool_calls.exists()


def test_a_database_that_is_down_is_not_the_agents_failure(study, monkeypatch):
    def down(**fields):
        raise OperationalError

    monkeypatch.setattr(ToolCall.objects, "create", down)
    with pytest.raises(Unresponsive):
        typed_call(study, booking(study))


def test_no_tool_call_comes_after_the_end(study):
    tools = tools_of(call := typed_call(study, "hello"))
    assert "The call is over" in tools.run(**BOOK)
    assert not call.tool_calls.exists()


def test_the_papers_system_is_refused(make_study):
    with pytest.raises(Mistakes, match=r"arms\.1\.agent: .* only searches a table"):
        make_study(world="bookings")


def test_a_scenario_that_silence_would_meet_is_refused(with_scenarios):
    idle = {"id": "idle", "card": "Ask for order 4821.", "answers": {"Order": "4821", "OK": True}}
    with pytest.raises(Mistakes, match=r"line 2 \('idle'\), answers: Its actions change nothing"):
        with_scenarios(BOOKS, idle, world="bookings")


def test_an_action_that_fails_is_named(with_scenarios):
    with pytest.raises(Mistakes, match=r"line 1 \('books'\), actions\.2: book fails .* already"):
        with_scenarios(BOOKS | {"actions": [BOOK, BOOK]}, world="bookings")


def test_a_worker_cannot_be_given_more_calls_than_there_are_scenarios(with_scenarios):
    with pytest.raises(Mistakes, match="there are only 6"):
        with_scenarios(*CARDS, calls_per_worker=7)


@pytest.mark.parametrize(
    ("arms", "calls", "plan"),
    [("ab", 4, {}), ("abc", 6, {}), ("ab", 3, {"assignment": "between"})],
)
def test_arms_get_the_same_scenarios_and_no_worker_one_twice(with_scenarios, arms, calls, plan):
    study = with_scenarios(*CARDS, arms=arms, calls_per_worker=calls, **plan)
    workers = [joined(study) for _ in range(12)]
    waiting, rng = workers * calls, Random(0)
    rng.shuffle(waiting)
    for worker in waiting:
        worker.refresh_from_db()
        call = admit(worker, typed=True)
        call.turns.create(number=1, typed=True, heard=[{"text": "hi"}], timings={})
        end_call(call.pk, "hung_up")
    made = list(Call.objects.values_list("participant", "learner__arm", "task__scenario"))
    assert len({(worker, scenario) for worker, _, scenario in made}) == len(made)
    uses = Counter((arm, scenario) for _, arm, scenario in made)
    assert len(uses) == len(arms) * len(CARDS)
    assert len(set(uses.values())) == 1


def test_what_a_worker_left_undone_is_dealt_again(with_scenarios):
    study = with_scenarios(*CARDS, calls_per_worker=3)
    typed_call(leaver := joined(study), "hello")
    for _ in range(3):
        typed_call(study.participants.exclude(pk=leaver.pk).first() or joined(study), "hello")
    study.participants.update(last_seen_at=timezone.now() - timedelta(days=1))
    current_task(late := joined(study))
    undone = set(leaver.tasks.filter(calls=None).values_list("scenario"))
    assert undone < set(late.tasks.values_list("scenario"))


def test_a_call_that_was_lost_after_an_exchange_spends_its_scenario(with_scenarios):
    worker = joined(with_scenarios(*CARDS))
    lost = typed_call(worker, "hello", end="connection")
    assert current_task(worker).scenario != lost.task.scenario


def test_with_no_world_and_no_answers_there_is_no_note_and_no_score(with_scenarios):
    call = process(typed_call(with_scenarios(*CARDS), "hello"))
    assert (call.objective_success, note_is_open(call)) == (None, False)


def test_a_worker_meets_no_word_of_restaurants_and_a_card_stays_text(with_scenarios, endpoint):
    question = 'Wie heißt das "Paket"? 包裹'
    card = {"id": "a", "card": "<b>Frag</b> nach 4821.", "answers": {question: "Müller"}}
    study = with_scenarios(card, greeting="Paketdienst, guten Tag.")
    pages = [(browser := Client()).get(f"/s/{study}/", follow=True)]
    call = typed_call(study.participants.get(), "hallo")
    pages.append(browser.get(f"/calls/{call.pk}/"))
    assert step(pages[-1]) == "note"
    (field,) = note_fields(study, call.task)
    pages.append(submit(pages[-1], "note", done="", **{field.name: "muller"}))
    seen = " ".join([*(page.text for page in pages), json.dumps(endpoint.requests), call.greeting])
    assert not re.search("restaurant|venue|food", seen, re.IGNORECASE)
    assert "&lt;b&gt;Frag" in pages[0].text and call.greeting == "Paketdienst, guten Tag."
    assert Call.objects.get().objective_success


def test_a_redaction_erases_what_was_said_into_a_tool_and_keeps_the_score(study):
    call = typed_call(study, "hello", booking(study))
    redact(call.turns.get(number=2))
    assert list(ToolCall.objects.values_list("arguments", "answer", "changes")) == [("", "", "")]
    record = exported(study, [call.pk])[call.pk]
    assert (record["state_matches"], record["state_differences"]) == (True, None)


def test_a_withdrawal_leaves_no_tool_call(study):
    withdraw(typed_call(study, booking(study)).participant)
    assert not ToolCall.objects.exists()


def over_mcp(address, name, arguments):
    from mcp import Client as McpClient

    async def use():
        async with McpClient(address) as client:
            listed = await client.list_tools()
            return [each.name for each in listed.tools], await client.call_tool(name, arguments)

    return asyncio.run(use())


@pytest.fixture
def address_of(site_without_workers):
    return lambda call: re.sub("http://[^/]+", site_without_workers, tools_of(call).address())


def test_an_mcp_address_works_for_its_own_call_and_dies_with_it(study, address_of):
    call, other = (admit(joined(study), typed=True) for _ in range(2))
    names, result = over_mcp(address := address_of(call), **BOOK)
    assert "cancel" in names and not result.is_error
    assert (call.tool_calls.count(), other.tool_calls.count()) == (1, 0)
    assert over_mcp(address, **BOOK)[1].is_error
    assert requests.post(address.replace(call.pk.hex, other.pk.hex), json={}).status_code == 404
    take_turn(call, "goodbye").end("hung_up")
    assert requests.post(address, json={}).status_code == 404
    assert call.end_state.matches


def test_table_search_is_offered_over_mcp(make_study, address_of):
    call = admit(joined(make_study(arms=[{"agent": LAB}])), typed=True)
    names, result = over_mcp(address_of(call), "search", {"food": {"any_of": ["thai"]}})
    assert names == ["search"] and '"food": "thai"' in result.content[0].text


def test_a_study_whose_pinned_world_is_missing_admits_nobody(study, command):
    process(typed_call(study, booking(study)))
    command("verify", study)
    (settings.MEDIA_ROOT / "components" / study.components["world"]).unlink()
    assert "Its world file" in obstacle(study)


def test_an_export_has_the_tool_calls_and_is_scored_alike_by_score(study, command, tmp_path):
    for line in (booking(study), booking(study).replace("Friday", "Sunday")):
        keep_note(process(typed_call(study, line)), {"Postcode": "ZQ1 4LT"})
    command("export", study, "--format", "csv", "--out", tmp_path / "csv")
    command("export", study, "--format", "jsonl", "--out", file := tmp_path / "calls.jsonl")
    calls = list(map(json.loads, file.read_text().splitlines()))
    (cards := tmp_path / "cards.jsonl").write_text(json.dumps(BOOKS))
    scores = command("score", file, "--world", "bookings", "--scenarios", cards, "--json")
    assert [each["objective_success"] for each in calls] == [True, False]
    assert [each["success"] for each in scores] == [True, False]
    assert calls[1]["state_differences"] == scores[1]["state_differences"] != []


def test_every_staff_page_opens_without_a_domain(study, admin_client, command, tmp_path):
    call = process(typed_call(study, booking(study).replace("Friday", "Sunday")))
    turn = call.turns.get()
    pages = [reverse(name, args=[study.slug]) for name in ("dashboard", "study-settings")]
    pages += [reverse(name, args=[study.slug]) for name in ("edit-study", "exports")]
    pages += [reverse("staff"), reverse("redact-turn", args=[turn.pk])]
    assert {admin_client.get(each).status_code for each in pages} == {200}
    page = admin_client.get(reverse("staff-call", args=[call.pk])).text
    assert "Changed the state" in page and "customers.3514.bookings.Casa Pablo.day" in page
    corrected = admin_client.post(reverse("correct-turn", args=[turn.pk]), {"transcription": "hi"})
    assert corrected.status_code == 200
    command("report", study, "--out", tmp_path / "report")
    assert command("status", study, "--json")


def test_the_form_takes_a_file_of_scenarios_and_an_edit_keeps_them(admin_client, make_study):
    def send(path, **fields):
        form = BeautifulSoup(admin_client.get(path).text, "html.parser").select("main form")[-1]
        drawn = {
            each["name"]: (each.find(selected=True) or each.find("option") or each).get(
                "value", "on" if each.get("type") == "checkbox" else each.text.strip()
            )
            for each in form.select("input:not([type=file]), select, textarea")
            if each.get("type") != "checkbox" or each.has_attr("checked")
        }
        return admin_client.post(path, drawn | fields)

    file = SimpleUploadedFile("cards.jsonl", json.dumps(BOOKS).encode())
    arm = {"arms-0-agent": "language_model", "arms-0-options": 'agent.endpoint = "lab"'}
    own = {"name": "own", "contact": "a@example.org", "platform": "generic", "calls_per_worker": 1}
    made = send(reverse("new-study"), world="bookings", scenarios_file=file, **own, **arm)
    assert made.status_code == 302
    assert send(reverse("edit-study", args=["own"]), greeting="Hi.").status_code == 302
    pinned = Pinned(Study.objects.get(slug="own"))
    assert (list(pinned.scenarios()), pinned.greeting(), pinned.table()) == (["books"], "Hi.", None)
