"""Reading aloud in any language but English. Its voice knows its numbers, but not what they are."""

import re
from contextlib import suppress
from datetime import date

from babel.dates import format_date
from babel.numbers import get_currency_name
from num2words import num2words  # type: ignore[import-untyped]

from dialogue.languages.language import Language, pairs

_CURRENCIES = {"€": "EUR", "$": "USD", "£": "GBP"}
_AMOUNT = r"\d+(?:[.,]\d+)*"
_MONEY = re.compile(rf"([€$£]) ?({_AMOUNT})|({_AMOUNT}) ?([€$£])")
_DATE = re.compile(r"\b(\d{4})-(\d\d)-(\d\d)\b|\b(\d\d?)\.(\d\d?)\.(\d{4})\b")
# A telephone number, a long reference, or capitals among digits.
_SPELT = re.compile(
    r"(?<![\w.,:])(?:(?:\+|0)\d(?:[ /-]?\d){4,}|\d{5,}|(?=[A-Z-]*\d)(?=[\d-]*[A-Z])[A-Z\d-]{4,})"
    r"(?!\w|[.,:]\d)"
)


def read_aloud_in(language: Language, text: str) -> str:
    text = " ".join(text.split())
    for short, said in pairs(language.words.abbreviations).items():
        text = re.sub(rf"(?<!\w){re.escape(short)}(?!\w)", (said or short).replace("\\", ""), text)
    text = _DATE.sub(lambda found: _date(found, language), text)
    text = _SPELT.sub(_spelt, text)
    text = _MONEY.sub(lambda found: _money(found, language), text)
    return _with_ordinals(text, language) if language.dots_ordinals else text


def _date(found: re.Match[str], language: Language) -> str:
    parts = found.groups()[:3] if found[1] else found.groups()[:2:-1]
    with suppress(ValueError):
        return format_date(date(*map(int, parts)), "long", language.locale)
    return found[0]


def _spelt(found: re.Match[str]) -> str:
    around = found.string[max(0, found.start() - 2) : found.end() + 2]
    if any(sign in around for sign in _CURRENCIES):
        return found[0]
    return ", ".join(" ".join(group) for group in re.split("[ /-]", found[0]) if group)


def _money(found: re.Match[str], language: Language) -> str:
    amount = re.sub(r"[.,]00$", "", found[2] or found[3])
    if language.has_decimal_comma:
        amount = re.sub(r"^(\d+)\.(\d\d?)$", r"\1,\2", amount)
    currency = _CURRENCIES[found[1] or found[4]]
    return f"{amount} {get_currency_name(currency, 1 if amount == '1' else 2, language.locale)}"


def _with_ordinals(text: str, language: Language) -> str:
    """A voice takes their dot for the end of a sentence."""
    endings, months = pairs(language.words.ordinals), language.locale.months["format"]["wide"]

    def said(found: re.Match[str]) -> str:
        before, ending = found[1] or "", endings.get((found[1] or "").strip().lower())
        if ending is not None or found[3] in months.values():
            with suppress(NotImplementedError):
                return (
                    before + num2words(found[2], to="ordinal", lang=language.base) + (ending or "")
                )
        return found[0]

    return re.sub(r"(\b[^\W\d]+ )?(?<![\w.,:])(\d\d?)\.(?= (\w+))", said, text)
