import zlib
from dataclasses import replace
from random import Random
from statistics import mean

import pytest

from benchmarks import realism
from callroom.parts import catalogue
from dialogue.pipeline.actions import allowed_actions
from dialogue.pipeline.simulation.environments import DSTC2, ENVIRONMENTS, simulator_in
from dialogue.pipeline.tracker import Tracker
from policy.baselines import AtRandom, Eager, HandWritten

# Checksums of calls to hand_written, eager and random. Every figure in docs/policies.md rests on
# these callers and rules: whoever changes one must run `benchmark learning` again.
FROZEN = {
    "standard": "c3998e61 65a16c6e 050e0e6a",
    "noisy": "4bf28502 7a00e91c 6d9afb87",
    "unmasked": "c3998e61 65a16c6e 48c4addb",
    "unfriendly": "0fe6505f ead171e8 ab300e32",
    "real": "833c22bc a53ba1cf 7cdd77d0",
    "rambling": "a8fd97fa 369414f4 87d06713",
    "vague": "d053eb09 e575848f f73f2031",
    "rambling_vague": "9c15922f 4d3ea119 edb002ba",
}


def calls_in(environment, policy, count=30):
    for name in ("restaurants", "laptops"):
        simulator, rng = (
            simulator_in(environment, catalogue.find_domain(name), Tracker()),
            Random(0),
        )
        yield from (simulator.call(policy, rng) for _ in range(count))


def checksum(calls):
    lines = []
    for call in calls:
        for said, turn in zip(call.said, call.exchanges, strict=True):
            heard = [(*map(str, each.acts), f"{each.probability:.4f}") for each in turn.caller]
            lines.append(f"{list(map(str, said))} {heard} {list(map(str, turn.system.acts))}")
        lines.append(str(call.objective))
    return f"{zlib.crc32(' '.join(lines).encode()):08x}"


@pytest.mark.parametrize("environment", ENVIRONMENTS)
def test_the_environments_and_the_fixed_policies_are_frozen(environment):
    policies = (HandWritten(), Eager(), AtRandom())
    found = " ".join(checksum(calls_in(environment, policy)) for policy in policies)
    assert found == FROZEN[environment]


def test_lifting_the_mask_adds_actions_and_leaves_the_rules_as_strong():
    for call in calls_in("unmasked", AtRandom()):
        for turn in call.exchanges:
            assert set(turn.allowed) > set(allowed_actions(turn.situation))
    assert FROZEN["unmasked"].split()[:2] == FROZEN["standard"].split()[:2]


def test_rambling_callers_take_longer_and_succeed_as_often():
    standard, rambling = (list(calls_in(name, Eager(), 60)) for name in ("standard", "rambling"))
    assert sum(len(c.said) for c in rambling) > 1.2 * sum(len(c.said) for c in standard)
    assert sum(c.objective for c in rambling) >= sum(c.objective for c in standard)


def test_vague_confidences_hardly_tell_right_from_wrong():
    by_rightness = {True: [], False: []}
    for call in calls_in("rambling_vague", Eager()):
        for said, turn in zip(call.said, call.exchanges, strict=True):
            by_rightness[set(said) == set(turn.caller[0].acts)].append(turn.caller[0].probability)
    assert list(map(mean, by_rightness.values())) == pytest.approx([0.74, 0.74], abs=0.04)


def test_real_is_the_fit_to_dstc2_train_and_is_nearer_to_it_than_standard(corpora):
    domain = corpora.cambridge()
    train = realism.real_calls(domain, "train")
    assert realism.fitted(domain, train) == DSTC2
    people = realism.statistics(train)
    real, standard = (
        realism.statistics(realism.simulated_calls(domain, name, 300, 0))
        for name in ("real", "standard")
    )
    for name in ("error_rate", "error_rate_after_an_error", "confidence_when_wrong"):
        assert abs(real[name] - people[name]) < 0.08 < abs(standard[name] - people[name])


def test_with_a_decoder_the_callers_talk_in_words(domain, understanding):
    simulator = replace(simulator_in("real", domain, Tracker()), decoder=understanding)
    calls = [simulator.call(HandWritten(), Random(seed)) for seed in range(6)]
    for turn in (turn for call in calls for turn in call.exchanges):
        decoded = understanding.decode(turn.situation.heard, turn.before.system_acts)
        assert turn.situation.heard and decoded[0].probability == turn.caller[0].probability
    assert sum(call.objective for call in calls) >= 4
