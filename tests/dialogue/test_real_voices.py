"""Whisper on real people. `benchmark recognition` has all the clips; these are a few."""

import numpy as np
import pytest

from benchmarks.real_turns import over, real_clip, restaurant_noise
from benchmarks.recognition import NOISE, outcome, recordings
from dialogue.pipeline.system import DialogueSystem
from dialogue.pipeline.understanding.vocabulary import vocabulary_of
from dialogue.speech.audio import read_audio
from dialogue.speech.phrasing import Phrasing
from dialogue.speech.vocabulary import Vocabulary
from dialogue.speech.word_errors import word_error_rate
from policy.baselines import HandWritten


@pytest.fixture(scope="module")
def vocabulary(domain):
    return vocabulary_of(domain)


@pytest.fixture(scope="module")
def whisper(models, vocabulary):
    return models.recogniser("whisper", vocabulary)


@pytest.fixture(scope="module")
def outcomes(corpora, whisper, domain, understanding):
    system = DialogueSystem(domain, understanding, HandWritten())

    def of(kind, step=1):
        clips = [each for each in (*recordings(), NOISE) if each.kind == kind][::step]
        return [outcome(whisper, system, each) for each in clips]

    return of


def test_coffee_orders_are_heard_and_set_no_goal(outcomes):
    assert all(each.heard and not each.sets_goal for each in outcomes("orders", 5))


def test_one_word_turns_get_their_act(outcomes):
    assert all(each.has_right_act for each in outcomes("words", 4))


def test_accented_talk_about_other_things_is_heard_as_that(outcomes):
    heard = outcomes("accents", 4)
    assert word_error_rate((each.recording.text, each.heard) for each in heard) < 0.25
    assert not any(each.sets_goal for each in heard)


def test_requests_are_heard(outcomes):
    heard = outcomes("requests")
    assert word_error_rate((each.recording.text, each.heard) for each in heard) <= 0.04


def test_the_sound_of_a_restaurant_holds_no_words(outcomes):
    assert [each.heard for each in outcomes("noise")] == [""]


def test_a_scrap_of_speech_gives_none_of_the_domains_terms(corpora, whisper, vocabulary):
    terms = {term.lower() for term in vocabulary.terms}
    for clip in [each for each in recordings() if each.kind == "orders"][:8]:
        samples = read_audio(corpora.corpus_file(f"voices/{clip.file}"))
        stream = whisper.stream()
        stream.accept(np.pad(samples[len(samples) // 2 :][:2400], 4000))
        assert not any(terms & set(each.text.split()) for each in stream.result()[:1])


def test_a_value_is_favoured_only_among_words_that_suit_it(vocabulary):
    with_domain, without = Phrasing(vocabulary), Phrasing(Vocabulary((), ()))
    suited, unsuited = (
        with_domain.score(text) - without.score(text)
        for text in ("i want korean food", "coffee with a lot of korean")
    )
    assert suited > 3 and unsuited < 1


def test_word_errors_count_changes_additions_and_losses():
    pairs = [("the centre of town", "center of down please"), ("Yes.", "yes")]
    assert word_error_rate(pairs) == 3 / 5


def test_a_long_turn_in_noise_is_not_cut_down_to_its_first_word(corpora, whisper):
    scene = over(real_clip("orders/0493148e.flac"), restaurant_noise(), 10)
    stream = whisper.stream()
    stream.accept(scene.samples[18_432:94_208])
    assert stream.result()[0].text.endswith("soy milk")
