"""The ways in which a reply may write a domain's names, columns and values."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from text_to_num import alpha2digit

from dialogue.acts import NAME
from dialogue.domains.domain import Domain

Words = tuple[str, ...]
_WORD = re.compile(
    r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?|[$£€¥₹%&]|n['’]t\b|[^\W\d_]+?(?=n['’]t\b)|[^\W\d_]+"
)
_SAME = {
    "n't": "not",
    "n’t": "not",
    "cannot": "not",
    "&": "and",
    "center": "centre",
    "st": "street",
}
_SAME |= {"rd": "road", "ave": "avenue", "ln": "lane", "moderately": "moderate"}
_SAME |= {
    "inches": "inch",
    "gigabytes": "gb",
    "gigabyte": "gb",
    "terabytes": "tb",
    "terabyte": "tb",
}
_SAME |= {"kilograms": "kg", "kilos": "kg", "hours": "hour", "stars": "star"}
_SAME |= {"dollars": "$", "pounds": "£", "euros": "€"}
_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_SAME |= {word: str(number) for number, word in enumerate(_DIGITS)}
_SAID_NUMBER = re.compile(rf"(?i)\b({'|'.join(_DIGITS)}|ten|eleven|twelve|\w+teen|\w+ty|hundred)\b")
# As values, these count only beside their column's name: "a good choice" says nothing of a battery.
_VAGUE = {
    "good",
    "great",
    "excellent",
    "best",
    "large",
    "small",
    "medium",
    "standard",
    "high",
    "low",
}
_VAGUE |= {"average", "other", "none", "free", "yes", "no", "any", "full", "new"}
_SLIGHT = {
    "a",
    "an",
    "the",
    "is",
    "has",
    "of",
    "for",
    "in",
    "to",
    "it",
    "its",
    "kind",
    "number",
    "range",
}


@dataclass(frozen=True)
class Word:
    text: str
    start: int
    end: int


def find_words(text: str) -> list[Word]:
    return [Word(_plain(each[0]), *each.span()) for each in _WORD.finditer(text)]


def words_of(text: str) -> Words:
    return tuple(_plain(each) for each in _WORD.findall(text))


@lru_cache(maxsize=20_000)
def _plain(word: str) -> str:
    word = "".join(
        c for c in unicodedata.normalize("NFKD", word.casefold()) if not unicodedata.combining(c)
    )
    if word[:1].isdigit():
        word = re.sub(r"\.0*$|(\.\d*[1-9])0+$", r"\1", word.replace(",", ""))
    return _SAME.get(word, word)


def words_with_numbers(text: str) -> Words:
    """A model that knows that it is read aloud may write numbers as they are said."""
    text = re.sub(r"(?i)\bwi-?fi\b", "wifi", text)
    # A caller's budget is no price range.
    text = re.sub(r"(?i)\byour (\w+ )?(budget|price range)\b", "yours", text)
    if _SAID_NUMBER.search(text):
        text = re.sub(r"(?i)\bdouble (\w+)", r"\1 \1", text)
        text = re.sub(r"(?i)\boh\b", "zero", text)
        text = alpha2digit(text, "en", 0)
    return words_of(text)


def places_of(phrase: Words, words: Words) -> Iterator[range]:
    size = len(phrase)
    starts = (at for at in range(len(words) - size + 1) if words[at : at + size] == phrase)
    return (range(at, at + size) for at in starts if size)


def without_article(words: Words) -> Words:
    return words[1:] if words[:1] == ("the",) and words[1:] else words


def stem(word: str) -> str:
    return word.removesuffix("s")


class Wordings:
    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self.names: dict[Words, list[int]] = defaultdict(list)
        for row, entity in enumerate(domain.entities):
            name = words_of(entity[NAME])
            for form in {name, without_article(name)}:
                self.names[form].append(row)
        self.longest = max(map(len, self.names))
        self.slots = [
            each
            for each in dict.fromkeys((*domain.informable, *domain.requestable))
            if each != NAME
        ]
        self.labels = {slot: self._labels(slot) for slot in self.slots}
        # From a phrase to the searchable values that it may stand for.
        self.values: dict[Words, list[tuple[str, str]]] = defaultdict(list)
        for slot, values in domain.spoken_values.items():
            for value in values:
                for form in self.forms(slot, value):
                    self.values[form].append((slot, value))

    def forms(self, slot: str, value: str) -> set[Words]:
        wording = self.domain.slots[slot]
        written = (value, *wording.synonyms.get(value, ()))
        # "Cheaper" states no price range, and "lightweight" is "light weight".
        plain = (each for each in written if each == value or not each.endswith(("er", "est")))
        forms = set(filter(None, map(words_of, (wording.say(value), *plain))))
        return forms | {
            ("".join(form),) for form in forms if len(form) == 2 and "".join(form).isalpha()
        }

    def is_clear(self, form: Words, slot: str, around: Words) -> bool:
        """Whether this phrase, in this sentence, is a value of that column."""
        is_shared = any(other != slot for other, _ in self.values.get(form, ()))
        is_vague = len(form) == 1 and (form[0] in _VAGUE or form[0][0].isdigit())
        is_vague &= form[0][0].isdigit() or not any(places_of(("is", *form), around))
        return not (is_shared or is_vague) or self.names_column(slot, around)

    def names_column(self, slot: str, words: Words) -> bool:
        return not self.labels[slot].isdisjoint(map(stem, words))

    def _labels(self, slot: str) -> set[str]:
        wording = self.domain.slots[slot]
        if wording.yes_no:
            written = words_of(wording.yes_no.holds)[1:] or words_of(wording.yes_no.holds)
            written += tuple(name for name in wording.names if " " not in name)
        else:
            written = words_of(
                " ".join((wording.label, *(each for each in wording.names if " " not in each)))
            )
        return {stem(word) for word in written if word not in _SLIGHT} or set(map(stem, written))


_BY_DOMAIN: dict[int, Wordings] = {}


def wordings_of(domain: Domain) -> Wordings:
    """A domain cannot be hashed. Each entry keeps its own alive, so no id is used twice."""
    if not (found := _BY_DOMAIN.get(id(domain))):
        if len(_BY_DOMAIN) > 16:
            _BY_DOMAIN.clear()
        found = _BY_DOMAIN[id(domain)] = Wordings(domain)
    return found
