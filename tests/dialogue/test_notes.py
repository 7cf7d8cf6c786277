import json

import pytest
from django.core.management import CommandError

from callroom.parts import catalogue
from dialogue.domains.goals import Goal
from dialogue.scoring import figures
from dialogue.scoring.naming import Values
from dialogue.scoring.notes import NoteScorer

GREEK = {"food": "greek", "pricerange": "cheap", "area": "centre"}


def is_right(domain, name, slot, written):
    found = catalogue.find_domain(domain)
    (row,) = found.matching({"name": name})
    return NoteScorer(found).is_right(written, row, slot)


def both(right, wrong):
    cases = [(each, True) for each in right] + [(each, False) for each in wrong]
    return pytest.mark.parametrize(("written", "right"), cases)


@both(
    ["APOLLOS GARDEN", "Appolo's gardens", "Apollo's", "the apollo restaurant", "apollosgarden",
     "Apollo's Garden (greek, I think)", "Apollo’s Garden or something like that"],
    ["?", "Garden", "Apollo's Kitchen", "a greek place", "Athena's Table", "not Apollo's Garden",
     "Apollo's Garden or Zeus Grill", "Apollo's Garden, Athena's Table", "Apollo's / Athena's"],
)  # fmt: skip
def test_a_name_may_be_misspelt_or_short_but_must_be_one_rows(written, right):
    assert is_right("restaurants", "Apollo's Garden", "name", written) == right


@both(
    ["kestrel air twenty two", "Kestral Air22", "Kestrel Air 22, the moderate one"],
    ["Kestrel Air", "Kestrel Air 23", "Kestrel Pro 22", "22", "Kestrel Air 22 35"],
)
def test_the_number_in_a_name_must_be_exact(written, right):
    assert is_right("laptops", "Kestrel Air 22", "name", written) == right


@both(
    ["01632960395", "+44 1632 960395", "0044 1632 960 395", "+44 (0)1632 960395", "O1632-960-395",
     "oh one six three two nine six oh three nine five", "tel no. 01632 960395", "٠١٦٣٢ ٩٦٠٣٩٥"],
    ["01632 960359", "01632 96039", "960395", "01632 9603955", "+33 1632 960395", "didn't say",
     "01632 960395 or 01632 111222", "01632 960395/6", "not 01632 960395"],
)  # fmt: skip
def test_a_phone_number_has_many_forms_and_no_wrong_digit(written, right):
    assert is_right("restaurants", "Apollo's Garden", "phone", written) == right


@both(
    ["+1 (404) 555-0107", "1-404-555-0107", "four oh four triple five oh one oh seven"],
    ["555 0107"],
)
def test_a_north_american_number_has_its_own_forms(written, right):
    assert is_right("hotels", "Admiral House", "phone", written) == right


@both(
    ["zq14lt", "Z Q 1 4 L T", "zed q one four l t", "postcode is ZQ1 4LT"],
    ["ZQ1", "ZQ1 4LD", "ZQ1 4LT or ZQ1 4LD", "ZQ11 4LT", "ZQ1 4LT X"],
)
def test_a_postcode_needs_every_character(written, right):
    assert is_right("restaurants", "Apollo's Garden", "postcode", written) == right


@both(
    ["93 clock ln", "ninety three Clok Lane", "no. 93, Clock Lane, ZQ1 4LT", "93 clocklane"],
    ["Clock Lane", "39 Clock Lane", "93 Clock Street", "93", "93 or 95 Clock Lane", "93 Mill Lane"],
)
def test_an_address_needs_its_number_and_its_street(written, right):
    assert is_right("restaurants", "Apollo's Garden", "address", written) == right


@both(
    ["1449", "$1,449.00", "1449 dollars", "fourteen forty nine", "1.449"],
    ["$1499", "14.49", "under 1449", "1449 or 1499", "£1449", "1400-1449"],
)
def test_an_amount_is_its_number_in_any_form(written, right):
    assert is_right("laptops", "Kestrel Air 35", "price", written) == right


@both(["1TB", "one terabyte", "1000 gigs"], ["1 GB", "2 TB", "1 kg"])
def test_a_unit_is_converted_and_not_ignored(written, right):
    assert is_right("laptops", "Kestrel Air 22", "capacity", written) == right


@both(["Yes", "y", "dogs are allowed"], ["no", "not allowed", "yes/no", "don't know", ""])
def test_yes_and_no_are_read_in_the_callers_words(written, right):
    assert is_right("hotels", "Admiral House", "dogsallowed", written) == right


@both(["", "didn't know", "n/a"], ["yes", "no"])
def test_a_detail_that_the_row_lacks_is_right_only_if_none_is_noted(written, right):
    assert is_right("hotels", "Admiral Inn", "dogsallowed", written) == right


@both(["9am to 5.30pm", "9-5:30", "0900 - 1730"], ["9am to 5pm", "9pm to 5.30am", "9"])
def test_hours_are_the_same_times_on_either_clock(written, right):
    assert figures.is_hours(written, "09:00-17:30") == right


@both(["3rd of May 2021", "May third, 2021", "3/5/2021"], ["4 May 2021", "May 2021", "soon"])
def test_a_date_is_the_same_day(written, right):
    assert figures.is_date(written, "2021-05-03") == right


@both(["Example.org/menu", "www dot example dot org slash menu"], ["example.com/menu"])
def test_a_link_may_be_written_as_it_is_said(written, right):
    assert figures.is_link(written, "https://www.example.org/menu/") == right


@both(["pool and wifi", "Wi-Fi, pool"], ["pool", "pool, wifi and a gym"])
def test_a_list_needs_its_items_and_no_others(written, right):
    values = Values({"pool": (), "wifi": (), "gym": ()})
    assert values.names_only(written, ["pool", "wifi"]) == right


def test_true_details_of_a_row_that_misses_the_task_are_no_success(domain):
    note = {"name": "Athena's Table", "phone": "01632 960867"}
    found = NoteScorer(domain).judge(Goal(GREEK, ("phone",)), note)
    assert (found.success, found.fits_task, found.right) == (False, False, {"phone": True})


def logged(tmp_path, *lines):
    task = {"task_constraints": [{"slot": "food", "value": "Greek"}], "task_requests": ["phone"]}
    (path := tmp_path / "calls.jsonl").write_text("\n\n".join(json.dumps(task | e) for e in lines))
    return path


def test_score_prints_a_line_for_each_logged_call(command, tmp_path):
    right = {"Name": "Apollos Garden", "phone": "+44 1632 960395"}
    guesses = right | {"phone": ["01632 960395", "01632 960867"]}
    lines = ({"note": right}, {"note": guesses}, {}, {"note": right, "end_reason": "arm_failure"})
    scores = command("score", logged(tmp_path, *lines), "--json")
    assert [each["success"] for each in scores] == [True, False, False, False]


@pytest.mark.parametrize(
    ("line", "cause"),
    [({"task_requests": ["colour"]}, "no column 'colour'"), ({"note": "Apollo's"}, "note")],
)
def test_score_names_the_line_of_a_mistake(command, tmp_path, line, cause):
    with pytest.raises(CommandError, match=f"line 3: .*{cause}"):
        command("score", logged(tmp_path, {}, line), "--json")
