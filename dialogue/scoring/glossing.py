"""An answer in another language, with its numbers, dates and small words as the scorer knows them.

Both the right answer and the caller's go through this. All other words stay as they were written.
"""

import re
import unicodedata
from functools import lru_cache

from dialogue.languages.language import ENGLISH, Language
from dialogue.languages.numbers import with_digits
from dialogue.languages.scripts import MARKS

_DOTTED_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:\.\d{3})+(?!\d|\.\d)")
_DECIMAL_COMMA = re.compile(r"(?<![\d.,])(\d+),(\d+)(?![\d,])")
# As in "12 Euro 50".
_WITH_CENTS = re.compile(r"^(\d+) ?([€$£]) (\d\d)$")
_CURRENCIES = {"EUR": "€", "USD": "$", "GBP": "£"}


def glossed(text: str, language: Language) -> str:
    if language.is_english:
        return text
    plain = with_digits(unicodedata.normalize("NFC", text), language)
    if language.has_decimal_comma:
        plain = _DOTTED_THOUSANDS.sub(lambda found: found[0].replace(".", ""), plain)
        plain = _DECIMAL_COMMA.sub(r"\1.\2", plain)
    # The mark of an ordinal.
    plain = re.sub(r"(?<=\d)(?:\.?[ºª]|\.ᵉʳ|\.(?= [^\W\d]|$))", "", plain)
    pattern, meanings = _glossary(language)

    def meant(found: re.Match[str]) -> str:
        meaning = meanings.get(found[0].lower(), found[0])
        # In "Mesa A" or "EL 12", it is part of a code.
        return found[0] if found[0].isupper() and meaning in ("", "or") else meaning

    known = " ".join(pattern.sub(meant, plain).split())
    return _WITH_CENTS.sub(r"\1.\3 \2", known) or plain


@lru_cache(maxsize=16)
def _glossary(language: Language) -> tuple[re.Pattern[str], dict[str, str]]:
    words, own, english = language.words, language.locale, ENGLISH.locale
    meanings = dict.fromkeys(words.fillers, "") | dict.fromkeys(words.negations, "not")
    meanings |= dict.fromkeys(words.either, "or")
    meanings |= dict.fromkeys(words.no, "no") | dict.fromkeys(words.yes, "yes")
    for names, theirs in ((own.months, english.months), (own.days, english.days)):
        for form in ("format", "stand-alone"):
            meanings |= {
                name: theirs["format"]["wide"][n] for n, name in names[form]["wide"].items()
            }
    meanings |= {own.currencies.get(code, code): sign for code, sign in _CURRENCIES.items()}
    meanings = {word.lower(): meant for word, meant in meanings.items()}
    # In a hurry, people leave accents out.
    meanings = {_unaccented(word): meant for word, meant in meanings.items()} | meanings
    longest_first = "|".join(map(re.escape, sorted(meanings, key=len, reverse=True)))
    edge = rf"[\w{MARKS}@/-]"
    return re.compile(rf"(?<!{edge})(?<!\w\.)(?:{longest_first})(?!{edge}|\.\w)", re.I), meanings


def _unaccented(word: str) -> str:
    return re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", word))
