"""A simulated caller's acts as plain sentences, to be typed or spoken by a bot."""

from collections.abc import Sequence
from random import Random

from dialogue.acts import (
    AMENDING_KINDS,
    DONTCARE,
    NAME,
    THIS,
    Act,
    ActHypothesis,
    Acts,
    TextHypothesis,
)
from dialogue.domains.domain import Domain
from dialogue.domains.wording import listed
from dialogue.pipeline.tracker import Belief, Tracker

_PLAIN = {
    "hello": ("Hello.", "Hi."),
    "help": ("Can you help me?",),
    "ack": ("Okay.",),
    "affirm": ("Yes.", "Yes, that's right."),
    "negate": ("No.",),
    "reqalts": ("Is there anything else?", "Do you have another one?"),
    "repeat": ("Could you say that again?",),
    "restart": ("Let's start again.",),
    "thankyou": ("Thank you.", "Thanks."),
    "bye": ("Goodbye.",),
}
_WANT = ("I want {}.", "I'm looking for {}.", "I would like {}.")
_ASK = ("What is the {}?", "Can I have the {}?")


def verbalise(domain: Domain, acts: Acts, rng: Random) -> str:
    stating = [act for act in acts if _states_wish(domain, act, acts)]
    wishes = Tracker().update(Belief(), (), [ActHypothesis(tuple(stating), 1.0)]).likeliest_wishes()
    asked = [domain.slots[act.slot] for act in acts if act.kind == "request"]
    others = (act for act in acts if act.kind != "request" and act not in stating)
    sentences = [_sentence(domain, act, rng) for act in others]
    if NAME in wishes:
        sentences.append(f"Tell me about {wishes[NAME]}.")
    elif wishes:
        sentences.append(rng.choice(_WANT).format(domain.describe(wishes)))
    if labels := [wording.label for wording in asked if not wording.yes_no]:
        sentences.append(rng.choice(_ASK).format(listed(labels)))
    sentences += [f"Do you know whether it {each.yes_no.holds}?" for each in asked if each.yes_no]
    return " ".join(sentences) or "Let me think."


def in_words(
    domain: Domain, heard: Sequence[ActHypothesis], rng: Random
) -> tuple[TextHypothesis, ...]:
    """As a recogniser's list, whose entries are worded alike where they mean the same."""
    wording = rng.random()
    return tuple(
        TextHypothesis(verbalise(domain, each.acts, Random(wording)), each.probability)
        for each in heard
    )


def _states_wish(domain: Domain, act: Act, acts: Acts) -> bool:
    """An objection that stands alone, or beside the value wanted, gets a sentence of its own."""
    if act.kind == "deny":
        corrects = any((each.kind, each.slot) == ("inform", act.slot) for each in acts)
        return len(acts) > 1 and not corrects and act.slot in domain.spoken_values
    return act.kind in ("inform", *AMENDING_KINDS) and act.value != DONTCARE


def _sentence(domain: Domain, act: Act, rng: Random) -> str:
    if act.kind in _PLAIN:
        return rng.choice(_PLAIN[act.kind])
    if act.slot == THIS:
        return rng.choice(("I don't mind.", "It doesn't matter."))
    if act.slot == NAME:
        return f"Tell me about {act.value}."
    wording = domain.slots[act.slot]
    if act.value == DONTCARE:
        return f"I don't care about the {wording.label}."
    if act.kind == "confirm":
        return f"Is it {domain.describe({act.slot: act.value})}?"
    if wording.yes_no:
        return "No."
    return f"I don't want {wording.say(act.value)}."
