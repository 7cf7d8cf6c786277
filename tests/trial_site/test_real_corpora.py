"""Floors on fixed parts of real corpora. These need CALLROOM_CORPORA."""

import json
import shutil
from functools import partial

import numpy as np

from benchmarks.tracking import score
from callroom.lab.replay import read_rated_calls, replay
from callroom.lab.reproduce.statistics import auc
from callroom.parts import catalogue
from dialogue.corpora.dstc2 import call_folders, read_labelled
from dialogue.pipeline.understanding.following import follow
from reward.arms import make_arm
from reward.trained_models import TrainedModels


def test_accuracy_on_real_calls_does_not_regress(corpora, command, settings, tmp_path):
    settings.CALLROOM_HOME = tmp_path / "home"
    ontology = corpora.corpus_file("dstc2/ontology_dstc2.json")
    command(
        "add_domain",
        "cam",
        corpora.corpus_file("domains/CamRestaurants.csv"),
        "--ontology",
        ontology,
    )
    (reply,) = command("chat", "--domain", "cam", "--json", stdin="I want swedish food")
    assert reply["system_acts"] == [{"act": "canthelp", "slots": [["food", "swedish"]]}]
    dstc2, woz = (call_folders(corpora.unpacked(name, "dev")) for name in ("dstc2", "woz2"))
    dev = [list(map(read_labelled, folders)) for folders in (dstc2[::8], woz[::2])]

    def figures():
        domain = catalogue.find_domain("cam")
        follower = partial(follow, domain, catalogue.find_understanding(domain))
        return [score(domain, follower, calls) for calls in dev]

    # Measured on these calls: 0.643, 0.829 and 0.945.
    before, woz = figures()
    assert before["joint_goal"] >= 0.63 and before["decoder_f1"] >= 0.82
    assert woz["joint_goal"] >= 0.93

    folders = call_folders(corpora.unpacked("dstc2", "train"))[::24]
    flags = [each for folder in folders for each in ("--corpus", folder)]
    command("train_decoder", "--domain", "cam", *flags)
    # Measured: 0.660, 0.846, 0.070 and 0.909.
    after, woz = figures()
    assert after["joint_goal"] >= 0.64 and after["decoder_f1"] > before["decoder_f1"]
    assert after["calibration_error"] <= 0.1 and woz["joint_goal"] >= 0.88

    unlabelled = tmp_path / "unlabelled"
    shutil.copytree(folders[0], unlabelled, ignore=shutil.ignore_patterns("label.json"))
    command("track", unlabelled, "--domain", "cam", "--out", tmp_path / "out.json")
    (session,) = json.loads((tmp_path / "out.json").read_text())["sessions"]
    log = json.loads((unlabelled / "log.json").read_text())
    assert (session["session-id"], len(session["turns"])) == (log["session-id"], len(log["turns"]))
    assert session["turns"][-1].keys() == {
        "goal-labels",
        "wishes",
        "method-label",
        "requested-slots",
        "slu-hyps",
    }


def test_the_reward_models_carry_over_to_real_ratings(corpora):
    calls = read_rated_calls(corpora.unpacked("dstc2", "train"))
    ratings = np.array([call.rating for call in calls])

    def figures(arm):
        verdicts = list(replay(make_arm(arm, TrainedModels()), calls))
        asked, chance = np.array([(each.asked, each.probability) for each in verdicts]).T
        right = (asked == 1) | ((chance >= 0.5) == ratings)
        return asked.mean(), auc(ratings, chance), right.mean(), right[~ratings].mean()

    # Measured: 0.895, 0.917 and 0.70.
    _, ranking, agrees, caught = figures("offline_rnn")
    assert ranking >= 0.89 and agrees >= 0.91 and caught >= 0.68
    # Measured over six seeds: 0.091, 0.908, 0.942 and 0.68. Its questions are drawn by chance.
    asked, ranking, agrees, caught = figures("active_gp")
    assert asked <= 0.1 and ranking >= 0.9 and agrees >= 0.93 and caught >= 0.6


def test_words_alone_rank_real_ratings(corpora):
    calls = read_rated_calls(corpora.unpacked("dstc2", "train"), words_only=True)
    verdicts = list(replay(make_arm("active_gp", TrainedModels()), calls))
    ratings = np.array([call.rating for call in calls])
    assert auc(ratings, np.array([each.probability for each in verdicts])) >= 0.875


def test_ratings_teach_it_to_rank_calls_with_tools(corpora):
    calls = read_rated_calls(corpora.corpus_file("tau/gpt-4o-airline.json.xz"))
    arm = make_arm("active_gp", TrainedModels())
    for call in calls[:60]:
        arm.learn(call.observation, arm.judge(call.observation), call.rating)
    found = [(call.rating, arm.judge(call.observation).probability) for call in calls[60:]]
    assert auc(*map(np.array, zip(*found, strict=True))) >= 0.72
