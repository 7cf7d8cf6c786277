"""What the system says to fixed callers, as text, and the rule for recording it again.

It holds words and acts and no probability, so that float noise cannot change it.
"""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from random import Random

from callroom.parts import catalogue
from dialogue import behaviour
from dialogue.acts import TextHypothesis, top_acts
from dialogue.domains.goals import draw_goal
from dialogue.domains.tasks import task_text
from dialogue.pipeline.generation import greeting
from dialogue.pipeline.state import State
from dialogue.pipeline.system import DialogueSystem
from policy.baselines import HandWritten
from policy.gp_sarsa import GPSarsa

FOLDER = Path(__file__).with_name("recorded")
_TASKS = 8


class Refused(Exception):
    """Recording again would hide a change of behaviour."""


@dataclass(frozen=True)
class Recording:
    version: int
    # The lines of each dialogue, and of each domain's tasks, by a title.
    parts: dict[str, list[str]]

    @staticmethod
    def read(path):
        head, *parts = path.read_text(encoding="utf-8").split("\n## ")
        lines = map(str.splitlines, parts)
        return Recording(int(head.split()[-1]), {title: rest for title, *rest in lines})

    def text(self):
        parts = ("\n".join((f"\n## {title}", *lines, "")) for title, lines in self.parts.items())
        return f"behaviour_version {self.version}\n{''.join(parts)}"

    def save(self, path):
        """At the same version, parts may only be added."""
        old = Recording.read(path)
        changed = [title for title, lines in old.parts.items() if self.parts.get(title) != lines]
        if self.version < old.version:
            raise Refused(f"The recording is of a later version, {old.version}.")
        if changed and self.version == old.version:
            raise Refused(f"Add a version to dialogue/behaviour.py first. These differ: {changed}")
        path.write_text(self.text(), encoding="utf-8")


def play():
    parts = {}
    for name, callers in tomllib.loads((FOLDER / "callers.toml").read_text("utf-8")).items():
        domain = catalogue.find_domain(name)
        understanding = catalogue.find_understanding(domain)
        policies = {"hand-written": HandWritten()}
        if name == catalogue.DEFAULT_DOMAIN:
            # It explores, from a seed. A greedy choice between equal values would hang on noise.
            policies["learned"] = GPSarsa.from_bytes(catalogue.SHIPPED_POLICY.read_bytes())
        for caller, turns in callers.items():
            for label, policy in policies.items():
                system = DialogueSystem(domain, understanding, policy)
                parts[f"{name}, {caller}, {label}"] = list(_dialogue(system, turns, seed=caller))
        parts[f"{name}, greeting"] = [greeting(domain).text]
        parts[f"{name}, tasks"] = [
            " ".join(task_text(domain, draw_goal(domain, rng), rng))
            for rng in map(Random, range(_TASKS))
        ]
    return Recording(behaviour.VERSION, parts)


def _dialogue(system, turns, seed):
    state = State()
    for turn in turns:
        texts = {turn: 1.0} if isinstance(turn, str) else turn
        answer = system.answer(state, [TextHypothesis(*each) for each in texts.items()], seed)
        exchange, reply, state = answer.exchange, answer.reply, answer.exchange.state
        yield f"Caller: {' | '.join(texts) or '(nothing)'}"
        yield f"        {_written(top_acts(exchange.caller))}"
        yield f"System: {reply.text}"
        yield f"        {exchange.decision.action}: {_written(exchange.system.acts)}"
        if reply.speech != reply.text:
            yield f"        aloud: {reply.speech}"
        if exchange.ends_call:
            return


def _written(acts):
    return " ".join(map(str, acts)) or "null()"
