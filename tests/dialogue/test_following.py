from random import Random

import pytest

from callroom.parts import catalogue
from dialogue.domains.goals import Goal
from dialogue.pipeline.generation import Templates
from dialogue.pipeline.simulation.calls import Simulator
from dialogue.pipeline.tracker import Tracker
from policy.baselines import HandWritten
from trial_site.rehearsal.following.replies import follow, note_from

GOAL = Goal({"food": "greek", "pricerange": "cheap"}, ("phone",))
NAME, PHONE = "Apollo's Garden", "01632 960395"


def noted(domain, goal, texts):
    replies = []
    for text in texts:
        replies.append(follow(domain, goal, replies, text))
    return note_from(domain, goal, replies)


# The replies are model-written.
@pytest.mark.parametrize(
    ("texts", "phone"),
    [
        ([f"{NAME} has no terrace. If you'd like to book, it's on {PHONE}."], PHONE),
        ([f"{NAME}: oh one six three two, nine six oh, three nine five."], PHONE),
        ([f"Try {NAME}.", "It's +44 1632 960395"], "+44 1632 960395"),
        ([f"Try {NAME}.", f"I can't confirm availability, call {PHONE}"], PHONE),
        ([f"{NAME} is on {PHONE}.", "Sorry, I misread that. It's 01632 111222."], "01632 111222"),
        ([f"{NAME} is on {PHONE}, I mean 01632 111222."], "01632 111222"),
        ([f"{NAME} is on 01632 111222.", f"No, it's {PHONE}."], PHONE),
        ([f"{NAME} is on {PHONE}.", "There is also Aztec Sun."], PHONE),
        ([f"{NAME} is Greek."], ""),
    ],
)
def test_a_bot_notes_what_was_last_said(domain, texts, phone):
    assert noted(domain, GOAL, texts) == {"name": NAME, "phone": phone}


def test_a_bot_that_was_told_nothing_leaves_its_note_blank(domain):
    assert noted(domain, GOAL, ["Hello."]) == {"name": "", "phone": ""}


@pytest.mark.parametrize("name", ["restaurants", "hotels", "laptops"])
def test_the_words_of_our_own_calls_give_the_note_that_their_acts_give(name):
    domain, rng, alike = catalogue.find_domain(name), Random(1), []
    for _ in range(60):
        call = Simulator(domain, Tracker()).call(HandWritten(), rng)
        texts = [Templates(domain).reply(each, rng) for each in call.exchanges]
        from_acts = note_from(domain, call.goal, (each.system for each in call.exchanges))
        alike.append(noted(domain, call.goal, texts) == from_acts)
    assert sum(alike) >= 57
