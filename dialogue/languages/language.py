"""What a call needs of its language: Callroom's own phrases, some word lists, and a voice."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from dialogue.languages.scripts import spaced

if TYPE_CHECKING:
    from babel import Locale


@dataclass(frozen=True)
class Phrases:
    """What Callroom itself says in a call that has no domain, and so no wording of its own."""

    greeting: str = "Hello! How can I help you?"
    thinking: str = "One moment, please."
    silence: str = "Are you still there?"
    # In place of a reply that was lost with the connection.
    resumed: str = "Sorry, the line dropped for a moment. Where were we?"
    goodbye: str = "Thanks for calling. Goodbye!"


def _list_of(what: str) -> Any:
    return field(default=(), metadata={"asks": what})


@dataclass(frozen=True)
class WordLists:
    """English has none, since its own rules are in the code."""

    yes: tuple[str, ...] = _list_of("Words for yes")
    no: tuple[str, ...] = _list_of("Words for no")
    negations: tuple[str, ...] = _list_of("Words that deny, like: not, never, without")
    either: tuple[str, ...] = _list_of("Words for or")
    listening: tuple[str, ...] = _list_of("What a listener says in passing, like: okay, I see")
    unfinished: tuple[str, ...] = _list_of("Words on which no turn ends, like: um, and, because")
    fillers: tuple[str, ...] = _list_of("Words that add nothing to an answer, like: the, at, about")
    abbreviations: tuple[str, ...] = _list_of("Abbreviations as they are said, like: No.=number")
    ordinals: tuple[str, ...] = _list_of("Words that give an ordinal an ending, like German: am=n")


def pairs(entries: tuple[str, ...]) -> Mapping[str, str]:
    split = (each.partition("=") for each in entries)
    return {first.strip(): second.strip() for first, _, second in split}


@dataclass(frozen=True)
class Language:
    # As in a page's `lang`, in lower case: "de", "pt-br".
    code: str = "en"
    phrases: Phrases = Phrases()
    words: WordLists = WordLists()
    # Its name among Piper's voices, if it has one.
    voice: str = "en_US-ljspeech-medium"

    @property
    def is_english(self) -> bool:
        return self.code == "en"

    @property
    def base(self) -> str:
        """Without its region or script."""
        return self.code.partition("-")[0]

    @property
    def locale(self) -> "Locale":
        return locale_of(self.code)

    @property
    def name(self) -> str:
        return locale_of(self.base).english_name or self.code

    @property
    def instruction(self) -> str:
        """For the end of a model's prompt."""
        if self.is_english:
            return ""
        return f"\n\nThe caller speaks {self.name}. Speak only {self.name}."

    @property
    def has_decimal_comma(self) -> bool:
        return self.locale.number_symbols["latn"]["decimal"] == ","

    @property
    def dots_ordinals(self) -> bool:
        """As in "am 3. Mai"."""
        return not self.is_english and "d. " in self.locale.date_formats["long"].pattern

    @property
    def spaces_words(self) -> bool:
        return spaced(self.locale.get_language_name() or "")

    def to_bytes(self) -> bytes:
        return _JSON.dump_json(self)

    @staticmethod
    def from_bytes(content: bytes) -> "Language":
        return _JSON.validate_json(content)


@cache
def locale_of(code: str) -> "Locale":
    # It is slow to load, and few commands need it.
    from babel import Locale

    return Locale.parse(code, sep="-")


ENGLISH = Language()
_JSON = TypeAdapter(Language)
