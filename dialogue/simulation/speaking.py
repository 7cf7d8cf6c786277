"""A simulated caller's acts as plain sentences, to be typed or spoken by a bot."""

from random import Random

from dialogue.acts import DONTCARE, NAME, THIS, Act, Acts
from dialogue.domains.domain import Domain
from dialogue.domains.wording import listed

_PLAIN = {
    "hello": ("Hello.", "Hi."),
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
    wishes = {act.slot: act.value for act in acts if act.kind == "inform" and act.value != DONTCARE}
    asked = [domain.slots[act.slot] for act in acts if act.kind == "request"]
    sentences = [
        _sentence(domain, act, rng)
        for act in acts
        if act.kind != "request" and (act.kind != "inform" or act.value == DONTCARE)
    ]
    if NAME in wishes:
        sentences.append(f"Tell me about {wishes[NAME]}.")
    elif wishes:
        sentences.append(rng.choice(_WANT).format(domain.describe(wishes)))
    if labels := [wording.label for wording in asked if not wording.yes_no]:
        sentences.append(rng.choice(_ASK).format(listed(labels)))
    sentences += [f"Do you know whether it {each.yes_no.holds}?" for each in asked if each.yes_no]
    return " ".join(sentences) or "Let me think."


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
