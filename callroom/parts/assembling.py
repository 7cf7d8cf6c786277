"""Parts made by name, with outside code behind guards."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from callroom.parts import checked as checked_parts
from callroom.parts.hosting.stand_ins import LEARNING_LIMIT_SECS, Hosting
from callroom.parts.registry import Choice, registered
from callroom.parts.shipped import Resources
from dialogue.agents.answerer import AgentAnswerer, Follower
from dialogue.agents.endpoints import Endpoint
from dialogue.domains.domain import Domain
from dialogue.errors import InputError
from dialogue.guard import Guard
from dialogue.worlds.tools import Tools

USUAL_LIMIT_SECS, AGENT_LIMIT_SECS = 5.0, 30.0
STAGES = ("decoder", "tracker", "generator")
CHECKED = {
    "policy": checked_parts.CheckedPolicy,
    "decoder": checked_parts.CheckedDecoder,
    "tracker": checked_parts.CheckedTracker,
    "generator": checked_parts.CheckedGenerator,
    "recogniser": checked_parts.CheckedRecogniser,
    "voice": checked_parts.CheckedVoice,
}


@dataclass(frozen=True)
class Assembler:
    # None in a study of scenarios.
    table: Domain | None
    resources: Resources
    limit_secs: float = USUAL_LIMIT_SECS
    # With it, outside parts run in processes of their own, which see to their time limits.
    hosting: Hosting | None = None

    @property
    def domain(self) -> Domain:
        """For whatever cannot do without one."""
        if not self.table:
            raise InputError("This needs a domain's table, and scenarios have none.")
        return self.table

    def make(self, kind: str, choice: Choice) -> Any:
        source = registered(kind, choice.name)
        if self.hosting and source.is_outside:
            return self.hosting.make(kind, choice, self.table, self.limit_secs)
        return source.make(choice.options, self.table, self.resources)

    def pinned(self, kind: str, choice: Choice) -> Choice:
        """With whatever a part that uses an endpoint would otherwise take from there."""
        if "endpoint" not in choice.options:
            return choice
        Endpoint.named(choice.options["endpoint"])
        found: dict[str, Any] = getattr(self.make(kind, choice), "pinned_options", dict)()
        return Choice(choice.name, {**choice.options, **found})

    def agent_answerer(
        self, agent: Any, guard: Guard, tools: Tools, sent_turns: int = 0
    ) -> AgentAnswerer:
        follower = Follower(self.table, self.resources.understanding()) if self.table else None
        return AgentAnswerer(agent, guard, tools, follower, sent_turns, self.resources.language)

    def guarded(self, kind: str, choice: Choice, part: Any = None) -> Any:
        """`part` is one that was made from this choice."""
        part, source = part or self.make(kind, choice), registered(kind, choice.name)
        if not (source.is_outside and kind in CHECKED):
            return part
        return CHECKED[kind](part, Guard(source.label, None if self.hosting else self.limit_secs))


def learning_guard(
    choices: Mapping[str, Choice], limit_secs: float | None = LEARNING_LIMIT_SECS
) -> Guard | None:
    sources = [registered(k, choices[k].name) for k in ("policy", "reward") if k in choices]
    first, *others = [each.label for each in sources if each.is_outside] or [""]
    label = " or ".join([first, *map(str.lower, others)])
    return Guard(label, limit_secs) if label else None
