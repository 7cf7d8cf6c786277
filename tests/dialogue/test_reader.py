from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch

from benchmarks import conversations
from callroom.parts import catalogue
from dialogue.acts import Act, TextHypothesis
from dialogue.pipeline.reading import training
from dialogue.pipeline.reading.amounts import numbers_in
from dialogue.pipeline.reading.composing import phrasebook
from dialogue.pipeline.reading.filling import Filler, Unfit
from dialogue.pipeline.reading.labels import LABELS, ROLES
from dialogue.pipeline.reading.lessons import Teacher
from dialogue.pipeline.reading.network import ReaderNetwork
from dialogue.pipeline.system import DialogueSystem
from dialogue.pipeline.understanding.training import train_understanding
from dialogue.tokens import tokenise
from policy.baselines import HandWritten
from tests.dialogue.tables import made
from tests.dialogue.talk import Talk, shipped

KAYAKS = """Name,Colour,Style,Price (£),Weight,Pets allowed
Aster,red,sea,450,18 kg,yes
Briar,blue,sea,900,24 kg,no
Clover,red,river,620,15 kg,no
Daisy,green,river,300,29 kg,yes
Elder,blue,touring,1200,21 kg,yes
Fern,green,touring,780,26 kg,no
"""


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("from $1,200 down to 13.3", [1200, 13.3]),
        ("between eight hundred and twelve hundred", [800, 1200]),
        ("a hundred and fifty, or a grand, or $2k, or 1.5k", [150, 1000, 2000, 1500]),
        ("one point five, two and a half, half a terabyte", [1.5, 2.5, 0.5]),
        ("nine ninety nine", [999]),
        ("under 1 000 dollars", [1000]),
    ],
)
def test_numbers_are_read_in_digits_and_in_words(text, numbers):
    assert [each[2] for each in numbers_in([t.written for t in tokenise(text)])] == numbers


@pytest.fixture(scope="module")
def kayaks():
    domain = made(KAYAKS, "kayaks")
    understanding = train_understanding(domain, [], HandWritten(), 0)
    return DialogueSystem(domain, catalogue.with_reader(domain, understanding), HandWritten())


def test_a_table_added_today_is_understood_from_no_labelled_calls(kayaks):
    for said, names in {
        "any colour but red": "Briar Daisy Elder Fern",
        "a sea or river kayak for less than five hundred quid": "Aster Daisy",
        "the lightest one you have": "Clover",
        "nothing heavier than 20 kilos": "Aster Clover",
        "something in scarlet": "Aster Clover",
        "I'll be taking my spaniel": "Aster Daisy Elder",
        "there are 2 of us, going for 15 days": "Aster Briar Clover Daisy Elder Fern",
    }.items():
        talk = Talk(kayaks)
        talk.say(said)
        assert (said, " ".join(row["name"] for row in talk.matches)) == (said, names)
    assert "24 kg" in Talk(kayaks).say("tell me about Briar", "how heavy is it?")


@pytest.mark.parametrize(("aided", "floor"), [(True, 0.9), (False, 0.8)])
def test_most_model_written_cases_go_right_with_or_without_the_download(models, aided, floor):
    def system(name):
        whole, encoder = shipped(name), models.encoder() if aided else None
        reading = whole.understanding.with_reader(whole.domain, catalogue.shipped_reader(), encoder)
        return replace(whole, understanding=reading)

    systems = {
        name: system(name) for name in ("restaurants", "city_restaurants", "hotels", "laptops")
    }
    assert min(conversations.shares_right("tuning", systems.get).values()) >= floor


@pytest.fixture(scope="module")
def spotters():
    return training.spotters_for(
        [shipped(name).domain for name in ("city_restaurants", "hotels", "laptops")]
    )


def test_every_template_can_be_filled_and_uses_known_roles_and_labels(spotters):
    fillers = [Filler(spotter, Random(0)) for spotter in dict.fromkeys(spotters)]

    def filled(template):
        for filler in fillers * 3:
            try:
                return filler.fill(template)
            except Unfit:
                continue
        return None

    scripts = {each: filled(each) for section in phrasebook().values() for each in section}
    assert [template for template, script in scripts.items() if not script] == []
    for template, script in scripts.items():
        assert script.labels <= set(LABELS), template
        assert {role for _, role in script.pieces} <= {None, *ROLES}, template


def test_the_numpy_network_gives_what_torch_trained(spotters, models):
    lessons, states = training.encoded(Teacher(spotters, Random(0)).lessons(300), models.encoder())
    trained = training.fit(lessons, states, 0, training.ReaderSettings(epochs=1))
    network = ReaderNetwork.from_bytes(trained.to_bytes())
    model = training.Model(len(network.vocabulary), dropout=0.0)
    model.load_state_dict({name: torch.tensor(each) for name, each in network.weights.items()})
    lesson, state = lessons[0], states[0].astype(np.float32)
    ids = [network.vocabulary.index(w) + 1 if w in network.vocabulary else 0 for w in lesson.words]
    inputs = (torch.tensor(np.array(each))[None] for each in (ids, lesson.tags, state))
    expected = model(*inputs, torch.ones(1))[0][0].softmax(dim=1).detach().numpy()
    assert network.read(lesson.words, lesson.tags, state).roles == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("sure", "is_told"), [(0.6, True), (0.3, False)])
def test_a_strange_place_name_outweighs_the_recognisers_nonsense_for_it(sure, is_told):
    heard = [
        TextHypothesis("a restaurant in chesterton area", sure),
        TextHypothesis("a restaurant in just the ten area", 0.25),
        TextHypothesis("a restaurant in just a ten area", 0.15),
    ]
    best, *_ = shipped("restaurants").understanding.decode(heard, (Act("welcomemsg"),))
    assert (Act("unlisted", "area") in best.acts and best.probability > 0.5) == is_told
