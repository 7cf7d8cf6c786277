"""Typed talk through the shipped decoder, the tracker, both policies and the templates."""

import pytest

from callroom.lab.workbench import assembler_for
from callroom.parts import catalogue
from callroom.parts.saved_policies import SavedPolicy
from dialogue.pipeline.actions import allowed_actions
from dialogue.pipeline.generation import read_aloud, spell_out
from dialogue.pipeline.system import DialogueSystem
from dialogue.responder import MAX_TURNS
from policy.baselines import HandWritten
from policy.gp_sarsa import GPSarsa
from policy.training import SHIPPED_START
from tests.dialogue.talk import Talk


@pytest.fixture(params=["hand-written", "gp_sarsa", "demo"])
def talk(request, domain, understanding):
    shipped = GPSarsa.from_bytes(catalogue.SHIPPED_POLICY.read_bytes())
    demo = SavedPolicy.read(SHIPPED_START).load(assembler_for(domain))
    policy = {"demo": demo, "gp_sarsa": shipped}.get(request.param) or HandWritten()
    return Talk(DialogueSystem(domain, understanding, policy))


def test_a_caller_gets_a_fitting_venue_and_its_details(talk):
    assert talk.say("I'd like a cheap Italian place in the centre").count(talk.venue["name"]) == 1
    assert talk.goal.items() <= talk.venue.items() and len(talk.goal) == 3
    reply = talk.say("what's the phone number and the postcode?")
    assert talk.venue["phone"] in reply and talk.venue["postcode"] in reply
    assert read_aloud(talk.venue["phone"]) in talk.answer.reply.speech
    talk.say("thanks, bye")
    assert talk.answer.exchange.ends_call


def test_a_caller_can_change_their_mind(talk):
    talk.say("cheap italian food in the centre")
    talk.say("actually, I'd rather have Indian")
    assert talk.goal == {"food": "indian", "area": "centre", "pricerange": "cheap"}
    assert talk.venue["food"] == "indian"


def test_a_caller_can_stop_caring(talk):
    assert "There is no" in talk.say("expensive swedish food in the north")
    talk.say("any kind of food will do")
    assert talk.goal["food"] == "dontcare"
    assert (talk.venue["area"], talk.venue["pricerange"]) == ("north", "expensive")


def test_alternatives_never_repeat_and_then_run_out(talk, domain):
    talk.say("ethiopian food")
    replies = [talk.say("is there anything else?") for _ in range(3)]
    assert set(talk.state.offered) == domain.matching({"food": "ethiopian"})
    assert ["no other" in reply for reply in replies] == [False, False, True]


def test_a_caller_can_ask_by_name_and_then_search(talk, domain):
    (row,) = domain.matching({"name": "The Jolly Badger"})
    assert domain.entities[row]["address"] in talk.say("what's the address of the jolly badger?")
    assert domain.entities[row]["phone"] in talk.say("and the phone number?")
    talk.say("now find me some korean food")
    assert talk.venue["food"] == "korean"


def test_a_repeat_gives_the_same_information(talk):
    talk.say("korean food")
    said = talk.say("phone number please")
    assert talk.say("sorry, could you say that again?") == said


def test_starting_again_forgets_everything(talk):
    talk.say("cheap italian food in the centre")
    assert "start again" in talk.say("let's start over")
    assert (talk.goal, talk.state.offered) == ({}, ())
    talk.say("greek food")
    talk.say("start again, I want something in the west")
    assert talk.goal == {"area": "west"}


def test_a_check_gets_a_yes_or_a_no_and_changes_no_goal(talk):
    talk.say("cheap italian food in the centre")
    assert talk.say("is it cheap?").startswith("Yes")
    assert talk.say("is it in the north?").startswith("No")
    assert talk.goal["area"] == "centre"


def test_what_is_turned_down_is_not_offered_again(talk):
    talk.say("something cheap in the east, any kind of food")
    food = talk.venue["food"]
    talk.say(f"I don't like {food} food")
    assert talk.venue["food"] != food


@pytest.mark.parametrize("text", ["what's the weather like", "", "my dog is barking", "asdf qwer"])
def test_other_talk_changes_no_goal_and_gets_a_helpful_reply(talk, text):
    talk.say("cheap italian food in the centre")
    before = talk.goal
    assert talk.say(text).startswith(("Sorry", "I'm sorry"))
    assert talk.goal == before


def test_a_call_ends_at_its_limit_and_says_so(talk):
    for _ in range(MAX_TURNS - 1):
        talk.say("hmm")
        assert not talk.answer.exchange.ends_call
    assert "Goodbye" in talk.say("hmm")
    assert talk.answer.exchange.ends_call


def test_codes_are_spelt_in_groups():
    assert spell_out("01632 960476") == "0 1 6 3 2, 9 6 0, 4 7 6"
    assert spell_out("c.b 4, 1 u.y") == "C B, 4, 1, U Y"


def test_several_changes_a_name_and_a_farewell_after_an_offer(talk):
    talk.say("cheap italian in the centre")
    talk.say("how about expensive korean in the north")
    assert talk.goal == {"food": "korean", "area": "north", "pricerange": "expensive"}
    assert talk.say("tell me about Azure Coast").startswith("Azure Coast is")
    assert "Goodbye" in talk.say("no thanks, that's all")


def test_a_stated_wish_is_never_answered_with_anything_else(talk):
    def allowed_after(text):
        talk.say(text)
        return {action.kind for action in allowed_actions(talk.answer.exchange.situation)}

    talk.say("cheap italian food in the centre")
    assert "reqmore" not in allowed_after("I want italian food")
    assert "reqmore" in allowed_after("thank you")
