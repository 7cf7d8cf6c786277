"""Turn features for calls that another system took, from its log alone.

DSTC2's turn is the system's output and then the caller's input. Ours is the caller's input and
then the reply, so each input is paired with the next turn's output.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from dialogue.acts import DONTCARE, NAME, THIS, Action, Acts, top_acts
from dialogue.corpora.dstc2 import LoggedCall
from dialogue.pipeline.tracker import Belief, Tracker
from reward.features import TurnView, turn_features

_BY_FIRST_KIND = {
    "request": "request",
    "expl-conf": "confirm",
    "select": "select",
    "repeat": "pardon",
    "confirm-domain": "pardon",
    "reqmore": "reqmore",
    "welcomemsg": "restart",
    "restart": "restart",
    "help": "help",
    "bye": "bye",
}


def slots_in(calls: Iterable[LoggedCall]) -> dict[str, list[str]]:
    """The searchable slots and the values that the logs show, largest slot first."""
    values = defaultdict(set)
    for turn in (turn for call in calls for turn in call.turns):
        for act in (act for each in turn.understood for act in each.acts):
            if act.kind == "inform" and act.slot not in (NAME, THIS) and act.value != DONTCARE:
                values[act.slot].add(act.value)
    order = sorted(values, key=lambda slot: (-len(values[slot]), slot))
    return {slot: sorted(values[slot]) for slot in order}


def logged_features(call: LoggedCall, slots: Mapping[str, Sequence[str]]) -> np.ndarray:
    return np.array([turn_features(view) for view in _views(call, slots)])


def _views(call: LoggedCall, slots: Mapping[str, Sequence[str]]) -> Iterator[TurnView]:
    belief = Belief()
    offer: dict[str, str] = {}
    replies = [*(turn.system_acts for turn in call.turns[1:]), ()]
    for number, (turn, reply) in enumerate(zip(call.turns, replies, strict=True), start=1):
        offer = _on_offer(offer, turn.system_acts)
        before, belief = belief, Tracker().update(belief, turn.system_acts, turn.understood)
        goal = belief.likeliest_goal()
        fits = bool(offer) and all(
            goal.get(slot, DONTCARE) in (value, DONTCARE) for slot, value in offer.items()
        )
        action = summary_action(reply, top_acts(turn.understood), offer.get(NAME, ""))
        yield TurnView(
            number, slots, turn.system_acts, before, turn.understood, belief, fits, action, reply
        )


def _on_offer(offer: dict[str, str], system: Acts) -> dict[str, str]:
    """What has been said so far of the venue under discussion."""
    told = {act.slot: act.value for act in system if act.kind in ("offer", "inform")}
    return offer | told if told.get(NAME, offer.get(NAME)) == offer.get(NAME) else told


def summary_action(reply: Acts, caller: Acts, on_offer: str) -> Action:
    """The action of ours that would have given these system acts."""
    asked = {act.slot for act in caller if act.kind in ("request", "confirm")}
    kinds = {act.kind for act in caller}
    if not reply:
        # A log ends with the caller's last words.
        return Action("bye" if "bye" in kinds else "")
    for act in reply:
        if act.kind in _BY_FIRST_KIND:
            return Action(_BY_FIRST_KIND[act.kind], act.slot)
    told = {act.slot: act.value for act in reply if act.kind in ("offer", "inform")}
    if any(act.kind == "inform" and act.slot == NAME for act in caller):
        return Action("inform_byname")
    if told.get(NAME) == on_offer and asked & told.keys():
        return Action("inform_requested")
    return Action("inform_alternative" if "reqalts" in kinds and on_offer else "inform")
