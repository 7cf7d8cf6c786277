import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogue.acts import Act, TextHypothesis
from dialogue.errors import InputError
from dialogue.pipeline.understanding.model import Understanding
from reward.trained_models import shipped_path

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


@given(st.lists(st.tuples(st.text(max_size=80), st.floats(0, 1)), max_size=4))
def test_any_text_gives_a_sorted_distribution(understanding, heard):
    decoded = understanding.decode([TextHypothesis(*each) for each in heard], WELCOME)
    chances = [each.probability for each in decoded]
    assert chances == sorted(chances, reverse=True)
    assert sum(chances) == pytest.approx(1)


def test_a_damaged_or_foreign_file_is_named_as_such(understanding):
    with pytest.raises(InputError, match="damaged"):
        Understanding.from_bytes(understanding.to_bytes()[:1000])
    with pytest.raises(InputError, match="embedding/1"):
        Understanding.from_bytes(shipped_path("embedding").read_bytes())
