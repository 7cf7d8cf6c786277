"""An arm's parts, made from what its study pins."""

import json
import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any

from django.db import connection
from pydantic import TypeAdapter

from callroom.learner import LearnerParts
from callroom.parts.assembling import STAGES, Assembler, learning_guard
from callroom.parts.hosting.stand_ins import Hosting, Lasting
from callroom.parts.registry import Choice, registered
from dialogue.arrays import Arrays
from dialogue.errors import Outage, PartFailure
from dialogue.guard import Guard
from dialogue.pipeline.answerer import PipelineAnswerer
from dialogue.pipeline.loop import Policy
from dialogue.pipeline.system import DialogueSystem
from dialogue.responder import Line, Responder
from dialogue.speech.aloud import read_aloud
from dialogue.speech.listener import Listener, TurnSettings
from dialogue.turn_taking.answerer import Answerer
from dialogue.turn_taking.responder import TextResponder
from dialogue.worlds.playing import NoTools, WorldTools
from dialogue.worlds.tools import Tools, Toolset
from policy.learning import LearningPolicy, without_exploration
from reward.arm import NoReward
from trial_site.studies.components import content_of
from trial_site.studies.models import Study, StudyArm
from trial_site.studies.pinned import LOADING, Pinned, check_packages

_LOG = logging.getLogger(__name__)
_TURN_SETTINGS = TypeAdapter(TurnSettings)


@dataclass(frozen=True)
class _Wanted:
    """Equal where the same part would be made: for a shipped one, in whichever study."""

    kind: str
    choice: Choice
    pins: str
    hosting: Hosting | None
    assembler: Assembler = field(compare=False)


@lru_cache(maxsize=128)
def _shared(wanted: _Wanted) -> Any:
    kind, choice, assembler = wanted.kind, wanted.choice, wanted.assembler
    hosted = Lasting(partial(assembler.make, kind, choice)) if wanted.hosting else None
    return assembler.guarded(kind, choice, hosted)


@lru_cache(maxsize=8)
def _world(wanted: _Wanted) -> Any:
    def make() -> Any:
        runner = wanted.assembler.make("world", wanted.choice)
        runner.restore(content_of(wanted.pins))
        return runner

    return Lasting(make) if wanted.hosting else make()


def _pause(study_id: int, cause: str) -> None:
    """From a thread of the part's process."""
    _LOG.error("Study %s is paused. %s", study_id, cause)
    running = Study.objects.filter(pk=study_id, state__in=(Study.State.OPEN, Study.State.PAUSED))
    try:
        because = f"{cause} Mend that part, and then resume the study."
        running.update(state=Study.State.PAUSED, paused_because=because)
    finally:
        connection.close()


@dataclass(frozen=True)
class PinnedArm:
    arm: StudyArm

    @cached_property
    def assembler(self) -> Assembler:
        check_packages(self.arm)
        pinned = Pinned(self.arm.study)
        limit_secs = pinned.study.plan.part_limit_secs
        return Assembler(
            pinned.table(), pinned.resources(self.arm), limit_secs, self._hosting("calls")
        )

    def _hosting(self, purpose: str) -> Hosting:
        study = self.arm.study
        owner = (study.pk, study.components.get("domain") or study.components.get("world"), purpose)
        return Hosting(owner, partial(_pause, study.pk))

    def _is_outside(self, kind: str) -> bool:
        return registered(kind, self.arm.choices[kind].name).is_outside

    def part(self, kind: str) -> Any:
        """All calls share it. None if the arm has no part of that kind."""
        if not (choice := self.arm.choices.get(kind)):
            return None
        study, assembler = self.arm.study, self.assembler
        pins = json.dumps([study.components, study.fingerprints, assembler.limit_secs])
        hosting = assembler.hosting if self._is_outside(kind) else None
        with LOADING:
            return _shared(_Wanted(kind, choice, pins, hosting, assembler))

    def toolset(self, scenario: str) -> Toolset:
        pinned = Pinned(self.arm.study)
        if not (world := pinned.world()):
            return NoTools() if scenario else pinned.search()
        label, runner = registered("world", self.arm.choices["world"].name).label, self._runner()
        limit_secs = None if self._is_outside("world") else self.assembler.limit_secs
        return WorldTools(world, runner, Guard(label, limit_secs), scenario)

    def _runner(self) -> Any:
        """It is loaded now, and not in an agent's time. No arm is to blame if it cannot be."""
        assembler, digest = self.assembler, self.arm.study.components["world"]
        hosting = assembler.hosting if self._is_outside("world") else None
        with LOADING:
            runner = _world(_Wanted("world", self.arm.choices["world"], digest, hosting, assembler))
        try:
            if hosting:
                runner.load()
        except PartFailure as error:
            raise Outage(error.summary) from error
        return runner

    def listener(self) -> Listener:
        settings = _TURN_SETTINGS.validate_python(self.arm.study.turn_settings)
        return Listener(self.part("recogniser"), settings)

    @property
    def hears_for_itself(self) -> bool:
        return getattr(self.part("agent"), "hears_for_itself", False)

    def responder(self, line: Line, find_policy: Callable[[], Policy]) -> Responder:
        if self.hears_for_itself:
            return self.assembler.make("agent", self.arm.choices["agent"])
        opening = line.opening
        listener = self.listener() if opening.sample_rate else None
        voice = self.part("voice") if opening.is_aloud else None
        answerer = self.answerer(find_policy, line.tools, len(opening.turns))
        return TextResponder(line, answerer, listener, voice)

    def answerer(
        self, find_policy: Callable[[], Policy], tools: Tools, sent_turns: int = 0
    ) -> Answerer:
        assembler = self.assembler
        if agent := self.part("agent"):
            label = registered("agent", self.arm.choices["agent"].name).label
            guard = Guard(label, self.arm.study.plan.agent_limit_secs)
            return assembler.agent_answerer(agent, guard, tools, sent_turns)
        stages = {kind: self.part(kind) for kind in STAGES}
        understanding = assembler.resources.understanding()
        system = DialogueSystem(assembler.domain, understanding, find_policy(), **stages)
        return PipelineAnswerer(system)

    def live_policy(self, arrays: Arrays, explores: bool) -> Policy:
        make = partial(self._restored_policy, arrays, explores)
        policy = Lasting(make) if self._is_outside("policy") else make()
        return self.assembler.guarded("policy", self.arm.choices["policy"], policy)

    def _restored_policy(self, arrays: Arrays, explores: bool) -> Any:
        policy = self._fresh_policy(self.assembler)
        guard = Guard(f"The policy '{self.arm.choices['policy'].name}'")
        if isinstance(policy, LearningPolicy):
            guard.run(policy.restore, arrays)
        return policy if explores and self.arm.learns else guard.run(without_exploration, policy)

    def fresh_learner(self) -> LearnerParts:
        # A caller never waits for learning.
        assembler = replace(self.assembler, hosting=self._hosting("learning"))
        choices, policy = self.arm.choices, self._fresh_policy(assembler)
        reward = assembler.make("reward", choices["reward"]) if self.arm.method else NoReward()
        return LearnerParts(policy, reward, not self.arm.learns, learning_guard(choices, None))

    def warm_up(self) -> None:
        from dialogue.speech.voice import pieces

        self.listener()
        if self.assembler.table:
            self.assembler.resources.understanding()
        if "world" in self.arm.parts:
            self._runner()
        for part in map(self.part, (*STAGES, "agent")):
            # Asking also starts an outside part's process.
            getattr(getattr(part, "part", part), "warm_up", lambda: None)()
        if voice := self.part("voice"):
            pinned = Pinned(self.arm.study)
            for piece in pieces(read_aloud(pinned.greeting(), language=pinned.language())):
                voice.wav(piece, False)

    def _fresh_policy(self, assembler: Assembler) -> Any:
        """None for an agent."""
        choice = self.arm.choices.get("policy")
        return assembler.make("policy", choice) if choice else None
