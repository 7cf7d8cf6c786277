"""The tokeniser: a text's words, with amounts whole and punctuation noted."""

import re
import unicodedata
from bisect import bisect_left
from itertools import islice
from typing import NamedTuple

_TOKEN = re.compile(
    r"(?P<sign>[$£€] ?)?(?P<number>\d{1,3}(?:,\d{3})+\b|\d{1,3}(?: 000)+\b|\d+(?:\.\d+)?)"
    r"(?P<ordinal>(?:st|nd|rd|th)\b)?"
    r"|(?P<word>[^\W\d_]+(?: ?' ?(?:t|s|d|m|ll|re|ve)\b|'[^\W\d_]+)*)"
    r"|(?P<symbol>[$£€&]|(?<=\d)[\"%]|(?<=[\w+])\+|(?<=[a-z])#|[<>/])",
    re.IGNORECASE,
)
_SYMBOLS = {"$": "dollars", "£": "pounds", "€": "euros", "&": "and", '"': "inches", "+": "plus"}
_SYMBOLS |= {"<": "under", ">": "over", "/": "or", "%": "percent", "#": "sharp"}
_PAUSES = {"?": "?", ".": ".", "!": ".", ",": ",", ";": ",", ":": ",", " - ": ",", "—": ","}


class Token(NamedTuple):
    # In lower case, without accents or apostrophes.
    word: str
    # With its apostrophes and its capitals.
    written: str
    # The punctuation that follows: ",", ".", "?" or "".
    pause: str = ""
    number: float | None = None


def tokenise(text: str, most: int | None = None) -> list[Token]:
    if not text.isascii():
        text = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    text, tokens = re.sub(r"[’‘`]", "'", text), []
    matches = list(islice(_TOKEN.finditer(text), most))
    for found, following in zip(matches, [*matches[1:], None], strict=False):
        gap = text[found.end() : following.start() if following else None]
        pause = "" if gap == " " else next((p for mark, p in _PAUSES.items() if mark in gap), "")
        if found["number"]:
            said = [re.sub("[, ]", "", found["number"]) + (found["ordinal"] or "")]
            said += [_SYMBOLS[found["sign"][0]]] if found["sign"] else []
        else:
            said = [_SYMBOLS.get(found[0]) or found[0].replace(" ", "")]
        for written in said:
            word = written.casefold().replace("'", "")
            tokens.append(Token(word, written, pause if written == said[-1] else ""))
    return tokens


def words(text: str) -> list[str]:
    return [token.word for token in tokenise(text)]


def spoken_words(text: str) -> list[str]:
    """With their apostrophes, as a recogniser and a pronouncing dictionary have them."""
    return [token.written.casefold() for token in tokenise(text)]


def joined(text: str) -> str:
    """A phrase without its spaces, so that "gastro pub" and "gastropub" are the same."""
    return "".join(words(text))


def loose(value: str) -> str:
    """What stays the same, however a value is spaced or punctuated, and with or without "the"."""
    return "".join(" ".join(words(value)).removeprefix("the ").split())


def end_of(value: str, text: str) -> int | None:
    """After how many characters the text has first given the value, however loosely."""
    if not (wanted := loose(value)) or wanted not in joined(text):
        return None
    return bisect_left(range(len(text)), True, key=lambda end: wanted in joined(text[:end]))
