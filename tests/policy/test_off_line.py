import numpy as np
import pytest
from django.core.management import CommandError

from benchmarks.against_rules import greedy_calls
from callroom.lab.logged_choices import read_choices
from dialogue.pipeline.loop import Decision
from dialogue.pipeline.simulation.environments import simulator_in
from policy.baselines import Eager, HandWritten
from policy.choice_features import ChoiceFeatures
from policy.off_line import LoggedChoices, estimate
from tests.trial_site.calling import process, typed_call


class MostlyEager:
    def choose(self, situation, allowed, rng):
        eager, careful = (
            p.choose(situation, allowed, rng).action for p in (Eager(), HandWritten())
        )
        if eager == careful:
            return Decision(eager, probability=1.0)
        return Decision(*((eager, 0, 0, 0.6) if rng.random() < 0.6 else (careful, 0, 0, 0.4)))


def test_an_estimate_finds_the_truth_where_the_logs_own_mean_does_not(domain, understanding):
    simulator = simulator_in("unfriendly", domain, understanding.tracker)
    calls = greedy_calls(simulator, MostlyEager(), "logged", 500)
    logged = [LoggedChoices(each.exchanges, each.objective, str(n)) for n, each in enumerate(calls)]
    found = estimate(HandWritten(), logged)
    truth = np.mean([len(each.said) for each in greedy_calls(simulator, HandWritten(), "own", 600)])
    assert abs(found["turns"] - truth) < found["turns_margin"] < 0.6
    assert np.mean([len(each.said) for each in calls]) < truth - 0.4
    assert found["coverage"] == pytest.approx(1, abs=0.2)


def test_an_export_gives_back_the_situations_and_chances_of_its_calls(
    make_study, command, tmp_path, domain, understanding
):
    study = make_study(
        arms=("objective",), policy={"name": "shared_gp", "exploration": 0, "random_share": 1e-6}
    )
    lines = ("cheap food in the north", "is there another", "what is the phone number")
    calls = list(map(process, [typed_call(study, *lines) for _ in range(2)]))
    command("export", study.slug, "--format", "jsonl", "--out", tmp_path / "out")
    features = ChoiceFeatures(domain)
    read = read_choices(tmp_path / "out", domain, understanding.tracker)
    for call, logged in zip(calls, read, strict=True):
        for turn, again in zip(call.turns.all(), logged.exchanges, strict=True):
            row = features(again.situation, again.allowed)[
                again.allowed.index(again.decision.action)
            ]
            assert row == pytest.approx(turn.policy_features[: len(row)])
            assert again.decision.probability == turn.probability < 1
    asked = ("evaluate", "--policy", "shared_gp", "--corpus", tmp_path / "out", "--json")
    assert command(*asked)[0]["turns"] == pytest.approx(3, abs=0.01)
    with pytest.raises(CommandError, match="--domain"):
        command(*asked, "--domain", "laptops")
