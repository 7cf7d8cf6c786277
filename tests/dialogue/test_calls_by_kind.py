"""Typed calls about a table with columns of each kind, from no labelled calls."""

from functools import cache

import pytest

from tests.dialogue.tables import LODGES, made
from tests.dialogue.talk import Talk, system_for

WISHES = {
    "one with a sauna": {"Alder", "Birch", "Elm"},
    "a pool and a sauna please": {"Alder", "Elm"},
    "a gym or a sauna, in Southam": {"Cedar", "Damson"},
    "anything without a pool": {"Birch", "Damson"},
    "somewhere cheap in Northby": {"Alder"},
    "something upmarket": {"Birch", "Fir"},
    "a treehouse under 420 kilos": {"Alder"},
    "a single for less than 55": {"Alder", "Damson"},
    "something light": {"Alder", "Birch", "Cedar"},
    "the heaviest houseboat": {"Damson"},
}
ANSWERS = {
    "how much is a double room": (["81.50"], ["50.", "50,"]),
    "how much is it": (["double price for Alder is 81.50", "single price is 50"], []),
    "how heavy is it": (["410 kg"], []),
    "when does it open": (["opening hours for Alder are Mon-Fri 9:00-17:30"], []),
    "what facilities does it have": (["Pool and Sauna"], []),
    "does it have a sauna": (["Yes."], []),
    "can you describe it": (["A quiet spot by the water."], ["built"]),
}


@cache
def lodges():
    return system_for(made(LODGES))


@pytest.mark.usefixtures("models")
def test_wishes_and_natural_questions_reach_columns_of_every_kind():
    wrong = {}
    for said, names in WISHES.items():
        talk = Talk(lodges())
        reply = talk.say(said)
        if {row["name"] for row in talk.matches} != names:
            wrong[said] = reply
    for said, (present, absent) in ANSWERS.items():
        reply = Talk(lodges()).say("a treehouse in Northby", said)
        rest = reply.replace("81.50", "")
        if not all(each in reply for each in present) or any(each in rest for each in absent):
            wrong[said] = reply
    assert not wrong
