"""The pieces that replies are made of, in a domain's own wording."""

from dataclasses import dataclass
from random import Random

from dialogue.acts import DONTCARE, NAME, Act, Acts
from dialogue.domains.domain import Domain
from dialogue.domains.wording import agreeing, listed
from dialogue.pipeline.state import State

# A caller cannot hold a longer list in mind.
_SLOTS_NAMED = 6


@dataclass(frozen=True)
class Writer:
    domain: Domain
    rng: Random

    def say(self, key: str, **words: str) -> str:
        domain = self.domain
        labels = [domain.slots[slot].label for slot in domain.informable][:_SLOTS_NAMED]
        return agreeing(self.rng.choice(domain.replies[key]), words.get("label", "")).format(
            a_noun=domain.describe({}), plural=domain.plural, slots=listed(labels, "or"), **words
        )

    def question(self, acts: Acts) -> str:
        """The question that the acts put about a slot, or "" if they put none."""
        first = acts[0]
        match first.kind:
            case "request":
                wording = self.domain.slots[first.slot]
                return wording.worded(wording.question)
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
        return self.domain.wish_in_words(act.slot, act.value)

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
        first = (slot for slot in list(domain.informable)[:2] if slot in entity)
        example = {slot: domain.slots[slot].items(entity[slot])[0] for slot in first}
        return self.say("help", example=domain.describe(example))

    def details(self, name: str, facts: dict[str, str], named: bool = False) -> list[str]:
        """A row's facts, of which an empty one is unknown. `named` if "it" is clear already."""
        unknown = [self.domain.slots[slot] for slot, value in facts.items() if not value]
        said = []
        if known := {slot: value for slot, value in facts.items() if value}:
            said.append(self._facts(known, "" if named else name))
        if labels := [wording.label for wording in unknown if not wording.yes_no]:
            said.append(self.say("unknown", labels=listed(labels, "or"), name=name))
        if open_facts := [wording.yes_no.holds for wording in unknown if wording.yes_no]:
            said.append(self.say("unknown_whether", holds=listed(open_facts, "or"), name=name))
        return said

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
