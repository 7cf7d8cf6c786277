"""Real and simulated calls in one form, for fitting the one to the other and comparing them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dialogue.acts import DONTCARE, NAME, Act, ActHypothesis, Acts
from dialogue.corpora.dstc2 import read_labelled, read_rating
from dialogue.domains.domain import Domain
from dialogue.domains.goals import Goal
from dialogue.pipeline.full_acts import SystemTurn
from dialogue.pipeline.objective import objective_success
from dialogue.pipeline.simulation.calls import SimulatedCall
from dialogue.pipeline.simulation.fitted_channel import content_of


class ObservedTurn(NamedTuple):
    prompt: SystemTurn
    said: Acts
    # The decoder's list, likeliest first.
    heard: tuple[ActHypothesis, ...]


@dataclass(frozen=True)
class ObservedCall:
    goal: Goal
    turns: tuple[ObservedTurn, ...]
    objective: bool
    rating: bool | None = None

    @staticmethod
    def simulated(call: SimulatedCall) -> "ObservedCall":
        prompts = [SystemTurn((Act("welcomemsg"),)), *(each.system for each in call.exchanges)]
        turns = (
            ObservedTurn(prompt, content_of(said), _merged(exchange.caller))
            for prompt, said, exchange in zip(prompts, call.said, call.exchanges, strict=False)
        )
        return ObservedCall(call.goal, tuple(turns), call.objective)

    @staticmethod
    def read(domain: Domain, folder: Path) -> "ObservedCall":
        """One of DSTC2's calls. Its task's constraints are those after any fallback."""
        call = read_labelled(folder)
        task = json.loads((folder / "label.json").read_bytes())["task-information"]["goal"]
        wanted = {slot: value for slot, value in task["constraints"] if value != DONTCARE}
        goal = Goal(wanted, tuple(task["request-slots"]))
        turns = tuple(
            ObservedTurn(
                _with_row(domain, turn.system_acts),
                content_of(label.acts or ()),
                _merged(turn.understood),
            )
            for turn, label in zip(call.log.turns, call.labels, strict=True)
        )
        success = objective_success(domain, goal, (turn.prompt for turn in turns))
        return ObservedCall(goal, turns, success, read_rating(folder)[1])


def _with_row(domain: Domain, acts: Acts) -> SystemTurn:
    names = [act.value for act in acts if act.kind == "offer"]
    return SystemTurn(acts, min(domain.matching({NAME: names[0]}), default=None) if names else None)


def _merged(heard: tuple[ActHypothesis, ...]) -> tuple[ActHypothesis, ...]:
    chances: dict[Acts, float] = {}
    for each in heard:
        acts = content_of(each.acts)
        chances[acts] = chances.get(acts, 0.0) + each.probability
    ranked = sorted(chances.items(), key=lambda item: -item[1])
    return tuple(ActHypothesis(*each) for each in ranked) or (ActHypothesis((), 1.0),)
