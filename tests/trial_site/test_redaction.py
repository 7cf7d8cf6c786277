"""A redaction takes what repeats its turn, and leaves the rest of the call."""

import shutil

import pytest

from tests.trial_site.calling import typed_call
from tests.trial_site.tabs import Tab
from trial_site.calls.models import Note, StoredRequest, Turn
from trial_site.privacy.redaction import redact
from trial_site.privacy.repeats import repeating
from trial_site.store.automatic_backups import backup_path, backups_folder

GONE = "(redacted)"
PHONE = "Its phone number is 01632 960655."


@pytest.fixture
def call_with(make_study):
    """A call whose replies are these, as an agent might have written them."""

    def make(said, *replies):
        call = typed_call(make_study(starting_policy="empty"), said, *["go on"] * len(replies[1:]))
        for turn, reply in zip(call.turns.all(), replies, strict=True):
            turn.reply = turn.speech = turn.state["last_reply"] = reply
            turn.save()
            asked = {"parameters": {}, "tokens_in": 1, "tokens_out": 1, "cost": 0, "secs": 0}
            call.requests.create(turn=turn.number, answer=reply, tool_calls=[], **asked)
        return call

    yield make
    shutil.rmtree(backups_folder(), ignore_errors=True)


def replies_of(call):
    return list(call.turns.values_list("reply", flat=True))


def test_only_the_replies_that_repeat_a_turn_go(call_with):
    kept = "My pick is Jasmine Court. Its name is well known, and it serves Thai food."
    call = call_with("my name is Zebediah and I want thai food", "Hi.", kept, "Bye, Zebediah.")
    redact(call.turns.first())
    assert replies_of(call) == [GONE, kept, GONE]
    assert [each.answer for each in call.requests.all()] == ["", kept, ""]
    stored = [*Turn.objects.values(), *StoredRequest.objects.values(), call.transcript.text]
    assert "zebediah" not in str(stored).lower()


@pytest.mark.parametrize(
    ("said", "reply"),
    [
        ("i am zebedia", "Of course, Zebediah."),
        ("this is tom", "Is Tom's table for two?"),
        ("it's zoë", "Thanks, ZOE!"),
        ("i am jasmine", "Goodbye, Jasmine."),
        ("ring oh seven seven one two three four five", "I will ring 07712 345."),
        ("i live at number 42", "That is near forty-two."),
        ("i have diabetes", "It suits someone with diabetes."),
    ],
)
def test_a_repeat_is_found_however_it_is_written(call_with, said, reply):
    call = call_with(said, "I see.", f"Try Jasmine Court. {PHONE}", reply)
    assert repeating(call.turns.first()) == {"3"}


def test_a_tool_call_that_repeats_a_turn_takes_its_reply_with_it(call_with):
    call = call_with("i am zoë", "Hi.", "Booked.")
    call.requests.filter(turn=2).update(tool_calls=[{"arguments": '{"for": "Zo\\u00eb"}'}])
    redact(call.turns.first())
    assert [each.tool_calls for each in call.requests.all()] == [[], []]


@pytest.mark.parametrize(("name", "stays"), [("Jasmine Court", True), ("for Zebediah", False)])
def test_the_callers_note_goes_if_it_repeats_the_turn(call_with, name, stays):
    call = call_with("zebediah wants Jasmine Court", "Hi.")
    Note.objects.create(call=call, entries={"name": name})
    redact(call.turns.first())
    assert Note.objects.get().entries == ({"name": name} if stays else {})


def test_the_admins_choice_holds_in_backups_and_after_a_restore(
    call_with, admin_client, command, tmp_path
):
    call = call_with("i am a nurse", "Hi.", "Enjoy the hospital.", "A nurse shark.", PHONE)
    command("backup", own := tmp_path / "own.tar")
    backups_folder().mkdir(exist_ok=True)
    automatic = shutil.copy(own, backup_path("tar"))
    path = f"/staff/turns/{call.turns.first().pk}/redaction/"
    assert "repeats nurse" in Tab(admin_client, path).text
    admin_client.post(path, {"shown": "2 3 4", "erase-2": "on"})
    chosen = [GONE, GONE, "A nurse shark.", PHONE]
    assert replies_of(call) == chosen
    content = automatic.read_bytes()
    assert b"nurse shark" in content
    assert not (b"Enjoy the hospital" in content or b"a nurse" in content)
    command("restore", own, "--replace")
    assert replies_of(call) == chosen
