"""What a bot means to say, and what it makes of the replies. `calling.py` carries the words."""

import json
from collections.abc import Sequence
from contextlib import suppress
from random import Random
from typing import Any, Protocol

from pydantic import TypeAdapter

from dialogue.acts import Act
from dialogue.agents.asides import HANG_UP, sort_out
from dialogue.agents.chat_model import ChatModel
from dialogue.agents.completion import Message
from dialogue.agents.progress import Progress
from dialogue.domains.domain import Domain
from dialogue.domains.goals import Goal
from dialogue.languages.language import ENGLISH, Language
from dialogue.pipeline.full_acts import SystemTurn
from dialogue.pipeline.objective import objective_success
from dialogue.pipeline.simulation.caller import AgendaCaller, Habits
from dialogue.pipeline.simulation.speaking import verbalise
from dialogue.scoring.scenarios import note_from_replies
from dialogue.worlds.scenarios import Scenario
from trial_site.live.protocol import MAX_TEXT_CHARACTERS
from trial_site.rehearsal.following.replies import follow, note_from

_SYSTEM_TURN = TypeAdapter(SystemTurn)
_ROLE = (
    "You are phoning a service, as the person on this card.\n\n{card}\n\n{questions}"
    "Write only what you say, a sentence or two at a time, as people speak. Give a detail when it "
    "is needed, not all at once, and make none up. When your business is done, or cannot be, "
    f"write only {HANG_UP}."
)
_LOOKING_BACK = (
    '[The call is over. Answer with one JSON object and nothing else: {form}. Under "note", give '
    'just what you were told, or "". "satisfied" is whether your request was dealt with properly.]'
)


class Caller(Protocol):
    def line(self) -> str | None:
        """What it says next. None hangs up."""

    def hear(self, number: int, reply: str, acts: Any = None) -> None:
        """The reply to its turn of that number, in place of any that it had for that turn."""

    @property
    def succeeded(self) -> bool:
        """In its own view."""

    def note(self) -> dict[str, str]: ...


class GoalCaller:
    """The agenda-based simulated user. With a script, it says that whatever it is told."""

    def __init__(
        self, domain: Domain, goal: Goal, rng: Random, script: Sequence[str] | None = None
    ) -> None:
        self._domain, self._goal, self._rng = domain, goal, rng
        self._agenda = AgendaCaller(domain, goal, Habits(), rng)
        self._script = None if script is None else iter(script)
        self._replies: list[SystemTurn] = []

    def line(self) -> str | None:
        if self._script is not None:
            return next(self._script, None)
        last = self._replies[-1] if self._replies else SystemTurn((Act("welcomemsg"),))
        acts = self._agenda.respond(last)
        return None if acts is None else verbalise(self._domain, acts, self._rng)

    def hear(self, number: int, reply: str, acts: Any = None) -> None:
        del self._replies[number - 1 :]
        if acts:
            self._replies.append(_SYSTEM_TURN.validate_python(acts))
        else:
            self._replies.append(follow(self._domain, self._goal, self._replies, reply))

    @property
    def succeeded(self) -> bool:
        return objective_success(self._domain, self._goal, self._replies)

    def note(self) -> dict[str, str]:
        return note_from(self._domain, self._goal, self._replies)


class ScriptedCaller:
    """It says its scenario's script, or else reads out its card. It notes any right answer."""

    def __init__(self, scenario: Scenario, language: Language = ENGLISH) -> None:
        self._language = language
        self._scenario, self._replies = scenario, list[str]()
        self._lines = iter(scenario.script or scenario.paragraphs)

    def line(self) -> str | None:
        return next(self._lines, "")[:MAX_TEXT_CHARACTERS] or None

    def hear(self, number: int, reply: str, acts: Any = None) -> None:
        self._replies[number - 1 :] = [reply]

    @property
    def succeeded(self) -> bool:
        return bool(self._replies) and all(self.note().values())

    def note(self) -> dict[str, str]:
        return note_from_replies(self._scenario, self._replies, self._language)


class ModelCaller:
    """A language model that sees what a worker does: the card and the note's questions."""

    def __init__(
        self, scenario: Scenario, greeting: str, chat: ChatModel, language: Language = ENGLISH
    ) -> None:
        self._chat, self._questions = chat, list(scenario.answers)
        asked = f"Find out: {'; '.join(self._questions)}\n\n" * bool(self._questions)
        role = _ROLE.format(card=scenario.card, questions=asked)
        role += f" Speak {language.name}." * (not language.is_english)
        self._opening = [{"role": "system", "content": role}, {"role": "user", "content": greeting}]
        # What it said and what it was told, in each turn.
        self._turns: list[tuple[str, str]] = []
        self._said, self._is_leaving = "", False
        self._verdict: dict[str, Any] | None = None

    def line(self) -> str | None:
        if self._is_leaving:
            return None
        said = sort_out(self._ask())
        self._said = " ".join(said.words.split())[:MAX_TEXT_CHARACTERS]
        self._is_leaving = said.hangs_up
        return self._said or None

    def hear(self, number: int, reply: str, acts: Any = None) -> None:
        said = [each for each, _ in self._turns[number - 1 :]] + [self._said]
        self._turns[number - 1 :] = [(" ".join(said), reply)]

    @property
    def succeeded(self) -> bool:
        return self._looked_back().get("satisfied") is True

    def note(self) -> dict[str, str]:
        note = self._looked_back().get("note")
        given = note if isinstance(note, dict) else {}
        return {key: str(given[key]) for key in self._questions if given.get(key) is not None}

    def _looked_back(self) -> dict[str, Any]:
        if self._verdict is None:
            form = json.dumps({"note": dict.fromkeys(self._questions, "…"), "satisfied": True})
            text, self._verdict = self._ask(_LOOKING_BACK.format(form=form)), {}
            with suppress(ValueError):
                text = text.rpartition("</think>")[2]
                self._verdict, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
        return self._verdict or {}

    def _ask(self, more: str = "") -> str:
        messages: list[Message] = [dict(each) for each in self._opening]
        for said, reply in self._turns:
            messages.append({"role": "assistant", "content": said or "(no words)"})
            messages.append({"role": "user", "content": reply or "(no reply)"})
        messages[-1]["content"] = f"{messages[-1]['content']}\n\n{more}".strip()
        return self._chat.ask_for_all(messages, [], Progress(label="The bots' model")).text
