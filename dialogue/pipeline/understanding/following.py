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
) -> Iterator[tuple[Acts, tuple[ActHypothesis, ...]]]:
    """Each turn's system acts, less questions about what cannot be searched, and caller acts."""
    offered: tuple[int, ...] = ()
    for turn in call.turns:
        system_acts = tuple(
            act
            for act in turn.system_acts
            if act.kind not in QUESTION_KINDS or act.slot in domain.informable
        )
        for act in turn.system_acts:
            if (act.kind, act.slot) == ("offer", NAME):
                offered += tuple(sorted(domain.matching({NAME: act.value})))[:1]
        state = State(offered=offered, in_order=tuple(dict.fromkeys(offered)))
        caller = understanding.decode(turn.heard, turn.system_acts)
        # A log may name a row that the table lacks, or leave the system's acts out.
        unknown_offer = not offered and "offer" in ({a.kind for a in turn.system_acts} or {"offer"})
        yield system_acts, caller if unknown_offer else in_context(domain, state, caller)


def follow(
    domain: Domain, understanding: Understanding, call: LoggedCall
) -> Iterator[tuple[tuple[ActHypothesis, ...], Belief]]:
    """The acts and the belief after each turn."""
    belief = Belief()
    for system_acts, caller in decode_call(domain, understanding, call):
        belief = understanding.tracker.update(belief, system_acts, caller)
        yield caller, belief
