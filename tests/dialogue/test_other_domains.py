"""The shipped domains with six slots, and the real tables."""

from dataclasses import replace
from itertools import islice
from random import Random

import numpy as np
import pytest

from callroom.parts import catalogue
from dialogue.acts import Act, TextHypothesis
from dialogue.domains.proposal import Choices, propose
from dialogue.pipeline.simulation.calls import Simulator
from dialogue.pipeline.state import State
from dialogue.pipeline.system import DialogueSystem
from dialogue.pipeline.tracker import Tracker
from policy.baselines import HandWritten
from policy.gp_sarsa import GPSarsa
from policy.training import while_learning
from reward.features import TurnView, padded_features, slotless_features, turn_features

REAL = ["CamRestaurants", "SFRestaurants", "SFHotels", "Laptops6", "Laptops11"]


@pytest.fixture(scope="module")
def hotels():
    domain = catalogue.find_domain("hotels")
    return DialogueSystem(domain, catalogue.find_understanding(domain), HandWritten())


@pytest.mark.parametrize(
    ("text", "goal"),
    [
        ("I need a hotel that allows dogs", {"dogsallowed": "yes"}),
        ("somewhere cheap, no dogs", {"pricerange": "cheap", "dogsallowed": "no"}),
        ("with wifi, and it must take cards", {"hasinternet": "yes", "acceptscreditcards": "yes"}),
        ("I don't care about the internet", {"hasinternet": "dontcare"}),
    ],
)
def test_a_yes_no_slot_is_understood_as_people_say_it(hotels, text, goal):
    answer = hotels.answer(State(), [TextHypothesis(text, 1.0)])
    assert answer.exchange.situation.belief.likeliest_goal() == goal


@pytest.mark.parametrize(
    ("text", "value"), [("yes", "yes"), ("no", "no"), ("no I don't mind", "dontcare")]
)
def test_a_bare_answer_gives_a_yes_no_slot_its_value(hotels, text, value):
    asked = State(1, system_acts=(Act("request", "dogsallowed"),))
    belief = hotels.answer(asked, [TextHypothesis(text, 1.0)]).exchange.situation.belief
    assert belief.likeliest_goal() == {"dogsallowed": value}


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ("yes", "{} allows dogs."),
        ("no", "{} does not allow dogs."),
        (None, "whether {} allows dogs"),
    ],
)
def test_a_yes_no_fact_is_spoken_as_a_person_would(hotels, value, said):
    rows = hotels.domain.entities
    row = next(n for n, entity in enumerate(rows) if entity.get("dogsallowed") == value)
    offered = State(1, system_acts=(Act("offer", "name", rows[row]["name"]),), offered=(row,))
    reply = hotels.answer(offered, [TextHypothesis("does it allow dogs", 1.0)]).reply
    assert said.format(rows[row]["name"]) in reply.text


@pytest.mark.parametrize("name", ["city_restaurants", "hotels", "laptops"])
def test_each_shipped_domain_has_six_slots(name):
    domain = catalogue.find_domain(name)
    assert len(domain.informable) == 6 and "invented" in domain.notice


@pytest.mark.parametrize("name", REAL)
def test_a_real_table_loads_without_its_rules_and_is_learned_with_them(corpora, name):
    proposal = propose(name, corpora.corpus_file(f"domains/{name}.csv"), Choices())
    ruled = corpora.real_domain(name)
    assert set(proposal.specification.search) <= ruled.informable.keys()
    calls = while_learning(GPSarsa.empty(ruled), Simulator(ruled, Tracker()), Random(0))
    assert np.mean([call.objective for call in islice(calls, 300, 600)]) >= 0.9


def test_the_six_slots_with_most_entropy_make_the_features(corpora):
    domain = corpora.real_domain("Laptops11")
    ranked = list(domain.ranked)
    assert ranked[0] == "processorclass" and "warranty" in ranked[6:]
    view = TurnView.of(Simulator(domain, Tracker()).call(HandWritten(), Random(0)).exchanges[0])
    assert [len(f(view)) for f in (slotless_features, turn_features, padded_features)] == [
        42,
        54,
        69,
    ]

    def with_goal(slot):
        goals = {slot: {domain.informable[slot][0]: 1.0}} if slot else {}
        return turn_features(view._replace(belief=replace(view.belief, goals=goals))).tolist()

    assert with_goal("warranty") == with_goal(None) != with_goal("processorclass")
