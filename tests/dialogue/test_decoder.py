import subprocess
import sys
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import conversations, whole_calls
from dialogue.acts import Act, TextHypothesis
from dialogue.errors import InputError
from dialogue.pipeline.understanding.model import Fitted
from dialogue.pipeline.understanding.numbers import with_numbers
from reward.trained_models import shipped_path
from tests.dialogue.talk import shipped

WELCOME = (Act("welcomemsg"),)
OFFER = (Act("offer", "name", "Lime Leaf"), Act("inform", "food", "thai"))
ASKED_AREA = (Act("request", "area"),)
CONFIRMING = (Act("expl-conf", "food", "thai"),)


@pytest.mark.parametrize(
    ("system", "text", "expected"),
    [
        (
            WELCOME,
            "Somewhere cheaply priced in the center",
            "inform(area=centre) inform(pricerange=cheap)",
        ),
        (WELCOME, "a gastro pub please", "inform(food=gastropub)"),
        (WELCOME, "I want tie food", "inform(food=thai)"),
        (WELCOME, "vietnamse food", "inform(food=vietnamese)"),
        (WELCOME, "not Thai, Indian", "deny(food=thai) inform(food=indian)"),
        (WELCOME, "Chinese, no wait, Korean", "inform(food=korean)"),
        (WELCOME, "Greek food, and what's the number?", "inform(food=greek) request(phone)"),
        (WELCOME, "tell me about the jolly badjer", "inform(name=The Jolly Badger)"),
        (WELCOME, "turn the music down a little", ""),
        (OFFER, "how much is it", "request(pricerange)"),
        (OFFER, "I don't care about the price", "inform(pricerange=dontcare)"),
        (OFFER, "is it in the north", "confirm(area=north)"),
        (ASKED_AREA, "it really doesn't matter", "inform(this=dontcare)"),
        (CONFIRMING, "that is correct", "affirm()"),
        (CONFIRMING, "that is not correct", "negate()"),
    ],
)
def test_the_top_hypothesis(understanding, system, text, expected):
    top = understanding.decode([TextHypothesis(text, 1.0)], system)[0]
    assert " ".join(map(str, top.acts)) == expected


def test_a_lower_hypothesis_counts_by_its_probability(understanding):
    def chance(probability):
        heard = [
            TextHypothesis("in the", 1 - probability),
            TextHypothesis("in the south", probability),
        ]
        decoded = understanding.decode(heard, ASKED_AREA)
        return sum(
            each.probability for each in decoded if Act("inform", "area", "south") in each.acts
        )

    assert chance(0.0) < chance(0.02) < chance(0.45)
    assert chance(0.45) > 0.5


@pytest.mark.parametrize(
    ("other", "share", "is_clear"),
    [("thank you", 0.2, True), ("thank you", 0.8, False), ("thank you the phone", 0.2, False)],
)
def test_bare_thanks_cast_no_doubt_on_a_likely_goodbye(understanding, other, share, is_clear):
    heard = [TextHypothesis("thank you goodbye", 1 - share), TextHypothesis(other, share)]
    decoded = understanding.decode(heard, OFFER)
    assert (sum(e.probability for e in decoded if Act("bye") in e.acts) > 0.95) == is_clear


@given(st.lists(st.tuples(st.text(max_size=80), st.floats(0, 1)), max_size=4))
def test_any_text_gives_a_sorted_distribution(understanding, heard):
    decoded = understanding.decode([TextHypothesis(*each) for each in heard], WELCOME)
    chances = [each.probability for each in decoded]
    assert chances == sorted(chances, reverse=True)
    assert sum(chances) == pytest.approx(1)


def test_a_damaged_or_foreign_file_is_named_as_such(understanding):
    with pytest.raises(InputError, match="damaged"):
        Fitted.from_bytes(understanding.fitted.to_bytes()[:500])
    with pytest.raises(InputError, match="embedding/1"):
        Fitted.from_bytes(shipped_path("embedding").read_bytes())


@pytest.mark.parametrize(("sure", "is_told"), [(0.6, True), (0.3, False)])
def test_a_strange_place_name_outweighs_the_recognisers_nonsense_for_it(
    understanding, sure, is_told
):
    heard = [
        TextHypothesis("a restaurant in chesterton area", sure),
        TextHypothesis("a restaurant in just the ten area", 0.25),
        TextHypothesis("a restaurant in just a ten area", 0.15),
    ]
    best, *_ = understanding.decode(heard, (Act("welcomemsg"),))
    assert (Act("unlisted", "area") in best.acts and best.probability > 0.5) == is_told


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("from $1,200 down to 13.3", [1200, 13.3]),
        ("between eight hundred and twelve hundred", [800, 1200]),
        ("a hundred and fifty, or a grand, or $2k, or 1.5k", [150, 1000, 2000, 1500]),
        ("one point five, two and a half, half a terabyte", [1.5, 2.5, 0.5]),
        ("nine ninety nine", [999]),
        ("two thousand three sixty five dollars", [2365]),
        ("two, twenty at most", [2, 20]),
        ("twelve pounds fifty or less", [12.5]),
        ("eight hundred dollars sixteen gigabytes", [800, 16]),
        ("under 1 000 dollars", [1000]),
    ],
)
def test_numbers_are_read_in_digits_and_in_words(text, numbers):
    assert [each.number for each in with_numbers(text) if each.number is not None] == numbers


@pytest.mark.parametrize(("aided", "floor"), [(True, 0.9), (False, 0.8)])
def test_most_model_written_cases_go_right_with_or_without_the_download(models, aided, floor):
    @cache
    def system(name):
        whole, folder = shipped(name), models.encoder_folder() if aided else None
        return replace(whole, understanding=replace(whole.understanding, encoder_folder=folder))

    assert min(conversations.shares_right("tuning", system).values()) >= floor
    assert whole_calls.share_right("tuning", system) >= floor


def test_a_turn_is_understood_without_torch():
    program = (
        "import sys; from tests.dialogue.talk import talk_to; "
        "talk_to('restaurants').say('cheap thai'); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
