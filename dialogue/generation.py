"""Template generation: the system's acts as English, to show and to speak."""

import re
from dataclasses import dataclass
from random import Random

from dialogue.acts import DONTCARE, NAME, Act, Acts
from dialogue.domains.domain import Domain
from dialogue.domains.wording import listed
from dialogue.loop import Exchange
from dialogue.state import State

# A caller cannot hold a longer list in mind.
_SLOTS_NAMED = 6
_PLAIN_REPLIES = {
    "repeat": "pardon",
    "reqmore": "anything_else",
    "restart": "restart",
    "bye": "bye",
}


@dataclass(frozen=True)
class Reply:
    text: str
    # The same words for a voice, with phone numbers and postcodes spelled out.
    speech: str


def greeting(domain: Domain) -> Reply:
    text = _Writer(domain, Random(0)).say("welcome")
    return Reply(text, text)


def prompt_after_silence(domain: Domain, state: State) -> Reply:
    """It belongs to no turn, so it changes no belief and costs no reward."""
    writer = _Writer(domain, Random(state.turns))
    reminder = writer.question(state.system_acts) or writer.help(state)
    text = f"{writer.say('silence')} {reminder}"
    return Reply(text, text)


def reply_to(exchange: Exchange, rng: Random, on_topic: bool = False) -> Reply:
    """A turn with no act gets an apology, unless it was `on_topic` and the reply moves it on."""
    domain, acts = exchange.situation.domain, exchange.system.acts
    writer = _Writer(domain, rng)
    sentences = writer.sentences(exchange)
    action = exchange.decision.action.kind
    moves_on = on_topic and action in ("request", "help") and not exchange.state.offered
    if not (exchange.situation.caller_acts or moves_on or action == "pardon"):
        sentences.insert(0, writer.say("not_understood"))
    if exchange.ends_call and not exchange.said_goodbye:
        kept = sentences if exchange.system.row is not None else []
        sentences = [*kept, writer.say("out_of_turns")]
    text = " ".join(sentence[0].upper() + sentence[1:] for sentence in sentences)
    speech = text
    for act in acts:
        if act.kind == "inform" and domain.slots[act.slot].spell:
            speech = speech.replace(act.value, spell_out(act.value))
    return Reply(text, speech)


def spell_out(code: str) -> str:
    """One character at a time, with a pause between groups, at a pace that can be written down."""
    groups = []
    for group in re.findall(r"[^\W_]+", code.replace(".", "").upper()):
        groups += re.findall(r".{3}(?=...)|.+", group)
    return ", ".join(" ".join(group) for group in groups)


@dataclass(frozen=True)
class _Writer:
    domain: Domain
    rng: Random

    def say(self, key: str, **words: str) -> str:
        domain = self.domain
        labels = [domain.slots[slot].label for slot in domain.informable][:_SLOTS_NAMED]
        return self.rng.choice(domain.replies[key]).format(
            a_noun=domain.describe({}), plural=domain.plural, slots=listed(labels, "or"), **words
        )

    def sentences(self, exchange: Exchange) -> list[str]:
        acts = exchange.system.acts
        first = acts[0]
        match first.kind:
            case "welcomemsg":
                return [self.say("welcome")]
            case "request" | "expl-conf" | "select":
                return [self.question(acts)]
            case "canthelp" if first.slot == NAME:
                return [self.say("no_such_name", name=first.value)]
            case "canthelp" | "canthelp.exception":
                other = acts[-1].kind == "canthelp.exception"
                bare = self.domain.describe(_values(acts, "canthelp"), article=False)
                return [self.say("no_other" if other else "no_match", bare_description=bare)]
            case "help":
                return [self.help(exchange.state)]
            case "affirm" | "negate":
                return [self.say("yes" if first.kind == "affirm" else "no"), *self._about(exchange)]
            case "offer":
                return self._about(exchange)
        return [self.say(_PLAIN_REPLIES[first.kind])]

    def question(self, acts: Acts) -> str:
        """The question that the acts put about a slot, or "" if they put none."""
        first = acts[0]
        match first.kind:
            case "request":
                wording = self.domain.slots[first.slot]
                return wording.question.format(label=wording.label)
            case "expl-conf" if first.value == DONTCARE:
                wording = self.domain.slots[first.slot]
                if wording.yes_no:
                    return self.say("confirm_either", holds=wording.yes_no.holds)
                return self.say("confirm_any", label=wording.label)
            case "expl-conf":
                return self.say("confirm", wish=self._wish(first))
            case "select":
                return self.say("select", first=self._wish(first), second=self._wish(acts[1]))
        return ""

    def _wish(self, act: Act) -> str:
        wording = self.domain.slots[act.slot]
        if act.value == DONTCARE:
            return self.say("either" if wording.yes_no else "any", label=wording.label)
        return wording.fill(wording.wish, act.value)

    def help(self, state: State) -> str:
        domain = self.domain
        details = [
            domain.slots[slot].label
            for slot in domain.requestable
            if slot not in (NAME, *domain.informable, *domain.not_in_tasks)
            and not domain.slots[slot].yes_no
        ]
        if state.offered and details:
            name = domain.entities[state.offered[-1]][NAME]
            return self.say("help_offered", name=name, details=listed(details[:3], "or"))
        entity = self.rng.choice(domain.entities)
        example = {slot: entity[slot] for slot in list(domain.informable)[:2] if slot in entity}
        return self.say("help", example=domain.describe(example))

    def _about(self, exchange: Exchange) -> list[str]:
        """An offer, the facts that were asked for, or both."""
        domain, acts, situation = self.domain, exchange.system.acts, exchange.situation
        name = _values(acts, "offer")[NAME]
        facts = _values(acts, "inform")
        unknown = [domain.slots[slot] for slot in _values(acts, "unknown")]
        described = {slot: value for slot, value in facts.items() if slot in domain.informable}
        sentences = []
        if set(described) - set(situation.requested) or not (facts or unknown):
            key = "offer_another" if exchange.decision.action.kind == "inform_alternative" else ""
            if situation.named or exchange.system.row == situation.current:
                key = "describe"
            elif not situation.current_fits:
                key = "offer"
            description = domain.describe(described)
            sentences.append(self.say(key or "offer", name=name, description=description))
            facts = {slot: value for slot, value in facts.items() if slot not in described}
        if facts:
            sentences.append(self._facts(facts, "" if sentences else name))
        if labels := [wording.label for wording in unknown if not wording.yes_no]:
            sentences.append(self.say("unknown", labels=listed(labels, "or"), name=name))
        if open_facts := [wording.yes_no.holds for wording in unknown if wording.yes_no]:
            sentences.append(self.say("unknown_whether", holds=listed(open_facts, "or"), name=name))
        return sentences

    def _facts(self, facts: dict[str, str], name: str) -> str:
        """One sentence. It names its subject once, if a name is given."""
        # "X is at…, and its phone number is…" reads better than the other way round.
        order = sorted(facts, key=lambda slot: not self.domain.slots[slot].fact.startswith("{it}"))
        clauses = []
        for slot in order:
            wording = self.domain.slots[slot]
            if name and wording.fact.startswith("{its} {label} "):
                template = wording.fact.replace("{its} {label}", "the {label} for {it}", 1)
            else:
                template = wording.fact
            its = f"{name}'s" if name else "its"
            clauses.append(wording.fill(template, facts[slot], it=name or "it", its=its))
            name = ""
        if len(clauses) > 1:
            clauses[-1] = f"and {clauses[-1]}"
        return ", ".join(clauses).rstrip(".") + "."


def _values(acts: Acts, kind: str) -> dict[str, str]:
    return {act.slot: act.value for act in acts if act.kind == kind}
