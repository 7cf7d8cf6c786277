"""Turns whose meaning rests on the rest of the call, or on the rest of a long turn."""

import pytest

from dialogue.acts import Act, ActHypothesis
from dialogue.pipeline.loop import open_turn
from dialogue.pipeline.state import State
from tests.dialogue.talk import dollars, talk_to

pytestmark = pytest.mark.usefixtures("models")


def values(talk, slot):
    return {row[slot] for row in talk.matches}


def test_any_value_beside_other_wishes_is_not_asked_for():
    talk = talk_to("restaurants")
    talk.say("somewhere expensive in the centre, any cuisine")
    assert (talk.venue["area"], talk.venue["pricerange"]) == ("centre", "expensive")


def test_a_second_value_is_ruled_out_beside_the_first():
    talk = talk_to("restaurants")
    talk.say("no indian", "oh and cross french off as well")
    assert len(talk.matches) == len(talk.rows(lambda row: row["food"] not in ("indian", "french")))


def test_ruling_out_both_ends_leaves_the_middle():
    talk = talk_to("restaurants")
    talk.say("chinese, not too expensive and not too cheap")
    assert values(talk, "pricerange") == {"moderate"}


def test_cheaper_may_be_said_in_other_words():
    talk = talk_to("restaurants")
    talk.say("expensive french", "oh, is there one that's easier on the wallet")
    assert talk.venue["food"] == "french" and talk.venue["pricerange"] != "expensive"


def test_whatever_is_cheap_is_a_wish_for_it():
    talk = talk_to("restaurants")
    talk.say("whatever's cheapest, we're broke")
    assert values(talk, "pricerange") == {"cheap"}


def test_children_left_at_home_are_no_wish_for_a_ban():
    talk = talk_to("city_restaurants")
    talk.say("we have a babysitter so no children, French would be good")
    assert talk.goal == {"food": "french"}


def test_each_part_of_a_long_turn_counts():
    talk = talk_to("restaurants")
    talk.say(
        "my dad's over and he's vegetarian, we had Thai on Monday so not that, we live in the east"
    )
    assert talk.goal == {"food": "vegetarian", "area": "east"}


def test_like_that_but_cheaper_keeps_the_food():
    talk = talk_to("restaurants")
    talk.say("tell me about The Olive Press", "got something similar, only cheaper?")
    assert talk.venue["food"] == "italian" and talk.venue["pricerange"] != "expensive"


def test_the_same_area_is_that_of_the_row_on_offer():
    talk = talk_to("hotels")
    talk.say("tell me about Aspen Lodge", "what else is there in the same area")
    assert talk.venue["area"] == "garden district" and talk.venue["name"] != "Aspen Lodge"


@pytest.mark.parametrize(("said", "place"), [("the third one, please", 2), ("the last one", -1)])
def test_a_value_is_picked_from_those_just_read(said, place):
    talk = talk_to("restaurants")
    talk.say("which cuisines are there in the north")
    read = [act.value for act in talk.state.system_acts if act.kind == "choices"]
    talk.say(said)
    assert talk.goal == {"area": "north", "food": read[place]}


@pytest.mark.parametrize("going_on", ["and the other one?", "thanks", "now the one for dinner"])
def test_a_second_goal_waits_for_the_first(going_on):
    talk = talk_to("restaurants")
    reply = talk.say("a cheap one for lunch in the west and a posh one for dinner in the east")
    assert "an expensive restaurant in the east" in reply
    assert (talk.venue["pricerange"], talk.venue["area"]) == ("cheap", "west")
    talk.say("what's the phone number", going_on)
    assert talk.goal == {"pricerange": "expensive", "area": "east"}


def test_a_contraction_asks_the_same():
    talk = talk_to("restaurants")
    assert talk.say("cheap greek", "where's that").count(talk.venue["address"]) == 1


def test_an_impatient_caller_gets_an_offer_whatever_the_policy():
    talk = talk_to("restaurants")
    talk.say("italian", "oh for pity's sake, just find me one")
    assert list(map(str, talk.answer.exchange.allowed)) == ["inform"]


def test_that_is_it_ends_the_call():
    talk = talk_to("hotels")
    talk.say("a cheap hotel in the old town", "that's it, cheers")
    assert talk.answer.exchange.ends_call


def test_talk_of_a_farewell_does_not_end_the_call():
    talk = talk_to("restaurants")
    talk.say("our boss is retiring and we want to say goodbye nicely")
    assert talk.state.belief.method["finished"] < 0.5


def test_a_price_said_without_its_hundreds_is_a_limit():
    talk = talk_to("laptops")
    talk.say("a laptop under one thousand three twenty five dollars")
    assert talk.matches == talk.rows(lambda row: dollars(row) < 1325)


def test_a_guess_is_checked_even_if_only_the_tracker_believes_it(domain, understanding):
    guess = (Act("inform", "food", "thai"), Act("unsure", "food"))
    caller = [ActHypothesis((), 0.52), ActHypothesis(guess, 0.48)]
    asked = State(system_acts=(Act("request", "food"),))
    turn = open_turn(domain, understanding.tracker, asked, caller)
    assert list(map(str, turn.allowed)) == ["confirm:food"]
