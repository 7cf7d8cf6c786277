"""The belief tracker: a dynamic Bayesian network with goal, method and history nodes.

Each slot's goal g is filtered exactly, summing over what the caller did about that slot:

    b'(v) ∝ b(v) · (q_silent + Σ_{u≠v} q_deny(u)) + q_inform(v)^γ · Σ_g b(g) · r(g → v, context)

q is the decoder's probability of each act. r is a likelihood ratio: how much more often than
the decoder assumes a caller states v, given the old goal g (the same value, another, or none
yet) and what the system has just said. With every r and γ at 1 this is DSTC2's focus tracker.

Some turns state a value only by implication. Each kind adds to q_inform with its own weight.

A goal is any wish, in the text form of `dialogue.domains.wishes`. An act that amends a wish, such
as "not Thai" or "under $800", moves its share q of each old goal's probability to that goal as
amended.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field

import numpy as np

from dialogue.acts import (
    AMENDING_KINDS,
    DONTCARE,
    NAME,
    THIS,
    Act,
    ActHypothesis,
    Acts,
    slots_asked_about,
)
from dialogue.arrays import Arrays
from dialogue.domains.wishes import amend, any_of, is_plain

METHODS = ("none", "byconstraints", "byname", "byalternatives", "finished", "restart")
_NEGLIGIBLE = 1e-4
_INFORMING = frozenset(AMENDING_KINDS) - {"deny"}
# A request that went unanswered fades, or faint mishearings would add up over a long call.
_REQUEST_MEMORY = 0.9

Distribution = dict[str, float]


@dataclass(frozen=True, slots=True)
class Belief:
    # For each slot, likeliest value first. The missing mass is "not mentioned".
    goals: dict[str, Distribution] = field(default_factory=dict)
    method: Distribution = field(default_factory=lambda: {"none": 1.0})
    # History: what is waiting for an answer, what has been agreed, and the last turn's act kinds.
    requested: Distribution = field(default_factory=dict)
    grounded: Distribution = field(default_factory=dict)
    heard: Distribution = field(default_factory=dict)

    def unmentioned(self, slot: str) -> float:
        return max(0.0, 1 - sum(self.goals.get(slot, {}).values()))

    def best(self, slot: str) -> tuple[str, float]:
        """The likeliest mentioned value and its probability, or ("", 0)."""
        return next(iter(self.goals.get(slot, {}).items()), ("", 0.0))

    def likeliest_goal(self) -> dict[str, str]:
        """Those of the likeliest wishes that are one value, or "dontcare"."""
        return {slot: text for slot, text in self.likeliest_wishes().items() if is_plain(text)}

    def likeliest_wishes(self) -> dict[str, str]:
        """Each slot's best wish, where that is likelier than "not mentioned"."""
        goal = {}
        for slot in self.goals:
            value, probability = self.best(slot)
            if value and probability >= self.unmentioned(slot):
                goal[slot] = value
        return goal

    def likeliest_method(self) -> str:
        return max(self.method, key=self.method.__getitem__)


@dataclass(frozen=True, slots=True)
class SlotEvidence:
    """What one turn says about one slot."""

    informed: Distribution
    denied: Distribution
    # "asked", "refused" (the system found nothing with this slot's value) or "free".
    context: str
    # (kind, value, probability), where the kind names one of the tracker's `implied_` weights.
    implied: tuple[tuple[str, str, float], ...] = ()
    amended: tuple[tuple[Acts, float], ...] = ()


@dataclass(frozen=True)
class Tracker:
    """The fields are r and γ of the formula above."""

    first_free: float = 1.0
    first_asked: float = 1.0
    change_free: float = 1.0
    change_asked: float = 1.0
    change_refused: float = 1.0
    repeat: float = 1.0
    sharpness: float = 1.0
    # Going on to something else after "…, is that right?".
    implied_tacit: float = 0.0
    # "No" to a question about a slot, taken as "no preference".
    implied_declined: float = 0.0
    # "Is it cheap?", taken as a wish that it be.
    implied_checked: float = 0.0

    def update(self, belief: Belief, system: Acts, caller: Sequence[ActHypothesis]) -> Belief:
        heard = _kinds_heard(caller)
        kept = 1 - heard.get("restart", 0.0)
        if any(act.kind == "restart" for act in system):
            belief = Belief()
        evidence = gather_evidence(system, caller)
        goals, grounded = {}, {}
        for slot in belief.goals | evidence:
            old = {value: kept * p for value, p in belief.goals.get(slot, {}).items()}
            goals[slot] = self.filter_goal(old, evidence[slot]) if slot in evidence else old
            informed = evidence[slot].informed if slot in evidence else {}
            # A value is grounded once it has been affirmed or given twice.
            agreed = sum(p * old.get(value, 0.0) for value, p in informed.items())
            untouched = max(0.0, 1 - sum(informed.values()))
            grounded[slot] = agreed + untouched * kept * belief.grounded.get(slot, 0.0)
        method = _method(belief.method, system, caller)
        return Belief(goals, method, _requested(belief, system, caller, kept), grounded, heard)

    def filter_goal(self, old: Distribution, evidence: SlotEvidence) -> Distribution:
        unmentioned = max(0.0, 1 - sum(old.values()))
        first = self.first_asked if evidence.context == "asked" else self.first_free
        change = {"asked": self.change_asked, "refused": self.change_refused}.get(
            evidence.context, self.change_free
        )
        informed = dict(evidence.informed)
        for kind, value, q in evidence.implied:
            informed[value] = informed.get(value, 0.0) + q * getattr(self, f"implied_{kind}")
        unchanged = max(0.0, 1 - sum(informed.values()))
        weights = {value: p * unchanged for value, p in old.items()}
        for value, q in informed.items():
            same = old.get(value, 0.0)
            other = max(0.0, 1 - same - unmentioned)
            ratio = same * self.repeat + unmentioned * first + other * change
            weights[value] = weights.get(value, 0.0) + q**self.sharpness * ratio
        total = sum(weights.values()) + unmentioned * unchanged
        # "No" to a check withdraws the goal, so that mass returns to "not mentioned".
        for value, q in evidence.denied.items():
            if value in old:
                weights[value] -= old[value] * min(q, unchanged)
        share = min(1.0, unchanged / (sum(q for _, q in evidence.amended) or 1))
        for acts, q in evidence.amended:
            for value, p in (*old.items(), ("", unmentioned)):
                moved, new = p * q * share, amend(value, acts)
                weights[new] = weights.get(new, 0.0) + moved
                if value:
                    weights[value] -= moved
        ranked = sorted(weights.items(), key=lambda item: -item[1])
        return {value: weight / total for value, weight in ranked if weight > _NEGLIGIBLE * total}

    def to_arrays(self) -> Arrays:
        return {"parameters": np.array(astuple(self))}

    @staticmethod
    def from_arrays(arrays: Arrays) -> "Tracker":
        return Tracker(*arrays["parameters"].tolist())


def gather_evidence(system: Acts, caller: Sequence[ActHypothesis]) -> dict[str, SlotEvidence]:
    """Resolve "yes", "no" and "I don't mind" against the system's question, slot by slot."""
    asked = slots_asked_about(system)
    proposed = {act.slot: act.value for act in system if act.kind == "expl-conf"}
    open_questions = sorted(asked - proposed.keys())
    informed: dict[str, Distribution] = defaultdict(lambda: defaultdict(float))
    denied: dict[str, Distribution] = defaultdict(lambda: defaultdict(float))
    implied: dict[str, list[tuple[str, str, float]]] = defaultdict(list)
    amended: dict[str, dict[Acts, float]] = defaultdict(lambda: defaultdict(float))
    for hypothesis in caller:
        kinds = {act.kind for act in hypothesis.acts}
        stated = dict(proposed) if "affirm" in kinds else {}
        if any(act.slot == THIS for act in hypothesis.acts):
            stated |= dict.fromkeys(open_questions or proposed, DONTCARE)
        wanted, changes = _by_slot(hypothesis.acts)
        stated |= {slot: any_of(values) for slot, values in wanted.items()}
        if "negate" in kinds:
            # What follows "no" to a check starts afresh.
            stated = dict.fromkeys(proposed.keys() & changes.keys(), DONTCARE) | stated
        for slot, value in stated.items():
            value = amend(value, tuple(changes.pop(slot))) if slot in changes else value
            informed[slot][value] += hypothesis.probability
        for slot, acts in changes.items():
            amended[slot][tuple(acts)] += hypothesis.probability
        for slot, value in proposed.items() if "negate" in kinds else ():
            if slot not in stated:
                denied[slot][value] += hypothesis.probability
        hints = {
            act.slot: ("checked", act.value) for act in hypothesis.acts if act.kind == "confirm"
        }
        if "negate" in kinds:
            hints |= dict.fromkeys(open_questions, ("declined", DONTCARE))
        elif kinds & {"inform", "request", "thankyou", "ack"} and "deny" not in kinds:
            hints |= {slot: ("tacit", value) for slot, value in proposed.items()}
        for slot, (kind, value) in hints.items():
            if slot not in stated and slot not in changes:
                implied[slot].append((kind, value, hypothesis.probability))
    contexts = {act.slot: "refused" for act in system if act.kind == "canthelp"}
    contexts |= dict.fromkeys(asked, "asked")
    return {
        slot: SlotEvidence(
            informed[slot],
            denied[slot],
            contexts.get(slot, "free"),
            tuple(implied[slot]),
            tuple(amended[slot].items()),
        )
        for slot in dict.fromkeys([*informed, *denied, *implied, *amended])
    }


def _by_slot(acts: Acts) -> tuple[dict[str, list[str]], dict[str, list[Act]]]:
    """The values that are wanted, and the acts that amend a wish."""
    wanted: dict[str, list[str]] = {}
    changes: dict[str, list[Act]] = {}
    for act in acts:
        if act.kind == "inform" and act.slot != THIS:
            wanted.setdefault(act.slot, []).append(act.value)
        elif act.kind in AMENDING_KINDS:
            changes.setdefault(act.slot, []).append(act)
    return wanted, changes


def _kinds_heard(caller: Sequence[ActHypothesis]) -> Distribution:
    heard: Distribution = {} if caller else {"null": 1.0}
    for hypothesis in caller:
        kinds = ("inform" if act.kind in _INFORMING else act.kind for act in hypothesis.acts)
        for kind in dict.fromkeys(kinds) or ("null",):
            heard[kind] = min(1.0, heard.get(kind, 0.0) + hypothesis.probability)
    return heard


def _method(old: Distribution, system: Acts, caller: Sequence[ActHypothesis]) -> Distribution:
    """A turn either states a method or leaves it. Ending and restarting last one turn."""
    anything_else = any(act.kind == "reqmore" for act in system)
    method = dict.fromkeys(METHODS, 0.0)
    for hypothesis in caller:
        if stated := _method_stated(hypothesis.acts, anything_else):
            method[stated] += hypothesis.probability
    unstated = max(0.0, 1 - sum(method.values()))
    for name, probability in old.items():
        method["none" if name in ("finished", "restart") else name] += unstated * probability
    return method


def _method_stated(acts: Acts, anything_else: bool) -> str | None:
    kinds = {act.kind for act in acts}
    informed = {act.slot for act in acts if act.kind == "inform"}
    if NAME in informed:
        return "byname"
    if "reqalts" in kinds:
        return "byalternatives"
    if informed or not kinds.isdisjoint(AMENDING_KINDS):
        return "byconstraints"
    if "restart" in kinds:
        return "restart"
    if "request" not in kinds and ("bye" in kinds or (anything_else and "negate" in kinds)):
        return "finished"
    return None


def _requested(
    belief: Belief, system: Acts, caller: Sequence[ActHypothesis], kept: float
) -> Distribution:
    answered = {act.slot for act in system if act.kind in ("offer", "inform", "unknown")}
    requested = {
        slot: p * kept * _REQUEST_MEMORY
        for slot, p in belief.requested.items()
        if slot not in answered and p > _NEGLIGIBLE
    }
    asked: Distribution = {}
    for hypothesis in caller:
        for slot in {act.slot for act in hypothesis.acts if act.kind in ("request", "confirm")}:
            asked[slot] = asked.get(slot, 0.0) + hypothesis.probability
    for slot, q in sorted(asked.items()):
        requested[slot] = q + (1 - q) * requested.get(slot, 0.0)
    return requested
