"""Tests that any part must pass. Inherit the class for its kind, and set `part`."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import islice
from random import Random
from typing import Any, ClassVar

import numpy as np

from callroom.lab.chatting import Dialogue
from callroom.lab.voice_call import voice_call
from callroom.lab.voice_chat import GREETING_SECS
from callroom.lab.workbench import assembler_for
from callroom.learner import CallRecord, LearnerParts
from callroom.parts.assembling import AGENT_LIMIT_SECS, CHECKED, USUAL_LIMIT_SECS
from callroom.parts.catalogue import speech_models
from callroom.parts.checked import CheckedRecogniser, CheckedVoice
from callroom.parts.registry import Choice, Written
from dialogue.acts import TextHypothesis
from dialogue.arrays import pack, unpack
from dialogue.guard import Guard
from dialogue.pipeline.loop import Exchange
from dialogue.pipeline.simulation.calls import SimulatedCall, Simulator
from dialogue.pipeline.tracker import Tracker
from dialogue.speech.audio import SAMPLE_RATE, resample
from dialogue.speech.levels import level_of
from dialogue.worlds.mcp_server import ServedLog
from dialogue.worlds.search_tool import SearchTool
from dialogue.worlds.tools import Tools
from policy.baselines import AtRandom
from policy.learning import Episode, LearningPolicy, without_exploration
from reward.arm import Verdict

_CALLS = 25
_ODD_TEXTS = ("", "?", "cheap food in the north", "naïve <b>☃</b> " * 20)


class _Contract:
    kind: ClassVar[str]
    # Its registered name, or a dict of `name` and options.
    part: ClassVar[Written]
    domain: ClassVar[str] = "restaurants"

    def make(self) -> Any:
        return assembler_for(self.domain).make(self.kind, Choice.of(self.part))

    @property
    def guard(self) -> Guard:
        return Guard(f"The {self.kind}", USUAL_LIMIT_SECS)

    def checked(self, part: Any = None) -> Any:
        """As a live call has it: an error, a delay or a wrong kind of result raises."""
        return CHECKED[self.kind](part or self.make(), self.guard)

    def calls(self, seed: int = 0) -> list[SimulatedCall]:
        """With a random policy and many errors, to reach odd situations."""
        simulator, rng = Simulator(assembler_for(self.domain).domain, Tracker(), 0.3), Random(seed)
        return [simulator.call(AtRandom(), rng) for _ in range(_CALLS)]

    def exchanges(self) -> Iterator[Exchange]:
        return (exchange for call in self.calls() for exchange in call.exchanges)


def _require(holds: object, rule: str) -> None:
    if not holds:
        raise AssertionError(rule)


def _stored(arrays: Any) -> dict[str, np.ndarray]:
    return unpack("contract", 1, pack("contract", 1, arrays))


def _require_alike(first: Any, second: Any, rule: str) -> None:
    first, second = _stored(first), _stored(second)
    _require(first.keys() == second.keys(), rule)
    for name, array in first.items():
        if array.dtype.kind == "f":
            np.testing.assert_allclose(array, second[name], atol=1e-4, err_msg=rule)
        else:
            np.testing.assert_array_equal(array, second[name], err_msg=rule)


class PolicyContract(_Contract):
    kind = "policy"

    def test_it_chooses_an_allowed_action_and_changes_nothing(self) -> None:
        made = self.make()
        for policy in map(self.checked, (made, without_exploration(made))):
            for each in self.exchanges():
                before = deepcopy((each.situation.state, each.situation.constraints))
                action = policy.choose(each.situation, each.allowed, Random(0)).action
                _require(action in each.allowed, f"{action} was not allowed.")
                after = (each.situation.state, each.situation.constraints)
                _require(before == after, "It must not change the situation.")

    def test_a_choice_depends_only_on_its_arguments(self) -> None:
        policy, turns = self.checked(), list(islice(self.exchanges(), 60))

        def chosen(order: list[Exchange]) -> list[object]:
            return [policy.choose(each.situation, each.allowed, Random(1)).action for each in order]

        rule = "Calls share a policy, so it must draw from `rng` and keep no state of a call."
        _require(chosen(turns) == chosen(turns[::-1])[::-1], rule)

    def test_a_rebuild_gives_what_it_learned(self) -> None:
        live, rebuilt = self.make(), self.make()
        if not isinstance(live, LearningPolicy):
            return
        rebuilt.restore(_stored(live.to_arrays()))
        simulator, rng = Simulator(assembler_for(self.domain).domain, Tracker()), Random(0)
        for seed in range(_CALLS):
            call = simulator.call(self.checked(live), rng)
            _require(not call.failure, call.failure)
            episode = Episode.of(call.exchanges, call.objective, seed)
            # The site stores a policy after each call, and a rebuild does not.
            arrays, live = _stored(live.to_arrays()), self.make()
            live.restore(arrays)
            live.learn(episode)
            rebuilt.learn(episode)
        rule = "`to_arrays` must hold all its state, and `learn` draw only from `episode.seed`."
        _require_alike(live.to_arrays(), rebuilt.to_arrays(), rule)


class RewardContract(_Contract):
    kind = "reward"

    def test_judging_changes_nothing_and_a_rebuild_gives_what_it_learned(self) -> None:
        def fresh() -> LearnerParts:
            return LearnerParts(AtRandom(), self.make(), guard=Guard("The reward", 60))

        live = fresh()
        rebuilt = fresh().restored(live.to_bytes())
        for call in self.calls():
            record, live = (
                CallRecord.of(call.exchanges, call.objective),
                fresh().restored(live.to_bytes()),
            )
            verdict: Verdict = live.judge(record)
            _require(verdict == live.judge(record), "`judge` must draw no random numbers.")
            for learner in (live, rebuilt):
                learner.learn(record, verdict, call.objective)
        rule = "`judge` must change nothing, and `to_arrays` must hold all its state."
        _require_alike(live.to_arrays(), rebuilt.to_arrays(), rule)


class DecoderContract(_Contract):
    kind = "decoder"

    def test_it_gives_acts_of_the_domain_for_any_words(self) -> None:
        decoder, slots = (
            self.checked(),
            {"", "this", "position", *assembler_for(self.domain).domain.slots},
        )
        lists = [(), *((TextHypothesis(text, 1.0),) for text in _ODD_TEXTS)]
        for each in islice(self.exchanges(), 5):
            for heard in lists:
                found = decoder.decode(heard, each.before.system_acts)
                _require(found == decoder.decode(heard, each.before.system_acts), "It must repeat.")
                unknown = {act.slot for meaning in found for act in meaning.acts} - slots
                _require(not unknown, f"The domain has no slot {unknown}.")


class TrackerContract(_Contract):
    kind = "tracker"

    def test_it_gives_a_new_belief_and_leaves_the_old(self) -> None:
        tracker = self.checked()
        for each in self.exchanges():
            before = deepcopy(each.before.belief)
            belief = tracker.update(each.before.belief, each.before.system_acts, each.caller)
            _require(before == each.before.belief, "It must not change the belief that it gets.")
            most = max((sum(goal.values()) for goal in belief.goals.values()), default=0)
            _require(most < 1.001, "A slot's probabilities must add up to 1 or less.")


class GeneratorContract(_Contract):
    kind = "generator"

    def test_it_has_words_for_every_turn_and_names_what_is_offered(self) -> None:
        generator = self.checked()
        for each in self.exchanges():
            text = generator.reply(each, Random(0))
            _require(text == generator.reply(each, Random(0)), "It must draw only from `rng`.")
            for name in (act.value for act in each.system.acts if act.kind == "offer"):
                is_new = each.system.row not in each.before.offered
                _require(not is_new or name.lower() in text.lower(), f"'{text}' lacks {name}.")


class AgentContract(_Contract):
    kind = "agent"

    def test_it_has_a_reply_for_any_words(self) -> None:
        dialogue = Dialogue(self.domain, agent=self.part)
        for text in _ODD_TEXTS:
            _require(dialogue.say(text), "It must reply in words.")


class VoiceAgentContract(_Contract):
    """For an agent that hears for itself. It runs in real time, with a synthetic voice."""

    kind = "agent"

    def test_it_answers_speech_with_sound_and_lets_the_caller_hang_up(self) -> None:
        domain, voice = assembler_for(self.domain).domain, speech_models().voice()
        speech = resample(
            voice.samples("Hello, can you help me find something?"), voice.sample_rate
        )
        tools = Tools(SearchTool(domain), ServedLog())
        with voice_call(self.make(), "Hello!", tools) as (caller, _):
            caller.listen(GREETING_SECS)
            caller.say(speech)
            answer = caller.listen(AGENT_LIMIT_SECS)
        _require(answer.pcm, f"It must make a sound within {AGENT_LIMIT_SECS:g} s.")


class RecogniserContract(_Contract):
    kind = "recogniser"

    def test_a_turn_may_be_read_in_a_pause_and_then_go_on(self) -> None:
        stream = CheckedRecogniser(self.make(), Guard("The recogniser", 30)).stream()
        noise = np.random.default_rng(0).normal(0, 0.01, SAMPLE_RATE).astype(np.float32)
        for _ in range(2):
            for piece in np.split(noise, 2):
                stream.accept(piece)
                stream.partial()
                stream.result()
                _require(0 <= (stream.finished() or 0) <= 1, "`finished` is a probability or None.")
            stream.reset()


class VoiceContract(_Contract):
    kind = "voice"

    def test_it_makes_a_sound_that_does_not_clip(self) -> None:
        voice, text = CheckedVoice(self.make(), self.guard), "It is in the north."
        for slow in (False, True):
            voice.wav(text, slow)
            samples = np.asarray(voice.part.samples(text, slow))
            _require(level_of(samples) > -60 and np.abs(samples).max() <= 1, "Use -1 to 1.")
