"""A responder's events as messages for the call page."""

from dataclasses import asdict

from dialogue.responder import (
    Audio,
    End,
    Hush,
    Noticed,
    Opening,
    Prompt,
    ReadOut,
    ReplyGrew,
    Said,
    Speaking,
    Spoken,
    SystemEvent,
    Thinking,
    Turn,
    TurnTaken,
)
from trial_site.studies.models import Participant

Message = dict[str, object] | bytes


class Page:
    def __init__(self, participant: Participant) -> None:
        self._is_bot, self._shows_replies = participant.is_bot, participant.study.plan.show_replies
        self._streams = participant.study.plan.streams
        self._last_shown: Turn | None = None

    def history(self, opening: Opening) -> Message:
        if self._streams and not self._is_bot:
            return {"type": "history", "greeting": "", "turns": []}
        self._last_shown = opening.turns[-1] if opening.turns else None
        turns = list(map(self._words, opening.turns))
        return {"type": "history", "greeting": self._visible(opening.greeting), "turns": turns}

    def message(self, event: SystemEvent) -> Message | None:
        return self._in_stream(event) if self._streams else self._by_turns(event)

    def _in_stream(self, event: SystemEvent) -> Message | None:
        """Nothing here tells a worker one arm from another."""
        match event:
            case Audio(pcm):
                return pcm
            case Hush():
                return {"type": "hush"}
            case Noticed("ready"):
                return {"type": "ready"}
            case Noticed("silent_microphone") | End():
                return self._by_turns(event)
            case Said(text) if self._is_bot:
                return {"type": "said", "text": text}
            case TurnTaken() | ReplyGrew() if self._is_bot:
                return self._by_turns(event)
        return None

    def _by_turns(self, event: SystemEvent) -> Message | None:
        match event:
            case Audio():
                return event.to_wav()
            case TurnTaken(turn) if turn.reply.text:
                return self._shown("turn", turn)
            case ReplyGrew(turn) if self._is_news(turn):
                return self._shown("turn", turn)
            case Thinking(turn):
                return self._shown("thinking", turn)
            case Speaking(reply, slow, may_cut):
                return {"type": "speaking", "reply": reply, "slow": slow, "interruptible": may_cut}
            case ReadOut(speech):
                return {"type": "read_out", "speech": speech}
            case Spoken(is_last):
                return {"type": "spoken", **({"last": True} if is_last else {})}
            case Hush():
                return {"type": "hearing"}
            case Prompt(text):
                return {"type": "prompt", "text": self._visible(text)}
            case Noticed("listening" | "silent_microphone" as what):
                return {"type": what}
            case End():
                return {"type": "ended"}
        return None

    def _is_news(self, turn: Turn) -> bool:
        last = self._last_shown
        return not last or (last.number, last.reply.text) != (turn.number, turn.reply.text)

    def _shown(self, kind: str, turn: Turn) -> Message:
        """`joined` has the page replace the turn that it showed last."""
        last, self._last_shown = self._last_shown, turn
        joined = {"joined": True} if last and last.number == turn.number else {}
        return {"type": kind, **self._words(turn), **joined}

    def _words(self, turn: Turn) -> dict[str, object]:
        """A bot cannot read well, so it gets any acts too."""
        reply = turn.reply
        words = {"number": turn.number, "caller": turn.said, "system": self._visible(reply.text)}
        if not self._is_bot:
            return words
        acts = asdict(reply.trace.system) if reply.trace and reply.trace.action else None
        return words | {"acts": acts, "reply": reply.text}

    def _visible(self, reply: str) -> str:
        """In a study whose replies are only heard, the page never has their text."""
        return reply if self._shows_replies else ""
