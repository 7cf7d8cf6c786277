"""A turn's words as the reader sees them, with amounts whole and punctuation kept."""

import re
import unicodedata
from dataclasses import dataclass

from dialogue.words import MAX_WORDS

_TOKEN = re.compile(
    r"(?P<sign>[$£€] ?)?(?P<number>\d{1,3}(?:[, ]\d{3}\b)+|\d+(?:\.\d+)?)"
    r"(?P<ordinal>(?:st|nd|rd|th)\b)?"
    r"|(?P<word>[^\W\d_]+(?: ?' ?(?:t|s|d|m|ll|re|ve)\b|'[^\W\d_]+)*)"
    r"|(?P<symbol>[$£€&]|(?<=\d)[\"+]|[<>/])"
)
_SYMBOLS = {"$": "dollars", "£": "pounds", "€": "euros", "&": "and", '"': "inches", "+": "plus"}
_SYMBOLS |= {"<": "under", ">": "over", "/": "or"}
_PAUSES = {",": ",", ";": ",", " - ": ",", "—": ",", ".": ".", "!": ".", "?": "?"}


@dataclass(frozen=True, slots=True)
class Token:
    # As the lexicon spells it: letters or digits alone.
    word: str
    # With its apostrophes or its decimal point.
    written: str
    # The punctuation that follows: ",", ".", "?" or "".
    pause: str = ""
    # Where it starts in the text, once that is `plain`.
    at: int = 0


def plain(text: str) -> str:
    folded = unicodedata.normalize("NFKD", text.casefold())
    return re.sub(r"[’‘`]", "'", re.sub(r"[\u0300-\u036f]", "", folded))


def tokenise(text: str) -> list[Token]:
    text, tokens = plain(text), []
    matches = list(_TOKEN.finditer(text))[:MAX_WORDS]
    for found, following in zip(matches, [*matches[1:], None], strict=False):
        gap = text[found.end() : following.start() if following else None]
        pause = next((each for mark, each in reversed(_PAUSES.items()) if mark in gap), "")
        if found["number"]:
            said = [re.sub("[, ]", "", found["number"]) + (found["ordinal"] or "")]
            said += [_SYMBOLS[found["sign"][0]]] if found["sign"] else []
        else:
            said = [_SYMBOLS.get(found[0]) or found[0].replace(" ", "")]
        for written in said:
            word = re.sub(r"['.]", "", written)
            tokens.append(Token(word, written, pause if written == said[-1] else "", found.start()))
    return tokens
