"""Wishes of more than one value, from the caller's words to the rows that match."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogue.acts import Act, ActHypothesis, Action
from dialogue.domains.goals import Goal, draw_goal
from dialogue.domains.tasks import task_text
from dialogue.domains.wishes import Wish, read_wish
from dialogue.pipeline.actions import allowed_actions, expand
from dialogue.pipeline.full_acts import SystemTurn
from dialogue.pipeline.loop import open_turn
from dialogue.pipeline.objective import objective_success
from dialogue.pipeline.simulation.caller import Habits
from dialogue.pipeline.simulation.calls import Simulator
from dialogue.pipeline.state import State
from dialogue.pipeline.tracker import Tracker
from policy.baselines import HandWritten
from tests.dialogue.talk import dollars, shipped, talk_to

UNDER_800, NOT_TUNDRA = Wish(under=800).text(), Wish(none_of=("tundra",)).text()


def affordable(row):
    return row["pricerange"] != "expensive"


@pytest.mark.parametrize(
    ("name", "said", "test"),
    [
        ("restaurants", "nothing expensive please", affordable),
        ("restaurants", "somewhere that isn't too pricey", affordable),
        ("restaurants", "cheap or moderate", affordable),
        ("restaurants", "something that won't break the bank", affordable),
        (
            "restaurants",
            "Thai food, but it doesn't have to be expensive",
            lambda r: r["food"] == "thai",
        ),
        (
            "restaurants",
            "I had Indian yesterday so something different",
            lambda r: r["food"] != "indian",
        ),
        ("restaurants", "Thai please. If there isn't any, Greek", lambda r: r["food"] == "thai"),
        ("restaurants", "the least expensive one", lambda r: r["pricerange"] == "cheap"),
        ("restaurants", "I wouldn't mind Greek", lambda r: r["food"] == "greek"),
        ("restaurants", "I could murder a burrito", lambda r: r["food"] == "mexican"),
        (
            "restaurants",
            "itlaian food in the cnetre",
            lambda r: (r["food"], r["area"]) == ("italian", "centre"),
        ),
        (
            "restaurants",
            "a cheap restaurant, not in the centre",
            lambda r: r["pricerange"] == "cheap" and r["area"] != "centre",
        ),
        (
            "restaurants",
            "Thai or Indian in the west",
            lambda r: r["food"] in ("thai", "indian") and r["area"] == "west",
        ),
        (
            "restaurants",
            "no Thai / and no Indian either",
            lambda r: r["food"] not in ("thai", "indian"),
        ),
        (
            "restaurants",
            "Thai food / Greek would be fine too",
            lambda r: r["food"] in ("thai", "greek"),
        ),
        ("restaurants", "nothing expensive / actually the price doesn't matter", bool),
        (
            "restaurants",
            "expensive italian in the centre / something cheaper",
            lambda r: affordable(r) and (r["food"], r["area"]) == ("italian", "centre"),
        ),
        ("restaurants", "an iced coffee / an americano / a medium roast", bool),
        (
            "hotels",
            "a cheap hotel that is not in the old town",
            lambda r: r["pricerange"] == "cheap" and r["area"] != "old town",
        ),
        ("hotels", "I'm travelling with my labrador", lambda r: r.get("dogsallowed") == "yes"),
        ("hotels", "my credit card was declined at the cash machine", bool),
        ("laptops", "a laptop under 800 dollars", lambda r: dollars(r) < 800),
        (
            "laptops",
            "between six hundred and twelve hundred dollars",
            lambda r: 600 <= dollars(r) <= 1200,
        ),
        ("laptops", "under $800 / make that under $1,000", lambda r: dollars(r) < 1000),
        ("laptops", "under $800 / forget the price limit", bool),
        ("laptops", "at least a terabyte", lambda r: r["capacity"].endswith("TB")),
        (
            "laptops",
            "tell me about the Kestrel Air 22 / something cheaper than that",
            lambda r: dollars(r) < 969,
        ),
        ("laptops", "I need a good laptop", bool),
    ],
)
def test_the_rows_that_match_are_those_wished_for(name, said, test):
    talk = talk_to(name)
    talk.say(*said.split(" / "))
    assert talk.matches == talk.rows(test) != []


def test_the_cheapest_is_offered_with_its_price_and_another_is_the_next_cheapest():
    talk = talk_to("laptops")
    prices = sorted(map(dollars, talk.rows(bool)))
    assert f"${prices[0]}" in talk.say("what's your cheapest laptop?")
    assert f"${prices[1]}" in talk.say("another one")


def test_the_reply_says_which_wishes_it_went_by_and_when_nothing_is_left():
    talk = talk_to("restaurants")
    assert "Indian or Thai food" in (reply := talk.say("thai or indian in the west, not cheap"))
    assert "that is not cheap" in reply and talk.goal == {"area": "west"}
    assert "no laptop whose price is under $100." in talk_to("laptops").say("under 100 dollars")


def test_a_doubtful_bound_is_checked_and_then_kept_or_dropped():
    laptops, rng = shipped("laptops").domain, Random(0)
    heard = [ActHypothesis((Act("under", "price", "800"),), 0.55), ActHypothesis((), 0.45)]
    checked = open_turn(laptops, Tracker(), State(), heard).decided_by(HandWritten(), rng)
    assert checked.system.acts == (Act("expl-conf", "price", UNDER_800),)
    for answer, wishes in (("affirm", {"price": UNDER_800}), ("negate", {})):
        after = open_turn(
            laptops, Tracker(), checked.state, [ActHypothesis((Act(answer),), 1.0)]
        ).situation
        assert after.constraints == wishes


def test_the_search_is_left_to_the_policy():
    talk = talk_to("laptops")
    talk.say("nothing over 900 dollars, and can you order it for me")
    situation = talk.answer.exchange.situation
    assert {Action("inform"), Action("request", "family")} <= set(allowed_actions(situation))
    assert Act("cannot", "book") in expand(Action("inform"), situation, Random(0)).acts


@given(st.lists(st.text(min_size=1), min_size=1, max_size=3, unique=True), st.booleans())
def test_any_values_survive_the_text_form(values, wanted):
    values = tuple(each for each in (*values, '{"under": 3}') if each != "dontcare")
    for some in (values, values[-1:]):
        wish = Wish(any_of=some) if wanted else Wish(none_of=some)
        assert read_wish(wish.text()) == wish


def test_a_task_with_such_wishes_reads_as_words_and_is_judged_by_them():
    laptops = shipped("laptops").domain
    goal = Goal({"family": NOT_TUNDRA, "price": UNDER_800}, ())
    text = " ".join(task_text(laptops, goal, Random(1)))
    assert "not in the Tundra family" in text and "price is under $800" in text
    for row, entity in enumerate(laptops.entities):
        offer = SystemTurn((Act("offer", "name", entity["name"]),), row)
        fits = entity["family"] != "tundra" and dollars(entity) < 800
        assert objective_success(laptops, goal, [offer]) == fits


def test_tasks_come_with_every_kind_of_wish_and_can_be_met():
    laptops = shipped("laptops").domain
    goals = [draw_goal(laptops, Random(seed)) for seed in range(400)]
    assert all(laptops.matching(goal.constraints) for goal in goals)
    kinds = {k for goal in goals for w in goal.constraints.values() for k in read_wish(w).fields()}
    assert kinds == {"any_of", "none_of", "over", "at_least", "under", "at_most", "extreme"}


def test_simulated_callers_with_such_wishes_succeed_when_they_are_heard():
    simulator = Simulator(shipped("laptops").domain, Tracker(), 0.0, Habits(has_varied_wishes=1))
    calls = [simulator.call(HandWritten(), Random(seed)) for seed in range(200)]
    assert sum(call.objective for call in calls) >= 196
    assert {"deny", "under", "lowest"} <= {a.kind for c in calls for acts in c.said for a in acts}
