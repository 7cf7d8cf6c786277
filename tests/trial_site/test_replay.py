"""`replay_ratings` and `train_embedding`, on a small corpus of simulated calls in DSTC2 layout."""

import json
from random import Random

import pytest
from django.core.management import CommandError

from callroom.lab.pretraining import balanced_calls, portable_features
from dialogue.acts import to_dstc2
from dialogue.corpora.dstc2 import read_log
from dialogue.pipeline.simulation.calls import Simulator
from reward.features import FEATURE_NAMES
from reward.logged_calls import logged_features
from tests.trial_site.calling import typed_call


@pytest.fixture(scope="module")
def calls(domain, understanding):
    return list(balanced_calls(Simulator(domain, understanding.tracker), 90, Random(0)))


def write_corpus(folder, calls, flipped=()):
    """Folders sort against time, to show that it is time that counts."""
    for number, call in enumerate(calls):
        outputs = [
            call.exchanges[0].before.system_acts,
            *(each.system.acts for each in call.exchanges),
        ]
        turns = [
            {
                "output": {"dialog-acts": to_dstc2(output)},
                "input": {
                    "live": {
                        "slu-hyps": [
                            {"slu-hyp": to_dstc2(h.acts), "score": h.probability}
                            for h in each.caller
                        ]
                    }
                },
            }
            for output, each in zip(outputs, call.exchanges, strict=False)
        ]
        log = {
            "session-id": f"s{number}",
            "session-date": "2020-01-01",
            "session-time": f"{number:04}",
            "turns": turns,
        }
        rating = call.objective != (f"s{number}" in flipped)
        label = {
            "caller-id": f"c{number % 7}",
            "task-information": {"feedback": {"success": rating}},
        }
        (path := folder / f"{999 - number}").mkdir(parents=True)
        (path / "log.json").write_text(json.dumps(log))
        (path / "label.json").write_text(json.dumps(label))
    return folder


def replayed(command, corpus, *options):
    command("replay_ratings", corpus, "--out", corpus / "out.jsonl", *options)
    return [json.loads(line) for line in (corpus / "out.jsonl").read_text().splitlines()]


def test_only_the_ratings_that_were_asked_for_have_any_effect(command, calls, tmp_path):
    lines = replayed(command, write_corpus(tmp_path / "a", calls))
    assert [line["session-id"] for line in lines] == [f"s{n}" for n in range(90)]
    unasked = {line["session-id"] for line in lines if not line["asked"]}
    assert len(unasked) > 50
    assert replayed(command, write_corpus(tmp_path / "b", calls, flipped=unasked)) == lines
    changed = replayed(command, write_corpus(tmp_path / "c", calls, flipped={"s3"}))
    assert changed[:4] == lines[:4] and changed[4] != lines[4]


def test_with_words_only_the_acts_have_no_effect(command, calls, tmp_path):
    corpus = write_corpus(tmp_path, calls[:20])
    lines = replayed(command, corpus, "--words-only")
    for log in corpus.rglob("log.json"):
        log.write_text(log.read_text().replace("slu-hyps", "gone").replace("dialog-acts", "gone"))
    assert replayed(command, corpus, "--words-only") == lines
    assert all(0.02 <= line["ask_probability"] <= 1 for line in lines)
    with pytest.raises(CommandError, match="cannot judge words alone"):
        replayed(command, corpus, "--words-only", "--arm", "offline_rnn")


def test_logged_system_acts_map_back_to_the_actions_that_made_them(calls, domain, tmp_path):
    corpus = write_corpus(tmp_path, calls)
    actions = [column for column, name in enumerate(FEATURE_NAMES) if name.startswith("system")]
    # After "how about", these two can give the very same acts, so no log tells them apart.
    alike = [FEATURE_NAMES.index(f"system {name}") for name in ("inform", "inform_alternative")]
    actions = [column for column in actions if column not in alike]
    same = []
    for number, call in enumerate(calls):
        logged = logged_features(read_log(corpus / f"{999 - number}"), domain.informable)
        same += (logged[:-1, actions] == portable_features(call)[:-1, actions]).all(axis=1).tolist()
    assert sum(same) > 0.95 * len(same)


def test_an_embedding_trained_on_a_corpus_and_a_study_can_be_used(
    command, calls, make_study, tmp_path
):
    typed_call(make_study())
    corpus = write_corpus(tmp_path, calls)
    command("train_embedding", "ours", "--corpus", corpus, "--study", "trial")
    assert replayed(command, corpus, "--embedding", "ours") != replayed(command, corpus)
    assert make_study("second", embedding="ours").components != make_study("third").components
