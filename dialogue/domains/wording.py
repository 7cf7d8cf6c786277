"""How the system and its callers speak of a domain's columns. `docs/domains.md` has each key."""

from dataclasses import dataclass, field

from pydantic import ConfigDict, with_config


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class SlotWording:
    label: str
    phrase: str = "{value}"
    phrases: dict[str, str] = field(default_factory=dict)
    capitalise: bool = False
    spell: bool = False
    adjective: bool = False
    modifier: str = "with {label} {phrase}"
    wish: str = "{label} {phrase}"
    fact: str = "{its} {label} is {phrase}"
    question: str = "Which {label} would you like?"

    names: tuple[str, ...] = ()
    synonyms: dict[str, tuple[str, ...]] = field(default_factory=dict)
    said_alone: tuple[str, ...] = ("{value}", "{value} {name}", "{name} {value}")
    said_before: tuple[str, ...] = ("{value}",)
    said_after: tuple[str, ...] = ("with {value} {name}", "whose {name} is {value}")
    said_checking: tuple[str, ...] = ("is it {value}", "is the {name} {value}")
    said_asking: tuple[str, ...] = ()
    said_indifferent: tuple[str, ...] = ()

    def say(self, value: str) -> str:
        """A value as it stands in a sentence, such as "the north of town"."""
        if value in self.phrases:
            return self.phrases[value]
        return self.phrase.format(value=value.title() if self.capitalise else value)

    def fill(self, template: str, value: str, **words: str) -> str:
        return template.format(label=self.label, phrase=self.say(value), **words)


def listed(items: list[str], conjunction: str = "and") -> str:
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}"
