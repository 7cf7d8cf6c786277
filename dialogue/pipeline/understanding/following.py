"""Understanding a call that another system took, from its log."""

from collections.abc import Iterator

from dialogue.acts import NAME, QUESTION_KINDS, ActHypothesis, Acts
from dialogue.corpora.dstc2 import LoggedCall
from dialogue.domains.domain import Domain
from dialogue.pipeline.state import State, in_context
from dialogue.pipeline.tracker import Belief
from dialogue.pipeline.understanding.model import Understanding


def decode_call(
    domain: Domain, understanding: Understanding, call: LoggedCall
) -> Iterator[tuple[Acts, tuple[ActHypothesis, ...], Belief]]:
    """Each turn's system acts, less questions about what cannot be searched; and what follows."""
    rows = {row[NAME].casefold(): place for place, row in enumerate(domain.entities)}
    offered: tuple[int, ...] = ()
    # A log may name a row that the table lacks, or leave the system's acts out.
    is_unknown, belief = False, Belief()
    for turn in call.turns:
        system_acts = tuple(
            act
            for act in turn.system_acts
            if act.kind not in QUESTION_KINDS or act.slot in domain.informable
        )
        names = [act.value for act in turn.system_acts if (act.kind, act.slot) == ("offer", NAME)]
        offered += tuple(rows[name.casefold()] for name in names if name.casefold() in rows)
        is_unknown = names[-1].casefold() not in rows if names else is_unknown
        caller = understanding.decode(turn.heard, turn.system_acts)
        if not is_unknown and (offered or turn.system_acts):
            in_order = tuple(dict.fromkeys(offered))
            state = State(
                belief=belief, system_acts=turn.system_acts, offered=offered, in_order=in_order
            )
            caller = in_context(domain, state, caller)
        belief = understanding.tracker.update(belief, system_acts, caller)
        yield system_acts, caller, belief


def follow(
    domain: Domain, understanding: Understanding, call: LoggedCall
) -> Iterator[tuple[tuple[ActHypothesis, ...], Belief]]:
    """The acts and the belief after each turn."""
    return (each[1:] for each in decode_call(domain, understanding, call))
