"""How a domain will sound: some tasks, and a simulated caller's call. It needs no decoder."""

from dataclasses import dataclass
from random import Random

from dialogue.domains.domain import Domain
from dialogue.domains.goals import draw_goal
from dialogue.domains.tasks import task_text
from dialogue.pipeline.generation import Templates, greeting
from dialogue.pipeline.loop import Policy
from dialogue.pipeline.simulation.caller import Habits
from dialogue.pipeline.simulation.calls import Simulator
from dialogue.pipeline.simulation.speaking import verbalise
from dialogue.pipeline.tracker import Tracker

_TASKS = 5
_TO_THE_POINT = Habits(digresses=0.0, asks_by_name=0.0, agrees_to_mistake=0.0, bye_when_done=1.0)


@dataclass(frozen=True)
class Preview:
    tasks: list[str]
    # Who speaks, and their words.
    dialogue: list[tuple[str, str]]


def preview(domain: Domain, policy: Policy, seed: int = 0) -> Preview:
    rng = Random(seed)
    tasks = [" ".join(task_text(domain, draw_goal(domain, rng), rng)) for _ in range(_TASKS)]
    call = Simulator(domain, Tracker(), 0.0, _TO_THE_POINT).call(policy, rng)
    dialogue = [("System", greeting(domain).text)]
    for said, exchange in zip(call.said, call.exchanges, strict=True):
        dialogue += [
            ("Caller", verbalise(domain, said, rng)),
            ("System", Templates(domain).reply(exchange, rng)),
        ]
    return Preview(tasks, dialogue)
