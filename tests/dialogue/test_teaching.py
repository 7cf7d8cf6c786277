"""The turns that the network learns from, and its learning."""

from dataclasses import replace
from itertools import islice
from random import Random

import numpy as np
import pytest
import torch

from dialogue.acts import Act, TextHypothesis
from dialogue.pipeline.understanding.batches import batch_of
from dialogue.pipeline.understanding.evidence import Examiner
from dialogue.pipeline.understanding.model import Fitted
from dialogue.pipeline.understanding.network import Forward
from dialogue.pipeline.understanding.teaching import fitting
from dialogue.pipeline.understanding.teaching.composing import chosen, phrasebook
from dialogue.pipeline.understanding.teaching.filling import Filler
from dialogue.pipeline.understanding.teaching.lessons import Example, generated
from dialogue.pipeline.understanding.teaching.practice import Practice, practice_tables, word_lists
from dialogue.pipeline.understanding.teaching.script import Script, Unfit
from dialogue.pipeline.understanding.training import train_understanding
from tests.dialogue.talk import shipped

WELCOME = (Act("welcomemsg"),)


@pytest.fixture(scope="module")
def settings():
    own = (Practice(shipped(name).domain) for name in ("city_restaurants", "hotels", "laptops"))
    return [(each, Examiner(each.domain, None)) for each in (*own, *practice_tables(2, Random(0)))]


def test_nearly_every_template_can_be_filled_from_some_table(settings):
    rng, lists = Random(0), word_lists() | phrasebook()

    def fits(template, setting):
        try:
            return bool(Filler(Script(*setting), lists, rng).fill(chosen(template, rng)))
        except Unfit:
            return False

    templates = [each for section in phrasebook().values() for each in section]
    unfilled = [each for each in templates if not any(fits(each, setting) for setting in settings)]
    assert len(unfilled) < 0.02 * len(templates), unfilled


def test_numpy_gives_for_a_padded_list_what_torch_gives_for_each_turn(settings, understanding):
    network = understanding.network
    turns = [each.evidence for each in islice(generated(settings, 0, Random(0)), 6)]
    together = Forward(network.weights).logits(batch_of(turns, network.rows, None))
    training = fitting.InTorch(fitting.modules_of(network), dropout=0)
    for turn, logits in zip(turns, together, strict=True):
        batch = {k: torch.from_numpy(v) for k, v in batch_of([turn], network.rows, None).items()}
        alone = training.logits(batch)[0].detach().numpy()
        assert np.allclose(logits[: len(alone)], alone, atol=2e-3)


def test_corrected_turns_teach_a_wording_and_leave_the_rest(understanding):
    def acts(whole, text):
        return whole.decode([TextHypothesis(text, 1.0)], WELCOME)[0].acts

    said, meant = "some of nonna's cooking", (Act("inform", "food", "italian"),)
    turns = [Example(WELCOME, (TextHypothesis(said, 1.0),), meant)]
    trained = train_understanding(understanding, [], 0, turns=turns)
    trained = replace(trained, fitted=Fitted.from_bytes(trained.fitted.to_bytes()))
    assert acts(understanding, said) != meant
    assert acts(trained, said) == meant
    assert acts(trained, "thai, not cheap") == acts(understanding, "thai, not cheap")
