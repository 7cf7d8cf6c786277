"""No file or form holds up the site or exhausts its memory."""

import os
import re
import time

import pytest

from dialogue.errors import InputError
from tests.trial_site.tabs import Tab
from trial_site.questionnaires.sources import from_file
from trial_site.store.apart import Allowance
from trial_site.studies.plan import read_plan
from trial_site.studies.plan_settings import MAX_ARMS

BASE = 'name = "x"\ncontact = "me"\n'
LONG_KEY = ".".join("a" * 40_000) + " = 1"
SMALL = Allowance(secs=1, megabytes=150, at_once=1)


def hoard():
    held = b"x" * 300_000_000
    time.sleep(30)
    return len(held)


def test_a_runaway_regular_expression_is_ended():
    with pytest.raises(InputError, match="It cannot be read within 1 s"):
        SMALL.run("It", re.match, "(a+)+b", "a" * 60)


def test_work_that_takes_too_much_memory_is_ended():
    with pytest.raises(InputError, match="within 150 MB of memory"):
        SMALL.run("It", hoard)


def test_the_next_file_is_read_after_a_crash():
    with pytest.raises(InputError, match="could not be read"):
        SMALL.run("It", os._exit, 1)
    assert SMALL.run("It", len, "abc") == 3


def test_one_process_serves_file_after_file():
    assert SMALL.run("It", os.getpid) == SMALL.run("It", os.getpid) != os.getpid()


@pytest.mark.parametrize("gap", ["\n", "\r\n", " \n", " ", "\t", ",,\n"])
def test_a_questionnaire_with_40000_blanks_is_read(gap):
    found = from_file("q.txt", f"Fun?{gap * 40_000}\nQuick? (R)\n".encode())
    assert [each["text"] for each in found["questions"]] == ["Fun?", "Quick?"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LONG_KEY, "line 3, is nested more than 32 deep"),
        ("[" + " . ".join(['"a"'] * 10_000) + "]", "nested more than 32 deep"),
        ("policy = " + "[" * 200 + "]" * 200, "nested more than 32 deep"),
        ("policy = " + "[" * 40_000 + "]" * 40_000, "nested more than 32 deep"),
        ("quota = 0x" + "f" * 50_000, "is not TOML"),
        ("questionnaires = [" + '{use="sus"},' * 8000 + "]", "Give at most 20"),
        ("".join(f"k{n}=1\n" for n in range(10_000)), r"And \d+ more"),
    ],
    ids=range(7),
)
def test_a_costly_study_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_plan((BASE + text).encode())


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("q.toml", LONG_KEY, "nested more than"),
        ("q.json", "[" * 100_000, "nested more than"),
        ("q.json", '["\\ud800"]', "is not JSON"),
        ("q.txt", "Why? " * 100_000, "may hold 60 kB"),
    ],
    ids=range(4),
)
def test_a_costly_questionnaire_is_refused_with_its_cause(name, text, cause):
    with pytest.raises(InputError, match=cause):
        from_file(name, text.encode())


@pytest.mark.parametrize("box", ["options", "arms-0-options", "questionnaires-0-written"])
def test_a_long_dotted_key_in_a_box_of_the_form_is_refused(admin_client, box):
    typed = {box: f"{LONG_KEY}\nquestions = []"}
    assert (
        "nested more than"
        in Tab(admin_client, "/staff/new-study/").press("Create the", **typed).text
    )


def test_a_zero_with_a_vast_exponent_is_stored_as_zero():
    assert str(read_plan(f'{BASE}pay = "0e-999999999"'.encode()).pay) == "0"


def test_a_form_cannot_ask_for_a_thousand_rows(admin_client):
    page = Tab(admin_client, "/staff/new-study/").press(
        "Create the", **{"arms-TOTAL_FORMS": "1000"}
    )
    assert page.text.count('aria-label="Arm ') == MAX_ARMS + 3
