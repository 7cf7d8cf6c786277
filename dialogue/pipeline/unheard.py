"""What an interrupted reply failed to give."""

import re
from collections.abc import Collection
from dataclasses import replace

from dialogue.acts import NAME, Act, Acts
from dialogue.domains.domain import Domain
from dialogue.pipeline.full_acts import SystemTurn
from dialogue.pipeline.generation import read_aloud
from dialogue.pipeline.generation.cells import spoken_cells
from dialogue.pipeline.state import State
from dialogue.responder import Reply
from dialogue.words import end_of

_DETAILS = ("inform", "unknown")
_REFUSALS = ("canthelp", "canthelp.exception")
_CLAUSE_END = re.compile(r"[.?!](?= |$)|, and |$")


def unheard_slots(domain: Domain, acts: Acts, reply: Reply, characters: int) -> list[str]:
    """The slots that are not told in full by so many characters of the reply's speech."""
    if characters >= len(reply.speech):
        return []
    cells = spoken_cells(domain, acts)
    cut = (
        act.slot
        for act in acts
        if act.kind in ("offer", *_DETAILS, *_REFUSALS)
        # A reply that says "it" has no name to cut off.
        and (act.kind != "offer" or end_of(act.value, reply.text))
        and len(read_aloud(reply.text[: _told_by(domain, act, reply.text)], cells)) > characters
    )
    return list(dict.fromkeys(cut))


def _told_by(domain: Domain, act: Act, text: str) -> int:
    """Where the text has told it. If the wording hides that, it takes the whole."""
    wording = domain.slots.get(act.slot)
    if act.kind in _REFUSALS:
        refusal = re.search(r"there is no [^.]*", text, re.IGNORECASE)
        return refusal.end() if refusal else len(text)
    if act.value and not (wording and wording.yes_no):
        for written in (act.value, wording.say(act.value) if wording else act.value):
            pattern = rf"(?<!\w){re.escape(written)}(?!\w)"
            if ends := [each.end() for each in re.finditer(pattern, text, re.IGNORECASE)]:
                # A value may also be a word of the name, which comes first.
                return ends[0 if act.slot == NAME else -1]
        # An agent may space or punctuate it in its own way.
        if end := end_of(act.value.partition(",")[0], text):
            return end
    elif wording and (label := re.search(re.escape(wording.label), text, re.IGNORECASE)):
        return next(_CLAUSE_END.finditer(text, label.end())).start()
    return len(text)


def as_heard(turn: SystemTurn, unheard: Collection[str]) -> SystemTurn:
    """Without its name, nothing was told of a row. Half a refusal is none."""
    if not unheard:
        return turn
    acts = tuple(act for act in _told(turn.acts, unheard) if act.kind not in _REFUSALS)
    return replace(turn, acts=acts, row=None if NAME in unheard else turn.row)


def still_owing(state: State, unheard: Collection[str]) -> State:
    """The tracker keeps a request open until the system's acts have answered it."""
    return replace(state, system_acts=_told(state.system_acts, unheard)) if unheard else state


def _told(acts: Acts, unheard: Collection[str]) -> Acts:
    return tuple(act for act in acts if not (act.kind in _DETAILS and act.slot in unheard))
